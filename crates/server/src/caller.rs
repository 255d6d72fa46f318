//! Who is calling.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::app::App;
use crate::error::Error;

/// The last leaves the other two free for a provider's key.
const KEY_HEADERS: [&str; 3] = ["authorization", "x-api-key", "x-litellm-api-key"];

/// The SHA-256 of a key. It stands for the key wherever data is kept apart by caller.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct KeyHash([u8; 32]);

impl KeyHash {
    pub fn of(key: &[u8]) -> Self {
        Self(Sha256::digest(key).into())
    }
}

/// An authenticated caller. A route is protected by taking one as an argument.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Caller {
    /// With no master key, this is whatever key was sent, so that callers still stay apart.
    pub key: KeyHash,
    /// Whether that key is one of ours, and not a provider's.
    checked: bool,
}

impl Caller {
    /// Whether a key is the one that let this caller in, which must never go upstream.
    pub fn is_gateway_key(&self, key: &[u8]) -> bool {
        self.checked && KeyHash::of(key) == self.key
    }
}

impl FromRequestParts<Arc<App>> for Caller {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Error> {
        let mut keys = presented_keys(&parts.headers).map(KeyHash::of).peekable();
        let key = match app.master_key {
            None => keys.next().unwrap_or_else(|| KeyHash::of(b"")),
            Some(_) if keys.peek().is_none() => return Err(Error::MissingKey),
            Some(master) => {
                keys.find(|key| key.0.ct_eq(&master.0).into()).ok_or(Error::WrongKey)?
            }
        };
        Ok(Self { key, checked: app.master_key.is_some() })
    }
}

/// A client may fill both headers, one of them with a key for another service.
fn presented_keys(headers: &HeaderMap) -> impl Iterator<Item = &[u8]> {
    let values = KEY_HEADERS.into_iter().filter_map(|name| headers.get(name));
    values.map(bare_key).filter(|key| !key.is_empty())
}

/// A header's key, without the `Bearer` that may stand before it.
pub fn bare_key(value: &HeaderValue) -> &[u8] {
    match value.as_bytes().split_at_checked("bearer ".len()) {
        Some((scheme, key)) if scheme.eq_ignore_ascii_case(b"bearer ") => key.trim_ascii(),
        _ => value.as_bytes(),
    }
}
