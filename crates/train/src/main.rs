//! Trains the ranker from a corpus folder, and measures it on what it was not trained on.

mod descent;
mod exercises;
mod hops;

mod labels;
mod lessons;
mod lookups;
mod rewordings;

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, Subcommand};
use germane::{Options, Ranker, Scorer};
use germane_eval::{Plan, Suite, Wording, measure, plot};
use rayon::prelude::*;

use lessons::Lessons;

const FOLDS: usize = 5;

/// Trains and cross-validates Germane's ranker. The same corpus gives the same bytes.
#[derive(Parser)]
struct Arguments {
    /// Folders or files of suites
    #[arg(required = true)]
    corpus: Vec<PathBuf>,
    /// Seeds the starting weights and the order of lessons
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[command(subcommand)]
    job: Job,
}

#[derive(Subcommand)]
enum Job {
    /// Train on the whole corpus and write the weights
    Fit {
        /// The file to write
        #[arg(long, default_value = "crates/engine/src/score/ranker.bin")]
        out: PathBuf,
    },
    /// Measure each document with a ranker that never saw it
    Validate {
        /// Leave out one suite at a time, instead of a fifth of the documents
        #[arg(long)]
        by_suite: bool,
        /// Also measure the baselines, and the questions as tool calls and beside terse ones
        #[arg(long)]
        full: bool,
        /// Write the plot here
        #[arg(long)]
        svg: Option<PathBuf>,
        /// Write the misses here, as JSON Lines
        #[arg(long)]
        misses: Option<PathBuf>,
    },
}

fn main() -> Result<()> {
    let command =
        <Arguments as clap::CommandFactory>::command().subcommand_precedence_over_arg(true);
    let Arguments { corpus, seed, job } =
        clap::FromArgMatches::from_arg_matches(&command.get_matches())?;
    let suites = Suite::read_all(&corpus)?;
    let sources = lessons::sources(&suites, seed)?;
    let lessons = Lessons::new(&sources);
    match job {
        Job::Fit { out } => fs::write(out, lessons.train(|_, _| true, seed).to_bytes())?,
        Job::Validate { by_suite, full, svg, misses } => {
            let fold =
                |suite: usize, document: usize| if by_suite { suite } else { document % FOLDS };
            let train =
                |held_out| lessons.train(|suite, document| fold(suite, document) != held_out, seed);
            let rankers: Vec<Ranker> = (0..if by_suite { suites.len() } else { FOLDS })
                .into_par_iter()
                .with_max_len(1)
                .map(train)
                .collect();
            let scorer = |suite, document| &rankers[fold(suite, document)] as &dyn Scorer;
            let plan = Plan {
                ratios: vec![2.0, 5.0, 10.0, 20.0],
                options: Options::default(),
                baselines: full,
                wording: Wording::Plain,
            };
            let report = measure(&suites, &plan, scorer, || {})?;
            println!("{report}");
            if full {
                println!("Means: {:.1?}\n", report.mean.kept);
                for wording in [Wording::ToolCall, Wording::BesideTerseCall] {
                    let plan = Plan { baselines: false, wording, ..plan.clone() };
                    println!("{wording:?}:\n\n{}", measure(&suites, &plan, scorer, || {})?);
                }
            }
            if let Some(path) = svg {
                fs::write(path, plot(&report)?)?;
            }
            if let Some(path) = misses {
                fs::write(path, report.misses_as_json_lines()?)?;
            }
        }
    }
    Ok(())
}
