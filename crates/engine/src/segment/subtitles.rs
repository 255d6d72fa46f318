//! SubRip and WebVTT subtitles: what is said needs the time at which it is said.

use super::lines::{Line, head, lines};
use super::{Builder, Format, Kind, Role, sentences};

/// WebVTT may put a few lines about the file before its first cue.
const OPENING_LINES: usize = 8;

/// Segments the subtitles that start here, if any do.
pub(super) fn segment(builder: &mut Builder, end: usize) -> bool {
    let text = builder.text;
    if !lines(text, builder.position(), end).take(OPENING_LINES).any(is_timing) {
        return false;
    }
    let floor = builder.depth();
    while let Some(line) = builder.line(end) {
        // A cue's number or name comes before its timing.
        let timing = lines(text, line.start, end).take(2).find(|&line| is_timing(line));
        if line.is_blank() {
            builder.blank_lines(end, Format::Transcript);
            builder.close_to(floor);
        } else if let Some(timing) = timing.filter(|_| builder.has_room()) {
            builder.close_to(floor);
            builder.open(Role::Passage);
            builder.push_head(timing.end, Kind::Syntax, Format::Transcript);
        } else {
            // Lines are broken to fit the screen, so a cue's words stay together.
            let rest = lines(text, line.end, end);
            let last = rest.take_while(|&line| !line.is_blank() && !is_timing(line)).last();
            let stop = last.unwrap_or(line).end;
            sentences::pieces(builder, stop, Kind::Sentence, Format::Transcript);
        }
    }
    builder.close_to(floor);
    true
}

/// `00:01:02,500 --> 00:01:04,000`.
fn is_timing(line: Line) -> bool {
    let is_time = |time: &str| {
        time.contains(':') && time.bytes().all(|byte| b"0123456789:,.".contains(&byte))
    };
    line.text.starts_with(|c: char| c.is_ascii_digit())
        && head(line.text, 24).split_once(" --> ").is_some_and(|(start, _)| is_time(start))
}
