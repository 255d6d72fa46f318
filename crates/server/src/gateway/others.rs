//! The routes beside the three surfaces, which are passed on without compression.

use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{OriginalUri, State};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use germane_wire::Surface;
use germane_wire::request::{Changes, Request};
use serde_json::{Value, json};

use super::billing::SideCall;
use super::ownership;
use super::route::{self, Choice};
use super::upstream::Upstream;
use crate::app::App;
use crate::body::Payload;
use crate::caller::Caller;
use crate::config::Provider;
use crate::error::Error;
use crate::team::Access;

/// With a key of ours, only routes that hold no other caller's data are open.
/// Each stands with its `call_type` in the spend logs.
const STATELESS: [(&str, &str); 3] = [
    ("/embeddings", "aembedding"),
    ("/completions", "atext_completion"),
    ("/moderations", "amoderation"),
];

/// Codex tries a WebSocket first, and this status makes it use HTTP.
pub async fn no_websocket() -> StatusCode {
    StatusCode::UPGRADE_REQUIRED
}

/// The aliases, in a shape that both providers' SDKs read. With none, the provider's own list.
pub async fn models(
    State(app): State<Arc<App>>,
    caller: Caller,
    head: Parts,
) -> Result<Response, Error> {
    if !app.config.lists_models {
        return pass_through(&app, &caller, &head, "/models", Bytes::new()).await;
    }
    let (mut aliases, access) = (app.config.aliases(), Access::of(&app, &caller));
    aliases.retain(|alias| access.allows(alias));
    let model = |alias: &&str| {
        json!({
            "id": alias, "object": "model", "created": 0, "owned_by": "germane",
            "type": "model", "display_name": alias, "created_at": "1970-01-01T00:00:00Z"
        })
    };
    let data: Vec<Value> = aliases.iter().map(model).collect();
    let (first, last) = (aliases.first(), aliases.last());
    let list = json!({"object": "list", "data": data, "has_more": false, "first_id": first, "last_id": last});
    Ok(Json(list).into_response())
}

/// Any other route of a provider, such as embeddings.
pub async fn forward(
    State(app): State<Arc<App>>,
    caller: Caller,
    OriginalUri(uri): OriginalUri,
    head: Parts,
    Payload(body): Payload,
) -> Result<Response, Error> {
    let path = uri.path().strip_prefix("/v1").unwrap_or_default();
    let access = Access::of(&app, &caller);
    let is_routed = app.config.lists_models || access.key.is_some();
    let Some((_, kind)) = STATELESS.iter().find(|(known, _)| is_routed && *known == path) else {
        if head.method != Method::GET {
            access.permit_unread()?;
        }
        return pass_through(&app, &caller, &head, path, body).await;
    };
    let text = Payload(body).text()?;
    let request = super::sized(text.len(), || Request::parse(Surface::Chat, &text))?;
    let alias = request.root.string("model");
    let candidates = route::candidates(&app.gateway.routes, &alias, Surface::Chat)?;
    let choice =
        route::pick(candidates, None, || text[..text.floor_char_boundary(4096)].to_owned());
    if choice.route.deployment.provider == Provider::Anthropic {
        return Err(Error::bad_request("this model's upstream has no such route"));
    }
    let upstream = Upstream::new(&app, choice, Surface::Chat, &caller, &head).await?;
    let body = request.changed(Changes { model: Some(&upstream.model), ..Changes::default() });
    let body = body.map_or(text.as_bytes().clone(), Into::into);
    let call = SideCall::begin(&app, &caller, kind, &alias, &upstream, &body)?;
    call.relay(upstream.post(path, body).await).await
}

/// Sends a request on with the client's own credentials. Only Anthropic's clients state a version.
async fn pass_through(
    app: &App,
    caller: &Caller,
    head: &Parts,
    path: &str,
    body: Bytes,
) -> Result<Response, Error> {
    let lists_models = head.method == Method::GET && path == "/models";
    let (surface, path) = match head.headers.contains_key("anthropic-version") {
        true => (Surface::Messages, format!("/v1{path}")),
        false => (Surface::Chat, path.to_owned()),
    };
    let route = route::provider(&app.gateway.routes, surface).ok_or(Error::NoRoute)?;
    let upstream =
        Upstream::new(app, Choice { route, model: String::new() }, surface, caller, head).await;
    // With nowhere to go, a route that is not ours does not exist.
    let upstream = upstream
        .map_err(|error| if error == Error::NoProviderKey { Error::NoRoute } else { error })?;
    // An upstream that asks for no key holds the files and conversations of all of ours.
    if !lists_models && ownership::shares_account(app, caller, &upstream) {
        return Err(Error::NoProviderKey);
    }
    upstream.send(head.method.clone(), &path, body).await?.passed_on().await
}
