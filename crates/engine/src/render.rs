//! Stage four: write the kept spans out, with a counted marker in each gap.

use std::cell::OnceCell;
use std::fmt::Write;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::segment::{Role, line_break};
use crate::{Document, Format, Kind, Reason};

/// A shortened text.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Rendered {
    /// The kept spans, with markers between them.
    pub text: String,
    /// The kept byte ranges of the original: ordered, apart, and on character boundaries.
    pub spans: Vec<Range<usize>>,
}

/// Writes out the segments that `kept` gives a reason for, as a [`Selector`](crate::Selector) does.
pub fn render(document: &Document, kept: &[Option<Reason>], markers: bool) -> Rendered {
    render_segments(document, kept, 0..kept.len(), markers)
}

/// [`render`] for one of the [`Parts`](crate::Parts). Its spans index the document's text.
pub fn render_part(document: &Document, kept: &[Option<Reason>], part: usize) -> Rendered {
    render_segments(document, kept, document.part(part), true)
}

fn render_segments(
    document: &Document,
    kept: &[Option<Reason>],
    all: Range<usize>,
    markers: bool,
) -> Rendered {
    if all.is_empty() {
        return Rendered::default();
    }
    let bounds = document.span(all.start).start..document.span(all.end - 1).end;
    let mut writer = Writer {
        document,
        line_break: line_break(&document.text()[bounds.clone()]),
        bounds,
        markers,
        out: Rendered::default(),
        marked: false,
        keys: FxHashMap::default(),
        taken_keys: OnceCell::new(),
    };
    let mut first = all.start;
    for run in kept[all].chunk_by(|a, b| a.is_some() == b.is_some()) {
        let segments = first..first + run.len();
        let span = document.span(first).start..document.span(segments.end - 1).end;
        first = segments.end;
        if run[0].is_some() {
            writer.out.text.push_str(&document.text()[span.clone()]);
            writer.out.spans.push(span);
        } else {
            writer.gap(segments, span);
        }
    }
    writer.out
}

struct Writer<'a> {
    document: &'a Document<'a>,
    /// The bytes that are being rendered.
    bounds: Range<usize>,
    line_break: char,
    markers: bool,
    out: Rendered,
    marked: bool,
    /// How many markers each JSON object has, since each needs a key of its own.
    keys: FxHashMap<usize, usize>,
    taken_keys: OnceCell<FxHashSet<usize>>,
}

