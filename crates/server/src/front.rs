//! The layer around every route: it turns web pages away, renders errors, counts and logs.

use std::sync::Arc;
use std::time::Instant;

use axum::Json;
use axum::extract::{MatchedPath, Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use germane_wire::Surface;
use serde_json::json;

use crate::admin::{self, Envelope};
use crate::app::App;
use crate::error::Error;
use crate::{gateway, linger, local};

/// By convention, the status of a request whose caller left before the answer.
pub const CALLER_LEFT: u16 = 499;

pub async fn handle(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let request = request.map(linger::wrap);
    let route = request.extensions().get::<MatchedPath>().cloned();
    let mut record =
        Record { app: &app, route, start: Instant::now(), status: CALLER_LEFT, code: None };
    let admitted = if app.master_key.is_some() { Ok(()) } else { local::check(&request) };
    let mut response = match admitted {
        Ok(()) => next.run(request).await,
        Err(error) => error.into_response(),
    };
    if let Some(error) = response.extensions_mut().remove::<Error>() {
        record.code = Some(error.class().1);
        response = render(&error, record.route.as_ref().map_or("", MatchedPath::as_str));
    }
    record.status = response.status().as_u16();
    response
}

fn render(error: &Error, route: &str) -> Response {
    match admin::envelope_of(route) {
        Some(Envelope::Detail) => {
            (error.class().0, Json(json!({"detail": error.to_string()}))).into_response()
        }
        Some(Envelope::Error) => error.render(Some(Surface::Chat)),
        None => error.render(gateway::surface_of(route)),
    }
}

/// Written when dropped, so that an abandoned request is recorded too.
///
/// It holds the route's pattern and no part of the request, any of which could be private.
struct Record<'a> {
    app: &'a App,
    route: Option<MatchedPath>,
    start: Instant,
    status: u16,
    code: Option<&'static str>,
}

impl Drop for Record<'_> {
    fn drop(&mut self) {
        let Self { status, code, .. } = *self;
        let route = self.route.as_ref().map_or("unknown", MatchedPath::as_str);
        let elapsed = self.start.elapsed();
        self.app.metrics.request(route, status, elapsed);
        let duration_ms = elapsed.as_micros() as f64 / 1000.0;
        match (status, route) {
            (500.., _) => tracing::warn!(route, status, code, duration_ms, "request"),
            // A turn with a model has a line of its own.
            (200, _)
                if route.starts_with("/health")
                    || route == "/metrics"
                    || gateway::surface_of(route).is_some() =>
            {
                tracing::debug!(route, status, duration_ms, "request")
            }
            _ => tracing::info!(route, status, code, duration_ms, "request"),
        }
    }
}
