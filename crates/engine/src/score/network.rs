//! A small feed-forward network, run over many segments at once.

use multiversion::multiversion;
use rayon::prelude::*;

use super::table::{Column, Features, LANES, PARALLEL_ROWS, unpack};

/// Units computed together, so that their sums stay in registers.
const TILE: usize = 4;

type Lanes = [f32; LANES];

/// Two hidden layers of rectified units, and one output: a segment's logit.
#[derive(Debug, Clone, PartialEq)]
pub struct Network {
    /// Layer by layer: a row of weights for each input, then a row of biases.
    /// The output has no bias, since only differences between logits matter.
    pub weights: Vec<f32>,
}

impl Network {
    /// The width of the first hidden layer.
    pub const FIRST: usize = 32;
    /// The width of the second hidden layer.
    pub const SECOND: usize = 16;

    /// The number of weights in a network with this many inputs.
    pub const fn size(inputs: usize) -> usize {
        (inputs + 1) * Self::FIRST + (Self::FIRST + 1) * Self::SECOND + Self::SECOND
    }

    /// One logit per row. Panics unless the network has an input for each column.
    pub fn logits(&self, features: &Features) -> Vec<f32> {
        let inputs = features.columns.len();
        assert_eq!(
            self.weights.len(),
            Self::size(inputs),
            "the ranker was trained on other features"
        );
        let (first, rest) = self.weights.split_at((inputs + 1) * Self::FIRST);
        let (second, output) = rest.split_at((Self::FIRST + 1) * Self::SECOND);
        let first = first.as_chunks::<{ Self::FIRST }>().0;

        let mut bias = first[inputs];
        let (mut varying, mut rows) = (Vec::with_capacity(inputs), Vec::with_capacity(inputs + 1));
        for (column, row) in features.columns.iter().zip(first) {
            match column {
                Column::Constant(value) => bias
                    .iter_mut()
                    .zip(row)
                    .for_each(|(sum, weight)| *sum += weight * unpack(*value)),
                Column::Varying(values) => {
                    varying.push(values.as_chunks::<LANES>().0);
                    rows.push(*row);
                }
            }
        }
        rows.push(bias);

        let mut logits = vec![[0.0; LANES]; features.rows().div_ceil(LANES)];
        let run = |(at, blocks): (usize, &mut [Lanes])| {
            forward(
                &varying,
                at * PARALLEL_ROWS / LANES,
                &rows,
                second.as_chunks().0,
                output,
                blocks,
            );
        };
        if features.rows() <= PARALLEL_ROWS {
            run((0, &mut logits));
        } else {
            logits.par_chunks_mut(PARALLEL_ROWS / LANES).enumerate().for_each(run);
        }
        let mut logits = logits.into_flattened();
        logits.truncate(features.rows());
        logits
    }
}

/// Each lane is one segment and nothing is fused or reordered, so every processor and vector width
/// gives the same bits.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl", "x86_64+avx2"))]
fn forward(
    columns: &[&[[u8; LANES]]],
    first_block: usize,
    first: &[[f32; Network::FIRST]],
    second: &[[f32; Network::SECOND]],
    output: &[f32],
    logits: &mut [Lanes],
) {
    let mut inputs = vec![[0.0; LANES]; columns.len()];
    for (block, logits) in (first_block..).zip(logits) {
        for (input, column) in inputs.iter_mut().zip(columns) {
            for lane in 0..LANES {
                input[lane] = unpack(column[block][lane]);
            }
        }
        let hidden = layer(&layer(&inputs, first), second);
        for (unit, weight) in hidden.iter().zip(output) {
            add_scaled(logits, unit, *weight);
        }
    }
}

#[inline(always)]
fn layer<const UNITS: usize>(inputs: &[Lanes], rows: &[[f32; UNITS]]) -> [Lanes; UNITS] {
    let mut units = [[0.0; LANES]; UNITS];
    for tile in 0..UNITS / TILE {
        let bias = |unit: usize| [rows[inputs.len()][tile * TILE + unit]; LANES];
        let (mut a, mut b, mut c, mut d) = (bias(0), bias(1), bias(2), bias(3));
        for (input, row) in inputs.iter().zip(rows) {
            add_scaled(&mut a, input, row[tile * TILE]);
            add_scaled(&mut b, input, row[tile * TILE + 1]);
            add_scaled(&mut c, input, row[tile * TILE + 2]);
            add_scaled(&mut d, input, row[tile * TILE + 3]);
        }
        units[tile * TILE..][..TILE].copy_from_slice(&[a, b, c, d]);
    }
    for value in units.as_flattened_mut() {
        *value = if *value > 0.0 { *value } else { 0.0 };
    }
    units
}

#[inline(always)]
fn add_scaled(sums: &mut Lanes, values: &Lanes, weight: f32) {
    for lane in 0..LANES {
        sums[lane] += values[lane] * weight;
    }
}
