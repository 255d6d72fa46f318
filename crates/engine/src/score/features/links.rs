//! Words that the likeliest passages share with others. That is how a fact is found which the
//! query only leads to: one passage names a company, and another, headed by that name, has its fee.

use super::titles::{UNSPELT, fullness, weighted_words};
use crate::Document;
use crate::score::hits::{Hits, bits};
use crate::score::spread::{fading, of_group, of_heads, sum_nearby};
use crate::score::table::Features;

const FAVOURITES: usize = 16;
/// Only the heads of this many favourites are looked for elsewhere.
const NAMED_FAVOURITES: usize = 4;
const MOST_WORDS: usize = 200;

/// What the favourites say about one word.
#[derive(Clone, Copy, Default)]
struct Echo {
    /// Its weight as a word of their text, and as a word of their heads.
    said: f32,
    named: f32,
    /// The group of the best favourite that has it, where it proves nothing.
    source: u32,
    /// One bit for each favourite that has it.
    holders: u32,
}

/// The first pass's likeliest segments, and what they say.
pub(super) struct Favourites<'a> {
    /// The best first.
    pub segments: Vec<usize>,
    /// Of all segments.
    pub chances: &'a [f32],
    echoes: Vec<Echo>,
}

impl<'a> Favourites<'a> {
    pub fn new(document: &Document, hits: &Hits, chances: &'a [f32]) -> Self {
        let segments = favourites(chances);
        Self { echoes: echoes(document, hits, chances, &segments), segments, chances }
    }

    /// The chance of each favourite from outside a head's group that has any of its words, and how
    /// fully it spells the head out.
    pub fn mentions(&self, document: &Document, head: usize) -> impl Iterator<Item = (f32, f32)> {
        let (mut shared, mut total, mut holders) = ([0.0; FAVOURITES], UNSPELT, 0);
        for (word, weight) in weighted_words(document, head) {
            bits(self.echoes[word].holders.into()).for_each(|rank| shared[rank] += weight);
            holders |= self.echoes[word].holders;
            total += weight;
        }
        let own = document.groups()[document.segments()[head].group as usize].range();
        let outside = bits(holders.into()).filter(move |&rank| !own.contains(&self.segments[rank]));
        outside.map(move |rank| (self.chances[self.segments[rank]], fullness(shared[rank] / total)))
    }
}

pub(super) fn extend(features: &mut Features, document: &Document, favourites: &Favourites) {
    let (index, echoes) = (&document.index, &favourites.echoes);
    let (mut said, mut named, mut names) = (Vec::new(), Vec::new(), Vec::new());
    for (at, segment) in document.segments().iter().enumerate() {
        let mut sums = [0.0_f32; 3];
        for word in index.words(at) {
            let echo = echoes[word.id()];
            let elsewhere = f32::from((echo.source != segment.group) | (segment.group == 0));
            let weight = echo.said * elsewhere;
            let name = weight * f32::from(word.capitalised());
            sums = [sums[0] + weight, sums[1] + echo.named * elsewhere, sums[2] + name];
        }
        said.push(sums[0]);
        named.push(sums[1]);
        names.push(sums[2]);
    }
    features.add("echo", said.iter().map(|&said| said / (said + 0.7)));
    features.add("echo of names", names.iter().map(|&names| names / (names + 0.5)));
    features.add("echo of heads", named.iter().map(|&named| named / (named + 0.5)));
    features.relative(
        "group's echo of names",
        &of_group(document, &document.outline.gather(&names, f32::max)),
    );
    features.relative(
        "group's echo of heads",
        &of_group(document, &document.outline.gather(&named, f32::max)),
    );
    let [before, after] = sum_nearby(&said, &fading(&document.costs, 100.0));
    features.relative(
        "echo nearby",
        &before.iter().zip(after).map(|(before, after)| before + after).collect::<Vec<_>>(),
    );

    let mention = |head| {
        let strengths =
            favourites.mentions(document, head).map(|(chance, full)| chance.sqrt() * full);
        strengths.fold(0.0, f32::max).sqrt()
    };
    let mentions = of_group(document, &of_heads(document, mention));
    features.plain("head is mentioned", &mentions);
    features.ranked("head is mentioned", &mentions, &document.costs);
    let lead = |at: usize| {
        let echo = echoes[index.profiles[at].lead as usize];
        echo.said * f32::from(echo.source != document.segments()[at].group)
    };
    features.plain("head's lead echo", &of_group(document, &of_heads(document, lead)));
}

fn echoes(document: &Document, hits: &Hits, chances: &[f32], favourites: &[usize]) -> Vec<Echo> {
    let index = &document.index;
    let mut echoes = vec![Echo::default(); index.vocabulary.words.len()];
    let weighted = |segment: usize| {
        let words = index.words(segment).iter().take(MOST_WORDS).map(|word| word.id());
        words.filter(|&word| index.vocabulary.words[word].cues.is_content()).map(|word| {
            (word, index.rarity[word] * if hits.of_word(word) == 0 { 1.0 } else { 0.3 })
        })
    };
    for (rank, &favourite) in favourites.iter().enumerate().rev() {
        let (strength, source) = (chances[favourite].sqrt(), document.segments()[favourite].group);
        for (word, weight) in weighted(favourite) {
            let echo = &mut echoes[word];
            *echo = Echo {
                said: strength * weight,
                source,
                holders: echo.holders | 1 << rank,
                ..*echo
            };
        }
        let groups =
            document.outline.ancestors(favourite).take(if rank < NAMED_FAVOURITES { 2 } else { 0 });
        let heads = groups.flat_map(|group| document.outline.heads(&document.groups()[group]));
        for (word, weight) in heads.flat_map(weighted) {
            echoes[word] = Echo { named: strength * weight, source, ..echoes[word] };
        }
    }
    echoes
}

/// The likeliest segments, the best first.
fn favourites(chances: &[f32]) -> Vec<usize> {
    let mut best: Vec<usize> = Vec::with_capacity(FAVOURITES + 1);
    for (at, &chance) in chances.iter().enumerate() {
        if best.len() < FAVOURITES || chance > chances[best[FAVOURITES - 1]] {
            best.insert(best.partition_point(|&known| chances[known] >= chance), at);
            best.truncate(FAVOURITES);
        }
    }
    best
}
