//! Runs every question of every suite at every ratio.

use anyhow::{Context, Result};
use germane::{Document, Error, Options, Query, Scorer, Target, compress_with};
use rayon::prelude::*;
use serde::Serialize;

use crate::baselines::{Chunks, truncate};
use crate::judge::lost;
use crate::{Example, Miss, Question, Report, Suite, SuiteScore, kept};

const TERSE_CALL: &str = r#"get_data: {"service": "api", "env": "production"}"#;

/// A way to shorten a text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// This project's engine.
    Germane,
    /// BM25 over chunks of 100 tokens.
    ChunkBm25,
    /// The head and the tail.
    Truncation,
}

impl Method {
    /// Its name in tables and plots.
    pub fn label(self) -> &'static str {
        match self {
            Self::Germane => "Germane",
            Self::ChunkBm25 => "Chunk BM25",
            Self::Truncation => "Truncation",
        }
    }
}

/// How a question is put to the compressor.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wording {
    /// As it stands.
    Plain,
    /// As `tool: {"query": "..."}`, with `\uXXXX` escapes.
    ToolCall,
    /// Below a call that says little, as a gateway sees most questions.
    BesideTerseCall,
}

/// What to measure. Dynamic mode is always measured too.
#[derive(Debug, Clone)]
pub struct Plan {
    /// How many times smaller each output has to be.
    pub ratios: Vec<f64>,
    /// The engine's settings, apart from the target.
    pub options: Options,
    /// Whether to measure chunk BM25 and truncation as well.
    pub baselines: bool,
    /// How each question is put.
    pub wording: Wording,
}

impl Plan {
    fn methods(&self) -> &'static [Method] {
        &[Method::Germane, Method::ChunkBm25, Method::Truncation]
            [..if self.baselines { 3 } else { 1 }]
    }
}

/// How one question fared.
struct Trial {
    /// By method, then by ratio.
    kept: Vec<Vec<bool>>,
    dynamic_kept: bool,
    tokens: [usize; 2],
    misses: Vec<Miss>,
}

/// Scores the first document that it sees once, however many targets are tried on it.
struct Remembered<'a> {
    scorer: &'a dyn Scorer,
    document: &'a Document<'a>,
    chances: Vec<f32>,
}

impl Scorer for Remembered<'_> {
    fn score(&self, document: &Document, query: &Query) -> Vec<f32> {
        if std::ptr::addr_eq(document, self.document) {
            self.chances.clone()
        } else {
            self.scorer.score(document, query)
        }
    }
}

/// Measures the suites. `scorer` picks the scorer for a suite and document by their indices, and
/// `progress` is called after each question.
pub fn measure<'a>(
    suites: &[Suite],
    plan: &Plan,
    scorer: impl Sync + Fn(usize, usize) -> &'a dyn Scorer,
    progress: impl Fn() + Sync,
) -> Result<Report> {
    plan.ratios.iter().try_for_each(|&ratio| Target::Ratio(ratio).check())?;
    let (mut scores, mut misses) = (Vec::new(), Vec::new());
    for (at, suite) in suites.iter().enumerate() {
        let trials = suite.examples.par_iter().enumerate().map(|(index, example)| {
            try_example(suite, example, plan, scorer(at, index), &progress)
                .with_context(|| format!("document {} of {}", index + 1, suite.name))
        });
        let trials: Vec<Trial> =
            trials.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        let percent = |kept: &dyn Fn(&Trial) -> bool| {
            100.0 * trials.iter().filter(|trial| kept(trial)).count() as f64 / trials.len() as f64
        };
        let by_ratio = |method: usize| {
            (0..plan.ratios.len())
                .map(|ratio| percent(&|trial| trial.kept[method][ratio]))
                .collect()
        };
        let tokens = |side: usize| {
            trials.iter().map(|trial| trial.tokens[side]).sum::<usize>().max(1) as f64
        };
        scores.push(SuiteScore {
            name: suite.name.clone(),
            questions: trials.len(),
            kept: plan
                .methods()
                .iter()
                .enumerate()
                .map(|(at, &method)| (method, by_ratio(at)))
                .collect(),
            dynamic_kept: percent(&|trial| trial.dynamic_kept),
            dynamic_ratio: tokens(0) / tokens(1),
        });
        misses.extend(trials.into_iter().flat_map(|trial| trial.misses));
    }
    Ok(Report::new(plan.ratios.clone(), scores, misses))
}

