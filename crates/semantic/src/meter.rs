//! Counts what a provider charges for.

use germane::Tokenizer;
use parking_lot::Mutex;

/// The input that a provider has embedded for someone.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Billed {
    /// Its tokens.
    pub tokens: u64,
    /// The provider reported no usage for some of it, which is counted in `o200k_base`.
    pub is_estimated: bool,
}

/// Adds up the calls of a [metered](crate::Embedder::metered) embedder. Cached vectors are free.
#[derive(Debug, Default)]
pub struct Meter(Mutex<Billed>);

impl Meter {
    /// All that has been billed so far.
    pub fn read(&self) -> Billed {
        *self.0.lock()
    }

    pub(crate) fn add(&self, texts: &[&str], reported: Option<u64>) {
        let count = || texts.iter().map(|text| Tokenizer::default().count(text) as u64).sum();
        let tokens = reported.unwrap_or_else(count);
        let mut billed = self.0.lock();
        billed.tokens = billed.tokens.saturating_add(tokens);
        billed.is_estimated |= reported.is_none();
    }
}