impl Writer<'_> {
    fn gap(&mut self, segments: Range<usize>, span: Range<usize>) {
        let groups = self.document.groups();
        let surrounds = |&group: &usize| {
            groups[group].range().end >= segments.end && groups[group].range() != segments
        };
        let group = self.document.outline.ancestors(segments.start).find(surrounds).unwrap_or(0);
        let gap = &self.document.text()[span.clone()];
        match groups[group].role {
            Role::JsonObject | Role::JsonArray | Role::JsonStream if self.markers => {
                self.json_marker(group, segments, gap)
            }
            Role::JsonObject | Role::JsonArray if !gap.trim_ascii_end().ends_with(',') => {
                self.drop_comma()
            }
            Role::JsonObject | Role::JsonArray | Role::JsonStream => {}
            Role::JsonString if self.markers => self.marker("[", measure(gap), "] "),
            Role::JsonString => self.out.text.push(' '),
            role if self.markers => self.text_marker(role, segments, span),
            _ if self.out.text.is_empty() || self.out.text.ends_with(self.line_break) => {}
            _ => self.out.text.push(self.line_break),
        }
    }

    fn text_marker(&mut self, role: Role, segments: Range<usize>, span: Range<usize>) {
        let text = self.document.text();
        let gap = &text[span.clone()];
        let inside = &self.document.segments()[segments];
        let whole_lines = (span.start == self.bounds.start
            || text[..span.start].ends_with(self.line_break))
            && (span.end == self.bounds.end || gap.ends_with(self.line_break));
        let items = || inside.iter().map(|segment| segment.items as usize).sum();
        let all = |kind: Kind| inside.iter().all(|segment| segment.kind == kind);
        let amount = match role {
            Role::Table if all(Kind::Row) => (items(), "row"),
            Role::Cells if all(Kind::Field) => (items(), "cell"),
            _ if whole_lines => (
                memchr::memchr_iter(self.line_break as u8, gap.as_bytes()).count()
                    + usize::from(!gap.ends_with(self.line_break)),
                "line",
            ),
            _ if matches!(inside[0].format, Format::Html | Format::Xml) => {
                (gap.chars().count(), "character")
            }
            _ => measure(gap),
        };
        let ending = ["\r\n", "\n", "\r", " "]
            .into_iter()
            .find(|ending| gap.ends_with(ending))
            .unwrap_or("");
        // Outside its root element, XML allows no text.
        let outside_root = role == Role::Section
            && inside.iter().all(|segment| segment.format == Format::Xml)
            && inside
                .iter()
                .all(|segment| matches!(segment.kind, Kind::Boilerplate | Kind::Syntax));
        let (opening, closing) = if outside_root { ("<!--[", "]-->") } else { ("[", "]") };
        self.marker(opening, amount, closing);
        self.out.text.push_str(ending);
    }

    /// The marker is a value or a field, with the indentation and comma of what it stands for.
    fn json_marker(&mut self, group: usize, segments: Range<usize>, gap: &str) {
        let members = self.members(group, segments);
        let content = gap.trim_ascii_start();
        self.out.text.push_str(
            gap[..gap.len() - content.len()].rsplit(self.line_break).next().unwrap_or(""),
        );
        match self.document.groups()[group].role {
            Role::JsonObject => {
                let key = self.next_key(group);
                self.marker(&key, (members, "field"), "\"");
            }
            Role::JsonArray => self.marker("\"[", (members, "item"), "]\""),
            _ => self.marker("\"[", (members, "record"), "]\""),
        }
        let value = content.trim_ascii_end();
        self.out.text.push_str(&content[value.strip_suffix(',').unwrap_or(value).len()..]);
    }

    /// The opening of an object's next marker: `"…":"`, then `"…2":"` and so on.
    fn next_key(&mut self, object: usize) -> String {
        let text = &self.document.text()[self.bounds.clone()];
        let taken = self.taken_keys.get_or_init(|| marker_keys(text));
        let number = self.keys.entry(object).or_default();
        *number += 1;
        while taken.contains(number) {
            *number += 1;
        }
        if *number == 1 { "\"…\":\"".to_owned() } else { format!("\"…{number}\":\"") }
    }

    /// How many of a container's own members the segments make up.
    fn members(&self, container: usize, segments: Range<usize>) -> usize {
        let outline = &self.document.outline;
        let (mut at, mut members) = (segments.start, 0);
        while at < segments.end {
            let child = outline.ancestors(at).take_while(|&group| group != container).last();
            members += if child.is_some() { 1 } else { outline.segments[at].items as usize };
            at = child.map_or(at + 1, |child| outline.groups[child].range().end);
        }
        members
    }

    /// With no marker to follow it, the last kept member must lose its comma.
    fn drop_comma(&mut self) {
        let text = &mut self.out.text;
        if let (Some(kept), Some(span)) =
            (text.trim_ascii_end().strip_suffix(',').map(str::len), self.out.spans.last_mut())
        {
            span.end -= text.len() - kept;
            let newline = text.ends_with('\n');
            text.truncate(kept);
            text.extend(newline.then_some('\n'));
        }
    }

    fn marker(&mut self, opening: &str, (count, unit): (usize, &str), closing: &str) {
        let plural = if count == 1 { "" } else { "s" };
        let scope = if std::mem::replace(&mut self.marked, true) { "" } else { " from this view" };
        write!(self.out.text, "{opening}{count} {unit}{plural} omitted{scope}{closing}")
            .expect("a string accepts any write");
    }
}

/// The numbers of the marker keys that a text uses itself, as one that was shortened before does.
fn marker_keys(text: &str) -> FxHashSet<usize> {
    let number = |rest: &str| {
        let (digits, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        let is_key = rest.strip_prefix('"')?.trim_ascii_start().starts_with(':');
        if digits.is_empty() { Some(1) } else { digits.parse().ok() }.filter(|_| is_key)
    };
    let after = |opening: &'static str| {
        let found = memchr::memmem::find_iter(text.as_bytes(), opening);
        found.map(move |at| &text[at + opening.len()..])
    };
    ["\"…", "\"\\u2026"].into_iter().flat_map(after).filter_map(number).collect()
}

/// Counts words, or characters where spaces do not set words apart.
fn measure(gap: &str) -> (usize, &'static str) {
    let bytes = gap.as_bytes();
    let is_space = |byte: &u8| *byte <= b' ';
    let starts = bytes
        .iter()
        .zip(&bytes[1..])
        .map(|(last, next)| u32::from(is_space(last) & !is_space(next)));
    let words = starts.sum::<u32>() as usize + usize::from(!is_space(&bytes[0]));
    if words * 24 >= gap.len() { (words, "word") } else { (gap.chars().count(), "character") }
}
