//! Moves the ranker's chances towards the passages that the model finds close to the query.
//!
//! Similarities count in standard deviations within the text, as each model has its own scale. The
//! constants were chosen on the suites of `benchmarks/fusion.py`.

use std::ops::Range;

use germane::Document;

/// The logarithm of the factor by which one deviation raises the ranker's own chance.
const TILT: f32 = 0.5;
/// The share that goes by the model alone, for evidence with none of the query's words.
const MODEL_SHARE: f32 = 0.2;
/// As [`TILT`], within that share.
const SHARPNESS: f32 = 2.0;
/// How much the passages one, two and three places away count, on either side.
const NEIGHBOURS: [f32; 3] = [0.14, 0.07, 0.035];
/// Smaller differences between similarities are rounding.
const LEAST_SPREAD: f32 = 1e-3;
/// Keeps the exponentials finite when one passage of thousands differs from all the rest.
const MOST_DEVIATIONS: f32 = 10.0;

/// A passage, and its similarity to the query.
pub(crate) struct Match {
    pub segments: Range<usize>,
    pub similarity: f32,
}

pub(crate) fn fuse(document: &Document, chances: &mut [f32], matches: &[Match]) {
    let alone = standardise(matches.iter().map(|it| it.similarity).collect());
    let scores = standardise((0..alone.len()).map(|at| with_neighbours(&alone, at)).collect());
    let mut by_model = vec![0.0; chances.len()];
    for (Match { segments, .. }, score) in matches.iter().zip(scores) {
        // The ranker gives no chance to brackets and the like, and neither may the model.
        let size = |at: usize| document.tokens_of(at..at + 1) as f32 * f32::from(chances[at] > 0.0);
        let total = segments.clone().map(size).sum::<f32>().max(1.0);
        let (weight, tilt) = (libm::expf(SHARPNESS * score), libm::expf(TILT * score));
        segments.clone().for_each(|at| by_model[at] = weight * size(at) / total);
        chances[segments.clone()].iter_mut().for_each(|chance| *chance *= tilt);
    }
    if scale_to(&mut by_model, MODEL_SHARE) {
        scale_to(chances, 1.0 - MODEL_SHARE);
        chances.iter_mut().zip(by_model).for_each(|(chance, more)| *chance += more);
    }
}

fn with_neighbours(scores: &[f32], at: usize) -> f32 {
    let score = |at| scores.get(at).copied().unwrap_or(0.0);
    let pair = |(away, weight)| weight * (score(at.wrapping_sub(away)) + score(at + away));
    scores[at] + (1..).zip(NEIGHBOURS).map(pair).sum::<f32>()
}

fn standardise(values: Vec<f32>) -> Vec<f32> {
    let count = values.len() as f32;
    let mean = values.iter().sum::<f32>() / count;
    let variance = values.iter().map(|value| (value - mean) * (value - mean)).sum::<f32>() / count;
    let spread = variance.sqrt().max(LEAST_SPREAD);
    let deviations = |value| f32::clamp((value - mean) / spread, -MOST_DEVIATIONS, MOST_DEVIATIONS);
    values.into_iter().map(deviations).collect()
}

/// Makes the values add up to `total`. Returns false if they are all 0.
fn scale_to(values: &mut [f32], total: f32) -> bool {
    let sum: f64 = values.iter().copied().map(f64::from).sum();
    if sum > 0.0 {
        let factor = (f64::from(total) / sum) as f32;
        values.iter_mut().for_each(|value| *value *= factor);
    }
    sum > 0.0
}
