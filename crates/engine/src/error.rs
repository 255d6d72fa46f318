/// The largest text that Germane accepts, in bytes.
pub const MAX_TEXT_BYTES: usize = 256 << 20;

/// The largest query that Germane accepts, in bytes.
pub const MAX_QUERY_BYTES: usize = 8 << 20;

/// Why a text could not be compressed. Messages never quote the text or the query.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A ratio is below 1 or not a finite number.
    #[error(
        "{name} {value} is out of range: expected 1 or more, meaning that many times smaller \
         (to keep a fifth, pass 5)"
    )]
    RatioOutOfRange {
        /// The setting that holds the value.
        name: &'static str,
        /// The refused value.
        value: f64,
    },
    /// The bounds of dynamic mode leave no ratio to choose.
    #[error("min_ratio {min} is above max_ratio {max}: lower the first or raise the second")]
    CrossedRatios {
        /// The lower bound.
        min: f64,
        /// The upper bound.
        max: f64,
    },
    /// Settings of different modes were given together.
    #[error("{0} and {1} cannot be combined: pass one of them")]
    ConflictingSettings(&'static str, &'static str),
    /// Not even a few words and their markers fit.
    #[error(
        "a budget of {budget} tokens cannot hold any part of this text with its markers: \
         raise the budget or lower the ratio"
    )]
    BudgetTooSmall {
        /// The budget, given or derived from the ratio.
        budget: usize,
    },
    /// The text is above [`MAX_TEXT_BYTES`].
    #[error("the text is larger than the limit of {} MiB: split it", MAX_TEXT_BYTES >> 20)]
    TextTooLarge,
    /// The query is above [`MAX_QUERY_BYTES`].
    #[error("the query is larger than the limit of {} MiB: shorten it", MAX_QUERY_BYTES >> 20)]
    QueryTooLarge,
    /// A tokenizer name is not one of ours.
    #[error("unknown tokenizer {0:?}: expected o200k_base or cl100k_base")]
    UnknownTokenizer(String),
}
