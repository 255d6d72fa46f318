//! The learned scorer: two passes of a small network over cheap features.

use std::sync::LazyLock;

use super::alarms::Alarms;
use super::table::PARALLEL_ROWS;
use super::{Features, Hits, Network, Scorer, alarms, features, salience, vicinity};
use crate::math::{mix, normalise};
use crate::query::Intent;
use crate::{Document, Kind, Query};

/// On documents that it was not trained on, the network is a little too sure.
const CONFIDENCE: f32 = 0.9;
/// A longer query about a failure is a bug report, and speaks for itself.
const BRIEF_QUERY_WORDS: usize = 60;

/// Scores segments by their matches, their surroundings and their shape.
#[derive(Debug, Clone, PartialEq)]
pub struct Ranker {
    /// Reads [`Evidence::features`].
    pub first: Network,
    /// Reads them again, extended by [`Evidence::review`].
    pub second: Network,
}

impl Ranker {
    /// The ranker that ships in this crate.
    pub fn built_in() -> &'static Self {
        static RANKER: LazyLock<Ranker> = LazyLock::new(|| {
            let bytes = include_bytes!("ranker.bin").as_chunks::<4>().0;
            let (length, weights) = bytes.split_first().expect("the file starts with a length");
            let (first, second) = weights.split_at(u32::from_le_bytes(*length) as usize);
            let network = |weights: &[[u8; 4]]| Network {
                weights: weights.iter().copied().map(f32::from_le_bytes).collect(),
            };
            Ranker { first: network(first), second: network(second) }
        });
        &RANKER
    }

    fn learned(&self, evidence: &Evidence) -> Vec<f32> {
        let mut features = evidence.features();
        evidence.review(&mut features, &self.first);
        let mut logits = self.second.logits(&features);
        drop(features);
        logits.iter_mut().for_each(|logit| *logit *= CONFIDENCE);
        let mut chances = evidence.chances(logits);
        vicinity::blend(&mut chances, evidence.document, &evidence.hits);
        chances
    }

    /// The form in which a ranker is built in: the first network's size, then all the weights.
    pub fn to_bytes(&self) -> Vec<u8> {
        let weights = self
            .first
            .weights
            .iter()
            .chain(&self.second.weights)
            .flat_map(|weight| weight.to_le_bytes());
        (self.first.weights.len() as u32).to_le_bytes().into_iter().chain(weights).collect()
    }
}

impl Scorer for Ranker {
    fn score(&self, document: &Document, query: &Query) -> Vec<f32> {
        if query.is_empty() || document.is_empty() {
            return salience::chances(document, true, &alarms::scores(document));
        }
        let evidence = Evidence::new(document, query);
        let learned = || self.learned(&evidence);
        let salient = || salience::additions(document, query, &evidence.hits, &evidence.alarms);
        let (mut chances, additions) = match document.len() <= PARALLEL_ROWS {
            true => (learned(), salient()),
            false => rayon::join(learned, salient),
        };
        additions.iter().for_each(|(others, share)| mix(&mut chances, others, *share));
        chances
    }
}

/// A query's traces in a document, from which training and scoring draw the same features.
#[derive(Debug)]
pub struct Evidence<'a> {
    document: &'a Document<'a>,
    query: &'a Query,
    hits: Hits,
    /// Empty unless the query asks about a failure.
    alarms: Alarms,
}

impl<'a> Evidence<'a> {
    /// Finds the query's terms and phrases in a document that is not empty.
    pub fn new(document: &'a Document<'a>, query: &'a Query) -> Self {
        let asked = query.intent.contains(Intent::FAILURE) && query.words < BRIEF_QUERY_WORDS;
        let hits = Hits::new(document, query);
        let alarms = if asked { Alarms::new(document, &hits) } else { Alarms::default() };
        Self { document, query, hits, alarms }
    }

    /// The first pass's features.
    pub fn features(&self) -> Features {
        features::extract(self.document, self.query, &self.hits, &self.alarms.all)
    }

    /// Runs the first pass and appends what the second learns from it.
    pub fn review(&self, features: &mut Features, first: &Network) {
        let chances = self.chances(first.logits(features));
        features::review(features, self.document, &self.hits, &chances);
    }

    /// Turns logits into chances. Brackets and the like get none.
    pub fn chances(&self, mut logits: Vec<f32>) -> Vec<f32> {
        let candidates =
            || self.document.segments().iter().map(|segment| segment.kind != Kind::Syntax);
        let best = logits
            .iter()
            .zip(candidates())
            .filter(|(_, candidate)| *candidate)
            .fold(f32::MIN, |best, (&logit, _)| best.max(logit));
        for (logit, candidate) in logits.iter_mut().zip(candidates()) {
            *logit = if candidate { libm::expf((*logit - best).max(-30.0)) } else { 0.0 };
        }
        normalise(&mut logits);
        logits
    }
}
