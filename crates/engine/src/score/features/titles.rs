//! Measures how much of a title another text repeats.

use crate::Document;
use crate::words::Cues;

const MOST_WORDS: usize = 12;
/// Keeps a title of one common word from ever counting as fully spelt.
pub(super) const UNSPELT: f32 = 0.05;

/// A head's content words, each with how much it does to identify the head.
pub(super) fn weighted_words<'a>(
    document: &'a Document,
    head: usize,
) -> impl Iterator<Item = (usize, f32)> + 'a {
    let index = &document.index;
    let cues = |word: usize| index.vocabulary.words[word].cues;
    let words =
        index.words(head).iter().take(MOST_WORDS).filter(move |word| cues(word.id()).is_content());
    // A title's number says nothing, and its last words are often a qualifier that no one repeats.
    words.skip_while(move |word| cues(word.id()).contains(Cues::DIGIT)).scan(
        1.0,
        |emphasis, word| {
            let weight =
                index.rarity[word.id()] * *emphasis * if word.capitalised() { 1.0 } else { 0.4 };
            *emphasis *= 0.8;
            Some((word.id(), weight))
        },
    )
}

/// Near 1 if `has` all the words of a head, and falling quickly with each that it lacks.
pub(super) fn spelt_out(document: &Document, head: usize, has: impl Fn(usize) -> bool) -> f32 {
    let (shared, total) = weighted_words(document, head)
        .fold((0.0, UNSPELT), |(shared, total), (word, weight)| {
            (shared + weight * f32::from(has(word)), total + weight)
        });
    fullness(shared / total)
}

pub(super) fn fullness(share: f32) -> f32 {
    share * share * share
}
