//! Splits text into words. Scripts without spaces yield overlapping pairs of characters instead.

use std::ops::Range;

const fn word_bytes() -> [bool; 256] {
    let mut table = [false; 256];
    let mut byte = 0_u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
        byte += 1;
    }
    table
}

static IN_WORD: [bool; 256] = word_bytes();

/// Calls `found` with the byte range of each word, in order.
#[inline]
pub(crate) fn for_each_word(text: &str, mut found: impl FnMut(Range<usize>)) {
    let bytes = text.as_bytes();
    let mut at = 0;
    while let Some(&byte) = bytes.get(at) {
        let start = at;
        if IN_WORD[byte as usize] {
            at += 1;
            while bytes.get(at).is_some_and(|&byte| IN_WORD[byte as usize]) {
                at += 1;
            }
            if bytes.get(at).is_some_and(|byte| !byte.is_ascii()) {
                at = word_end(text, at);
            } else if let [b'0'..=b'3', b'0'..=b'9', b'T', b'0'..=b'2', b'0'..=b'9'] =
                bytes[start..at]
            {
                // The day and the hour of an ISO time.
                found(start..start + 2);
                found(start + 3..at);
                continue;
            }
            found(start..at);
        } else if byte.is_ascii() {
            at += 1;
        } else {
            at = wide(text, at, &mut found);
        }
    }
}

fn wide(text: &str, start: usize, found: &mut impl FnMut(Range<usize>)) -> usize {
    let first = text[start..].chars().next().unwrap_or_default();
    if !is_unspaced(first) {
        let end = word_end(text, start);
        if end > start {
            found(start..end);
        }
        return end.max(start + first.len_utf8());
    }
    let (mut previous, mut at) = (None, start);
    for character in text[start..].chars().take_while(|&c| is_unspaced(c)) {
        let end = at + character.len_utf8();
        if let Some(previous) = previous {
            found(previous..end);
        }
        // A Han character is a word by itself, and so may be a Korean syllable before a particle.
        if is_han(character) || (previous.is_none() && character >= '가') {
            found(at..end);
        }
        (previous, at) = (Some(at), end);
    }
    at
}

fn word_end(text: &str, from: usize) -> usize {
    let in_word = |c: char| match c {
        '\0'..='\x7f' => IN_WORD[c as usize],
        'Ѐ'..='ӿ' | '\u{300}'..='\u{36f}' | 'ؠ'..='٩' => true,
        '\u{900}'..='\u{dff}' => !matches!(c, '।' | '॥'),
        '\u{2000}'..='\u{2bff}' => false,
        _ => !is_unspaced(c) && c.is_alphanumeric(),
    };
    text[from..].find(|c| !in_word(c)).map_or(text.len(), |length| from + length)
}

fn is_han(character: char) -> bool {
    matches!(character, '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}')
}

/// Whether words are not set apart in this character's script, or carry particles as Korean's do.
pub(crate) fn is_unspaced(character: char) -> bool {
    is_han(character)
        || matches!(character,
            '\u{e01}'..='\u{e4e}' | '\u{e81}'..='\u{ecd}' | '\u{1000}'..='\u{103f}'
            | '\u{1780}'..='\u{17d3}' | '\u{3041}'..='\u{30fa}' | 'ー' | '々' | '가'..='힣')
}
