//! Prose, Markdown, search results and transcripts.

use super::builder::Nest;
use super::detect::is_wordy;
use super::lines::{
    Line, head, indent, is_command, is_file_header, is_rule, is_stamped, leading_digits, lines,
    next_filled,
};
use super::{Builder, Format, Kind, Role, embedded_block, log, region, sentences};

/// Heading levels below Markdown's six.
const RESULT_LEVEL: usize = 7;
const TURN_LEVEL: usize = 8;
const PLAIN_TITLE_LEVEL: usize = 9;
/// A line this long may have been broken only to fit the page.
const WRAPPED_LINE: usize = 40;

pub(super) fn segment(builder: &mut Builder, end: usize) {
    let floor = builder.depth();
    while let Some(line) = builder.line(end) {
        if line.is_blank() {
            builder.skip_to(line.end);
        } else if let Some(fence) = opening_fence(line.text) {
            fenced(builder, line, fence, end);
        } else if let Some((level, stop)) = heading(builder.text, line, end) {
            let nest = Nest { role: Role::Section, floor, level };
            builder.open_headed(nest, stop, Kind::Heading, Format::Prose);
        } else if embedded_block(builder, line, end) {
        } else if is_bare_link(line.text) || is_rule(line.text) {
            sentences::pieces(builder, line.end, Kind::Boilerplate, Format::Prose);
        } else if let Some(label) = speaker(line.text) {
            turn(builder, line, label, end);
        } else if log::starts_entry(line.text) {
            log::entry(builder, line, end, Format::Log);
        } else {
            paragraph(builder, paragraph_end(builder.text, line, end));
        }
    }
}

fn paragraph(builder: &mut Builder, end: usize) {
    let depth = builder.depth();
    if !builder.crowded() {
        builder.open(Role::Passage);
    }
    sentences::segment(builder, end, Kind::Sentence, Format::Prose);
    builder.close_to(depth);
}

/// A speaker's name is needed by each sentence of the turn.
fn turn(builder: &mut Builder, line: Line, label: usize, end: usize) {
    let stop = paragraph_end(builder.text, line, end);
    let (depth, words) = (builder.depth(), line.start + label);
    if builder.has_room() {
        builder.open(Role::Passage);
        builder.push_head(words, Kind::Syntax, Format::Transcript);
    }
    sentences::segment(builder, stop, Kind::Sentence, Format::Transcript);
    builder.close_to(depth);
}

/// The length of a leading `Ana Ruiz: `, `[10:02] agent: ` or `**Support:** `.
fn speaker(line: &str) -> Option<usize> {
    let start = head(line, 96);
    let colon = memchr::memchr_iter(b':', start.as_bytes())
        .find(|&at| start[at + 1..].trim_start_matches('*').starts_with(' '))
        .or_else(|| start.find('：').filter(|&at| at <= 24))?;
    let name = start[..colon].split('(').next()?;
    let mut words = name.split_whitespace().filter(|word| word.contains(char::is_alphabetic));
    let lower = words.clone().filter(|word| word.starts_with(char::is_lowercase)).count();
    let named = matches!((words.by_ref().count(), lower), (1, _) | (2..=5, 0) | (3..=5, 1));
    let words = line[colon..].trim_start_matches([':', '：', '*', ' ']);
    (named
        && !words.is_empty()
        && !is_list_item(line)
        && !line.starts_with(' ')
        && (!is_stamped(line) || line.starts_with('[')))
    .then_some(line.len() - words.len())
}

/// Joins the lines of a paragraph that was wrapped to a page width.
fn paragraph_end(text: &str, first: Line, end: usize) -> usize {
    let mut last = first;
    for line in lines(text, first.end, end) {
        let words = line.text.trim_ascii_start();
        let finished = last.text.ends_with(['.', '?', '!', ':', '。']);
        let wrapped = (WRAPPED_LINE..160).contains(&last.text.len())
            && (!finished
                || last.text.len() + words.find(' ').unwrap_or(0) + 8 > line.text.len().max(64))
            && (words.starts_with(char::is_lowercase)
                || is_wordy(last.text.trim_start_matches(['-', '*'])));
        let starts_anew = || {
            words.is_empty()
                || words.starts_with(['#', '|', '{', '<', '$'])
                || line.text.len() >= 160
                || is_list_item(words)
                || is_rule(words)
                || is_bare_link(words)
                || opening_fence(words).is_some()
                || heading(text, line, end).is_some()
                || speaker(line.text).is_some()
                || log::starts_entry(line.text)
        };
        if !wrapped || starts_anew() {
            break;
        }
        last = line;
    }
    last.end
}

fn is_list_item(line: &str) -> bool {
    let digits = leading_digits(line);
    ["- ", "* ", "+ ", "• "].iter().any(|bullet| line.starts_with(bullet))
        || ((1..=3).contains(&digits)
            && [". ", ") "].iter().any(|dot| line[digits..].starts_with(dot)))
}

