//! HTML: sentences under their headings and rows under their headers, apart from the markup,
//! scripts and navigation around them.

use super::builder::Nest;
use super::detect::is_wordy;
use super::lines::{Line, after_space, is_stamped, lines};
use super::tags::{Shape, Tag, next_tag, tags};
use super::{Builder, Format, Grain, Kind, Role, sentences};

/// Markup this short, such as `<p>`, travels with the text beside it.
const SHORT_MARKUP: usize = 16;
const MOST_WRAPPED_LINES: usize = 40;
const LONGEST_ROW: usize = 4000;
/// A row that makes up more than one part in this many of the text may not fit a budget whole.
const DEAR_ROW_SHARE: usize = 16;
/// Markup this long costs more than the marker that would replace it.
const HEAVY_MARKUP: usize = 80;

/// A defined term heads its definition, below the six levels of heading.
const TERM_LEVEL: usize = 7;

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Inline,
    Block,
    /// Holds no text for readers.
    Opaque,
    /// Holds the site's text, not the page's.
    Chrome,
    Heading(usize),
    Definitions,
    Table,
    Row,
    Pre,
    Unknown,
}

fn class(name: &str) -> Class {
    let mut lower = [0; 10];
    let Some(lower) = lower.get_mut(..name.len()) else { return Class::Unknown };
    lower.copy_from_slice(name.as_bytes());
    lower.make_ascii_lowercase();
    match &*lower {
        b"a" | b"b" | b"i" | b"u" | b"s" | b"q" | b"em" | b"strong" | b"span" | b"code" | b"tt"
        | b"sup" | b"sub" | b"small" | b"abbr" | b"cite" | b"kbd" | b"var" | b"mark" | b"time"
        | b"font" | b"samp" | b"dfn" | b"wbr" | b"bdi" | b"del" | b"ins" => Class::Inline,
        b"script" | b"style" | b"svg" | b"template" | b"noscript" => Class::Opaque,
        b"nav" | b"footer" | b"select" | b"button" => Class::Chrome,
        [b'h', level @ b'1'..=b'6'] => Class::Heading(usize::from(level - b'0')),
        b"dt" => Class::Heading(TERM_LEVEL),
        b"dl" => Class::Definitions,
        b"table" => Class::Table,
        b"tr" => Class::Row,
        b"pre" => Class::Pre,
        b"html" | b"head" | b"body" | b"div" | b"p" | b"ul" | b"ol" | b"li" | b"td" | b"th"
        | b"br" | b"img" | b"meta" | b"main" | b"dd" | b"tbody" | b"thead" | b"form" | b"hr"
        | b"blockquote" | b"!doctype" | b"article" | b"section" | b"header" => Class::Block,
        _ => Class::Unknown,
    }
}

/// Segments the page or fragment that starts here, if one does.
pub(super) fn segment(builder: &mut Builder, end: usize) -> bool {
    let Some(end) = extent(builder.text, builder.position(), end) else { return false };
    let floor = builder.depth();
    let mut page = Page {
        floor,
        tables: Vec::new(),
        chrome: 0,
        definitions: 0,
        run: None,
        markup_end: builder.position(),
    };
    let mut at = builder.position();
    while at < end {
        let tag = next_tag(builder.text, at, end);
        let text_end = tag.map_or(end, |tag| tag.start);
        if page.run.is_none() && !builder.text[at..text_end].trim_ascii().is_empty() {
            page.run = Some(page.markup_end.max(builder.position()));
        }
        at = match tag {
            Some(tag) if class(tag.name) == Class::Inline => tag.end,
            Some(tag) => page.block_tag(builder, tag, end),
            None => end,
        };
    }
    page.end_run(builder, end);
    markup(builder, end, true);
    builder.close_to(floor);
    true
}

