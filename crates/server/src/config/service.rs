//! `germane_settings`: the server's limits and the compression API's defaults.

use std::time::Duration;

use serde_json::Value;

use super::Finding;
use super::section::{Section, Setting};
use crate::tuning::Tuning;

const MIB: usize = 1 << 20;
pub const DEFAULT_BYTES_PER_CALL: usize = 10 * MIB;

/// Reads a cap, where 0 means none.
pub fn cap(bytes: usize) -> usize {
    if bytes == 0 { usize::MAX } else { bytes }
}

/// What the compression API does where a request does not say.
#[derive(Debug, Clone, PartialEq)]
pub struct ApiDefaults {
    /// The compression options.
    pub tuning: Tuning,
    /// Let `/v1/compress` store originals and offer them.
    pub enable_retrieval: bool,
    /// The most bytes of originals that one call may store; `usize::MAX` for no cap.
    pub max_bytes_per_call: usize,
}

impl Default for ApiDefaults {
    fn default() -> Self {
        let tuning = Tuning::default();
        Self { tuning, enable_retrieval: true, max_bytes_per_call: DEFAULT_BYTES_PER_CALL }
    }
}

impl ApiDefaults {
    pub(super) fn read(mut section: Section) -> Result<Self, Finding> {
        let default = Self::default();
        let defaults = Self {
            tuning: section.tuning()?,
            enable_retrieval: section.take("enable_retrieval")?.unwrap_or(default.enable_retrieval),
            max_bytes_per_call: section
                .take("max_bytes_per_call")?
                .map_or(default.max_bytes_per_call, cap),
        };
        section.finish().map(|()| defaults)
    }
}

/// Bounds on time and memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// The largest request body, both as sent and decoded.
    pub request_bytes: usize,
    /// The most bytes of large request bodies held at once.
    pub buffered_bytes: usize,
    /// The most jobs of one size class that may wait for a worker.
    pub queued_jobs: usize,
    /// How long a job may wait and run.
    pub compression_timeout: Duration,
    /// The most bytes that the gateway's memos take in all.
    pub memo_bytes: usize,
    /// The most bytes of originals held at once.
    pub store_bytes: usize,
    /// How long an original is held after it was last sent.
    pub store_lifetime: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            request_bytes: 32 * MIB,
            buffered_bytes: 256 * MIB,
            queued_jobs: 1024,
            compression_timeout: Duration::from_secs(30),
            memo_bytes: 128 * MIB,
            store_bytes: 256 * MIB,
            store_lifetime: Duration::from_secs(15 * 60),
        }
    }
}

/// A size that is written in MiB, in bytes.
struct Size(usize);

impl Setting for Size {
    const EXPECTED: &str = "a number of MiB, above 0";

    fn read(value: &Value) -> Option<Self> {
        Some((f64::read(value)? * MIB as f64) as usize).filter(|&bytes| bytes > 0).map(Self)
    }
}

impl Limits {
    pub(super) fn read(general: &mut Section, ours: &mut Section) -> Result<Self, Finding> {
        let default = Self::default();
        let size = |section: &mut Section, key, default| {
            section.take(key).map(|size| size.map_or(default, |Size(bytes)| bytes))
        };
        let request_bytes = size(general, "max_request_size_mb", default.request_bytes)?;
        if request_bytes > germane::MAX_TEXT_BYTES {
            let expected = format!("expected at most {}", germane::MAX_TEXT_BYTES / MIB);
            return Err(general.finding("max_request_size_mb", expected));
        }
        // An encoded body is held together with its decoded form.
        let least_buffered = request_bytes * 2;
        let buffered_bytes =
            size(ours, "max_buffered_mb", default.buffered_bytes.max(least_buffered))?;
        if buffered_bytes < least_buffered {
            let expected = "expected at least twice general_settings.max_request_size_mb";
            return Err(ours.finding("max_buffered_mb", expected));
        }
        Ok(Self {
            request_bytes,
            buffered_bytes,
            queued_jobs: ours.take("max_queued_requests")?.unwrap_or(default.queued_jobs),
            compression_timeout: ours
                .take("compression_timeout")?
                .unwrap_or(default.compression_timeout),
            memo_bytes: size(ours, "memo_size_mb", default.memo_bytes)?,
            store_bytes: size(ours, "store_size_mb", default.store_bytes)?,
            store_lifetime: ours.take("store_lifetime")?.unwrap_or(default.store_lifetime),
        })
    }
}