fn try_example(
    suite: &Suite,
    example: &Example,
    plan: &Plan,
    scorer: &dyn Scorer,
    progress: &impl Fn(),
) -> Result<Vec<Trial>> {
    let (document, tokenizer) =
        (Document::new(&example.context, &plan.options)?, plan.options.tokenizer);
    let chunks =
        plan.baselines.then(|| Chunks::new(&example.context, document.tokens(), tokenizer));
    let budget = |ratio: f64| (document.tokens() as f64 / ratio) as usize;
    let try_question = |question: &Question| {
        let asked = match plan.wording {
            Wording::Plain => question.query.clone(),
            Wording::ToolCall => tool_call(example, question),
            Wording::BesideTerseCall => format!("{TERSE_CALL}\n{}", question.query),
        };
        let query = Query::new(&asked)?;
        let scorer =
            Remembered { scorer, document: &document, chances: scorer.score(&document, &query) };
        let mut misses = Vec::new();
        let mut try_target = |ratio: Option<f64>| -> Result<(bool, usize)> {
            let options =
                Options { target: ratio.map_or(Target::default(), Target::Ratio), ..plan.options };
            let (text, tokens) = match compress_with(&document, &query, &scorer, &options) {
                Ok(result)
                    if ratio.is_none_or(|ratio| result.compressed_tokens <= budget(ratio)) =>
                {
                    (result.text, result.compressed_tokens)
                }
                Ok(_) | Err(Error::BudgetTooSmall { .. }) => (String::new(), 0),
                Err(error) => return Err(error.into()),
            };
            let lost: Vec<String> = lost(&text, question).into_iter().map(str::to_owned).collect();
            let kept = lost.is_empty();
            misses.extend((!kept).then(|| Miss {
                suite: suite.name.clone(),
                document: example.id.clone(),
                question: question.id.clone(),
                query: question.query.clone(),
                ratio,
                lost,
                output: text,
            }));
            Ok((kept, tokens))
        };
        let ours = plan
            .ratios
            .iter()
            .map(|&ratio| Ok(try_target(Some(ratio))?.0))
            .collect::<Result<_>>()?;
        let (dynamic_kept, tokens) = try_target(None)?;
        let mut by_method = vec![ours];
        if let Some(chunks) = &chunks {
            let judged = |shorten: &dyn Fn(usize) -> String| {
                plan.ratios.iter().map(|&ratio| kept(&shorten(budget(ratio)), question)).collect()
            };
            by_method.extend([
                judged(&|budget| chunks.search(&asked, budget)),
                judged(&|budget| truncate(&example.context, document.tokens(), budget, tokenizer)),
            ]);
        }
        progress();
        Ok(Trial { kept: by_method, dynamic_kept, tokens: [document.tokens(), tokens], misses })
    };
    example.questions.iter().map(try_question).collect()
}

/// The call as LiteLLM words it for an Anthropic request.
fn tool_call(example: &Example, question: &Question) -> String {
    let quoted = serde_json::Value::from(question.query.as_str()).to_string();
    let escape = |unit: u16| {
        if unit < 0x80 { char::from(unit as u8).to_string() } else { format!("\\u{unit:04x}") }
    };
    let escaped: String = quoted.encode_utf16().map(escape).collect();
    format!("{}: {{\"query\": {escaped}}}", example.tool.as_deref().unwrap_or("search"))
}
