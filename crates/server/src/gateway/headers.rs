//! Which headers cross the gateway, in each direction.

use axum::http::header::{ACCEPT_ENCODING, AUTHORIZATION};
use axum::http::{HeaderMap, HeaderName, HeaderValue};
use germane_wire::translate::ANTHROPIC_VERSION;

use super::route::Route;
use crate::caller::{self, Caller};
use crate::config::Provider;
use crate::error::Error;

/// They describe one connection or one encoding of a body, and we make our own.
const OF_ONE_HOP: [&str; 15] = [
    "accept-encoding",
    "alt-svc",
    "connection",
    "content-encoding",
    "content-length",
    "cookie",
    "expect",
    "host",
    "keep-alive",
    "proxy-authorization",
    "set-cookie",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];
const OURS: [&str; 3] = ["x-compresr-", "x-germane-", "x-litellm-"];
const CREDENTIALS: [&str; 3] = ["authorization", "x-api-key", "api-key"];
const OF_ONE_API: [&str; 2] = ["anthropic-", "openai-"];

/// The client's headers as an upstream gets them, with that upstream's credentials.
pub fn for_upstream(
    client: &HeaderMap,
    caller: &Caller,
    route: &Route,
    translated: bool,
) -> Result<HeaderMap, Error> {
    let goes = |name: &str, value: &HeaderValue| match CREDENTIALS.contains(&name) {
        true => route.passes_through && !caller.is_gateway_key(caller::bare_key(value)),
        false => !(translated && OF_ONE_API.iter().any(|api| name.starts_with(api))),
    };
    let mut headers = copy(client, goes);
    let deployment = &route.deployment;
    if route.passes_through && deployment.api_base.is_none() && !has_credentials(&headers) {
        return Err(Error::NoProviderKey);
    }
    let is_anthropic = deployment.provider == Provider::Anthropic;
    if let Some(key) = &deployment.api_key {
        let (name, value) = match is_anthropic {
            true => (HeaderName::from_static("x-api-key"), key.expose().to_owned()),
            false => (AUTHORIZATION, format!("Bearer {}", key.expose())),
        };
        let mut value = HeaderValue::try_from(value.trim()).map_err(|_| Error::Internal)?;
        value.set_sensitive(true);
        headers.insert(name, value);
    }
    if is_anthropic {
        headers.entry("anthropic-version").or_insert(HeaderValue::from_static(ANTHROPIC_VERSION));
    }
    // An encoder may hold a stream's events back. One that is used anyway is still undone.
    headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    Ok(headers)
}

pub fn has_credentials(headers: &HeaderMap) -> bool {
    let mut values = CREDENTIALS.iter().filter_map(|name| headers.get(*name));
    values.any(|value| !caller::bare_key(value).is_empty())
}

/// An upstream's headers as the client gets them.
pub fn for_client(upstream: &HeaderMap) -> HeaderMap {
    copy(upstream, |name, _| !matches!(name, "date" | "server" | "strict-transport-security"))
}

fn copy(from: &HeaderMap, goes: impl Fn(&str, &HeaderValue) -> bool) -> HeaderMap {
    let crosses =
        |name: &str| !OF_ONE_HOP.contains(&name) && !OURS.iter().any(|ours| name.starts_with(ours));
    let crossing =
        from.iter().filter(|(name, value)| crosses(name.as_str()) && goes(name.as_str(), value));
    crossing.map(|(name, value)| (name.clone(), value.clone())).collect()
}
