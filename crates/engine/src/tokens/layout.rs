//! The form of the tables that `build.rs` writes and the program reads in place.

use std::ops::Range;

/// A slot holds the high bits of a token's hash above its rank. Bytes that are no token pass for
/// one about once in 2^46 lookups.
pub const RANK_BITS: u32 = 18;
/// Above every rank, and what an empty slot holds.
pub const NO_RANK: u32 = (1 << RANK_BITS) - 1;
/// Each bucket has a pilot, chosen so that no two tokens share a slot.
pub const BUCKETS: usize = 1 << 16;
/// Characters' classes are stored in blocks of this many, and equal blocks once.
pub const BLOCK: usize = 128;

/// May begin a word: a letter that is not lower case, or a mark.
pub const OPENS: u8 = 1;
/// May end a word: a letter that is not upper or title case, or a mark.
pub const CLOSES: u8 = 2;
pub const LETTER: u8 = 4;
pub const NUMBER: u8 = 8;
pub const SPACE: u8 = 16;
/// Neither a letter nor a number nor white space.
pub const SYMBOL: u8 = 32;
/// Neither a letter nor a number nor a line break, so a word may take it as its first character.
pub const PREFIX: u8 = 64;

/// Sixteen bytes from `at` on, with zeros past the end of the text.
#[inline]
pub fn window(text: &[u8], at: usize) -> u128 {
    let rest = &text[at..];
    u128::from_le_bytes(rest.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [0; 16];
        padded[..rest.len()].copy_from_slice(rest);
        padded
    }))
}

/// The hash of a span that is not empty. Reading past its end saves a branch per byte.
#[inline(always)]
pub fn hash(text: &[u8], span: Range<usize>) -> u64 {
    let fold = |a: u64, b: u64| {
        let product = u128::from(a) * u128::from(b);
        product as u64 ^ (product >> 64) as u64
    };
    let mix = |state: u64, block: u128| {
        fold(block as u64 ^ 0x243F_6A88_85A3_08D3, (block >> 64) as u64 ^ state)
    };
    let (mut state, mut at) = ((span.len() as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15), span.start);
    while span.end - at > 16 {
        state = mix(state, window(text, at));
        at += 16;
    }
    let last = window(text, at) & u128::MAX >> (128 - 8 * (span.end - at));
    fold(mix(state, last), 0xB7E1_5162_8AED_2A6B)
}

#[inline]
pub fn bucket(hash: u64) -> usize {
    hash as usize % BUCKETS
}

/// A token's place among `slots`, a power of two.
#[inline]
pub fn slot(hash: u64, pilot: u16, slots: usize) -> usize {
    let mixed = (hash ^ u64::from(pilot) << 16).wrapping_mul(0xD6E8_FEB8_6659_FD93);
    (mixed >> (64 - RANK_BITS)) as usize & (slots - 1)
}
