//! Who is calling.

use std::fmt;
use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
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

    /// The hash of a key that an admin names, by the key itself or by its hash.
    pub fn named(key_or_hash: &str) -> Self {
        Self::from_hex(key_or_hash).unwrap_or_else(|| Self::of(key_or_hash.as_bytes()))
    }

    fn from_hex(digits: &str) -> Option<Self> {
        let mut bytes = [0; 32];
        hex::decode_to_slice(digits, &mut bytes).ok().map(|()| Self(bytes))
    }
}

impl fmt::Display for KeyHash {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&hex::encode(self.0))
    }
}

impl Serialize for KeyHash {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for KeyHash {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let digits = String::deserialize(deserializer)?;
        Self::from_hex(&digits).ok_or_else(|| D::Error::custom("expected 64 hexadecimal digits"))
    }
}

/// An authenticated caller, within its rate limits. A route is protected by taking one as an argument.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Caller {
    /// With no master key, this is whatever key was sent, so that callers still stay apart.
    pub key: KeyHash,
    /// Whether that key is one of ours, and not a provider's.
    checked: bool,
}

impl Caller {
    /// Finds the master key or a virtual key in force, without counting a request against it.
    pub async fn identify(headers: &HeaderMap, app: &App) -> Result<Self, Error> {
        let keys: Vec<_> = presented_keys(headers).map(KeyHash::of).collect();
        let key = match app.master_key.zip(app.team.as_ref()) {
            None => keys.first().copied().unwrap_or_else(|| KeyHash::of(b"")),
            Some(_) if keys.is_empty() => return Err(Error::MissingKey),
            Some((master, _)) if keys.iter().any(|key| key.0.ct_eq(&master.0).into()) => master,
            Some((_, team)) => team.authenticate(&keys).await?,
        };
        Ok(Self { key, checked: app.master_key.is_some() })
    }

    /// Whether a key is the one that let this caller in, which must never go upstream.
    pub fn is_gateway_key(&self, key: &[u8]) -> bool {
        self.checked && KeyHash::of(key) == self.key
    }
}

impl FromRequestParts<Arc<App>> for Caller {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Error> {
        let caller = Self::identify(&parts.headers, app).await?;
        app.team.as_ref().map_or(Ok(()), |team| team.admit(caller.key))?;
        Ok(caller)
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
