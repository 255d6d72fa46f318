//! What a guardrail did to a request, for its headers, logs and metrics.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use crate::compress::COMPRESSED;

/// The outcome of a text that the model would have no way to fetch back.
pub const NO_ROOM: &str = "no_room_for_retrieval";

/// What a guardrail did.
#[derive(Debug, Clone)]
pub struct Report {
    pub name: String,
    pub model: String,
    pub started: SystemTime,
    pub duration: Duration,
    /// Whether compression failed, and some texts went on whole for that reason.
    pub failed: bool,
    /// Each text that was looked at.
    pub texts: Vec<TextReport>,
}

#[derive(Debug, Clone, serde::Serialize)]
pub struct TextReport {
    /// The tool that gave it, if any.
    pub tool: Option<String>,
    /// `compressed`, or why not.
    pub outcome: &'static str,
    pub original_tokens: usize,
    /// Without the marker.
    pub compressed_tokens: usize,
}

impl TextReport {
    pub fn is_compressed(&self) -> bool {
        self.outcome == COMPRESSED
    }

    /// The text went out whole after all, since the provider refused the retrieval tool.
    pub fn undo(&mut self) {
        if self.is_compressed() {
            (self.outcome, self.compressed_tokens) = (NO_ROOM, self.original_tokens);
        }
    }
}

/// How many texts had each outcome, as in `compressed=2,file_read=1`.
pub fn outcomes(reports: &[Report]) -> String {
    let mut counts = BTreeMap::<&str, usize>::new();
    for text in reports.iter().flat_map(|report| &report.texts) {
        *counts.entry(text.outcome).or_default() += 1;
    }
    counts.iter().map(|(outcome, count)| format!("{outcome}={count}")).collect::<Vec<_>>().join(",")
}
