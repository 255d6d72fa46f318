//! Cuts text into the pieces that no token crosses, as each vocabulary's published pattern does.

use super::Tokenizer;
use super::layout::{BLOCK, CLOSES, LETTER, NUMBER, OPENS, PREFIX, SPACE, SYMBOL};

static PLACES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/classes.places"));
static BLOCKS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/classes.blocks"));

/// Where the piece that starts at `start` ends.
#[inline]
pub(super) fn end(tokenizer: Tokenizer, text: &str, start: usize) -> usize {
    let (class, second) = class_at(text, start);
    let word = match tokenizer {
        Tokenizer::O200k if class & (OPENS | CLOSES) != 0 => cased_word(text, start),
        Tokenizer::O200k if class & PREFIX != 0 => cased_word(text, second),
        Tokenizer::Cl100k if class & (LETTER | PREFIX) != 0 => {
            let letters = run(text, second, LETTER);
            contraction(text, start)
                .or((class & LETTER != 0 || letters > second).then_some(letters))
        }
        _ => None,
    };
    if let Some(end) = word {
        return end;
    }
    if class & NUMBER != 0 {
        let further =
            |at| Some(class_at(text, at)).filter(|it| it.0 & NUMBER != 0).map_or(at, |it| it.1);
        return further(further(second));
    }
    let bytes = text.as_bytes();
    let symbols = run(text, second, SYMBOL);
    if class & SYMBOL != 0 || (bytes[start] == b' ' && symbols > second) {
        let trails =
            |byte: &&u8| matches!((tokenizer, byte), (_, b'\r' | b'\n') | (Tokenizer::O200k, b'/'));
        return symbols + bytes[symbols..].iter().take_while(trails).count();
    }
    let spaces = run(text, second, SPACE);
    match bytes[start..spaces].iter().rposition(|byte| matches!(byte, b'\r' | b'\n')) {
        Some(last_break) => start + last_break + 1,
        None if spaces == text.len() => spaces,
        // The last space belongs to what follows.
        None => text.floor_char_boundary(spaces - 1).max(second),
    }
}

/// Capitals and then small letters. Letters without case count as either.
#[inline]
fn cased_word(text: &str, start: usize) -> Option<usize> {
    let (mut at, mut last_caseless) = (start, None);
    let end = loop {
        let (class, next) = class_at(text, at);
        if class & OPENS == 0 {
            break match class & CLOSES {
                0 => last_caseless.unwrap_or(at),
                _ => run(text, next, CLOSES),
            };
        }
        last_caseless = if class & CLOSES != 0 { Some(next) } else { last_caseless };
        at = next;
    };
    (end > start).then(|| contraction(text, end).unwrap_or(end))
}

/// The end of an `'s`, `'ll` or the like that starts at `start`.
#[inline]
fn contraction(text: &str, start: usize) -> Option<usize> {
    let rest = text.as_bytes()[start..].strip_prefix(b"'")?;
    let endings = ["s", "t", "re", "ve", "m", "ll", "d", "ſ"].map(str::as_bytes);
    let found = endings.into_iter().find(|ending| {
        rest.get(..ending.len()).is_some_and(|letters| letters.eq_ignore_ascii_case(ending))
    });
    found.map(|ending| start + 1 + ending.len())
}

/// The end of the characters of a class from `at` on.
#[inline]
fn run(text: &str, mut at: usize, wanted: u8) -> usize {
    loop {
        let (class, next) = class_at(text, at);
        if class & wanted == 0 {
            return at;
        }
        at = next;
    }
}

/// The classes of the character at `at`, and its end. Past the text there is no class.
#[inline(always)]
fn class_at(text: &str, at: usize) -> (u8, usize) {
    match text.as_bytes().get(at) {
        None => (0, at),
        Some(&byte) if byte.is_ascii() => (BLOCKS[usize::from(byte)], at + 1),
        Some(_) => {
            let character = text[at..].chars().next().unwrap_or_default();
            let block = usize::from(PLACES[character as usize / BLOCK]);
            (BLOCKS[block * BLOCK + character as usize % BLOCK], at + character.len_utf8())
        }
    }
}
