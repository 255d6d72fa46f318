//! Where a segment stands among a log's reports of failure, if the query asks about one.

use super::shape::rarity;
use crate::Document;
use crate::score::hits::Hits;
use crate::score::spread::{fading, of_group, of_heads, shifted, sum_nearby};
use crate::score::table::Features;

const COLUMNS: usize = 12;

pub(super) fn extend(features: &mut Features, document: &Document, hits: &Hits, alarms: &[f32]) {
    if alarms.is_empty() {
        return features.zeros("failure", COLUMNS);
    }
    let index = &document.index;
    // A complaint that is made a hundred times did not stop the program.
    let weigh = |(alarm, profile): (&f32, &crate::words::Profile)| {
        alarm * alarm * rarity(index.wordings[profile.wording as usize]).max(0.1)
    };
    let failures: Vec<f32> = alarms.iter().zip(&index.profiles).map(weigh).collect();
    features.plain("failure", alarms);
    features.add("previous failure", shifted(&failures, -1));
    features.add("next failure", shifted(&failures, 1));
    for (reach, half) in [(100.0, 1.0), (800.0, 2.8)] {
        for side in sum_nearby(&failures, &fading(&document.costs, reach)) {
            features.add("failures around", side.iter().map(|sum| sum / (sum + half)));
        }
    }
    let (total, mut so_far) = (failures.iter().sum::<f32>() + 1e-3, 0.0);
    let share_so_far = |failure| {
        so_far += failure;
        so_far / total
    };
    features.add("share of the failures so far", failures.iter().map(share_so_far));
    let mut worst = document.outline.gather(&failures, f32::max);
    worst[0] = 0.0;
    features.plain("group's failure", &of_group(document, &worst));
    features
        .plain("head's failure", &of_group(document, &of_heads(document, |head| failures[head])));
    let locations = (0..document.len()).map(|at| has_location(document.segment_text(at)));
    features.add("points into a file", locations.map(f32::from));
    features.constant("any failure will do", f32::from(hits.subjects == 0));
}

/// Whether a line has the likes of `cart.py:14`.
fn has_location(line: &str) -> bool {
    let bytes = line.as_bytes();
    memchr::memchr_iter(b':', bytes).take(8).any(|at| {
        at > 0
            && bytes[at - 1].is_ascii_lowercase()
            && bytes.get(at + 1).is_some_and(u8::is_ascii_digit)
    })
}
