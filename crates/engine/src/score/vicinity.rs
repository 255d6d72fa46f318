//! Lends a share of each chance to the text around it.
//!
//! Where no passage spells the query out, as in a meeting, the words only show where a subject comes
//! up and the answer stands somewhere near. The network knows that only of the kinds of text that it
//! was trained on.

use super::Hits;
use super::spread::{fading, sum_nearby};
use crate::math::{mix, normalise};
use crate::{Document, Kind};

/// The share that is lent if nothing matches at all.
const MOST_SHARE: f32 = 0.2;
const REACH_TOKENS: f32 = 200.0;
/// An answer follows its subject more often than it precedes it.
const BACKWARDS: f32 = 0.6;

pub(super) fn blend(chances: &mut [f32], document: &Document, hits: &Hits) {
    // A record says nothing about the next one.
    let flows = |at| {
        f32::from(matches!(
            document.kind(at),
            Kind::Sentence | Kind::Line | Kind::Code | Kind::Comment
        ))
    };
    let flowing: f32 = chances.iter().enumerate().map(|(at, chance)| chance * flows(at)).sum();
    let matches = (0..chances.len()).map(|at| hits.weights.share(hits.with_heads(document, at)));
    let unspelt = (1.0 - hits.found * matches.fold(0.0, f32::max)).max(0.0);

    let [mut lent, after] = sum_nearby(chances, &fading(&document.costs, REACH_TOKENS));
    for (at, (lent, after)) in lent.iter_mut().zip(after).enumerate() {
        *lent = (*lent + BACKWARDS * after)
            * (document.index.profiles[at].information + 1e-6)
            * flows(at);
    }
    normalise(&mut lent);
    mix(chances, &lent, MOST_SHARE * flowing * unspelt);
}
