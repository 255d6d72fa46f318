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
mod sentences;
mod speakers;
mod table;
mod tags;
mod xml;
mod yaml;

use builder::Builder;
use detect::Style;
use lines::{Line, without_colour};
pub use outline::{Format, Kind};
pub(crate) use outline::{Group, Outline, Role, Segment};
pub(crate) use tags::without_tags;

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
    let mut builder = Builder::new(text, grain);
    builder.skip_to(text.len() - text.trim_start_matches('\u{feff}').len());
    region(&mut builder, text.len());
    builder.finish()
}

/// Segments up to `end`. What no parser claims is judged by the look of its lines.
fn region(builder: &mut Builder, end: usize) {
    data_block(builder, end);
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

/// Segments the JSON, markup, diff or table that starts on this line, if one does.
fn embedded_block(builder: &mut Builder, line: Line, end: usize) -> bool {
    match without_colour(line.text).trim_ascii_start().as_bytes().first() {
        Some(b'{' | b'[') if json::segment(builder, end) => true,
        // Telling markup from text reads many tags ahead, too dear for a flood of tiny lines.
        Some(b'<') if line.text.len() < 32 && builder.crowded() => false,
        Some(b'<') if data_block(builder, end) => true,
        Some(b'd' | b'-' | b'@' | b'I') if diff::segment(builder, line, end) => true,
        _ => table::segment(builder, line, end),
    }
}

fn data_block(builder: &mut Builder, end: usize) -> bool {
    json::segment(builder, end) || html::segment(builder, end) || xml::segment(builder, end)
}
