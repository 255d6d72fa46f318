//! Stage one: cut a text into segments and record what each needs in order to be understood.

mod builder;
mod clauses;
mod code;
mod detect;
mod diff;
mod headings;
mod html;
mod identity;
mod json;
mod lines;
mod log;
mod outline;
mod prose;
mod records;
mod sentences;
mod speakers;
mod subtitles;
mod table;
mod tags;
mod xml;
mod yaml;

use builder::{Builder, Nest};
use detect::Style;
use lines::{Line, is_command, lines, without_colour};
pub use outline::{Format, Kind};
pub(crate) use outline::{Group, Outline, Role, Segment};
pub(crate) use tags::without_tags;

/// A command's output of fewer bytes says too little about its style.
const SHORTEST_STYLED_OUTPUT: usize = 512;

/// The size of the segments of a text that is only white space.
const BLANK_BYTES: usize = 128;

/// How small the segments are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Grain {
    /// Sentences, lines and small records.
    Coarse,
    /// Clauses and fields.
    Fine,
    /// A few words, needing only their brackets: the last resort for a tiny budget.
    Words,
}

pub(crate) fn outline(text: &str, grain: Grain) -> Outline {
    // Each offset stays the same.
    if line_break(text) == '\r' {
        return outline(&text.replace('\r', "\n"), grain);
    }
    let mut builder = Builder::new(text, grain);
    // Segmenters give white space to a neighbour, and here there is none.
    if text.trim_ascii().is_empty() {
        for start in (0..text.len()).step_by(BLANK_BYTES) {
            builder.push(text.len().min(start + BLANK_BYTES), Kind::Line, Format::Prose);
        }
        return builder.finish();
    }
    builder.skip_to(text.len() - text.trim_start_matches('\u{feff}').len());
    region(&mut builder, text.len());
    builder.finish()
}

/// What ends a text's lines. Spreadsheets for the Mac still offer a carriage return alone.
pub(crate) fn line_break(text: &str) -> char {
    let holds = |byte| memchr::memchr(byte, text.as_bytes()).is_some();
    if !holds(b'\n') && holds(b'\r') { '\r' } else { '\n' }
}

/// Segments up to `end`: a shell session command by command, and any other text as one.
fn region(builder: &mut Builder, end: usize) {
    let (text, floor) = (builder.text, builder.depth());
    let is_prompt = |line: &Line| line.text.len() < 300 && is_command(line.text);
    while let Some(command) = builder.line(end).filter(is_prompt) {
        let stop = lines(text, command.end, end).find(is_prompt).map_or(end, |next| next.start);
        let nest = Nest { role: Role::Section, floor, level: 0 };
        builder.open_headed(nest, command.end, Kind::Heading, Format::Log);
        if stop - command.end < SHORTEST_STYLED_OUTPUT {
            let depth = builder.depth();
            log::segment(builder, stop, Format::Log);
            builder.close_to(depth);
        } else {
            styled(builder, stop);
        }
    }
    builder.close_to(floor);
    styled(builder, end);
}

/// Segments up to `end`. What no parser claims is judged by the look of its lines.
fn styled(builder: &mut Builder, end: usize) {
    if !data_block(builder, end) && !subtitles::segment(builder, end) {
        records::spaced(builder, end);
    }
    let depth = builder.depth();
    match detect::style(&builder.text[builder.position()..end]) {
        Style::Prose => prose::segment(builder, end),
        Style::Log => log::segment(builder, end, Format::Log),
        Style::Grep => log::segment(builder, end, Format::Grep),
        Style::Code { numbered } => code::segment(builder, end, numbered),
        Style::Yaml => yaml::segment(builder, end),
    }
    builder.close_to(depth);
}

/// Segments the JSON, markup, diff, table or list of records that starts on this line, if one does.
fn embedded_block(builder: &mut Builder, line: Line, end: usize) -> bool {
    match without_colour(line.text).trim_ascii_start().as_bytes().first() {
        Some(b'{' | b'[') if json::segment(builder, end) => true,
        // Telling markup from text reads many tags ahead, too dear for a flood of tiny lines.
        Some(b'<') if line.text.len() < 32 && builder.crowded() => false,
        Some(b'<') if data_block(builder, end) => true,
        Some(b'-' | b'*') if records::bannered(builder, line, end) => true,
        Some(b'd' | b'-' | b'@' | b'I') if diff::segment(builder, line, end) => true,
        _ => table::segment(builder, line, end),
    }
}

fn data_block(builder: &mut Builder, end: usize) -> bool {
    json::segment(builder, end) || html::segment(builder, end) || xml::segment(builder, end)
}
