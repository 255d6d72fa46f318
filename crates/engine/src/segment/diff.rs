//! Unified diffs: a changed line needs its hunk header and its file.

use super::builder::Nest;
use super::lines::{Line, lines, without_colour};
use super::{Builder, Format, Kind, Role, sentences};

/// A removal and its replacement stay together up to this many lines.
const LONGEST_CHANGE: usize = 8;

const FILE_HEADERS: [&str; 13] = [
    "index ",
    "--- ",
    "+++ ",
    "new file",
    "deleted file",
    "old mode",
    "new mode",
    "similarity ",
    "dissimilarity ",
    "rename ",
    "copy ",
    "Binary files",
    "=====",
];

/// Segments the diff that starts on this line, if one does.
pub(super) fn segment(builder: &mut Builder, first: Line, end: usize) -> bool {
    let (text, floor) = (builder.text, builder.depth());
    if file_header_end(text, first, end).is_none()
        && !without_colour(first.text).starts_with("@@ -")
    {
        return false;
    }
    while let Some(line) = builder.line(end) {
        let is_change = |line: &Line| {
            without_colour(line.text).starts_with(['+', '-'])
                && file_header_end(text, *line, end).is_none()
        };
        if let Some(stop) = file_header_end(text, line, end) {
            builder.open_headed(
                Nest { role: Role::Section, floor, level: 0 },
                stop,
                Kind::Heading,
                Format::Diff,
            );
        } else if without_colour(line.text).starts_with("@@") {
            builder.open_headed(
                Nest { role: Role::Block, floor, level: 1 },
                line.end,
                Kind::Code,
                Format::Diff,
            );
        } else if line.is_blank() {
            builder.blank_lines(end, Format::Diff);
        } else if is_change(&line) {
            let change = lines(text, line.start, end).take(LONGEST_CHANGE).take_while(is_change);
            let stop =
                change.take_while(|next| next.end - line.start < 1000).last().unwrap_or(line).end;
            sentences::pieces(builder, stop, Kind::Code, Format::Diff);
        } else if without_colour(line.text).starts_with([' ', '\\']) {
            sentences::pieces(builder, line.end, Kind::Code, Format::Diff);
        } else {
            break;
        }
    }
    builder.close_to(floor);
    true
}

fn file_header_end(text: &str, line: Line, end: usize) -> Option<usize> {
    let mut following = lines(text, line.end, end).take(8).peekable();
    let named = without_colour(line.text).starts_with("diff -")
        || (without_colour(line.text).starts_with("Index: ")
            && without_colour(following.peek()?.text).starts_with("==="));
    if !named {
        let paired = without_colour(line.text).starts_with("--- ");
        return paired
            .then(|| following.next())
            .flatten()
            .filter(|next| without_colour(next.text).starts_with("+++ "))
            .map(|next| next.end);
    }
    let headers = following.take_while(|next| {
        FILE_HEADERS.iter().any(|start| without_colour(next.text).starts_with(start))
    });
    headers.last().map(|last| last.end)
}
