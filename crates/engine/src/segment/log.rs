//! Logs, build output, search hits and other text made of lines.

use super::builder::Nest;
use super::detect::is_wordy;
use super::lines::{
    Line, after_line_number, head, indent, is_command, is_file_header, is_path, is_release,
    is_stamped, leading_digits, lines, uncoloured, without_colour,
};
use super::{Builder, Format, Grain, Kind, Role, embedded_block, json, sentences};

/// A longer line is searched for JSON or sentences to cut at.
const LONG_LINE: usize = 600;
/// Entries nest by indentation, inside the sections of commands and files.
const ENTRY_LEVEL: usize = 16;
const TEST_LEVEL: usize = 3;
/// Of a failed assertion's explanation, this many lines go wherever its test does.
const VERDICT_LINES: usize = 3;

pub(super) fn segment(builder: &mut Builder, end: usize, format: Format) {
    let floor = builder.depth();
    let (mut has_verdict, mut has_totals) = (false, false);
    while let Some(line) = builder.line(end) {
        if line.is_blank() {
            builder.blank_lines(end, format);
        } else if format == Format::Grep && line.text == "--" {
            builder.skip_to(line.end);
        } else if !has_totals && is_failed_run(line.text) {
            // Whatever else is kept of a broken run, it must not look clean.
            builder.close_to(floor);
            builder.push_head(line.end, Kind::Line, format);
            has_totals = true;
        } else if line.text == "failures:" || line.text.starts_with("test result: ") {
            // Nothing else marks the end of the last test's output.
            builder.close_level(floor, TEST_LEVEL);
            entry(builder, line, end, format);
        } else if let Some(level) = section_level(builder.text, line, end) {
            let nest = Nest { role: Role::Section, floor, level };
            builder.open_headed(nest, line.end, Kind::Heading, format);
            has_verdict = false;
            if is_commit(line.text) && builder.level_above(floor) == Some(level) {
                commit_subject(builder, end, format);
            }
        } else if !has_verdict
            && builder.level_above(floor) == Some(TEST_LEVEL)
            && let Some(stop) = verdict_end(builder.text, line, end)
        {
            builder.push_head(stop, Kind::Line, format);
            has_verdict = true;
        } else if format == Format::Grep || !embedded_block(builder, line, end) {
            entry(builder, line, end, format);
        }
    }
}

/// Commands, file names, commits, releases and the banners of test runners open a section.
fn section_level(text: &str, line: Line, end: usize) -> Option<usize> {
    if line.text.len() > 300 {
        return None;
    }
    let title = &*uncoloured(line.text);
    let next = || Line::at(text, line.end, end).map_or("", |next| head(next.text, 64));
    let above_hits = || after_line_number(&uncoloured(next())).is_some();
    let directory =
        title.ends_with(':') && (title.starts_with(['/', '.']) || next().starts_with("total "));
    let file =
        (is_file_header(title) && !title.starts_with('-')) || (is_path(title) && above_hits());
    let framed =
        |rule: &str| title.starts_with(rule) && title.ends_with(rule) && title.contains(' ');
    if is_command(title) {
        Some(0)
    } else if file || (directory && !title.contains([' ', '(']) && title.matches(':').count() == 1)
    {
        Some(1)
    } else if is_commit(title) || framed("===") || is_release(text, line) {
        Some(2)
    } else {
        (framed("___") || framed("----")).then_some(TEST_LEVEL)
    }
}

/// The totals with which `cargo test`, pytest or Jest ends a run that had failures.
fn is_failed_run(line: &str) -> bool {
    if line.len() > 300 || !without_colour(line).starts_with(['t', '=', 'T']) {
        return false;
    }
    let line = uncoloured(line);
    let is_totals = line.starts_with("Tests: ") || (line.starts_with("==") && line.ends_with("=="));
    line.starts_with("test result: FAILED") || (is_totals && line.contains(" failed"))
}

pub(super) fn is_commit(line: &str) -> bool {
    let line = without_colour(line);
    let is_node = line.starts_with(['*', '|']) && line[..graph_width(line)].contains('*');
    let hash = if is_node { &line[graph_width(line)..] } else { line }.strip_prefix("commit ");
    hash.is_some_and(|hash| hash.bytes().take_while(u8::is_ascii_hexdigit).count() >= 7)
}

/// The length of the indentation, and of what `git log --graph` draws in it.
fn graph_width(line: &str) -> usize {
    line.bytes().take_while(|byte| b" *|/\\".contains(byte)).count()
}

/// A hash alone does not say which commit a change belongs to, so its date and subject come along.
fn commit_subject(builder: &mut Builder, end: usize, format: Format) {
    let (text, start) = (builder.text, builder.position());
    let mut header = lines(text, start, end).take(7).take_while(|line| line.text.len() < 300);
    let is_blank = |line: &Line| graph_width(line.text) == line.text.len();
    let subject = header.find(is_blank).and_then(|_| header.next());
    let is_indented = |line: &Line| line.text[..graph_width(line.text)].contains("    ");
    let Some(subject) = subject.filter(is_indented) else { return };
    for line in lines(text, start, subject.start) {
        if line.is_blank() {
            builder.skip_to(line.end);
        } else if line.text[graph_width(line.text)..].starts_with("Date: ") {
            builder.push_head(line.end, Kind::Line, format);
        } else {
            builder.push(line.end, Kind::Line, format);
        }
    }
    builder.push_head(subject.end, Kind::Line, format);
}

