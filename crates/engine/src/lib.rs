//! Germane cuts an LLM's input down to what a question needs, locally and in milliseconds.
//!
//! ```
//! use germane::{Target, compress};
//!
//! let log: String = (0..500).map(|n| format!("12:00:07 INFO request {n} served in 4 ms\n")).collect();
//! let result = compress(&log, "What happened to request 317?", &Target::Budget(60).into())?;
//!
//! assert!(result.text.contains("request 317 served"));
//! assert!(result.compressed_tokens <= 60);
//! # Ok::<(), germane::Error>(())
//! ```
//!
//! The result is spans of the input, in order, with each gap marked and counted. JSON stays valid
//! JSON, and the same arguments always give the same bytes.
//!
//! # Stages
//!
//! [`compress()`] runs four stages, which can also be driven one by one:
//!
//! ```
//! use germane::{Document, Options, Query, Ranker, Scorer, Selector, render};
//!
//! let text = "The depot opens at six. Parking is free on Sundays. Refunds take ten working days.";
//! let document = Document::new(text, &Options::default())?;                 // segment
//! let chances = Ranker::built_in().score(&document, &Query::new("refunds")?); // score
//! let mut selector = Selector::new(&document, &chances, true);              // select
//! selector.buy(16, 16, 0.0);
//! let rendered = render(&document, selector.kept(), true);                  // render
//!
//! assert_eq!(rendered.text, "[10 words omitted from this view] Refunds take ten working days.");
//! # Ok::<(), germane::Error>(())
//! ```

mod compress;
mod document;
mod dynamic;
mod error;
mod explain;
mod math;
mod options;
mod parts;
mod query;
mod render;
mod score;
mod segment;
mod select;
mod tokens;
mod words;

pub use compress::{Compressed, Unchanged, compress, compress_with, fit};
pub use document::Document;
pub use error::{Error, MAX_QUERY_BYTES, MAX_TEXT_BYTES};
pub use explain::{Kept, explain, explain_with};
pub use options::{DEFAULT_MAX_RATIO, DEFAULT_MIN_RATIO, Options, Target};
pub use parts::Parts;
pub use query::Query;
pub use render::{Rendered, render, render_part};
pub use score::{Ranker, Scorer};
pub use segment::{Format, Kind};
pub use select::{Reason, Selector};
pub use tokens::Tokenizer;

/// The parts of the [`Ranker`] that a training program needs. They change with the ranker.
pub mod training {
    pub use crate::score::{Evidence, Features, Network};
}

/// From this size on, work on a text is shared between cores.
const PARALLEL_BYTES: usize = 64 << 10;
