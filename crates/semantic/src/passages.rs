//! Joins segments into passages that are long enough to mean something.

use std::ops::Range;

use germane::{Document, Kind};

/// A sentence of this many tokens is read alone. Shorter ones join their neighbours.
const ENOUGH_TOKENS: usize = 20;
const MOST_TOKENS: usize = 100;

/// Ranges of segments that tile the document.
///
/// A part's passages depend on that part alone, so a message's vectors serve every later turn.
pub(crate) fn passages(document: &Document) -> Vec<Range<usize>> {
    let mut labels = document.parts().iter().map(|part| part.start - 1).peekable();
    let mut passages: Vec<Range<usize>> = Vec::new();
    for at in 0..document.len() {
        let starts_part = labels.next_if_eq(&at).is_some();
        match passages.last_mut() {
            Some(passage) if !starts_part && takes(document, passage, at) => passage.end += 1,
            _ => passages.push(at..at + 1),
        }
    }
    passages
}

fn takes(document: &Document, passage: &Range<usize>, next: usize) -> bool {
    let tokens = document.tokens_of(passage.clone());
    let after_heading = document.kind(next - 1) == Kind::Heading;
    let starts_section = document.kind(next) == Kind::Heading && !after_heading;
    (tokens < ENOUGH_TOKENS || after_heading)
        && !starts_section
        && tokens + document.tokens_of(next..next + 1) <= MOST_TOKENS
}

/// A passage's words, with single spaces between them.
pub(crate) fn text(document: &Document, passage: &Range<usize>) -> String {
    let span = document.span(passage.start).start..document.span(passage.end - 1).end;
    document.text()[span].split_whitespace().collect::<Vec<_>>().join(" ")
}
