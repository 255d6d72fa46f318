//! The playground's call: which parts of a text would stay. Nothing is stored.

use std::sync::Arc;
use std::time::Instant;

use axum::Json;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use germane_wire::exempt::Verdict;
use serde::Deserialize;
use serde_json::json;

use crate::admin::Operator;
use crate::app::App;
use crate::body::{self, Payload};
use crate::error::Error;
use crate::tuning::Tuning;

#[derive(Deserialize)]
struct Input {
    text: String,
    query: String,
    options: Tuning,
}

pub async fn preview(
    _: Operator,
    State(app): State<Arc<App>>,
    Payload(body): Payload,
) -> Result<Response, Error> {
    app.pool.run(body.len(), move |_| respond(body::parse(&body)?)).await
}

fn respond(Input { text, query, options }: Input) -> Result<Response, Error> {
    let (recipe, clock) = (options.recipe()?, Instant::now());
    let result = germane::compress(&text, &query, &recipe.options).map_err(Error::bad_request)?;
    let milliseconds = clock.elapsed().as_secs_f64() * 1000.0;
    let exemption = match recipe.policy.judge(None, &text, &recipe.options) {
        Ok(Verdict::Leave(exemption)) => Some(exemption.name()),
        _ => None,
    };
    let spans: Vec<_> = result.spans.iter().map(|span| [span.start, span.end]).collect();
    let shown = json!({
        "text": result.text, "spans": spans, "format": result.format, "unchanged": result.unchanged,
        "original_tokens": result.original_tokens, "compressed_tokens": result.compressed_tokens,
        "exemption": exemption, "milliseconds": milliseconds,
    });
    Ok(Json(shown).into_response())
}
