//! Logs, build output, search hits and other text made of lines.

use super::builder::Nest;
use super::detect::is_wordy;
use super::lines::{
    Line, after_line_number, head, indent, is_command, is_file_header, is_path, is_stamped,
    leading_digits, lines, without_colour,
};
use super::{Builder, Format, Grain, Kind, Role, embedded_block, json, sentences};

/// A longer line is searched for JSON or sentences to cut at.
const LONG_LINE: usize = 600;
/// Entries nest by indentation, inside the sections of commands and files.
const ENTRY_LEVEL: usize = 16;

pub(super) fn segment(builder: &mut Builder, end: usize, format: Format) {
    let floor = builder.depth();
    while let Some(line) = builder.line(end) {
        if line.is_blank() || (format == Format::Grep && line.text == "--") {
            builder.skip_to(line.end);
        } else if let Some(level) = section_level(builder.text, line, end) {
            let nest = Nest { role: Role::Section, floor, level };
            builder.open_headed(nest, line.end, Kind::Heading, format);
        } else if format == Format::Grep || !embedded_block(builder, line, end) {
            entry(builder, line, end, format);
        }
    }
}

/// Commands, file names, commits and the banners of test runners open a section.
fn section_level(text: &str, line: Line, end: usize) -> Option<usize> {
    let title = line.text;
    let above_hits =
        || Line::at(text, line.end, end).is_some_and(|next| after_line_number(next.text).is_some());
    let framed =
        |rule: &str| title.starts_with(rule) && title.ends_with(rule) && title.contains(' ');
    if title.len() > 300 {
        None
    } else if is_command(title) {
        Some(0)
    } else if (is_file_header(title) && !title.starts_with('-')) || (is_path(title) && above_hits())
    {
        Some(1)
    } else if title
        .strip_prefix("commit ")
        .is_some_and(|hash| hash.bytes().take_while(u8::is_ascii_hexdigit).count() >= 7)
        || framed("===")
    {
        Some(2)
    } else {
        (framed("___") || framed("----")).then_some(3)
    }
}

/// Whether a line among prose is a log entry or the start of a stack trace.
pub(super) fn starts_entry(line: &str) -> bool {
    line.starts_with("Traceback (") || is_stamped(line)
}

/// Segments a line with the lines that continue it, each of which needs the line it hangs from.
pub(super) fn entry(builder: &mut Builder, first: Line, end: usize, format: Format) {
    let floor = builder.depth();
    let base = depth(first.text);
    let mut rest = lines(builder.text, first.start, end).peekable();
    while let Some(line) = rest.next() {
        let level = depth(line.text);
        let next = rest.peek().filter(|next| !next.is_blank()).map(|next| depth(next.text));
        builder.close_level(floor, ENTRY_LEVEL + level);
        if next.is_some_and(|next| next > level)
            && line.text.len() < LONG_LINE
            && builder.grain != Grain::Words
        {
            let nest = Nest { role: Role::Passage, floor, level: ENTRY_LEVEL + level };
            builder.open_headed(nest, line.end, Kind::Line, format);
        } else {
            whole_line(builder, line, format);
        }
        if next.is_none_or(|next| next <= base) {
            break;
        }
    }
    // Python names the exception after its frames.
    if first.text.contains("Traceback (")
        && builder.depth() > floor
        && let Some(exception) =
            rest.next().filter(|line| (1..LONG_LINE).contains(&line.text.len()))
    {
        builder.close_to(floor + 1);
        builder.push_head(exception.end, Kind::Line, format);
    }
    builder.close_to(floor);
}

/// A line's indentation, counting causes and compilers' quoted source as indented.
fn depth(line: &str) -> usize {
    let line = without_colour(line);
    let quoted = leading_digits(line) > 0
        && line[leading_digits(line)..].trim_ascii_start().starts_with("| ");
    let code_frame =
        quoted || ["|", "--> ", "= "].iter().any(|mark| line.trim_ascii_start().starts_with(mark));
    if line.starts_with("Caused by")
        || line.starts_with("at ")
        || (code_frame && (quoted || indent(line) > 0))
    {
        1
    } else {
        indent(line)
    }
}

fn whole_line(builder: &mut Builder, line: Line, format: Format) {
    let long =
        line.text.len() > LONG_LINE || (builder.grain == Grain::Fine && line.text.len() > 160);
    if long && builder.has_room() {
        if with_json(builder, line, format) {
            return;
        }
        if format == Format::Log && !is_stamped(line.text) && is_wordy(head(line.text, LONG_LINE)) {
            builder.open(Role::Passage);
            sentences::segment(builder, line.end, Kind::Sentence, format);
            builder.close();
            return;
        }
    }
    sentences::pieces(builder, line.end, Kind::Line, format);
}

/// Segments a line that carries a JSON payload, whose parts need the text before it.
fn with_json(builder: &mut Builder, line: Line, format: Format) -> bool {
    let openings =
        ["[{\"", "{\""].iter().filter_map(|opening| head(line.text, LONG_LINE).find(opening));
    let Some(payload) = openings.min().filter(|&at| at > 0) else { return false };
    let checkpoint = builder.checkpoint();
    builder.open(Role::Passage);
    builder.push_head(line.start + payload, Kind::Line, format);
    if !json::payload(builder, line.end) {
        builder.roll_back(checkpoint);
        return false;
    }
    sentences::pieces(builder, line.end, Kind::Line, format);
    builder.close();
    true
}
