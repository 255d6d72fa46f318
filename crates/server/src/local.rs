//! Keeps web pages out of a server that has no key.
//!
//! A page can post to loopback, which shows in `Origin`, or point its own name there, which shows
//! in `Host`.

use std::net::IpAddr;

use axum::extract::Request;
use axum::http::header::{HOST, ORIGIN};
use axum::http::uri::Authority;

use crate::error::Error;

pub fn check(request: &Request) -> Result<(), Error> {
    // HTTP/2 has no Host header.
    let authority = match request.headers().get(HOST) {
        Some(host) => Authority::try_from(host.as_bytes()).ok(),
        None => request.uri().authority().cloned(),
    };
    let authority = authority.filter(|it| is_local(it.host())).ok_or(Error::Foreign("Host"))?;
    let is_ours = |origin: &str| origin.split_once("://").is_some_and(|(_, it)| authority == it);
    match request.headers().get(ORIGIN) {
        Some(origin) if !origin.to_str().is_ok_and(is_ours) => Err(Error::Foreign("Origin")),
        _ => Ok(()),
    }
}

fn is_local(host: &str) -> bool {
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        Err(_) => host.eq_ignore_ascii_case("localhost"),
    }
}
