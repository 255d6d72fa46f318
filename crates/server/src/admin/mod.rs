//! The management API, in LiteLLM's shapes.

mod fields;
mod guardrails;
mod keys;
mod rights;
mod rules;
mod spend;
mod teams;

use std::sync::Arc;

use axum::Router;
use axum::routing::{get, post};

pub use rights::Operator;

use crate::app::App;

pub fn routes() -> Router<Arc<App>> {
    let guardrail = get(guardrails::info)
        .put(guardrails::put)
        .patch(guardrails::patch)
        .delete(guardrails::delete);
    Router::new()
        .route("/key/generate", post(keys::generate))
        .route("/key/update", post(keys::update))
        .route("/key/block", post(keys::set_blocked::<true>))
        .route("/key/unblock", post(keys::set_blocked::<false>))
        .route("/key/delete", post(keys::delete))
        .route("/key/info", get(keys::info))
        .route("/key/list", get(keys::list))
        .route("/team/new", post(teams::new))
        .route("/team/update", post(teams::update))
        .route("/team/delete", post(teams::delete))
        .route("/team/info", get(teams::info))
        .route("/team/list", get(teams::list))
        .route("/guardrails", post(guardrails::create))
        .route("/guardrails/list", get(guardrails::list::<false>))
        .route("/v2/guardrails/list", get(guardrails::list::<true>))
        .route("/guardrails/{id}", guardrail)
        .route("/guardrails/{id}/info", get(guardrails::info))
        .route("/spend/logs", get(spend::logs))
        .route("/spend/overview", get(spend::overview))
}

/// How LiteLLM's clients expect a management route to fail.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Envelope {
    /// `{"error": {…}}`, as on Chat Completions.
    Error,
    /// `{"detail": "…"}`.
    Detail,
}

pub fn envelope_of(route: &str) -> Option<Envelope> {
    match route.trim_start_matches("/v2").split('/').nth(1)? {
        "key" | "team" | "spend" | "ui" => Some(Envelope::Error),
        "guardrails" => Some(Envelope::Detail),
        _ => None,
    }
}
