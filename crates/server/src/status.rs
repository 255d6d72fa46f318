//! The routes that operators poll.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::get;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::admin::Operator;
use crate::app::App;

const ALIVE: &str = "I'm alive!";
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub fn routes() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new()
        .routes(routes!(health))
        .routes(routes!(metrics))
        // LiteLLM's names, for probes that were written for it.
        .route("/health/liveliness", get(Json(ALIVE)))
        .route("/health/liveness", get(Json(ALIVE)))
        .route("/health/readiness", get(health))
}

#[derive(Serialize, ToSchema)]
struct Health {
    status: &'static str,
    version: &'static str,
}

/// Says that the server is ready
#[utoipa::path(get, path = "/health", security(()), responses((status = OK, body = Health)))]
async fn health() -> Json<Health> {
    Json(Health { status: "healthy", version: env!("CARGO_PKG_VERSION") })
}

/// Metrics for Prometheus
#[utoipa::path(get, path = "/metrics", responses((status = OK, body = String)))]
async fn metrics(State(app): State<Arc<App>>, _: Operator) -> impl IntoResponse {
    app.metrics.jobs.set(app.pool.jobs() as i64);
    app.metrics.buffered_bytes.set(app.buffers.held() as i64);
    app.metrics.store_bytes.set(app.store.bytes() as i64);
    app.metrics.memo_bytes.set(app.gateway.memo_bytes() as i64);
    let waiting = app.team.as_ref().map_or(0, |team| team.journal.waiting());
    app.metrics.unwritten_logs.set(waiting as i64);
    ([(CONTENT_TYPE, OPEN_METRICS)], app.metrics.encode())
}
