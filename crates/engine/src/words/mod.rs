//! Words in every script: finding, folding and counting them.

mod fold;
mod index;
mod lexicon;
mod readable;
mod scan;
mod vocabulary;

pub(crate) use fold::{fold, parts, stem};
pub(crate) use index::{Index, Profile};
pub(crate) use lexicon::{Cues, MONTHS, NUMBER_WORDS, cues, relatives};
pub(crate) use readable::unescape;
pub(crate) use scan::{for_each_word, is_unspaced};
pub(crate) use vocabulary::key;
