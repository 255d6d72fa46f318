//! Suites of documents with questions, read from JSON Lines.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use flate2::read::MultiGzDecoder;
use serde::Deserialize;

/// The examples of one file.
#[derive(Debug)]
pub struct Suite {
    /// The file's name without its extensions.
    pub name: String,
    /// One per line.
    pub examples: Vec<Example>,
}

/// A document and the questions about it.
#[derive(Debug, Deserialize)]
pub struct Example {
    /// Names the document in the list of misses.
    #[serde(default)]
    pub id: String,
    /// The tool that returned it, used when questions are sent as tool calls.
    pub tool: Option<String>,
    /// The text to compress.
    pub context: String,
    /// Each is measured on its own.
    pub questions: Vec<Question>,
}

/// A question and what must survive for it to be answered.
#[derive(Debug, Deserialize)]
pub struct Question {
    /// Names the question in the list of misses.
    #[serde(default)]
    pub id: String,
    /// What the compressor is told.
    pub query: String,
    /// Short answers, each of which must survive whole.
    #[serde(default)]
    pub needles: Vec<String>,
    /// Passages, each of which must keep four fifths of its words in one place.
    #[serde(default)]
    pub evidence: Vec<String>,
}

impl Suite {
    /// Reads `.jsonl` and `.jsonl.gz` files, and those inside folders, in order of name.
    pub fn read_all(paths: &[PathBuf]) -> Result<Vec<Self>> {
        let mut files = Vec::new();
        for path in paths {
            if !path.is_dir() {
                files.push(path.clone());
                continue;
            }
            let entries = path.read_dir()?.map(|entry| Ok(entry?.path()));
            let mut inside: Vec<PathBuf> = entries.collect::<Result<_>>()?;
            // `swe.refs.jsonl.gz` holds references to documents, not a suite.
            inside.retain(|file| suite_name(file).is_some_and(|name| !name.ends_with(".refs")));
            ensure!(!inside.is_empty(), "{} has no .jsonl or .jsonl.gz files", path.display());
            inside.sort();
            files.extend(inside);
        }
        let read = |file: &PathBuf| {
            Self::read(file).with_context(|| format!("cannot read {}", file.display()))
        };
        files.iter().map(read).collect()
    }

    fn read(path: &Path) -> Result<Self> {
        let file = File::open(path)?;
        let packed = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
        let reader: Box<dyn Read> =
            if packed { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
        let text = io::read_to_string(reader)?;
        let examples =
            serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}')).into_iter();
        let examples: Vec<Example> = examples.collect::<Result<_, _>>()?;
        ensure!(
            examples.iter().any(|example| !example.questions.is_empty()),
            "it has no questions"
        );
        for (number, example) in (1..).zip(&examples) {
            let labelled = |question: &Question| {
                !(question.needles.is_empty() && question.evidence.is_empty())
            };
            ensure!(
                example.questions.iter().all(labelled),
                "a question of document {number} has neither `needles` nor `evidence`, so it could never be missed"
            );
        }
        let name = suite_name(path).unwrap_or_else(|| path.display().to_string());
        Ok(Self { name, examples })
    }
}

fn suite_name(path: &Path) -> Option<String> {
    let name = path.file_name()?.to_str()?;
    name.strip_suffix(".gz").unwrap_or(name).strip_suffix(".jsonl").map(str::to_owned)
}
