//! The answers of the `/api/compress` routes.

use std::time::Instant;

use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use crate::compress::{Outcome, Skip};

const PIECE_BYTES: usize = 4 << 10;

#[derive(Serialize, ToSchema)]
pub struct Success<T> {
    /// Always true.
    success: bool,
    data: T,
}

/// `bytes` is about the size of the texts in `data`.
pub fn success(data: impl Serialize, bytes: usize) -> Response {
    super::json(Success { success: true, data }, bytes)
}

#[derive(Serialize, ToSchema)]
pub struct Row<'a> {
    /// As it was sent.
    #[schema(value_type = String)]
    original_context: &'a RawValue,
    compressed_context: &'a str,
    original_tokens: usize,
    compressed_tokens: usize,
    tokens_saved: usize,
    /// The share of tokens removed.
    actual_compression_ratio: f64,
    /// Null in dynamic mode.
    target_compression_ratio: Option<f64>,
    duration_ms: u64,
    /// Why the text came back whole, if it did.
    unchanged: Option<&'static str>,
}

impl<'a> Row<'a> {
    /// `sent` spells the original, which thus need not be escaped again.
    pub fn new(
        sent: &'a RawValue,
        outcome: &'a Outcome,
        target: Option<f64>,
        duration_ms: u64,
    ) -> Self {
        let Outcome { original_tokens, compressed_tokens, .. } = *outcome;
        Self {
            original_context: sent,
            compressed_context: &outcome.text,
            original_tokens,
            compressed_tokens,
            tokens_saved: original_tokens - compressed_tokens,
            actual_compression_ratio: share_removed(original_tokens, compressed_tokens),
            target_compression_ratio: target,
            duration_ms,
            unchanged: outcome.skip.map(Skip::name),
        }
    }

    pub fn bytes(&self) -> usize {
        self.original_context.get().len() + self.compressed_context.len()
    }
}

#[derive(Serialize, ToSchema)]
pub struct Batch<'a> {
    /// In the order of the inputs.
    results: Vec<Row<'a>>,
    count: usize,
    total_original_tokens: usize,
    total_compressed_tokens: usize,
    total_tokens_saved: usize,
    /// The mean of the rows' `actual_compression_ratio`.
    average_compression_ratio: f64,
}

impl<'a> Batch<'a> {
    pub fn new(results: Vec<Row<'a>>) -> Self {
        let ratios: f64 = results.iter().map(|row| row.actual_compression_ratio).sum();
        Self {
            count: results.len(),
            total_original_tokens: results.iter().map(|row| row.original_tokens).sum(),
            total_compressed_tokens: results.iter().map(|row| row.compressed_tokens).sum(),
            total_tokens_saved: results.iter().map(|row| row.tokens_saved).sum(),
            average_compression_ratio: ratios / results.len().max(1) as f64,
            results,
        }
    }
}

/// One value or a list, as `tool_output` was.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
enum Outputs<'a> {
    One(Option<&'a str>),
    Many(Vec<Option<&'a str>>),
}

#[derive(Serialize, ToSchema)]
pub struct ToolOutput<'a> {
    compressed_output: Outputs<'a>,
    original_tokens: usize,
    compressed_tokens: usize,
    /// The share of tokens removed.
    compression_ratio: f64,
    tool_name: &'a str,
    duration_ms: u64,
    /// For each text, why it came back whole, or null.
    unchanged: Outputs<'a>,
}

impl<'a> ToolOutput<'a> {
    pub fn new(outcomes: &'a [Outcome], listed: bool, tool_name: &'a str, start: Instant) -> Self {
        let each = |field: fn(&'a Outcome) -> Option<&'a str>| match outcomes {
            [only] if !listed => Outputs::One(field(only)),
            _ => Outputs::Many(outcomes.iter().map(field).collect()),
        };
        let original_tokens = outcomes.iter().map(|it| it.original_tokens).sum();
        let compressed_tokens = outcomes.iter().map(|it| it.compressed_tokens).sum();
        Self {
            compressed_output: each(|outcome| Some(&outcome.text)),
            original_tokens,
            compressed_tokens,
            compression_ratio: share_removed(original_tokens, compressed_tokens),
            tool_name,
            duration_ms: milliseconds_since(start),
            unchanged: each(|outcome| outcome.skip.map(Skip::name)),
        }
    }
}

/// The data of one server-sent event. The pieces join up to the compressed text.
#[derive(Serialize, ToSchema)]
pub struct Piece<'a> {
    content: &'a str,
    /// True on the last piece, which is empty. `[DONE]` follows it.
    done: bool,
}

/// What stays is known only once the whole text is scored, so the events go out together. That
/// also lets every failure be a status, the only kind that the SDK sees.
pub fn events(mut text: &str) -> Response {
    let mut body = String::with_capacity(text.len() + text.len() / 8 + 64);
    loop {
        let content;
        (content, text) = text.split_at(text.floor_char_boundary(PIECE_BYTES));
        let piece = Piece { content, done: content.is_empty() };
        let data = serde_json::to_string(&piece).expect("a string and a flag are valid JSON");
        // Some clients split lines as Python does, at more characters than the standard has.
        let data = data
            .replace('\u{85}', "\\u0085")
            .replace('\u{2028}', "\\u2028")
            .replace('\u{2029}', "\\u2029");
        body.extend(["data: ", &data, "\n\n"]);
        if piece.done {
            break;
        }
    }
    body.push_str("data: [DONE]\n\n");
    ([(CONTENT_TYPE, "text/event-stream"), (CACHE_CONTROL, "no-cache")], body).into_response()
}

pub fn milliseconds_since(start: Instant) -> u64 {
    start.elapsed().as_millis() as u64
}

fn share_removed(before: usize, after: usize) -> f64 {
    (before - after) as f64 / before.max(1) as f64
}
