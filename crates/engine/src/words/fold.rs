//! Reduces the spellings of a word to one.

use std::borrow::Cow;

use frostem::{Algorithm, Stemmer};
use unicode_normalization::char::decompose_compatible;

/// Appends a word in lower case, without accents, optional vowels or underscores, and with
/// Western digits.
pub(crate) fn fold(word: &str, folded: &mut String) {
    for character in word.chars() {
        match character {
            '_' => {}
            '\0'..='\x7f' => folded.push(character.to_ascii_lowercase()),
            'ß' => folded.push_str("ss"),
            'ё' | 'Ё' => folded.push('е'),
            'ς' => folded.push('σ'),
            'ı' => folded.push('i'),
            'ى' | 'ی' => folded.push('ي'),
            'ک' => folded.push('ك'),
            '٠'..='٩' | '۰'..='۹' | '๐'..='๙' => {
                folded.push(char::from(b'0' + (character as u8 & 0xF)))
            }
            '०'..='९' => folded.push(char::from(b'0' + (character as u32 - '०' as u32) as u8)),
            'а'..='я'
            | '\u{904}'..='\u{928}'
            | '\u{92a}'..='\u{930}'
            | '\u{935}'..='\u{939}'
            | '\u{93e}'..='\u{94d}'
            | 'ا'..='غ'
            | 'ف'..='و' => folded.push(character),
            'Ѐ'..='ӿ' => folded.extend(character.to_lowercase()),
            '\u{e00}'..='\u{10ff}' | '\u{3000}'..='\u{d7ff}' => folded.push(character),
            _ => decompose_compatible(character, |part| {
                let optional = matches!(part,
                    '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5c7}' | '\u{64b}'..='\u{65f}' | 'ـ' | '\u{93c}');
                if !optional {
                    folded.extend(part.to_lowercase());
                }
            }),
        }
    }
}

/// The stem of a folded word. Latin words are stemmed as English; other languages in that script
/// are matched by their shared beginnings instead.
pub(crate) fn stem(word: &str) -> Cow<'_, str> {
    let algorithm = match word.chars().next() {
        Some('0') if word.bytes().all(|byte| byte.is_ascii_digit()) => {
            return word[word.bytes().take(word.len() - 1).take_while(|&b| b == b'0').count()..]
                .into();
        }
        _ if !(4..=48).contains(&word.len()) => return word.into(),
        Some('a'..='z') => Algorithm::English,
        Some('а'..='я') => Algorithm::Russian,
        Some('α'..='ω') => Algorithm::Greek,
        Some('ء'..='ي') => Algorithm::Arabic,
        Some('\u{900}'..='\u{97f}') => Algorithm::Hindi,
        _ => return word.into(),
    };
    Stemmer::new(algorithm).stem(word)
}

/// The parts of an identifier: `parseHTTP_url2` gives `parse`, `HTTP`, `url` and `2`.
pub(crate) fn parts(word: &str) -> impl Iterator<Item = &str> {
    word.split('_').flat_map(|mut rest| {
        std::iter::from_fn(move || {
            let bytes = rest.as_bytes();
            let starts_part = |&at: &usize| {
                let (last, next) = (bytes[at - 1], bytes[at]);
                let before_lower = || {
                    bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase) && at + 2 < bytes.len()
                };
                last.is_ascii_digit() != next.is_ascii_digit()
                    || (next.is_ascii_uppercase() && (last.is_ascii_lowercase() || before_lower()))
            };
            let part;
            (part, rest) = rest.split_at((1..bytes.len()).find(starts_part).unwrap_or(bytes.len()));
            (!part.is_empty()).then_some(part)
        })
    })
}
