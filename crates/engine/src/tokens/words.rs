//! Counts a text word by word through a small cache.
//!
//! No token reaches from a visible character over the space after it, so the stretches between such
//! places can be counted alone. Most are common words, and looking one up here takes a fraction of
//! the time needed to split it into pieces and merge those.

use std::cell::RefCell;
use std::ops::Range;

use super::layout::window;
use super::{Tokenizer, pieces, splits_tokens};

const SLOT_BITS: u32 = 15;
const WINDOW: usize = 16;
const ONES: u128 = u128::MAX / 0xFF;
/// An entry has a word of up to 15 bytes, and in its last byte that length and the word's tokens.
const COUNT_SHIFT: u32 = 124;

thread_local! {
    /// One for each vocabulary.
    static CACHES: RefCell<[Vec<u128>; 2]> = RefCell::default();
}

/// The tokens of `text[span]`.
pub(super) fn count(tokenizer: Tokenizer, text: &str, span: Range<usize>) -> usize {
    let bytes = text.as_bytes();
    CACHES.with_borrow_mut(|caches| {
        let cache = &mut caches[tokenizer as usize];
        if cache.is_empty() {
            *cache = vec![0; 1 << SLOT_BITS];
        }
        let (mut at, mut tokens) = (span.start, 0);
        while at < span.end {
            let window = window(bytes, at);
            let length = word_length(window).min(span.end - at);
            let end = at + length;
            if length == WINDOW
                || !(end == span.end || bytes[end - 1].is_ascii() || splits_tokens(bytes, end))
            {
                let spaces =
                    memchr::memchr_iter(b' ', &bytes[end..span.end]).map(|space| end + space);
                let end =
                    spaces.into_iter().find(|&it| splits_tokens(bytes, it)).unwrap_or(span.end);
                tokens += by_pieces(tokenizer, text, at..end);
                at = end;
                continue;
            }
            let key = window & ((1 << (8 * length)) - 1) | (length as u128) << 120;
            let mixed = (key as u64 ^ ((key >> 64) as u64).rotate_left(29))
                .wrapping_mul(0x9E37_79B9_7F4A_7C15);
            let entry = &mut cache[(mixed >> (64 - SLOT_BITS)) as usize];
            if *entry << (128 - COUNT_SHIFT) != key << (128 - COUNT_SHIFT) {
                *entry = key | (by_pieces(tokenizer, text, at..end) as u128) << COUNT_SHIFT;
            }
            tokens += (*entry >> COUNT_SHIFT) as usize;
            at = end;
        }
        tokens
    })
}

fn by_pieces(tokenizer: Tokenizer, text: &str, span: Range<usize>) -> usize {
    let (vocabulary, mut at, mut tokens) = (tokenizer.vocabulary(), span.start, 0);
    while at < span.end {
        let end = pieces::end(tokenizer, &text[..span.end], at);
        tokens += vocabulary.count(text.as_bytes(), at..end);
        at = end;
    }
    tokens
}

/// How many bytes stand before the first space that follows a byte above a space's.
fn word_length(window: u128) -> usize {
    // The top bit of each byte that is above `limit`.
    let above = |limit: u8| {
        (((window & (ONES * 0x7F)) + ONES * u128::from(0x7F - limit)) | window) & (ONES * 0x80)
    };
    let (visible, printable) = (above(b' '), above(b' ' - 1));
    ((printable & !visible & visible << 8).trailing_zeros() / 8) as usize
}
