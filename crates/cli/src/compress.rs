//! `germane compress`.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use germane::{Compressed, Document, Format, Options, Query, Target, Tokenizer, Unchanged};
use germane_semantic::with_scorer;
use serde::Serialize;

use crate::embedding::Embedding;
use crate::{explain, input, print_json};

const EXAMPLES: &str = "\
Examples:
  germane compress build.log -q 'Why did the build fail?'
  kubectl get pods -o json | germane compress -q 'restarts of api-7f9' --budget 500
  germane compress report.md --ratio 5 --explain";

/// Shorten a text to what a question needs
///
/// The output is spans of the input, in order, with each gap marked and counted. Without --ratio
/// or --budget, a pointed question cuts hard and a vague one gently, and the text passes whole if
/// it is short or the request needs all of it.
#[derive(Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub struct Arguments {
    /// A UTF-8 text file, or - for standard input [default: standard input]
    #[arg(value_hint = clap::ValueHint::FilePath)]
    file: Option<PathBuf>,
    /// A question, a bug report or a tool call [default: keep what stands out]
    #[arg(short, long, allow_hyphen_values = true)]
    query: Option<String>,
    /// Make the text at least N times smaller, markers included
    #[arg(short, long, value_name = "N", conflicts_with_all = ["budget", "min_ratio", "max_ratio"])]
    ratio: Option<f64>,
    /// Use at most this many tokens, markers included
    #[arg(short, long, value_name = "TOKENS", conflicts_with_all = ["min_ratio", "max_ratio"])]
    budget: Option<usize>,
    /// Dynamic mode: always cut at least this much [default: 1.5, unless all is needed]
    #[arg(long, value_name = "N")]
    min_ratio: Option<f64>,
    /// Dynamic mode: cut at most this much [default: 10]
    #[arg(long, value_name = "N")]
    max_ratio: Option<f64>,
    #[command(flatten)]
    style: Style,
    #[command(flatten)]
    embedding: Embedding,
    /// Print the text, token counts, format and kept byte ranges as JSON
    #[arg(long)]
    json: bool,
    /// Print the whole input with cut text dimmed, and why each part stayed
    #[arg(long)]
    explain: bool,
}

/// The settings that `compress` and `eval` share.
#[derive(Args)]
pub struct Style {
    /// Also cut between the clauses of sentences and the fields of records
    #[arg(long)]
    fine: bool,
    /// Leave gaps unmarked
    #[arg(long)]
    no_markers: bool,
    /// Count tokens as this model does [default: o200k_base, as for gpt-4o]
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
}

impl Style {
    pub fn options(&self, target: Target) -> Options {
        let tokenizer = self.model.as_deref().map(Tokenizer::for_model).unwrap_or_default();
        Options { target, coarse: !self.fine, markers: !self.no_markers, tokenizer }
    }
}

#[derive(Serialize)]
struct Output<'a> {
    text: &'a str,
    original_tokens: usize,
    compressed_tokens: usize,
    format: Format,
    spans: Vec<[usize; 2]>,
    unchanged: Option<Unchanged>,
    #[serde(skip_serializing_if = "Option::is_none")]
    explanation: Option<Vec<explain::Entry>>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let target = Target::from_settings(
        arguments.ratio,
        arguments.budget,
        arguments.min_ratio,
        arguments.max_ratio,
    )?;
    let (options, query) =
        (arguments.style.options(target), arguments.query.as_deref().unwrap_or_default());
    let text = input::read(arguments.file.as_deref())?;
    let (document, query) = (Document::new(&text, &options)?, Query::new(query)?);
    let embedder = arguments.embedding.open()?;
    let (result, account) = with_scorer(embedder.as_ref(), |scorer| match arguments.explain {
        true => germane::explain_with(&document, &query, scorer, &options),
        false => Ok((germane::compress_with(&document, &query, scorer, &options)?, Vec::new())),
    })??;
    if arguments.json {
        print_json(&Output {
            text: &result.text,
            original_tokens: result.original_tokens,
            compressed_tokens: result.compressed_tokens,
            format: result.format,
            spans: result.spans.iter().map(|span| [span.start, span.end]).collect(),
            unchanged: result.unchanged,
            explanation: arguments
                .explain
                .then(|| account.iter().map(explain::Entry::from).collect()),
        })?;
    } else if arguments.explain {
        explain::print(&text, &result, &account)?;
    } else {
        io::stdout().write_all(result.text.as_bytes())?;
        io::stdout().flush()?;
    }
    // A missed target is always said; the rest only to a person.
    let missed = result.unchanged == Some(Unchanged::NotWorthCutting)
        && arguments.ratio.or(arguments.min_ratio).is_some();
    if io::stderr().is_terminal() || (missed && !arguments.json) {
        let mid_line = io::stdout().is_terminal()
            && !arguments.json
            && !arguments.explain
            && !result.text.ends_with('\n');
        _ = writeln!(
            io::stderr(),
            "{}germane: {}",
            if mid_line { "\n" } else { "" },
            summary(&result)
        );
    }
    Ok(())
}

fn summary(result: &Compressed) -> String {
    let (format, before, after) =
        (result.format.name(), result.original_tokens, result.compressed_tokens);
    match result.unchanged {
        Some(why) => format!("{format}, {before} tokens, left whole because {why}"),
        None => format!("{format}, {before} → {after} tokens, {:.1}x smaller", result.ratio()),
    }
}
