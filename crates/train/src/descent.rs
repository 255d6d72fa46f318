//! Fits a network by gradient descent, so that a softmax over each document's segments puts its
//! weight on the evidence.

use fastrand::Rng;
use germane::training::{Features, Network};
use multiversion::multiversion;

use crate::exercises::Exercise;
use crate::lessons::Lesson;

const FIRST: usize = Network::FIRST;
const SECOND: usize = Network::SECOND;

const EPOCHS: usize = 20;
const BATCH: usize = 8;
const RATE: f32 = 0.008;
const DECAY: f32 = 0.12;
/// The share of features hidden in each lesson, so that no verdict rests on one of them.
const DROPOUT: f32 = 0.12;
/// The share of lessons that hide what kind of text it is, so that the rest carries over to new kinds.
const BLIND_LESSONS: f32 = 0.3;
const KIND_OF_TEXT: [&str; 7] = [
    "kind",
    "is spoken",
    "text length",
    "query length",
    "intent",
    "share of fillers",
    "indentation",
];
/// Rows whose error is below one over this are sampled, and count for more when drawn.
const ROWS_PER_LESSON: f32 = 40.0;

/// AdamW, with a rate that rises briefly and then falls to nothing.
pub fn train(set: &[(&Lesson, Features)], random: &mut Rng) -> Network {
    let mut network = starting_network(set[0].1.names().len(), random);
    let size = network.weights.len();
    let (mut momentum, mut variance) = (vec![0.0_f32; size], vec![0.0_f32; size]);
    let mut order: Vec<&(&Lesson, Features)> = Vec::new();
    for _ in 0..EPOCHS {
        let start = order.len();
        order.extend(set.iter().filter(|(lesson, _)| random.f32() < lesson.exercise.frequency));
        random.shuffle(&mut order[start..]);
    }
    let (steps, mut step, mut warmth) = (order.len().div_ceil(BATCH) as f32, 0.0_f32, 0.0_f32);
    for batch in order.chunks(BATCH) {
        let mut gradient = vec![0.0; size];
        for (lesson, features) in batch {
            learn(network.clone(), lesson, features, random, &mut gradient);
        }
        step += 1.0;
        warmth = 0.99 * warmth + 0.01;
        let rate = RATE * (step / 50.0).min(1.0) * (1.0 - step / steps);
        for (at, weight) in network.weights.iter_mut().enumerate() {
            // The tiny terms keep idle weights out of the slow subnormal range.
            momentum[at] = 0.9 * momentum[at] + 0.1 * gradient[at] + 1e-20;
            variance[at] = 0.99 * variance[at] + 0.01 * gradient[at] * gradient[at] + 1e-20;
            *weight -=
                rate * (momentum[at] / ((variance[at] / warmth).sqrt() + 1e-3) + DECAY * *weight);
        }
    }
    network
}

/// Adds one lesson's gradient.
fn learn(
    mut network: Network,
    lesson: &Lesson,
    features: &Features,
    random: &mut Rng,
    gradient: &mut [f32],
) {
    let blind = random.f32() < BLIND_LESSONS;
    let shows = |name| !(blind && KIND_OF_TEXT.contains(name)) && random.f32() >= DROPOUT;
    let shown: Vec<f32> = features.names().iter().map(shows).map(f32::from).collect();
    for (weights, shown) in network.weights.chunks_mut(FIRST).zip(&shown) {
        weights.iter_mut().for_each(|weight| *weight *= shown);
    }
    let mut errors = lesson.evidence.chances(network.logits(features));
    let Exercise { answers, weight, .. } = lesson.exercise;
    answers.iter().for_each(|&answer| errors[answer] -= 1.0 / answers.len() as f32);
    // A question with several pieces of evidence is lost with any one of them.
    let weight = weight * (answers.len().min(8) as f32).sqrt();
    for (at, error) in errors.into_iter().enumerate() {
        let odds = (error.abs() * ROWS_PER_LESSON).min(1.0);
        if random.f32() < odds {
            let row: Vec<f32> = features
                .row(at)
                .zip(&shown)
                .map(|(value, shown)| value * shown)
                .chain([1.0])
                .collect();
            backward(&network.weights, &row, weight * error / odds, gradient);
        }
    }
}

fn starting_network(inputs: usize, random: &mut Rng) -> Network {
    let layers = [(inputs + 1) * FIRST, (FIRST + 1) * SECOND, SECOND]
        .into_iter()
        .zip([inputs, FIRST, SECOND]);
    let scales = layers
        .flat_map(|(weights, fan_in)| std::iter::repeat_n((3.0 / fan_in as f32).sqrt(), weights));
    Network { weights: scales.map(|scale| scale * (2.0 * random.f32() - 1.0)).collect() }
}

/// Adds the gradient for one row, which ends in a 1 for the bias.
#[multiversion(targets("x86_64+avx2"))]
fn backward(weights: &[f32], row: &[f32], error: f32, gradient: &mut [f32]) {
    let (first, rest) = weights.split_at(row.len() * FIRST);
    let (second, output) = rest.split_at((FIRST + 1) * SECOND);
    let (first_gradient, rest) = gradient.split_at_mut(first.len());
    let (second_gradient, output_gradient) = rest.split_at_mut(second.len());

    let mut hidden = [1.0; FIRST + 1];
    hidden[..FIRST].copy_from_slice(&activate::<FIRST>(row, first));
    let top = activate::<SECOND>(&hidden, second);
    let top_error: [f32; SECOND] =
        std::array::from_fn(|unit| error * output[unit] * f32::from(top[unit] > 0.0));
    let hidden_error: [f32; FIRST] = std::array::from_fn(|unit| {
        let through =
            second[unit * SECOND..].iter().zip(top_error).map(|(weight, error)| weight * error);
        through.sum::<f32>() * f32::from(hidden[unit] > 0.0)
    });
    accumulate(output_gradient, &top, &[error]);
    accumulate(second_gradient, &hidden, &top_error);
    accumulate(first_gradient, row, &hidden_error);
}

#[inline(always)]
fn activate<const UNITS: usize>(inputs: &[f32], weights: &[f32]) -> [f32; UNITS] {
    let mut sums = [0.0_f32; UNITS];
    for (input, row) in inputs.iter().zip(weights.as_chunks::<UNITS>().0) {
        sums.iter_mut().zip(row).for_each(|(sum, weight)| *sum += input * weight);
    }
    sums.map(|sum| sum.max(0.0))
}

#[inline(always)]
fn accumulate<const UNITS: usize>(gradient: &mut [f32], inputs: &[f32], errors: &[f32; UNITS]) {
    for (input, row) in inputs.iter().zip(gradient.as_chunks_mut::<UNITS>().0) {
        row.iter_mut().zip(errors).for_each(|(sum, error)| *sum += input * error);
    }
}
