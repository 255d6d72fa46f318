//! Features as columns of bytes, one row per segment.

use rayon::prelude::*;

use crate::math::{ln, max};

/// Rows are stored and scored in blocks of this many.
pub(super) const LANES: usize = 16;
/// From this many rows on, work on them is shared between cores.
pub(super) const PARALLEL_ROWS: usize = 2048;
const RANK_BINS: usize = 1024;

#[derive(Debug, Clone)]
pub(super) enum Column {
    /// The same in every row, so the network adds it once.
    Constant(u8),
    Varying(Vec<u8>),
}

/// What the ranker sees of each segment: named values between 0 and 1.
#[derive(Debug, Clone)]
pub struct Features {
    rows: usize,
    names: Vec<&'static str>,
    pub(super) columns: Vec<Column>,
}

impl Features {
    pub(super) fn new(rows: usize) -> Self {
        Self { rows, names: Vec::with_capacity(192), columns: Vec::with_capacity(192) }
    }

    /// Appends the columns that each job makes, in order. For many rows the jobs share the cores.
    pub(super) fn extend(&mut self, jobs: &[&(dyn Fn(&mut Self) + Sync)]) {
        if self.rows <= PARALLEL_ROWS {
            return jobs.iter().for_each(|job| job(self));
        }
        let run = |job: &&(dyn Fn(&mut Self) + Sync)| {
            let mut part = Self::new(self.rows);
            job(&mut part);
            part
        };
        for part in jobs.par_iter().with_max_len(1).map(run).collect::<Vec<_>>() {
            self.names.extend(part.names);
            self.columns.extend(part.columns);
        }
    }

    /// The number of segments.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The name of each column. Columns derived from one score share its name.
    pub fn names(&self) -> &[&'static str] {
        &self.names
    }

    /// One segment's values.
    pub fn row(&self, row: usize) -> impl Iterator<Item = f32> {
        self.columns.iter().map(move |column| match column {
            Column::Constant(value) => unpack(*value),
            Column::Varying(values) => unpack(values[row]),
        })
    }

    pub(super) fn constant(&mut self, name: &'static str, value: f32) {
        self.names.push(name);
        self.columns.push(Column::Constant(pack(value)));
    }

    /// Adds columns that do not apply to this query, and so cost nothing.
    pub(super) fn zeros(&mut self, name: &'static str, columns: usize) {
        (0..columns).for_each(|_| self.constant(name, 0.0));
    }

    /// Adds a column. Values are clamped between 0 and 1.
    #[inline]
    pub(super) fn add(&mut self, name: &'static str, values: impl Iterator<Item = f32>) {
        let mut bytes = Vec::with_capacity(self.rows.next_multiple_of(LANES));
        bytes.extend(values.map(pack));
        self.add_bytes(name, bytes);
    }

    fn add_bytes(&mut self, name: &'static str, mut bytes: Vec<u8>) {
        debug_assert_eq!(bytes.len(), self.rows);
        let first = bytes.first().copied().unwrap_or(0);
        let varies = bytes.iter().fold(0, |differences, byte| differences | (byte ^ first)) != 0;
        bytes.resize(self.rows.next_multiple_of(LANES), 0);
        self.names.push(name);
        self.columns.push(if varies { Column::Varying(bytes) } else { Column::Constant(first) });
    }

    pub(super) fn plain(&mut self, name: &'static str, scores: &[f32]) {
        self.add(name, scores.iter().copied());
    }

    /// Adds scores as a share of the best.
    pub(super) fn relative(&mut self, name: &'static str, scores: &[f32]) {
        let scale = 1.0 / max(scores).max(1e-9);
        self.add(name, scores.iter().map(|score| score * scale));
    }

    /// Adds scores as a share of the best, and by how few tokens score at least as well.
    pub(super) fn ranked(&mut self, name: &'static str, scores: &[f32], costs: &[u32]) {
        self.relative(name, scores);
        let scale = (RANK_BINS - 1) as f32 / max(scores).max(1e-9);
        let bin = |score: f32| (score * scale) as usize % RANK_BINS;
        let mut tokens = [0_u32; RANK_BINS];
        scores.iter().zip(costs).for_each(|(&score, cost)| tokens[bin(score)] += cost);
        let total = tokens.iter().sum::<u32>() as f32 + 1.0;
        let (mut ranks, mut better) = ([0; RANK_BINS], 0);
        for (rank, &own) in ranks.iter_mut().zip(&tokens).rev().filter(|(_, own)| **own > 0) {
            better += own;
            *rank = pack(ln(total / better as f32) / 6.0);
        }
        self.add_bytes(name, scores.iter().map(|&score| ranks[bin(score)]).collect());
    }
}

#[inline]
fn pack(value: f32) -> u8 {
    // Adding 2^23 leaves the rounded value in the low bits, and unlike a cast it vectorises.
    let clamped = if value > 0.0 { value } else { 0.0 };
    let clamped = if clamped < 1.0 { clamped } else { 1.0 };
    (clamped * 255.0 + 8_388_608.0).to_bits() as u8
}

#[inline]
pub(super) fn unpack(value: u8) -> f32 {
    f32::from(value) * (1.0 / 255.0)
}
