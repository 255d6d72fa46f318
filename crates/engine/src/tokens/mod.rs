//! Exact token counts, for a whole text and for its segments in the same pass.

mod layout;
mod pieces;
mod vocabulary;
mod words;

use std::str::FromStr;

use rayon::prelude::*;

use self::vocabulary::Vocabulary;
use crate::math::ln;
use crate::{Error, PARALLEL_BYTES};

/// Merging one huge word takes more than linear time, so a run with no word
/// boundary is counted in slices of this size. Each slice may be off by a token.
const LONGEST_RUN: usize = 32 << 10;

/// A token vocabulary. Both are built into the program.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
pub enum Tokenizer {
    /// `o200k_base`: GPT-4o and later, and our estimate for models with no public vocabulary.
    #[default]
    O200k,
    /// `cl100k_base`: GPT-4 and GPT-3.5.
    Cl100k,
}

impl Tokenizer {
    /// The vocabulary of a model such as `gpt-4` or `openai/gpt-4o`; the default for any other.
    pub fn for_model(model: &str) -> Self {
        let name = model.rsplit('/').next().unwrap_or(model);
        tiktoken::model_to_encoding(name).and_then(|name| name.parse().ok()).unwrap_or_default()
    }

    /// The vocabulary's public name.
    pub fn name(self) -> &'static str {
        match self {
            Self::O200k => "o200k_base",
            Self::Cl100k => "cl100k_base",
        }
    }

    /// Counts tokens. Spellings of special tokens count as plain text.
    pub fn count(self, text: &str) -> usize {
        let count = |slice: &str| words::count(self, slice, 0..slice.len());
        if text.len() <= LONGEST_RUN {
            count(text)
        } else if text.len() < PARALLEL_BYTES {
            slices(text).map(count).sum()
        } else {
            slices(text).collect::<Vec<_>>().into_par_iter().map(count).sum()
        }
    }

    /// The sum of the counts of several texts.
    pub fn count_all(self, texts: &[&str]) -> usize {
        match texts.iter().map(|text| text.len()).sum::<usize>() < PARALLEL_BYTES {
            true => texts.iter().map(|text| self.count(text)).sum(),
            false => texts.par_iter().map(|text| self.count(text)).sum(),
        }
    }

    /// Counts the consecutive parts of `text` that end at `ends`.
    ///
    /// The counts add up to the count of the whole text: each cut moves to a nearby place where
    /// the tokenizer cuts anyway, so a part's own count may be off by a token or two.
    pub(crate) fn count_parts(self, text: &str, ends: &[u32]) -> Vec<u32> {
        let bytes = text.as_bytes();
        let mut cuts = Vec::with_capacity(ends.len() + 1);
        cuts.push(0);
        let mut start = 0;
        for &end in ends {
            let cut = (start + 1..=end as usize).rev().find(|&at| splits_tokens(bytes, at));
            cuts.push(cut.map_or(cuts[cuts.len() - 1], |cut| cut as u32));
            start = end as usize;
        }
        let count = |cut: &[u32]| match cut[0] as usize..cut[1] as usize {
            span if span.len() <= LONGEST_RUN => words::count(self, text, span) as u32,
            span => self.count(&text[span]) as u32,
        };
        let mut counts: Vec<u32> = if text.len() < PARALLEL_BYTES {
            cuts.windows(2).map(count).collect()
        } else {
            cuts.par_windows(2).with_min_len(256).map(count).collect()
        };
        share_out(&mut counts, &cuts, ends);
        counts
    }

    fn vocabulary(self) -> &'static Vocabulary {
        match self {
            Self::O200k => &vocabulary::O200K,
            Self::Cl100k => &vocabulary::CL100K,
        }
    }
}

impl FromStr for Tokenizer {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        [Self::O200k, Self::Cl100k]
            .into_iter()
            .find(|tokenizer| tokenizer.name() == name)
            .ok_or_else(|| Error::UnknownTokenizer(name.to_owned()))
    }
}

/// How rare a word is in text at large, from about 0.3 to 1.1. A vocabulary numbers its tokens by
/// frequency, which makes it a word list for every language.
pub(crate) fn rarity(word: &str) -> f32 {
    let spaced = [b" ", &word.as_bytes()[..word.len().min(32)]].concat();
    match vocabulary::O200K.rank(&spaced, 0..spaced.len()) {
        layout::NO_RANK => 1.1,
        rank => (ln(rank as f32 + 1.0) - 3.0).max(3.0) / 9.0,
    }
}

/// Whether both vocabularies end a token at `at`, whatever surrounds the nearby characters.
fn splits_tokens(bytes: &[u8], at: usize) -> bool {
    let Some(&next) = bytes.get(at) else { return true };
    let last = bytes[at - 1];
    match last {
        b'\n' => {
            let line = bytes[at..].iter().take(256).find(|&&byte| byte != b' ' && byte != b'\t');
            next != b'/' && line.is_some_and(|&byte| starts_visible(byte))
        }
        b'0'..=b'9' => next.is_ascii() && !next.is_ascii_digit(),
        b'a'..=b'z' | b'A'..=b'Z' => {
            next.is_ascii() && !next.is_ascii_alphabetic() && next != b'\''
        }
        _ if last.is_ascii() => last.is_ascii_graphic() && (next == b' ' || next.is_ascii_digit()),
        _ => {
            let lead = bytes[..at].iter().rev().find(|&&byte| byte >= 0xC0);
            let after_visible = lead.is_some_and(|&byte| starts_visible(byte));
            let comma_or_stop =
                ["。", "，", "、"].iter().any(|mark| bytes[at..].starts_with(mark.as_bytes()));
            let after_han = lead.is_some_and(|byte| (0xE5..=0xE9).contains(byte));
            (after_visible && next == b' ') || (after_han && comma_or_stop)
        }
    }
}

/// Whether a character with this first byte is certainly not white space.
fn starts_visible(byte: u8) -> bool {
    byte.is_ascii_graphic() || (byte >= 0xC3 && !(0xE1..=0xE3).contains(&byte))
}

/// Spreads a count by length over the parts that had to be counted together.
fn share_out(counts: &mut [u32], cuts: &[u32], ends: &[u32]) {
    for last in (1..counts.len()).rev() {
        if cuts[last] != cuts[last - 1] || cuts[last + 1] == cuts[last] {
            continue;
        }
        let per_byte = f64::from(counts[last]) / f64::from(cuts[last + 1] - cuts[last]);
        for part in (0..last).rev().take_while(|&part| cuts[part] == cuts[last]) {
            let start = if part == 0 { 0 } else { ends[part - 1] };
            counts[part] = ((f64::from(ends[part] - start) * per_byte) as u32).min(counts[last]);
            counts[last] -= counts[part];
        }
    }
}

fn slices(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let limit = rest.floor_char_boundary(LONGEST_RUN);
        let cut = (1..=limit).rev().find(|&at| splits_tokens(rest.as_bytes(), at));
        let slice;
        (slice, rest) = rest.split_at(cut.unwrap_or(limit));
        (!slice.is_empty()).then_some(slice)
    })
}
