//! The admin pages: static files in the binary, which call the management API.

mod preview;
pub mod session;

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::header::{self, HeaderName};
use axum::middleware::map_response;
use axum::response::{Redirect, Response};
use axum::routing::{get, post};

use crate::app::App;
use crate::error::Error;

/// Trusted types make the browser itself refuse any string that is assigned as markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
                      connect-src 'self'; base-uri 'none'; form-action 'none'; \
                      frame-ancestors 'none'; require-trusted-types-for 'script'; \
                      trusted-types 'none'";
const HEADERS: [(HeaderName, &str); 4] = [
    (header::CONTENT_SECURITY_POLICY, POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::CACHE_CONTROL, "no-store"),
];

macro_rules! files {
    ($($name:literal),+) => {
        [$((concat!("/ui/", $name), include_str!(concat!("assets/", $name)))),+]
    };
}

pub fn routes() -> Router<Arc<App>> {
    let page = ["/ui", "/ui/"].map(|path| (path, include_str!("assets/index.html")));
    let files = files![
        "api.js",
        "app.js",
        "chart.js",
        "dom.js",
        "form.js",
        "format.js",
        "guardrails.js",
        "icon.svg",
        "keys.js",
        "logs.js",
        "overview.js",
        "playground.js",
        "request.js",
        "sample.js",
        "style.css"
    ];
    let serve = |router: Router<_>, (path, text): (&'static str, &'static str)| {
        let kind = match path.rsplit('.').next() {
            Some("js") => "text/javascript; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            Some("svg") => "image/svg+xml",
            _ => "text/html; charset=utf-8",
        };
        router.route(path, get(([(header::CONTENT_TYPE, kind)], text)))
    };
    (page.into_iter().chain(files).fold(Router::new(), serve))
        .route("/", get(front_door))
        .route("/ui/session", get(session::resume).post(session::begin).delete(session::end))
        .route("/ui/preview", post(preview::preview))
        .layer(map_response(async |response: Response| (HEADERS, response)))
}

/// Without a master key nobody can sign in to the pages.
async fn front_door(State(app): State<Arc<App>>) -> Result<Redirect, Error> {
    app.team.as_ref().map(|_| Redirect::temporary("/ui")).ok_or(Error::NoRoute)
}