/// Where the HTML that starts at `start` ends, if it is HTML.
fn extent(text: &str, start: usize, end: usize) -> Option<usize> {
    let opening = text[start..end].trim_ascii_start();
    let window = text.floor_char_boundary(end.min(start + 4096));
    let first_tags =
        || tags(text, start, window).take(24).filter(|tag| tag.shape != Shape::Aside).take(12);
    let declared =
        opening.get(..14).is_some_and(|start| start.eq_ignore_ascii_case("<!doctype html"));
    let first = opening.starts_with('<').then(|| first_tags().next()).flatten()?;
    if declared || first.name.eq_ignore_ascii_case("html") {
        let close = memchr::memmem::find(&text.as_bytes()[start..end], b"</html>");
        return Some(close.map_or(end, |at| after_space(text, start + at + "</html>".len(), end)));
    }
    if opening.starts_with("<?xml") {
        return None;
    }
    let known = || first_tags().filter(|tag| class(tag.name) != Class::Unknown).count();
    if class(first.name) == Class::Unknown || known() < 3 || known() * 3 < first_tags().count() * 2
    {
        return None;
    }
    // In Markdown, a blank line before a line without tags ends the HTML.
    let (mut after_blank, mut depth) = (false, 0_i32);
    let last = lines(text, start, end).take_while(|line| {
        let outside = after_blank && !line.is_blank() && depth <= 0 && !line.text.contains('<');
        for tag in tags(text, line.start, line.end).filter(|tag| {
            !matches!(tag.name, "img" | "br" | "hr" | "meta" | "link" | "input" | "source")
        }) {
            depth += i32::from(tag.shape == Shape::Open) - i32::from(tag.shape == Shape::Close);
        }
        after_blank = line.is_blank();
        !outside
    });
    last.last().map(|line| line.end)
}

struct Page {
    floor: usize,
    /// For each open table, the builder's depth outside it and whether it has a header.
    tables: Vec<(usize, bool)>,
    /// How many elements of chrome, and lists of definitions, are open.
    chrome: usize,
    definitions: usize,
    /// Where the text that is not yet segmented starts.
    run: Option<usize>,
    markup_end: usize,
}

impl Page {
    /// How many open groups a heading cannot close: those outside the page or the current table.
    fn floor(&self) -> usize {
        self.tables.last().map_or(self.floor, |&(depth, _)| depth + 1)
    }

    /// Handles a tag that interrupts text, and returns where to read on.
    fn block_tag(&mut self, builder: &mut Builder, tag: Tag, end: usize) -> usize {
        let text = builder.text;
        let after_tag = after_space(text, tag.end, end);
        let had_run = self.end_run(builder, tag.start);
        let close = |within: usize| {
            closing_tag(
                text,
                tag,
                text.floor_char_boundary(end.min(tag.end.saturating_add(within))),
            )
        };
        let whole = |close: Tag| after_space(text, close.end, end);
        self.markup_end = after_tag;
        match (class(tag.name), tag.shape) {
            (Class::Opaque, Shape::Open) => self.markup_end = close(usize::MAX).map_or(end, whole),
            (Class::Chrome, Shape::Open) => self.chrome += 1,
            (Class::Chrome, Shape::Close) => self.chrome = self.chrome.saturating_sub(1),
            (Class::Heading(level), Shape::Open)
                if self.chrome == 0
                    && let Some(close) = close(1000) =>
            {
                markup(builder, tag.start, false);

                let level = if level == TERM_LEVEL { level + self.definitions } else { level };
                builder.open_headed(
                    Nest { role: Role::Section, floor: self.floor(), level },
                    whole(close),
                    Kind::Heading,
                    Format::Html,
                );
            }
            (Class::Definitions, Shape::Open) => self.definitions += 1,
            (Class::Definitions, Shape::Close) => {
                builder.close_level(self.floor(), TERM_LEVEL + self.definitions);
                self.definitions = self.definitions.saturating_sub(1);
            }
            (Class::Table, Shape::Open) if builder.has_room() => {
                markup(builder, tag.start, false);
                self.tables.push((builder.depth(), false));
                builder.open(Role::Table);
            }
            (Class::Table, Shape::Close) if let Some((depth, _)) = self.tables.pop() => {
                markup(builder, after_tag, true);
                builder.close_to(depth);
            }
            (Class::Row, Shape::Open)
                if builder.grain != Grain::Words
                    && let Some(close) = close(LONGEST_ROW) =>
            {
                self.row(builder, tag.start, whole(close));
            }
            (Class::Pre, Shape::Open) if let Some(close) = close(1 << 16) => {
                markup(builder, tag.start, false);
                preformatted(builder, whole(close));
            }
            (_, Shape::Close) if had_run => builder.skip_to(after_tag),
            _ => {}
        }
        self.markup_end.max(builder.position())
    }

    fn row(&mut self, builder: &mut Builder, start: usize, end: usize) {
        let row = &builder.text[start..end];
        markup(builder, start, false);
        let names_columns = row.matches("<th").count() > 1 || is_all_bold(row);
        let is_dear =
            builder.grain == Grain::Fine || row.len() > builder.text.len() / DEAR_ROW_SHARE;
        match self.tables.last_mut() {
            Some((_, has_header @ false)) if names_columns => {
                *has_header = true;
                builder.push_head(end, Kind::Header, Format::Html);
            }
            _ if is_dear && builder.has_room() && heavy_row(builder, end) => {}
            _ => _ = builder.push(end, Kind::Row, Format::Html),
        }
    }

