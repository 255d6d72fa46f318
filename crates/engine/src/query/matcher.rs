//! Finds the terms that a word of a text stands for.

use rustc_hash::FxHashMap;

use super::Term;
use crate::words::{fold, key, stem};

#[derive(Debug, Default)]
pub(crate) struct Matcher {
    by_stem: FxHashMap<u64, Vec<(u32, bool)>>,
    by_beginning: FxHashMap<u32, Vec<(u32, String)>>,
    /// One bit per hash of a beginning, to spare most words the stemmer.
    filter: Vec<u64>,
}

impl Matcher {
    pub fn new(terms: &[Term]) -> Self {
        let (by_stem, by_beginning) = Default::default();
        let mut matcher = Self { by_stem, by_beginning, filter: vec![0; 256] };
        for (id, term) in (0..).zip(terms) {
            let exact = term.stems.iter().map(|stem| (stem, false));
            for (stem, loose) in exact.chain(term.relatives.iter().map(|stem| (stem, true))) {
                matcher.by_stem.entry(key(stem)).or_default().push((id, loose));
                matcher.admit(stem);
            }
            matcher.admit(&term.word);
            let bucket = matcher.by_beginning.entry(beginning(&term.word)).or_default();
            if term.weight > 0.3 && bucket.len() < 16 {
                bucket.push((id, term.word.clone()));
            }
        }
        matcher
    }

    fn admit(&mut self, word: &str) {
        let bit = filter_bit(word);
        self.filter[bit / 64] |= 1 << (bit % 64);
    }

    /// Calls `add` with each term, and with whether the match is loose. `folded` is scratch space.
    pub fn find(
        &self,
        word: &str,
        compound: bool,
        folded: &mut String,
        add: &mut impl FnMut(u32, bool),
    ) {
        let bit = filter_bit(word);
        // Arabic adds its articles at the front, and numbers their zeros.
        let prefixed = matches!(word.as_bytes(), [b'0' | 0xD8 | 0xD9, ..]);
        let early_join = compound && word.bytes().take(3).any(|byte| byte == b'_');
        if self.filter[bit / 64] >> (bit % 64) & 1 == 0 && !prefixed && !early_join {
            return;
        }
        folded.clear();
        fold(word, folded);
        let same = self.by_stem.get(&key(&stem(folded))).map_or(&[][..], Vec::as_slice);
        same.iter().for_each(|&(term, loose)| add(term, loose));
        for (term, wanted) in self.by_beginning.get(&beginning(folded)).into_iter().flatten() {
            if !compound && begin_alike(folded, wanted) {
                add(*term, true);
            }
        }
    }
}

/// The first three bytes of an ASCII word, or the first four of another, blind to case.
fn beginning(word: &str) -> u32 {
    let length = if word.starts_with(|c: char| c.is_ascii()) { 3 } else { 4 };
    word.bytes()
        .take(length)
        .fold(0, |packed, byte| packed << 8 | u32::from(byte.to_ascii_lowercase()))
}

fn filter_bit(word: &str) -> usize {
    (beginning(word).wrapping_mul(0x9E37_79B1) >> 18) as usize
}

/// Whether two words differ only in their endings, or one abbreviates the other.
fn begin_alike(a: &str, b: &str) -> bool {
    let shared = a.chars().zip(b.chars()).take_while(|(a, b)| a == b).count();
    let shorter = a.chars().count().min(b.chars().count());
    if a.contains(|c: char| c.is_ascii_digit()) {
        return shared == shorter && shared >= 7;
    }
    (shared == shorter && shared >= 4) || (shared >= 5 && shared + 3 >= shorter) || shared >= 7
}
