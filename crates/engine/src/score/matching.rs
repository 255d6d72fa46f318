//! Decides which of a text's distinct words stand for which query terms.

use crate::Query;
use crate::query::Term;
use crate::words::{Cues, Index, fold, parts};

/// Misspellings and joined words are looked for only among this many unmatched terms.
const MOST_UNMATCHED: usize = 6;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Match {
    pub word: u32,
    pub term: u32,
    /// A shared beginning, a related word or a misspelling, rather than the same stem.
    pub loose: bool,
    /// Only a part of the word matches, as `user` does in `getUserName`.
    pub partial: bool,
}

pub(super) fn matches(index: &Index, query: &Query) -> Vec<Match> {
    let matcher = &query.matcher;
    let (mut found, mut folded) = (Vec::new(), String::new());
    for (id, word) in index.vocabulary.words.iter().enumerate() {
        let spelling = index.vocabulary.spelling(id);
        let compound = word.cues.contains(Cues::COMPOUND);
        let before = found.len();
        let mut add = |term, loose, partial| {
            if !found[before..]
                .iter()
                .any(|known: &Match| (known.term, known.loose) == (term, loose))
            {
                found.push(Match { word: id as u32, term, loose, partial });
            }
        };
        matcher.find(
            spelling.trim_start_matches('_'),
            compound,
            &mut folded,
            &mut |term, loose| add(term, loose, false),
        );
        // The parts of a hash mean nothing.
        let hashed = word.cues.contains(Cues::DIGIT)
            && spelling.len() >= 7
            && spelling.bytes().all(|b| b.is_ascii_hexdigit());
        if compound && !hashed {
            parts(spelling).take(16).for_each(|part| {
                matcher.find(part, false, &mut folded, &mut |term, loose| add(term, loose, true))
            });
        }
    }
    add_near_misses(index, &query.terms, &mut found);
    found
}

/// Gives terms that the text lacks a second chance, as misspellings or inside longer words.
fn add_near_misses(index: &Index, terms: &[Term], found: &mut Vec<Match>) {
    let mut matched = vec![false; terms.len()];
    found.iter().for_each(|found| matched[found.term as usize] |= !found.loose);
    let missing = terms.iter().enumerate().filter(|&(id, term)| {
        !matched[id]
            && term.weight >= 1.0
            && term.in_title
            && (5..40).contains(&term.word.chars().count())
    });
    let mut folded = String::new();
    for (id, term) in missing.take(MOST_UNMATCHED) {
        let (wanted, edits) =
            (term.word.as_bytes(), 1 + usize::from(term.word.chars().count() >= 8));
        let spelt = !term.word.contains(|c: char| c.is_ascii_digit());
        for word in 0..index.vocabulary.words.len() {
            let spelling = index.vocabulary.spelling(word);
            let bytes = spelling.as_bytes();
            let (short, long) =
                if bytes.len() < wanted.len() { (bytes, wanted) } else { (wanted, bytes) };
            let ending =
                short.len() >= 5 && long[long.len() - short.len()..].eq_ignore_ascii_case(short);
            let close = spelt
                && long.len() - short.len() <= edits
                && short.len() >= 4
                && bytes[0].eq_ignore_ascii_case(&wanted[0])
                && letters(bytes, wanted) <= 2 * edits as u32
                && {
                    folded.clear();
                    fold(spelling, &mut folded);
                    strsim::osa_distance(&folded, &term.word) <= edits
                };
            // Keys and column names are often the first three letters of a word.
            let clipped = bytes.len() == 3
                && wanted[..3].eq_ignore_ascii_case(bytes)
                && index.vocabulary.words[word].cues.is_content();
            if ending || close || (clipped && spelt) {
                found.push(Match {
                    word: word as u32,
                    term: id as u32,
                    loose: true,
                    partial: true,
                });
            }
        }
    }
}

/// Roughly how many letters only one of two words has: a cheap floor under their edit distance.
fn letters(a: &[u8], b: &[u8]) -> u32 {
    let set = |word: &[u8]| word.iter().fold(0_u32, |set, byte| set | 1 << (byte & 31));
    (set(a) ^ set(b)).count_ones()
}
