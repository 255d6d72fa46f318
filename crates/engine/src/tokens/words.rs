//! Counts a text word by word through a small cache.
//!
//! No token reaches from a visible character over the space after it, so the stretches between such
//! places can be counted alone. Most are common words, and looking one up here takes a fraction of
//! the time needed to split it into pieces and merge those.

use std::cell::RefCell;
use std::ops::Range;

use super::layout::{NO_RANK, hash, window};
use super::{Tokenizer, pieces, splits_tokens};

const SHORT_BITS: u32 = 15;
const LONG_SLOTS: usize = 1 << 12;
const WINDOW: usize = 16;
/// The longest piece that is remembered: ten letters of an Indian script, with room for its counts.
const LONG_PIECE: usize = 2 * WINDOW - 1;
const ONES: u128 = u128::MAX / 0xFF;
/// A short entry has up to 15 bytes, and in its last byte that length and their tokens.
const COUNT_SHIFT: u32 = 124;

/// Entries hold their whole text, so no count depends on what was counted before.
#[derive(Default)]
struct Cache {
    short: Vec<u128>,
    /// A piece's bytes with its length in the last one, and its tokens.
    long: Vec<([u128; 2], u8)>,
}

thread_local! {
    /// One for each vocabulary.
    static CACHES: RefCell<[Cache; 2]> = RefCell::default();
}

/// The tokens of `text[span]`.
pub(super) fn count(tokenizer: Tokenizer, text: &str, span: Range<usize>) -> usize {
    let bytes = text.as_bytes();
    CACHES.with_borrow_mut(|caches| {
        let cache = &mut caches[tokenizer as usize];
        if cache.short.is_empty() {
            cache.short = vec![0; 1 << SHORT_BITS];
        }
        let (mut at, mut tokens) = (span.start, 0);
        while at < span.end {
            let window = window(bytes, at);
            let length = word_length(window).min(span.end - at);
            let mut end = at + length;
            if length < WINDOW
                && (end == span.end || bytes[end - 1].is_ascii() || splits_tokens(bytes, end))
            {
                tokens +=
                    cache.short(window, length, |cache| cache.pieces(tokenizer, text, at..end));
            } else {
                let spaces = memchr::memchr_iter(b' ', &bytes[end..span.end]);
                let mut spaces = spaces.map(|space| at + length + space);
                end = spaces.find(|&space| splits_tokens(bytes, space)).unwrap_or(span.end);
                tokens += cache.pieces(tokenizer, text, at..end);
            }
            at = end;
        }
        tokens
    })
}

impl Cache {
    /// The tokens of the first `length` bytes of a window.
    #[inline(always)]
    fn short(
        &mut self,
        window: u128,
        length: usize,
        count: impl FnOnce(&mut Self) -> usize,
    ) -> usize {
        let key = window & ((1 << (8 * length)) - 1) | (length as u128) << 120;
        let mixed =
            (key as u64 ^ ((key >> 64) as u64).rotate_left(29)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let slot = (mixed >> (64 - SHORT_BITS)) as usize;
        if self.short[slot] << (128 - COUNT_SHIFT) != key << (128 - COUNT_SHIFT) {
            self.short[slot] = key | (count(self) as u128) << COUNT_SHIFT;
        }
        (self.short[slot] >> COUNT_SHIFT) as usize
    }

    fn long(&mut self, bytes: &[u8], piece: Range<usize>, count: impl FnOnce() -> usize) -> usize {
        self.long.resize(LONG_SLOTS, Default::default());
        let rest = window(bytes, piece.start + WINDOW) & ((1 << (8 * (piece.len() - WINDOW))) - 1);
        let key = [window(bytes, piece.start), rest | (piece.len() as u128) << 120];
        let entry = &mut self.long[hash(bytes, piece) as usize % LONG_SLOTS];
        if entry.0 != key {
            *entry = (key, count() as u8);
        }
        entry.1.into()
    }

    #[inline(never)]
    fn pieces(&mut self, tokenizer: Tokenizer, text: &str, span: Range<usize>) -> usize {
        let (vocabulary, bytes) = (tokenizer.vocabulary(), text.as_bytes());
        let (within, mut at, mut tokens) = (&text[..span.end], span.start, 0);
        while at < span.end {
            let piece = at..pieces::end(tokenizer, within, at);
            let merge = || vocabulary.merge(&bytes[piece.start..], piece.len());
            tokens += match piece.len() {
                1 => 1,
                _ if vocabulary.rank(bytes, piece.clone()) != NO_RANK => 1,
                length @ ..WINDOW => self.short(window(bytes, at), length, |_| merge()),
                WINDOW..=LONG_PIECE => self.long(bytes, piece.clone(), merge),
                _ => merge(),
            };
            at = piece.end;
        }
        tokens
    }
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
