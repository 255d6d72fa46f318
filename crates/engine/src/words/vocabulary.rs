//! The distinct words of a text.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{Cues, cues, fold, lexicon};

/// Past this many, new words are too many to remember.
const FREE_WORDS: usize = 1 << 18;
const BYTES_PER_WORD: usize = 64;
/// Only the start of a longer word is kept for matching.
const LONGEST_WORD: usize = 128;

/// A 64-bit name for a word, blind to ASCII case.
pub(crate) fn key(word: &str) -> u64 {
    key_at(word.as_bytes(), 0..word.len())
}

/// [`key`] of a range. Reading past its end, where the text allows, saves a branch per byte.
#[inline]
fn key_at(text: &[u8], word: Range<usize>) -> u64 {
    let lower = |at: usize| {
        let length = (word.end - at).min(8);
        let bytes = text[at..].first_chunk::<8>().copied().unwrap_or_else(|| {
            let mut padded = [0; 8];
            padded[..length].copy_from_slice(&text[at..at + length]);
            padded
        });
        let value = u64::from_le_bytes(bytes);
        (value | (!value >> 2 & 0x2020_2020_2020_2020))
            & u64::MAX.unbounded_shr(64 - 8 * length as u32)
    };
    let mut key = lower(word.start);
    let mut at = word.start + 8;
    while at < word.end {
        let product = u128::from(key) * 0x9E37_79B9_7F4A_7C15;
        key = (product as u64 ^ (product >> 64) as u64) ^ lower(at);
        at += 8;
    }
    key
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Word {
    /// The number of segments that hold it.
    pub segments: u32,
    pub(super) last_segment: u32,
    spelling_end: u32,
    pub cues: Cues,
}

#[derive(Debug)]
pub(crate) struct Vocabulary {
    pub words: Vec<Word>,
    ids: FxHashMap<u64, u32>,
    spellings: String,
    capacity: usize,
}

impl Vocabulary {
    /// The id shared by the words that came after the vocabulary was full.
    pub const OVERFLOW: u32 = 0;

    pub fn for_text(length: usize) -> Self {
        let expected = (length / 12).min(4096);
        let mut vocabulary = Self {
            words: Vec::with_capacity(expected),
            ids: FxHashMap::with_capacity_and_hasher(expected, Default::default()),
            spellings: String::with_capacity(expected * 8),
            capacity: FREE_WORDS + length / BYTES_PER_WORD,
        };
        vocabulary.words.push(Word {
            segments: 0,
            last_segment: u32::MAX,
            spelling_end: 0,
            cues: Cues::DIGIT,
        });
        vocabulary
    }

    /// The id of a word. ASCII words keep their first spelling; others are folded.
    #[inline]
    pub fn intern(&mut self, text: &str, word: Range<usize>) -> u32 {
        let key = key_at(text.as_bytes(), word.clone());
        match self.ids.get(&key) {
            Some(&id) => id,
            None => self.add(key, &text[word]),
        }
    }

    #[inline(never)]
    fn add(&mut self, raw_key: u64, word: &str) -> u32 {
        if self.ids.len() >= self.capacity {
            return Self::OVERFLOW;
        }
        let word = &word[..word.floor_char_boundary(LONGEST_WORD)];
        let (start, mut id) = (self.spellings.len(), self.words.len() as u32);
        let found = if word.is_ascii() {
            self.spellings.push_str(word);
            lexicon::cues_by_key(raw_key, word)
        } else {
            fold(word, &mut self.spellings);
            let folded = &self.spellings[start..];
            id = *self.ids.entry(key(folded)).or_insert(id);
            cues(folded)
        };
        if (id as usize) < self.words.len() {
            self.spellings.truncate(start);
        } else {
            let spelling_end = self.spellings.len() as u32;
            self.words.push(Word {
                segments: 0,
                last_segment: u32::MAX,
                spelling_end,
                cues: found,
            });
        }
        self.ids.insert(raw_key, id);
        id
    }

    pub fn spelling(&self, id: usize) -> &str {
        let start = id.checked_sub(1).map_or(0, |previous| self.words[previous].spelling_end);
        &self.spellings[start as usize..self.words[id].spelling_end as usize]
    }
}