/// The end of pytest's `> assert …` and `E …` lines or of Rust's panic, if they start here.
fn verdict_end(text: &str, first: Line, end: usize) -> Option<usize> {
    if let Some(stop) = panic_end(text, first, end) {
        return Some(stop);
    }
    let marked =
        |line: &Line, mark| line.text.len() < 300 && without_colour(line.text).starts_with(mark);
    let start = if marked(&first, ">  ") { first.end } else { first.start };
    let explanation = lines(text, start, end).take(VERDICT_LINES);
    explanation.take_while(|line| marked(line, "E  ")).last().map(|line| line.end)
}

/// Rust says where a thread panicked on one line, and why on the next few.
fn panic_end(text: &str, first: Line, end: usize) -> Option<usize> {
    let is_short = |line: &Line| (1..300).contains(&line.text.len());
    if !(first.text.starts_with("thread '") && is_short(&first) && first.text.ends_with(':')) {
        return None;
    }
    let explains = |line: &Line| {
        is_short(line) && line.text != "stack backtrace:" && !line.text.starts_with("note: ")
    };
    lines(text, first.end, end).take(VERDICT_LINES).take_while(explains).last().map(|line| line.end)
}

/// A compiler's `error: …` is of little use without the `--> file:line` under it.
fn diagnostic_end(text: &str, first: Line, end: usize) -> Option<usize> {
    let headline = without_colour(first.text);
    let reports = headline.starts_with("error") || headline.starts_with("warning");
    let place =
        (reports && headline.len() < LONG_LINE).then(|| Line::at(text, first.end, end))??;
    let points = place.text.len() < 300 && uncoloured(place.text).trim_start().starts_with("--> ");
    points.then_some(place.end)
}

/// Whether a line among prose is a log entry or the start of a stack trace.
pub(super) fn starts_entry(line: &str) -> bool {
    line.starts_with("Traceback (") || is_stamped(line)
}

/// Segments a line with the lines that continue it, each of which needs the line it hangs from.
pub(super) fn entry(builder: &mut Builder, first: Line, end: usize, format: Format) {
    let floor = builder.depth();
    let base = depth(first.text);
    let text = builder.text;
    let headline = panic_end(text, first, end).or_else(|| diagnostic_end(text, first, end));
    let first = Line { end: headline.unwrap_or(first.end), ..first };
    // Go does not indent the calls of a goroutine.
    let inset = usize::from(first.text.starts_with("goroutine ") && first.text.ends_with("]:"));
    let mut rest = lines(text, first.end, end);
    let (mut line, mut level) = (first, base);
    let following = loop {
        let next = rest.next().filter(|next| !next.is_blank());
        let next = next.map(|next| (next, depth(next.text) + inset));
        let is_parent = next.is_some_and(|(_, next_level)| next_level > level);
        builder.close_level(floor, ENTRY_LEVEL + level);
        if is_parent && line.text.len() < LONG_LINE && builder.grain != Grain::Words {
            let nest = Nest { role: Role::Passage, floor, level: ENTRY_LEVEL + level };
            builder.open_headed(nest, line.end, Kind::Line, format);
        } else {
            whole_line(builder, line, format);
        }
        match next {
            Some(next) if next.1 > base => (line, level) = next,
            _ => break next.map(|(next, _)| next),
        }
    };
    // Python names the exception after its frames.
    if builder.depth() > floor
        && first.text.contains("Traceback (")
        && let Some(exception) = following.filter(|line| line.text.len() < LONG_LINE)
    {
        builder.close_to(floor + 1);
        builder.push_head(exception.end, Kind::Line, format);
    }
    builder.close_to(floor);
}

/// A line's indentation, counting causes, compilers' quoted source and a tree's branches as such.
fn depth(line: &str) -> usize {
    let line = after_runner_stamp(line);
    let plain_start =
        |byte: u8| byte.is_ascii_graphic() && !matches!(byte, b'0'..=b'9' | b'C' | b'a');
    if line.bytes().next().is_some_and(plain_start) {
        return 0;
    }
    let line = &*uncoloured(head(line, 256));
    let content = line.trim_ascii_start();
    let (indented, digits) = (content.len() < line.len(), leading_digits(line));
    let quoted = digits > 0 && line[digits..].trim_ascii_start().starts_with("| ");
    let code_frame = indented && ["|", "--> ", "= "].iter().any(|mark| content.starts_with(mark));
    if quoted || code_frame || line.starts_with("Caused by") || line.starts_with("at ") {
        1
    } else if content.starts_with(['│', '├', '└']) {
        line.chars().take_while(|c| matches!(c, ' ' | '\u{a0}' | '\u{2500}'..='\u{257f}')).count()
    } else {
        indent(line)
    }
}

/// GitHub Actions puts `2031-04-09T10:00:00.0000000Z ` before every line, indented or not.
fn after_runner_stamp(line: &str) -> &str {
    let stamped = line.as_bytes().get(27..29) == Some(b"Z ") && line.as_bytes()[19] == b'.';
    if stamped { &line[29..] } else { line }
}

fn whole_line(builder: &mut Builder, line: Line, format: Format) {
    let long =
        line.text.len() > LONG_LINE || (builder.grain == Grain::Fine && line.text.len() > 160);
    // A progress bar redraws its line after each carriage return, and old Macs ended lines so.
    if long && memchr::memchr(b'\r', line.text.as_bytes()).is_some() {
        for at in memchr::memchr_iter(b'\r', line.text.as_bytes()) {
            sentences::pieces(builder, line.start + at + 1, Kind::Line, format);
        }
    } else if long && builder.has_room() {
        if with_json(builder, line, format) {
            return;
        }
        // Sentences would part from the line's time or number.
        let labelled = is_stamped(line.text) || after_line_number(line.text).is_some();
        if format == Format::Log && !labelled && is_wordy(head(line.text, LONG_LINE)) {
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
