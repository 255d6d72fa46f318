//! Who is calling.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::app::App;
use crate::error::Error;

/// The SHA-256 of a key. It stands for the key wherever data is kept apart by caller.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct KeyHash([u8; 32]);

impl KeyHash {
    pub fn of(key: &[u8]) -> Self {
        Self(Sha256::digest(key).into())
    }
}

/// An authenticated caller. A route is protected by taking one as an argument.
#[derive(Debug, Clone, Copy)]
pub struct Caller {
    /// With no master key, this is whatever key was sent, so that callers still stay apart.
    pub key: KeyHash,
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
        Ok(Self { key })
    }
}

/// A client may fill both headers, one of them with a key for another service.
fn presented_keys(headers: &HeaderMap) -> impl Iterator<Item = &[u8]> {
    let bearer = headers.get(AUTHORIZATION).and_then(|value| {
        let (scheme, key) = value.as_bytes().split_at_checked("bearer ".len())?;
        scheme.eq_ignore_ascii_case(b"bearer ").then_some(key.trim_ascii())
    });
    let api_key = headers.get("x-api-key").map(|value| value.as_bytes());
    bearer.into_iter().chain(api_key).filter(|key| !key.is_empty())
}
