//! Optional scoring by meaning: embeddings from a local model or a provider, fused with Germane's
//! ranker.
//!
//! ```no_run
//! use germane::{Document, Options, Query, Target, compress_with};
//! use germane_semantic::{Embedder, Model, with_scorer};
//!
//! let model = Model::new("sentence-transformers/all-MiniLM-L6-v2", Default::default())?;
//! let embedder = Embedder::open(&model)?;
//!
//! let (text, options) = (std::fs::read_to_string("handbook.md")?, Options::from(Target::Ratio(5.0)));
//! let (document, query) = (Document::new(&text, &options)?, Query::new("Can I bring my dog?")?);
//! let result =
//!     with_scorer(Some(&embedder), |scorer| compress_with(&document, &query, scorer, &options))??;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Every call blocks, and none needs an async runtime.

mod embedder;
mod error;
mod fusion;
mod http;
mod local;
mod meter;
mod model;
mod params;
mod passages;
mod provider;
mod scorer;
mod store;
mod vector;

pub use embedder::{Embedder, Embedders};
pub use error::Error;
pub use meter::{Billed, Meter};
pub use model::Model;
pub use params::Params;
pub use scorer::with_scorer;
pub use store::{Key, Store};
pub use vector::Vector;