fn is_bare_link(line: &str) -> bool {
    let line = line.trim_ascii_start();
    let link = ["URL: ", "Url: ", "url: ", "Link: ", "Source: "]
        .iter()
        .find_map(|label| line.strip_prefix(label));
    let link = link.unwrap_or(line);
    (link.starts_with("https://") || link.starts_with("http://")) && !link.contains(' ')
}

/// The level and the end of the heading, result title or turn header on this line.
fn heading(text: &str, line: Line, end: usize) -> Option<(usize, usize)> {
    let title = line.text;
    if title.len() > 200 {
        return None;
    }
    let hashes = title.bytes().take_while(|&byte| byte == b'#').count();
    if (1..=6).contains(&hashes) && title[hashes..].starts_with(' ') {
        return Some((hashes, line.end));
    }
    let framed = ["--- ", "=== "]
        .iter()
        .any(|rule| title.starts_with(rule) && title.ends_with(rule.trim_end()));
    if framed || is_command(title) || (is_file_header(title) && !title.starts_with('-')) {
        return Some((0, line.end));
    }
    let next = Line::at(text, line.end, end)?;
    let underlined = |rule: char| next.text.len() >= 3 && next.text.chars().all(|c| c == rule);
    if title.len() <= next.text.len() * 2
        && !title.contains("  ")
        && (underlined('=') || underlined('-'))
    {
        return Some((if underlined('=') { 1 } else { 2 }, next.end));
    }
    let numbered = title.strip_prefix('[').is_some_and(|rest| {
        leading_digits(rest) > 0 && rest[leading_digits(rest)..].starts_with("] ")
    });
    let labelled = ["Title: ", "Result ", "Document "].iter().any(|label| title.starts_with(label))
        && !title.ends_with('.');
    let linked = is_bare_link(next.text) && !is_bare_link(title) && !title.ends_with(['.', ':']);
    if ((numbered || labelled) && !next.text.starts_with('[')) || linked {
        return Some((RESULT_LEVEL, line.end));
    }
    if is_turn_header(title) {
        return Some((TURN_LEVEL, line.end));
    }
    let alone =
        line.start < 4 || ["\n\n", "\n\r\n"].iter().any(|gap| text[..line.start].ends_with(gap));
    let body = next_filled(text, line.end, end).filter(|_| alone && title.len() < 72)?;
    let plain = !title.ends_with(['.', ',', ';', ':', '?', '!', '。', ')', '}', '|'])
        && title.starts_with(|c: char| c.is_alphanumeric() && !c.is_lowercase() || c == '*')
        && (next.is_blank() || indent(body.text) > 0)
        && body.text.len() > title.len()
        && speaker(title).is_none();
    plain.then_some((PLAIN_TITLE_LEVEL, line.end))
}

/// A line that introduces someone's message: `From: a@b.example`, `ana commented on 3 May:`.
fn is_turn_header(line: &str) -> bool {
    let line = line.trim_matches(['*', ' ']);
    let acted = || [" commented", " replied", " wrote:"].iter().any(|verb| line.contains(verb));
    let dated = || {
        line.ends_with(':')
            && line.bytes().filter(u8::is_ascii_digit).count() >= 4
            && line.split(' ').count() <= 8
    };
    line.starts_with("From: ")
        || line.starts_with("Comment by ")
        || (line.len() < 100 && !line.ends_with('.') && (acted() || dated()))
}

fn opening_fence(line: &str) -> Option<&str> {
    let line = line.trim_ascii_start();
    let mark = line.bytes().next().filter(|mark| matches!(mark, b'`' | b'~'))?;
    let (fence, language) = line.split_at(line.bytes().take_while(|&byte| byte == mark).count());
    let underline = mark == b'~' && fence.len() > 3;
    (fence.len() >= 3 && !underline && !language.contains('`')).then_some(fence)
}

/// What stands between fences has a format of its own, and keeps both fences.
fn fenced(builder: &mut Builder, opening: Line, fence: &str, end: usize) {
    if !builder.has_room() {
        builder.push(opening.end, Kind::Line, Format::Prose);
        return;
    }
    let closing = lines(builder.text, opening.end, end).find(|line| {
        let line = line.text.trim_ascii_start();
        line.starts_with(fence) && line.bytes().all(|byte| byte == fence.as_bytes()[0])
    });
    builder.open(Role::Block);
    builder.push_head(opening.end, Kind::Syntax, Format::Prose);
    region(builder, closing.map_or(end, |line| line.start));
    if let Some(closing) = closing {
        builder.push_head(closing.end, Kind::Syntax, Format::Prose);
    }
    builder.close();
}
