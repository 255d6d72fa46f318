//! The compression API, as the Compresr SDK and LiteLLM's guardrails call it.

mod messages;
mod report;
mod retrieve;
mod settings;
mod texts;

use std::borrow::Cow;
use std::ops::Deref;
use std::sync::Arc;

use axum::Json;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use serde::{Deserialize, Serialize};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::app::App;
use crate::body::Payload;
use crate::error::Error;
use crate::pool::Job;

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

/// Parses, compresses and writes the answer in one job, as each takes long on a large body.
async fn answer<T: Send + 'static>(
    app: Arc<App>,
    Payload(body): Payload,
    work: impl FnOnce(&App, &[u8], &Job) -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let shared = app.clone();
    app.pool.run(body.len(), move |job| work(&shared, &body, job)).await
}

fn json(value: impl Serialize) -> Response {
    Json(value).into_response()
}

/// A JSON string, borrowed from the body unless it has escapes.
#[derive(Default, Deserialize)]
#[serde(transparent)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}
