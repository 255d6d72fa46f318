//! Stage two: estimate each segment's chance of being the evidence.

mod alarms;
mod features;
mod hits;
mod matching;
mod network;
mod oddity;
mod ranker;
mod salience;
mod spread;
mod table;
mod vicinity;

pub(crate) use hits::Hits;
pub use network::Network;
pub use ranker::{Evidence, Ranker};
pub use table::Features;

use crate::{Document, Query};

/// Anything that can say where in a document the answer to a query lies.
pub trait Scorer: Sync {
    /// One chance per segment. They are not negative and add up to 1, or are all 0.
    fn score(&self, document: &Document, query: &Query) -> Vec<f32>;
}
