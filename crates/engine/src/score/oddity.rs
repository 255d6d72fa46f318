//! Finds records with a value that is rare in its column, or a number far from the column's others.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::query::Intent;
use crate::{Document, Format, Kind};

const MOST_COLUMNS: usize = 4096;
const MOST_CELLS: usize = 64;
/// A column with more distinct values holds names or amounts, not categories.
const MOST_CATEGORIES: usize = 24;
const FEWEST_VALUES: f64 = 20.0;

#[derive(Default)]
struct Column {
    values: f64,
    categories: Vec<(u64, u32)>,
    numbers: f64,
    sum: f64,
    squares: f64,
    /// The lowest and the highest number, each with how many cells have it.
    ends: [(f64, f64); 2],
}

impl Column {
    fn add(&mut self, cell: &str) {
        self.values += 1.0;
        if self.categories.len() <= MOST_CATEGORIES {
            let category = FxBuildHasher.hash_one(cell);
            match self.categories.iter_mut().find(|(known, _)| *known == category) {
                Some((_, count)) => *count += 1,
                None => self.categories.push((category, 1)),
            }
        }
        if let Some(number) = number(cell) {
            self.numbers += 1.0;
            self.sum += number;
            self.squares += number * number;
            for ((end, cells), sign) in self.ends.iter_mut().zip([-1.0, 1.0]) {
                if *cells == 0.0 || sign * (number - *end) > 0.0 {
                    (*end, *cells) = (number, 0.0);
                }
                *cells += f64::from(number == *end);
            }
        }
    }

    fn mean(&self) -> f64 {
        self.sum / self.numbers
    }

    /// By how many standard deviations a number differs from the mean.
    fn distance(&self, number: f64) -> f64 {
        let variance = self.squares / self.numbers - self.mean() * self.mean();
        (number - self.mean()).abs() / variance.max(1e-12).sqrt()
    }

    /// From 0 at the column's mean to 1 for a number far out at the end that the query asks for.
    fn extremity(&self, cell: &str, intent: Intent) -> f64 {
        let is_numeric = self.numbers * 2.0 > self.values && self.numbers > 2.0;
        let Some(number) = number(cell).filter(|_| is_numeric) else { return 0.0 };
        let side = usize::from(number > self.mean());
        let (end, cells) = self.ends[side];
        if !intent.contains([Intent::LOWEST, Intent::HIGHEST][side]) || end == self.mean() {
            return 0.0;
        }
        let way = (number - self.mean()) / (end - self.mean());
        let place = if number == end { 1.0 } else { 0.2 * way * way * way * way };
        // An end that many records share singles none out.
        place * (0.25 + self.distance(end) / 8.0).min(1.0) / (cells * cells)
    }

    /// From 0 for an ordinary cell to 1 for the only one of its kind.
    fn oddity(&self, cell: &str) -> f64 {
        if self.values < FEWEST_VALUES {
            return 0.0;
        }
        if self.categories.len() <= MOST_CATEGORIES {
            let category = FxBuildHasher.hash_one(cell);
            let known = self.categories.iter().find(|(known, _)| *known == category);
            let count = known.map_or(1.0, |&(_, count)| f64::from(count));
            let usual = self.values / self.categories.len() as f64;
            return if count * 8.0 < usual { 1.0 / count.sqrt() } else { 0.0 };
        }
        let mostly_numbers = self.numbers > 0.95 * self.values;
        match number(cell) {
            Some(number) if mostly_numbers => ((self.distance(number) - 3.5) / 4.0).clamp(0.0, 1.0),
            None if mostly_numbers => 1.0 / (self.values - self.numbers).max(1.0).sqrt(),
            _ => 0.0,
        }
    }
}

