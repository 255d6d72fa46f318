//! Compresses one text for any route: judge it, cut it, or say why not.

use std::borrow::Cow;
use std::panic::{AssertUnwindSafe, catch_unwind};

use germane::{Compressed, Query, Scorer, Tokenizer, Unchanged};
use germane_wire::exempt::{Call, Exemption, Verdict};

use crate::error::Error;
use crate::metrics::Metrics;
use crate::pool::Job;
use crate::scoring::Scoring;
use crate::tuning::Recipe;

/// The names in common use. All of them mean the built-in engine.
pub const MODEL_NAMES: &[&str] =
    &["germane", "latte_v1", "latte_v2", "toc_latte_v2", "espresso_v1"];

pub fn is_known_model(name: &str) -> bool {
    name == "germane" || ["latte_", "toc_", "espresso_"].iter().any(|kind| name.starts_with(kind))
}

/// The outcome of a text that was cut.
pub const COMPRESSED: &str = "compressed";

/// Why a text goes on whole.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Skip {
    /// It is of a kind that is left alone.
    Exempt(Exemption),
    /// The engine saw no reason to cut.
    Unchanged(Unchanged),
    /// No part of it fits the ratio.
    RatioUnreachable,
    /// The engine failed on it.
    Failed,
}

impl Skip {
    /// The name that results and metrics report.
    pub fn name(self) -> &'static str {
        match self {
            Self::Exempt(exemption) => exemption.name(),
            Self::Unchanged(why) => why.name(),
            Self::RatioUnreachable => "ratio_unreachable",
            Self::Failed => "engine_failed",
        }
    }
}

/// A text as it goes on.
#[derive(Debug, Clone)]
pub struct Outcome<'a> {
    pub original: &'a str,
    pub text: Cow<'a, str>,
    pub original_tokens: usize,
    pub compressed_tokens: usize,
    /// Set if the text is the original.
    pub skip: Option<Skip>,
}

impl<'a> Outcome<'a> {
    pub fn new(original: &'a str, result: Compressed) -> Self {
        Self {
            original,
            text: result.text.into(),
            original_tokens: result.original_tokens,
            compressed_tokens: result.compressed_tokens,
            skip: result.unchanged.map(Skip::Unchanged),
        }
    }

    pub fn whole(original: &'a str, tokens: usize, skip: Skip) -> Self {
        let (text, skip) = (original.into(), Some(skip));
        Self { original, text, original_tokens: tokens, compressed_tokens: tokens, skip }
    }

    /// Ends a cut text with a marker, or undoes the cut if that would leave no saving.
    pub fn with_marker(&self, marker: &str, tokenizer: Tokenizer) -> Self {
        let text = [&self.text, marker].concat();
        match tokenizer.count(&text) {
            compressed_tokens if compressed_tokens < self.original_tokens => {
                Self { text: text.into(), compressed_tokens, ..*self }
            }
            _ => {
                let skip = Skip::Unchanged(Unchanged::NotWorthCutting);
                Self::whole(self.original, self.original_tokens, skip)
            }
        }
    }

    /// `compressed`, or why not.
    pub fn name(&self) -> &'static str {
        self.skip.map_or(COMPRESSED, Skip::name)
    }

    /// Counts the text in the metrics, once it is final.
    pub fn record(&self, metrics: &Metrics) {
        metrics.text(self.name(), self.original_tokens, self.compressed_tokens);
    }
}

/// Fails only if the job is abandoned or the embedding model fails: a text that the engine cannot
/// handle goes on whole.
pub fn compress<'a>(
    text: &'a str,
    query: &Query,
    call: Option<Call>,
    recipe: &Recipe,
    scoring: &Scoring,
    job: &Job,
) -> Result<Outcome<'a>, Error> {
    let whole = |skip| Outcome::whole(text, recipe.options.tokenizer.count(text), skip);
    let attempt = || {
        let document = match recipe.policy.judge(call, text, &recipe.options)? {
            Verdict::Leave(exemption) => return Ok(Ok(whole(Skip::Exempt(exemption)))),
            Verdict::Compress(document) => document,
        };
        let cut =
            |scorer: &dyn Scorer| germane::compress_with(&document, query, scorer, &recipe.options);
        let result = match job.check().and_then(|()| scoring.with(cut)) {
            Ok(result) => result?,
            Err(error) => return Ok(Err(error)),
        };
        Ok(Ok(Outcome::new(text, result)))
    };
    match catch_unwind(AssertUnwindSafe(attempt)) {
        Ok(Ok(result)) => result,
        Ok(Err(germane::Error::BudgetTooSmall { .. })) => Ok(whole(Skip::RatioUnreachable)),
        Ok(Err(_)) | Err(_) => {
            tracing::error!(bytes = text.len(), "the engine failed on a text, which goes on whole");
            Ok(whole(Skip::Failed))
        }
    }
}
