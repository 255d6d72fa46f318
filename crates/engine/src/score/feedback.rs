//! What the second pass sees: the first pass's verdicts, and the words that its favourites share
//! with other segments. That is how a fact is found which the query only leads to.

use super::hits::Hits;
use super::spread::{fading, gather, of_group, of_heads, of_outer_group, shifted, sum_nearby};
use super::table::Features;
use crate::Document;
use crate::math::{ln, max};

const FAVOURITES: usize = 8;

/// A word of the favourites.
#[derive(Clone, Copy, Default)]
struct Echo {
    /// Its weight as a word of their text, and as a word of their heads.
    said: f32,
    named: f32,
    /// The group of the best favourite that has it, where it proves nothing.
    source: u32,
}

/// Maps a chance to the range of a feature.
fn scaled(chance: f32) -> f32 {
    1.0 + ln(chance + 1e-7) / 12.0
}

pub(super) fn extend(features: &mut Features, document: &Document, hits: &Hits, chances: &[f32]) {
    let own: Vec<f32> = chances.iter().copied().map(scaled).collect();
    features.plain("chance", &own);
    features.constant("best chance", scaled(max(chances)));
    features.add("previous chance", shifted(&own, -1));
    features.add("next chance", shifted(&own, 1));
    for reach in [40.0, 300.0] {
        for side in sum_nearby(chances, &fading(&document.costs, reach)) {
            features.add("chance nearby", side.into_iter().map(scaled));
        }
    }
    let groups: Vec<f32> =
        gather(document, chances, |a, b| a + b).into_iter().map(scaled).collect();
    features.plain("group's chance", &of_group(document, &groups));
    features.plain("outer group's chance", &of_outer_group(document, &groups));
    features.plain("head's chance", &of_group(document, &of_heads(document, |head| own[head])));
    echoes(features, document, hits, chances);
}

fn echoes(features: &mut Features, document: &Document, hits: &Hits, chances: &[f32]) {
    let index = &document.index;
    let mut echoes = vec![Echo::default(); index.vocabulary.words.len()];
    for favourite in favourites(chances).into_iter().rev() {
        let (chance, source) = (chances[favourite].sqrt(), document.segments()[favourite].group);
        let mut spread = |segment: usize, add: fn(&mut Echo, f32)| {
            for word in index.words(segment).iter().take(200) {
                if index.vocabulary.words[word.id()].cues.is_content() {
                    let asked = if hits.of_word(word.id()) == 0 { 1.0 } else { 0.3 };
                    add(&mut echoes[word.id()], chance * asked * index.rarity[word.id()]);
                    echoes[word.id()].source = source;
                }
            }
        };
        spread(favourite, |echo, weight| echo.said = echo.said.max(weight));
        let groups = document.outline.ancestors(favourite).take(2);
        for head in groups.flat_map(|group| document.outline.heads(&document.groups()[group])) {
            spread(head, |echo, weight| echo.named = echo.named.max(weight));
        }
    }
    let (mut said, mut named, mut names) = (Vec::new(), Vec::new(), Vec::new());
    for (at, segment) in document.segments().iter().enumerate() {
        let mut sums = [0.0_f32; 3];
        for word in index.words(at) {
            let echo = echoes[word.id()];
            let elsewhere = f32::from(echo.source != segment.group || segment.group == 0);
            let weight = echo.said * elsewhere;
            sums = [
                sums[0] + weight,
                sums[1] + echo.named * elsewhere,
                sums[2] + weight * f32::from(word.capitalised()),
            ];
        }
        said.push(sums[0]);
        named.push(sums[1]);
        names.push(sums[2]);
    }
    let precision = |at: usize| said[at] / (index.profiles[at].information + 0.05);
    let lead = |at: usize| {
        let echo = echoes[index.profiles[at].lead as usize];
        echo.said * f32::from(echo.source != document.segments()[at].group)
    };
    features.add("echo", said.iter().map(|&said| said / (said + 0.7)));
    features.add("echo of names", names.iter().map(|&names| names / (names + 0.5)));
    features.add("echo of heads", named.iter().map(|&named| named / (named + 0.5)));
    features.add("echo's precision", (0..document.len()).map(precision));
    features.ranked(
        "head's echo",
        &of_group(document, &of_heads(document, precision)),
        &document.costs,
    );
    features.plain("head's lead echo", &of_group(document, &of_heads(document, lead)));
    features.relative(
        "group's echo of names",
        &of_group(document, &gather(document, &names, f32::max)),
    );
    features.relative(
        "group's echo of heads",
        &of_group(document, &gather(document, &named, f32::max)),
    );
    let [before, after] = sum_nearby(&said, &fading(&document.costs, 100.0));
    features.relative(
        "echo nearby",
        &before.iter().zip(after).map(|(before, after)| before + after).collect::<Vec<_>>(),
    );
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
