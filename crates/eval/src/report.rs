//! The figures of a run, as data and as a table.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use crate::Method;

/// The outcome of [`measure`](crate::measure()).
#[derive(Debug, Serialize)]
pub struct Report {
    /// The ratios that each list of percentages follows.
    pub ratios: Vec<f64>,
    /// One per file.
    pub suites: Vec<SuiteScore>,
    /// The mean over suites, each counting the same.
    pub mean: SuiteScore,
    /// Each question that Germane lost, once per ratio.
    #[serde(skip)]
    pub misses: Vec<Miss>,
}

/// The share of a suite's questions whose evidence survived, in percent.
#[derive(Debug, Serialize)]
pub struct SuiteScore {
    /// The suite.
    pub name: String,
    /// How many questions it has.
    pub questions: usize,
    /// For each method, one percentage per ratio.
    pub kept: BTreeMap<Method, Vec<f64>>,
    /// The percentage in dynamic mode.
    pub dynamic_kept: f64,
    /// All input tokens over all output tokens in dynamic mode.
    pub dynamic_ratio: f64,
}

/// A question whose evidence did not survive.
#[derive(Debug, Serialize)]
pub struct Miss {
    /// The suite's name.
    pub suite: String,
    /// The document's id.
    pub document: String,
    /// The question's id.
    pub question: String,
    /// The question's text.
    pub query: String,
    /// `None` for dynamic mode.
    pub ratio: Option<f64>,
    /// The needles and evidence that the output lacks.
    pub lost: Vec<String>,
    /// What was kept instead.
    pub output: String,
}

impl Report {
    pub(crate) fn new(ratios: Vec<f64>, suites: Vec<SuiteScore>, misses: Vec<Miss>) -> Self {
        let mean = |value: &dyn Fn(&SuiteScore) -> f64| {
            suites.iter().map(value).sum::<f64>() / suites.len() as f64
        };
        let methods = suites.iter().take(1).flat_map(|suite| suite.kept.keys());
        let by_ratio =
            |method| (0..ratios.len()).map(|at| mean(&|suite| suite.kept[method][at])).collect();
        let mean = SuiteScore {
            name: "mean".to_owned(),
            questions: suites.iter().map(|suite| suite.questions).sum(),
            kept: methods.map(|method| (*method, by_ratio(method))).collect(),
            dynamic_kept: mean(&|suite| suite.dynamic_kept),
            dynamic_ratio: mean(&|suite| suite.dynamic_ratio),
        };
        Self { ratios, suites, mean, misses }
    }

    /// The misses as JSON Lines.
    pub fn misses_as_json_lines(&self) -> serde_json::Result<String> {
        self.misses.iter().map(|miss| Ok(serde_json::to_string(miss)? + "\n")).collect()
    }
}

/// A Markdown table of evidence kept, with chunk BM25 in brackets.
impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let ratios = self.ratios.iter().map(|ratio| format!("{ratio}x"));
        let mut rows: Vec<Vec<String>> = vec![
            ["Suite".into(), "Questions".into()]
                .into_iter()
                .chain(ratios)
                .chain(["Dynamic".into()])
                .collect(),
        ];
        for suite in self.suites.iter().chain([&self.mean]) {
            let cell = |at: usize| match (
                suite.kept[&Method::Germane][at],
                suite.kept.get(&Method::ChunkBm25),
            ) {
                (ours, Some(theirs)) => format!("{ours:.1} ({:.1})", theirs[at]),
                (ours, None) => format!("{ours:.1}"),
            };
            let dynamic = format!("{:.1} at {:.1}x", suite.dynamic_kept, suite.dynamic_ratio);
            let labels = [suite.name.clone(), suite.questions.to_string()];
            rows.push(
                labels
                    .into_iter()
                    .chain((0..self.ratios.len()).map(cell))
                    .chain([dynamic])
                    .collect(),
            );
        }
        let width =
            |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let widths: Vec<usize> = (0..rows[0].len()).map(width).collect();
        rows.insert(1, widths.iter().map(|&width| "-".repeat(width)).collect());
        for row in rows {
            write!(out, "| {:width$} |", row[0], width = widths[0])?;
            row.iter()
                .zip(&widths)
                .skip(1)
                .try_for_each(|(cell, width)| write!(out, " {cell:>width$} |"))?;
            writeln!(out)?;
        }
        Ok(())
    }
}
