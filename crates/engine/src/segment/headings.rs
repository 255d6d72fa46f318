//! Recognises the lines that prose stands under: headings, result titles and message headers.

use super::lines::{
    Line, after_item_number, indent, is_bare_link, is_command, is_file_header, is_list_item,
    is_release, leading_digits, next_filled, starts_block,
};
use super::speakers;

/// Heading levels below Markdown's six.
const RESULT_LEVEL: usize = 7;
pub(super) const TURN_LEVEL: usize = 8;
const PLAIN_TITLE_LEVEL: usize = 9;
pub(super) const SPEAKER_LEVEL: usize = 10;
pub(super) const LIST_LEVEL: usize = 11;

/// The level and the end of the heading, result title or turn header on this line.
pub(super) fn heading(text: &str, line: Line, end: usize) -> Option<(usize, usize)> {
    let title = line.text;
    if title.len() > 200 {
        return None;
    }
    let hashes = title.bytes().take_while(|&byte| byte == b'#').count();
    if (1..=6).contains(&hashes) && title[hashes..].starts_with(' ') {
        return Some((hashes, line.end));
    }
    let framed = |rule: &str| title.starts_with(rule) && title.ends_with(rule.trim_end());
    let file = is_file_header(title) && !title.starts_with('-');
    if file || framed("--- ") || framed("=== ") || is_command(title) {
        return Some((0, line.end));
    }
    if let Some(level) = latex_level(title) {
        return Some((level, line.end));
    }
    let next = Line::at(text, line.end, end)?;
    if let Some(level) = underline_level(title, next.text) {
        Some((level, next.end))
    } else if is_release(text, line) {
        Some((RESULT_LEVEL, line.end))
    } else if is_result_title(title, next.text) {
        let named_below = next.text.starts_with("Title: ") && next.text.len() <= 200;
        Some((RESULT_LEVEL, if named_below { next.end } else { line.end }))
    } else if speakers::is_turn_header(text, line) {
        Some((TURN_LEVEL, line.end))
    } else {
        is_plain_title(text, line, next, end).then_some((PLAIN_TITLE_LEVEL, line.end))
    }
}

fn latex_level(title: &str) -> Option<usize> {
    let command = title.strip_prefix('\\')?.split(['{', '*', '[']).next()?;
    let levels = ["part", "chapter", "section", "subsection", "subsubsection"];
    levels.iter().position(|&level| level == command).map(|level| level + 1)
}

fn underline_level(title: &str, next: &str) -> Option<usize> {
    let level = b"=-~".iter().position(|&rule| next.bytes().all(|byte| byte == rule))?;
    let fits = next.len() >= 3 && title.len() <= next.len() * 2 && !title.contains("  ");
    (fits && next != "~~~").then_some(level + 1)
}

/// `[3] Title`, `Result 3:`, `3. **Title**`, or any title above its link.
fn is_result_title(title: &str, next: &str) -> bool {
    let cited = title.strip_prefix('[').is_some_and(|rest| {
        leading_digits(rest) > 0 && rest[leading_digits(rest)..].starts_with("] ")
    });
    let labelled = ["Title: ", "Result ", "Document "].iter().any(|label| title.starts_with(label))
        && !title.ends_with('.');
    let closed = title.ends_with(['.', ':']);
    let linked = is_bare_link(next) && !is_bare_link(title) && !closed;
    let snippet = next.trim_ascii_start();
    let above_snippet = !snippet.is_empty() && !snippet.starts_with(char::is_lowercase);
    let numbered = after_item_number(title).is_some_and(|name| {
        let styled = name.starts_with(['[', '*']) && name.ends_with([')', '*']);
        let short = !closed && name.len() < 64 && indent(next) > 0;
        (styled || short) && above_snippet && !is_list_item(snippet)
    });
    ((cited || labelled) && !next.starts_with('[')) || linked || numbered
}

/// A short line on its own above longer text, such as `DESCRIPTION` or `8. Termination.`.
fn is_plain_title(text: &str, line: Line, next: Line, end: usize) -> bool {
    let title = line.text;
    if !starts_block(text, line) || title.len() >= 72 {
        return false;
    }
    let Some(body) = next_filled(text, line.end, end) else { return false };
    let clause = after_item_number(title.trim_ascii_start()).is_some()
        && next.is_blank()
        && !is_list_item(body.text.trim_ascii_start());
    let unpunctuated = !title.ends_with(['.', ',', ';', ':', '?', '!', '。', ')', '}', '|'])
        && title.starts_with(|c: char| (c.is_alphanumeric() && !c.is_lowercase()) || c == '*');
    (clause || unpunctuated)
        && (next.is_blank() || indent(body.text) > 0)
        && body.text.len() > title.len()
        && speakers::label(title).is_none()
}
