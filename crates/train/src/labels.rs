//! Finds the segments that hold a question's evidence.

use std::ops::Range;

use germane::{Document, Kind};
use germane_eval::Question;

const MOST_PLACES: usize = 64;

pub fn evidence_segments(document: &Document, question: &Question) -> Vec<usize> {
    let wanted = if question.evidence.is_empty() { &question.needles } else { &question.evidence };
    let places = |text: &String| -> Vec<Range<usize>> {
        let found = document.text().match_indices(text.trim()).take(MOST_PLACES);
        found.map(|(at, text)| at..at + text.len()).filter(|place| !place.is_empty()).collect()
    };
    let places: Vec<Vec<Range<usize>>> =
        wanted.iter().map(places).filter(|places| !places.is_empty()).collect();
    // Where a piece recurs, the occurrences that lie closest together are the ones meant.
    let around = |anchor: &Range<usize>| -> Vec<&Range<usize>> {
        places
            .iter()
            .filter_map(|places| {
                places.iter().min_by_key(|place| place.start.abs_diff(anchor.start))
            })
            .collect()
    };
    let spread = |chosen: &Vec<&Range<usize>>| {
        chosen.iter().map(|place| place.start.abs_diff(chosen[0].start)).sum::<usize>()
    };
    let anchors = places.iter().min_by_key(|places| places.len()).into_iter().flatten();
    let chosen = anchors.map(around).min_by_key(spread).unwrap_or_default();

    let mut segments = Vec::new();
    for place in chosen {
        let touched = document.segment_at(place.start)..=document.segment_at(place.end - 1);
        segments.extend(touched.filter(|&segment| {
            let span = document.span(segment);
            let shared = span.end.min(place.end) - span.start.max(place.start);
            // Headers and brackets come along as needs.
            (shared * 8 >= place.len() || shared * 2 >= span.len())
                && !matches!(document.kind(segment), Kind::Header | Kind::Syntax)
        }));
    }
    segments.sort_unstable();
    segments.dedup();
    segments
}