/// The value of `12.5`, `-1,250`, `$30`, `870ms` or `1.2G`.
fn number(cell: &str) -> Option<f64> {
    if !cell.starts_with(|c: char| c.is_ascii_digit() || "-$€£".contains(c)) {
        return None;
    }
    let amount = cell.trim_start_matches(['$', '€', '£']);
    let digits = amount.trim_end_matches(|c: char| c.is_alphabetic() || c == '%');
    let scale = match amount[digits.len()..].trim_end_matches(['B', 'i']) {
        "ms" => 1e-3,
        "m" | "min" => 60.0,
        "h" => 3600.0,
        "d" => 86_400.0,
        "k" | "K" => 1e3,
        "M" => 1e6,
        "G" => 1e9,
        "T" => 1e12,
        _ => 1.0,
    };
    let value = if digits.contains(',') { digits.replace(',', "").parse() } else { digits.parse() };
    value.ok().filter(|value: &f64| value.abs() < 1e100).map(|value| value * scale)
}

/// One score per segment, from 0 to 1. If the query asks for the highest or the lowest of something,
/// that is what stands out.
pub(super) fn scores(document: &Document, intent: Intent) -> Vec<f32> {
    let ranks = intent.ranks();
    let judge = |column: &Column, cell: &str| {
        if ranks { column.extremity(cell, intent) } else { column.oddity(cell) }
    };
    let mut columns = FxHashMap::<u64, Column>::default();
    for segment in 0..document.len() {
        for_each_cell(document, segment, ranks, |column, cell| {
            if columns.len() < MOST_COLUMNS || columns.contains_key(&column) {
                columns.entry(column).or_default().add(cell);
            }
        });
    }
    let score = |segment| {
        let mut score = 0.0_f64;
        for_each_cell(document, segment, ranks, |column, cell| {
            score = score.max(columns.get(&column).map_or(0.0, |column| judge(column, cell)));
        });
        score as f32
    };
    (0..document.len()).map(score).collect()
}

/// Calls `found` with each cell of a record and a name for its column. Lines share columns if they
/// share a template, or always in a `listing`.
fn for_each_cell(document: &Document, at: usize, listing: bool, mut found: impl FnMut(u64, &str)) {
    let (segment, text) = (document.segments()[at], document.segment_text(at));
    let template = document.index.profiles[at].template;
    let records = text.split(['\n', '\r']).filter(|line| !line.trim_ascii().is_empty());
    match (segment.kind, segment.format) {
        (Kind::Row | Kind::Field, Format::Json | Format::Yaml) => {
            let pairs = text.split([',', '\n', '{']).filter_map(|pair| pair.split_once(':'));
            for (key, value) in pairs {
                found(
                    FxBuildHasher.hash_one(key.trim_ascii()),
                    value.trim_matches([' ', '"', '}', ']', '\r']),
                );
            }
        }
        (Kind::Row, _) => {
            for record in records {
                let delimiter = ['\t', '|', ';', ',']
                    .into_iter()
                    .find(|&mark| segment.format == Format::Table && record.contains(mark));
                let cells =
                    record.split(|c: char| delimiter.map_or(" <>\"".contains(c), |mark| c == mark));
                let cells = cells
                    .map(str::trim_ascii)
                    .filter(|cell| delimiter.is_some() || !cell.is_empty());
                for (column, cell) in cells.take(MOST_CELLS).enumerate() {
                    found(FxBuildHasher.hash_one((segment.group, column)), cell);
                }
            }
        }
        // A line with a rare template stands out already.
        (Kind::Line | Kind::Field, _)
            if listing
                || f64::from(document.index.templates[template as usize]) >= FEWEST_VALUES =>
        {
            for record in records {
                for (column, cell) in record.split_ascii_whitespace().take(MOST_CELLS).enumerate() {
                    let value = cell
                        .bytes()
                        .rposition(|byte| byte == b'=')
                        .map_or(cell, |at| &cell[at + 1..]);
                    found(
                        FxBuildHasher.hash_one((template * u32::from(!listing), column, "line")),
                        value,
                    );
                }
            }
        }
        _ => {}
    }
}