    /// Segments the pending text up to `end`, and says whether there was any.
    fn end_run(&mut self, builder: &mut Builder, end: usize) -> bool {
        let Some(start) = self.run.take() else { return false };
        markup(builder, start, false);
        let depth = builder.depth();
        if !builder.crowded() {
            builder.open(Role::Passage);
        }
        let kind = if self.chrome > 0 { Kind::Boilerplate } else { Kind::Sentence };
        sentences::segment(builder, end, kind, Format::Html);
        builder.close_to(depth);
        true
    }
}

/// Segments a `<pre>` by lines, or by sentences where a paragraph was only wrapped, as in an RFC.
fn preformatted(builder: &mut Builder, end: usize) {
    while let Some(first) = builder.line(end) {
        let is_full = |line: &Line| {
            line.text.len() > 50 && is_wordy(line.text) && !line.text.contains(['=', '{', '#'])
        };
        // Only a paragraph's last line is short.
        let mut last = first;
        for line in lines(builder.text, first.end, end).take(MOST_WRAPPED_LINES) {
            let is_prose = line.text.trim_ascii_start().starts_with(char::is_alphabetic);
            if !is_full(&last) || !is_prose || is_stamped(line.text) {
                break;
            }
            last = line;
        }
        match last.start > first.start {
            true => sentences::segment(builder, last.end, Kind::Sentence, Format::Html),
            false => sentences::pieces(builder, first.end, Kind::Line, Format::Html),
        }
    }
}

/// Many pages set their column names in bold instead of using `<th>`.
fn is_all_bold(row: &str) -> bool {
    let is_bold = |cell: &str| {
        let content = cell.split_once('>').map_or("", |(_, content)| content.trim_ascii_start());
        content.starts_with("<b>") || content.starts_with("<strong>")
    };
    let cells = || row.split("<td").skip(1);
    cells().all(is_bold) && cells().count() > 1
}

/// Segments a row that is mostly markup, so that its words stay together and the markup can go.
fn heavy_row(builder: &mut Builder, end: usize) -> bool {
    let (text, start) = (builder.text, builder.position());
    let all: Vec<Tag> = tags(text, start, end).collect();
    let runs = all.chunk_by(|a, b| text[a.end..b.start].trim_ascii().is_empty());
    let runs = runs.map(|run| run[0].start..run[run.len() - 1].end);
    let heavy: Vec<_> = runs.filter(|run| run.len() > HEAVY_MARKUP).collect();
    let markup: usize = heavy.iter().map(ExactSizeIterator::len).sum();
    if markup * 4 < (end - start) * 3 || text[start..end].trim_ascii().len() == markup {
        return false;
    }
    builder.open(Role::Cells);
    for run in heavy.into_iter().chain(std::iter::once(end..end)) {
        if !text[builder.position()..run.start].trim_ascii().is_empty() {
            builder.push_head(run.start, Kind::Row, Format::Html);
        }
        if !run.is_empty() {
            builder.push(run.end, Kind::Syntax, Format::Html);
        }
    }
    builder.skip_to(end);
    builder.close();
    true
}

/// Segments the markup before `end`. A little is left for the next segment, unless this is `last`.
fn markup(builder: &mut Builder, end: usize, last: bool) {
    let length = builder.text[builder.position()..end].trim_ascii().len();
    if length > SHORT_MARKUP {
        builder.push(end, Kind::Boilerplate, Format::Html);
    } else if last {
        builder.skip_to(end);
    }
}

/// The tag that closes `open` before `limit`. Apart from scripts and the like, an element has none
/// if its kind opens again first, as in a row that holds a table.
fn closing_tag<'a>(text: &'a str, open: Tag, limit: usize) -> Option<Tag<'a>> {
    let bytes = &text.as_bytes()[..limit];
    let name = open.name.as_bytes();
    let named = |at: usize| {
        bytes.get(at..at + name.len()).is_some_and(|found| found.eq_ignore_ascii_case(name))
    };
    let opaque = class(open.name) == Class::Opaque;
    let closes = |at: usize| bytes.get(at + 1) == Some(&b'/') && named(at + 2);
    let mut brackets = memchr::memchr_iter(b'<', &bytes[open.end..]).map(|at| open.end + at);
    let next = brackets.find(|&at| closes(at) || (!opaque && named(at + 1)))?;
    next_tag(text, next, limit).filter(|_| closes(next))
}
