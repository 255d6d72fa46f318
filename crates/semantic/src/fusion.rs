//! Moves the ranker's chances towards the passages that the model finds close to the query.

use std::ops::Range;

use germane::Document;

/// A passage, and its similarity to the query.
pub(crate) struct Match {
    pub segments: Range<usize>,
    pub similarity: f32,
}

pub(crate) fn fuse(_document: &Document, chances: &mut [f32], matches: &[Match]) {
    let count = matches.len() as f32;
    let mean = matches.iter().map(|it| it.similarity).sum::<f32>() / count;
    let squares = matches.iter().map(|it| (it.similarity - mean) * (it.similarity - mean));
    let spread = (squares.sum::<f32>() / count).sqrt().max(1e-4);
    for Match { segments, similarity } in matches {
        let factor = libm::expf(0.5 * (similarity - mean) / spread);
        chances[segments.clone()].iter_mut().for_each(|chance| *chance *= factor);
    }
    let sum = chances.iter().sum::<f32>().max(f32::MIN_POSITIVE);
    chances.iter_mut().for_each(|chance| *chance /= sum);
}
