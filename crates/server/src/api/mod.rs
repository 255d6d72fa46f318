//! The compression API, as the Compresr SDK and LiteLLM's guardrails call it.

mod messages;
mod report;
mod retrieve;
mod settings;
mod texts;

use std::sync::Arc;

use axum::extract::State;
use axum::http::HeaderValue;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use serde::Serialize;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::app::App;
use crate::body::Payload;
use crate::caller::Caller;
use crate::error::Error;
use crate::pool::Job;
use crate::scoring::Scoring;
use crate::tuning::Recipe;

/// Each row costs time and memory however short it is.
const MOST_ROWS: usize = 10_000;
const JSON: HeaderValue = HeaderValue::from_static("application/json");

pub fn routes() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new()
        .routes(routes!(texts::specific))
        .routes(routes!(texts::specific_batch))
        .routes(routes!(texts::specific_stream))
        .routes(routes!(texts::agnostic))
        .routes(routes!(texts::agnostic_batch))
        .routes(routes!(texts::agnostic_stream))
        .routes(routes!(texts::tool_output))
        .routes(routes!(messages::compress_messages))
        .routes(routes!(retrieve::retrieve))
        // People leave the last slash out, and the SDK follows no redirect.
        .route("/api/compress/question-specific", post(texts::specific))
        .route("/api/compress/question-agnostic", post(texts::agnostic))
        .route("/api/compress/tool-output", post(texts::tool_output))
}

/// A request on its worker.
struct Work<'a> {
    app: &'a Arc<App>,
    caller: Caller,
    body: &'a [u8],
    job: &'a Job,
}

impl Work<'_> {
    fn scoring(&self, recipe: &Recipe) -> Result<Scoring, Error> {
        Scoring::begin(self.app, &self.caller, recipe.embedding.as_ref())
    }
}

/// Parses, compresses and writes the answer in one job, as each takes long on a large body.
async fn answer<T: Send + 'static>(
    State(app): State<Arc<App>>,
    caller: Caller,
    Payload(body): Payload,
    work: impl FnOnce(&Work) -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let shared = app.clone();
    app.pool
        .run(body.len(), move |job| work(&Work { app: &shared, caller, body: &body, job }))
        .await
}

/// Writes a body of about `bytes` into one buffer, which then need not grow.
fn json(value: impl Serialize, bytes: usize) -> Response {
    // Escapes and the fields around a text take some more.
    let mut body = Vec::with_capacity(bytes + bytes / 16 + 512);
    match serde_json::to_writer(&mut body, &value) {
        Ok(()) => ([(CONTENT_TYPE, JSON)], body).into_response(),
        Err(_) => Error::Internal.into_response(),
    }
}

fn check_count(field: &str, count: usize, least: usize) -> Result<(), Error> {
    if (least..=MOST_ROWS).contains(&count) {
        return Ok(());
    }
    Err(Error::invalid(field, format!("expected {least} to {MOST_ROWS} entries, not {count}")))
}
