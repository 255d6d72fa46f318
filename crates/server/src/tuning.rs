//! The compression options of the public contracts, and their meaning to the engine.

use germane::{Options, Target, Tokenizer};
use germane_wire::exempt::Policy;
use serde::Deserialize;
use utoipa::ToSchema;

use crate::config::Embedding;

pub(crate) const DEFAULT_TARGET: f64 = 0.5;
const HIGHEST_RATIO: f64 = 200.0;

/// How hard to cut and what to leave alone, as a request or a config states it.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, ToSchema)]
pub struct Tuning {
    /// Below 1, the share to remove. From 1 to 200, how many times smaller. Default 0.5.
    pub target_compression_ratio: Option<f64>,
    /// Choose a ratio for each text and ignore the target.
    pub dynamic: Option<bool>,
    /// In dynamic mode, always cut at least this many times.
    pub dynamic_min_ratio: Option<f64>,
    /// In dynamic mode, cut at most this many times. Default 10.
    pub dynamic_max_ratio: Option<f64>,
    /// Keep sentences, lines and small records whole. Default true.
    pub coarse: Option<bool>,
    /// Texts are always split by their structure, so both values give the same result.
    pub heuristic_chunking: Option<bool>,
    /// Leave gaps unmarked.
    pub disable_placeholders: Option<bool>,
    /// Compress source code and file reads too.
    pub compress_code: Option<bool>,
    /// Patterns of tool names whose results are never compressed.
    pub exclude_tools: Option<Vec<String>>,
    /// Patterns of tool names whose results are compressed whatever they look like.
    pub include_tools: Option<Vec<String>>,
    /// Only a config can set it: a caller must not choose where the server connects or downloads.
    #[serde(skip)]
    pub embedding: Option<Embedding>,
}

/// An option with a value that it cannot have.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{key}: {reason}")]
pub struct InvalidOption {
    /// The option's name.
    pub key: &'static str,
    /// The value, and what was expected.
    pub reason: String,
}

/// A checked [`Tuning`].
#[derive(Debug, Clone, PartialEq)]
pub struct Recipe {
    /// What the engine is asked for.
    pub options: Options,
    /// What is left alone.
    pub policy: Policy,
    /// The `target_compression_ratio` in force; none in dynamic mode.
    pub target_ratio: Option<f64>,
    /// The model that helps to rank.
    pub embedding: Option<Embedding>,
}

impl Tuning {
    /// The names of the fields that a request can set.
    pub const KEYS: &[&str] = &[
        "target_compression_ratio",
        "dynamic",
        "dynamic_min_ratio",
        "dynamic_max_ratio",
        "coarse",
        "heuristic_chunking",
        "disable_placeholders",
        "compress_code",
        "exclude_tools",
        "include_tools",
    ];

    /// Fills what is unset from `defaults`. Exclusions add up, so that a caller cannot lift one.
    pub fn or(self, defaults: &Self) -> Self {
        let excluded = self.exclude_tools.into_iter().chain(defaults.exclude_tools.clone());
        Self {
            target_compression_ratio: self
                .target_compression_ratio
                .or(defaults.target_compression_ratio),
            dynamic: self.dynamic.or(defaults.dynamic),
            dynamic_min_ratio: self.dynamic_min_ratio.or(defaults.dynamic_min_ratio),
            dynamic_max_ratio: self.dynamic_max_ratio.or(defaults.dynamic_max_ratio),
            coarse: self.coarse.or(defaults.coarse),
            heuristic_chunking: self.heuristic_chunking.or(defaults.heuristic_chunking),
            disable_placeholders: self.disable_placeholders.or(defaults.disable_placeholders),
            compress_code: self.compress_code.or(defaults.compress_code),
            exclude_tools: excluded.reduce(|ours, theirs| [ours, theirs].concat()),
            include_tools: self.include_tools.or_else(|| defaults.include_tools.clone()),
            embedding: self.embedding.or_else(|| defaults.embedding.clone()),
        }
    }

    /// Checks every value, used or not, and applies the contracts' defaults.
    pub fn recipe(&self) -> Result<Recipe, InvalidOption> {
        let ratio = self.target_compression_ratio.unwrap_or(DEFAULT_TARGET);
        let (min_ratio, max_ratio) = (self.dynamic_min_ratio, self.dynamic_max_ratio);
        let both_meanings = "below 1 is the share to remove, and from 1 on it is times smaller";
        check("target_compression_ratio", Some(ratio), 0.0, both_meanings)?;
        check("dynamic_min_ratio", min_ratio, 1.0, "times smaller")?;
        let floor = min_ratio.unwrap_or(1.0);
        check("dynamic_max_ratio", max_ratio, floor, "times smaller, dynamic_min_ratio or more")?;

        let target_ratio = (self.dynamic != Some(true)).then_some(ratio);
        let target = match target_ratio {
            None => Target::Dynamic { min_ratio, max_ratio },
            Some(share) if share < 1.0 => Target::Ratio(1.0 / (1.0 - share)),
            Some(factor) => Target::Ratio(factor),
        };
        let options = Options {
            target,
            coarse: self.coarse.unwrap_or(true),
            markers: self.disable_placeholders != Some(true),
            tokenizer: Tokenizer::default(),
        };
        let policy = Policy {
            compress_code: self.compress_code.unwrap_or(false),
            exclude_tools: self.exclude_tools.iter().flatten().collect(),
            include_tools: self.include_tools.iter().flatten().collect(),
            lifted: Vec::new(),
        };
        Ok(Recipe { options, policy, target_ratio, embedding: self.embedding.clone() })
    }
}

fn check(
    key: &'static str,
    value: Option<f64>,
    lowest: f64,
    meaning: &str,
) -> Result<(), InvalidOption> {
    match value {
        Some(value) if !(lowest..=HIGHEST_RATIO).contains(&value) => {
            let expected = format!("expected {lowest} to {HIGHEST_RATIO} ({meaning})");
            Err(InvalidOption { key, reason: format!("{value:?} is out of range: {expected}") })
        }
        _ => Ok(()),
    }
}
