//! `germane eval`.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use germane::Target;
use germane_eval::{Plan, Suite, Wording, measure, plot};
use germane_semantic::with_scorer;
use indicatif::{ProgressBar, ProgressStyle};

use crate::compress::Style;
use crate::embedding::Embedding;
use crate::print_json;

const FORMAT: &str = r#"Each line of a file is one document:
  {"id": "d1", "context": "<the text>", "questions":
    [{"id": "q1", "query": "<the question>", "needles": ["<answer>"], "evidence": ["<passage>"]}]}"#;

/// Measure how often the evidence survives, on your own labelled data
///
/// A question counts as kept when the output holds each of its needles, and four fifths of the
/// words of each piece of its evidence in one place.
#[derive(Args)]
#[command(after_help = FORMAT)]
pub struct Arguments {
    /// Suites as .jsonl or .jsonl.gz files, or folders of them
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// The ratios to measure, besides dynamic mode
    #[arg(
        long,
        alias = "ratio",
        value_name = "N,...",
        value_delimiter = ',',
        default_value = "2,5,10,20"
    )]
    ratios: Vec<f64>,
    /// Send each question as a tool call: tool: {"query": "..."}
    #[arg(long)]
    tool_calls: bool,
    #[command(flatten)]
    style: Style,
    #[command(flatten)]
    embedding: Embedding,
    /// Print the figures as JSON instead of a table
    #[arg(long)]
    json: bool,
    /// Write each miss, with what was lost and what was kept, as JSON Lines
    #[arg(long, value_name = "FILE")]
    misses: Option<PathBuf>,
    /// Write a plot of evidence kept against ratio, beside truncation and chunk BM25
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let suites = Suite::read_all(&arguments.files)?;
    let options = arguments.style.options(Target::default());
    let plan = Plan {
        ratios: arguments.ratios.clone(),
        options,
        baselines: true,
        wording: if arguments.tool_calls { Wording::ToolCall } else { Wording::Plain },
    };
    let embedder = arguments.embedding.open()?;
    let questions = suites
        .iter()
        .flat_map(|suite| &suite.examples)
        .map(|example| example.questions.len() as u64);
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} questions, {eta} left")?;
    let bar = ProgressBar::new(questions.sum()).with_style(style);
    let report = with_scorer(embedder.as_ref(), |scorer| {
        measure(&suites, &plan, |_, _| scorer, || bar.inc(1))
    });
    bar.finish_and_clear();
    let report = report??;

    if let Some(path) = &arguments.misses {
        write(path, &report.misses_as_json_lines()?)?;
    }
    if let Some(path) = &arguments.svg {
        write(path, &plot(&report)?)?;
    }
    if arguments.json {
        print_json(&report)?;
    } else {
        write!(
            io::stdout(),
            "Questions whose evidence survived, in percent (chunk BM25 in brackets)\n\n{report}"
        )?;
    }
    Ok(())
}

fn write(path: &Path, content: &str) -> Result<()> {
    fs::write(path, content).with_context(|| format!("cannot write {}", path.display()))
}
