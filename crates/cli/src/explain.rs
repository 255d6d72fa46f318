//! Shows the input with cut text dimmed, and why each part stayed.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use germane::{Compressed, Kept, Kind, Reason};
use serde::Serialize;

const CUT: Style = Style::new().dimmed();
const NOTE: Style = AnsiColor::Cyan.on_default();
const MOST_WORDS: usize = 4;

/// One kept segment, for `--json`.
#[derive(Serialize)]
pub struct Entry {
    span: [usize; 2],
    chance: f32,
    why: String,
}

impl From<&Kept> for Entry {
    fn from(kept: &Kept) -> Self {
        Self { span: [kept.span.start, kept.span.end], chance: kept.chance, why: why(kept) }
    }
}

fn why(kept: &Kept) -> String {
    match (kept.reason, kept.kind) {
        (Reason::Bridge, _) => "shorter than a marker".to_owned(),
        (Reason::Needed, Kind::Heading) => "heading of a kept part".to_owned(),
        (Reason::Needed, Kind::Header) => "column names of a kept row".to_owned(),
        (Reason::Needed, Kind::Syntax) => "frames a kept part".to_owned(),
        (Reason::Needed, Kind::Field) => "identifies a kept record".to_owned(),
        (Reason::Needed, _) => "needed to read a kept part".to_owned(),
        (Reason::Chosen, _) => {
            let words = kept.words[..kept.words.len().min(MOST_WORDS)].join(", ");
            let cause = match kept.chance {
                _ if !words.is_empty() => format!("matches {words}"),
                0.005.. => "stands out, or lies near a match".to_owned(),
                _ => "there was room".to_owned(),
            };
            format!("{:.1}%, {cause}", 100.0 * kept.chance)
        }
    }
}

/// Each line starts with `+` if it is kept and `-` if it is cut, so colour is not needed.
pub fn print(text: &str, result: &Compressed, account: &[Kept]) -> io::Result<()> {
    let mut out = io::BufWriter::new(anstream::stdout().lock());
    if let Some(why) = result.unchanged {
        return part(&mut out, text, Some(&format!("left whole because {why}")))
            .and_then(|()| out.flush());
    }
    let mut at = 0;
    for kept in account {
        part(&mut out, &text[at..kept.span.start], None)?;
        part(&mut out, &text[kept.span.clone()], Some(&why(kept)))?;
        at = kept.span.end;
    }
    part(&mut out, &text[at..], None)?;
    out.flush()
}

fn part(out: &mut impl Write, text: &str, why: Option<&str>) -> io::Result<()> {
    let mut note = why;
    for line in text.lines() {
        // The input's own control codes must not restyle the terminal.
        let line = anstream::adapter::strip_str(line).to_string().replace('\r', " ");
        match (why, note.take_if(|_| !line.trim().is_empty())) {
            (None, _) => writeln!(out, "{CUT}- {line}{CUT:#}")?,
            (_, Some(note)) => writeln!(out, "+ {line}  {NOTE}← {note}{NOTE:#}")?,
            (_, None) => writeln!(out, "+ {line}")?,
        }
    }
    Ok(())
}
