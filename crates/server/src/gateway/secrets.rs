//! Takes our credentials out of what an upstream says, as its errors may quote them.

use axum::http::{HeaderMap, HeaderValue};
use germane_wire::json;
use url::Url;

use crate::config::Secret;

const MASK: &[u8] = b"[redacted]";
/// A shorter key is a placeholder such as `none`, and hiding that word would garble errors.
const SHORTEST: usize = 6;
/// A query parameter with one of these in its name is a credential.
const SECRET_NAMES: [&str; 6] = ["auth", "code", "key", "secret", "sig", "token"];

/// The credentials that one upstream is sent.
pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn new(key: Option<&Secret>, address: Option<&Url>) -> Self {
        let is_secret = |name: &str| SECRET_NAMES.iter().any(|it| name.to_lowercase().contains(it));
        let query = address.into_iter().flat_map(Url::query_pairs);
        let query = query.filter(|(name, _)| is_secret(name)).map(|(_, value)| value.into_owned());
        let all = key.map(|key| key.expose().trim().to_owned()).into_iter().chain(query);
        Self(all.filter(|secret| secret.len() >= SHORTEST).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The text without them, or `None` if it holds none.
    pub fn hide(&self, text: &[u8]) -> Option<Vec<u8>> {
        self.0.iter().fold(None, |hidden: Option<Vec<u8>>, secret| {
            masked(hidden.as_deref().unwrap_or(text), secret.as_bytes()).or(hidden)
        })
    }

    pub fn hide_in_headers(&self, headers: &mut HeaderMap) {
        for value in headers.values_mut() {
            if let Some(hidden) = self.hide(value.as_bytes()) {
                *value = HeaderValue::from_bytes(&hidden).unwrap_or(HeaderValue::from_static(""));
            }
        }
    }
}

/// Whether a body or an event that came with a 200 is anything but a model's reply.
///
/// A model never sees the key, so a reply that spells it only shares a word with it.
pub fn is_failure(data: &str) -> bool {
    let Some(data) = json::parse(data).ok().filter(json::Node::is_object) else { return true };
    let reply = data.get("response").unwrap_or(&data);
    let choices = reply.list("choices").iter();
    choices.chain([reply]).any(|it| it.get("error").or(it.get("detail")).is_some())
        || ["type", "object"].iter().any(|field| data.string(field) == "error")
}

fn masked(text: &[u8], secret: &[u8]) -> Option<Vec<u8>> {
    let (mut hidden, mut done) = (Vec::new(), 0);
    for start in memchr::memchr3_iter(secret[0], b'\\', b'%', text) {
        let after = secret.iter().try_fold(&text[start..], |rest, &byte| strip(rest, byte));
        if let Some(after) = after.filter(|_| start >= done) {
            hidden.extend_from_slice(&text[done..start]);
            hidden.extend_from_slice(MASK);
            done = text.len() - after.len();
        }
    }
    (done > 0).then(|| [&hidden, &text[done..]].concat())
}

/// What follows `byte` at the start of a text, be it spelled plainly or as JSON or a URL may.
fn strip(text: &[u8], byte: u8) -> Option<&[u8]> {
    let is_it = |digits: [u8; 2]| {
        let mut decoded = [0];
        hex::decode_to_slice(digits, &mut decoded).is_ok() && decoded == [byte]
    };
    match *text {
        [b'\\', b'u', b'0', b'0', high, low, ref rest @ ..] | [b'%', high, low, ref rest @ ..]
            if is_it([high, low]) =>
        {
            Some(rest)
        }
        [b'\\', escaped @ (b'/' | b'"' | b'\\'), ref rest @ ..] if escaped == byte => Some(rest),
        [first, ref rest @ ..] if first == byte => Some(rest),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hidden(key: &str, address: &str, text: &str) -> Option<String> {
        let secrets = Secrets::new(Some(&key.to_owned().into()), address.parse().ok().as_ref());
        secrets.hide(text.as_bytes()).map(|text| String::from_utf8(text).unwrap())
    }

    #[test]
    fn a_key_is_hidden_however_json_or_a_url_spells_it() {
        for spelling in ["k/e+y=1", r"k\/e\u002By\u003d1", "k%2Fe%2by%3D1", r"\u006b/e+y=1"] {
            let said = format!("k {spelling}{spelling}, k/e");
            assert_eq!(hidden("k/e+y=1\n", "", &said).unwrap(), "k [redacted][redacted], k/e");
        }
    }

    #[test]
    fn a_key_in_the_address_is_hidden_but_no_placeholder_or_version() {
        let address = "http://localhost/?api-version=2026-01-01&API_KEY=plum-4471";
        let said = hidden("none", address, "none for plum-4471 at 2026-01-01");
        assert_eq!(said.unwrap(), "none for [redacted] at 2026-01-01");
    }
}
