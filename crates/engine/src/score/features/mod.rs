//! What the ranker sees of each segment.

mod failures;
mod feedback;
mod hops;
mod links;
mod matches;
mod shape;
mod titles;

use super::hits::Hits;
use super::table::Features;
use crate::math::ln;
use crate::query::Intent;
use crate::words::Cues;
use crate::{Document, Query};

/// The first pass's features. `alarms` is empty unless the query asks about a failure.
pub(super) fn extract(document: &Document, query: &Query, hits: &Hits, alarms: &[f32]) -> Features {
    let mut features = Features::new(document.len());
    let mut tokens = 0;
    let middle = |cost: &u32| {
        tokens += cost;
        tokens - cost / 2
    };
    let middles: Vec<u32> = document.costs.iter().map(middle).collect();
    features.extend(&[
        &|features| matches::extend(features, document, hits, &middles),
        &|features| shape::extend(features, document, &middles),
        &|features| failures::extend(features, document, hits, alarms),
    ]);
    request(&mut features, document, query, hits);
    features
}

/// Adds what the second pass learns from the first one's chances.
pub(super) fn review(features: &mut Features, document: &Document, hits: &Hits, chances: &[f32]) {
    let favourites = links::Favourites::new(document, hits, chances);
    features.extend(&[
        &|features| feedback::extend(features, document, chances),
        &|features| hops::extend(features, document, hits, &favourites),
        &|features| links::extend(features, document, &favourites),
    ]);
}

fn request(features: &mut Features, document: &Document, query: &Query, hits: &Hits) {
    let asks = |intent, cues| if query.intent.contains(intent) { cues } else { Cues::empty() };
    let wanted = asks(Intent::TIME, Cues::YEAR | Cues::MONTH)
        | asks(Intent::AMOUNT, Cues::DIGIT | Cues::NUMBER_WORD);
    let profiles = document.index.profiles.iter();
    features
        .add("has the kind of answer", profiles.map(|it| f32::from(it.cues.intersects(wanted))));
    features.constant("query length", ln(1.0 + query.words as f32) / 6.0);
    features.constant("query found", hits.found);
    features.constant("query weight", ln(1.0 + hits.weights.total) / 4.0);
    features.constant("query pinpoints", f32::from(hits.pinpoints));
    features.constant("text length", ln(1.0 + document.tokens().min(40_000) as f32) / 11.0);
    for intent in [Intent::TIME, Intent::AMOUNT, Intent::NAME, Intent::REASON, Intent::FAILURE] {
        features.constant("intent", f32::from(query.intent.contains(intent)));
    }
}
