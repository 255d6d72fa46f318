//! Encrypts what must not lie in the database in clear.

use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use aws_lc_rs::{hmac, rand};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;

use crate::config::Secret;
use crate::error::Error;

/// Names the format: AES-256-GCM, as base64 of the ciphertext, its tag and the nonce.
const VERSION: &str = "v1.";

/// 22 URL-safe characters that cannot be guessed.
pub fn random_token() -> Result<String, Error> {
    let mut bytes = [0; 16];
    rand::fill(&mut bytes).map_err(|_| Error::Internal)?;
    Ok(BASE64.encode(bytes))
}

pub struct Seal(RandomizedNonceKey);

impl Seal {
    pub fn new(secret: &Secret) -> Self {
        let secret = hmac::Key::new(hmac::HMAC_SHA256, secret.expose().as_bytes());
        let key = hmac::sign(&secret, b"germane storage v1");
        Self(RandomizedNonceKey::new(&AES_256_GCM, key.as_ref()).expect("a digest is 256 bits"))
    }

    /// The result opens only for the same `place`, so it is of no use in another row.
    pub fn close(&self, place: &str, text: &str) -> Result<String, Error> {
        let mut bytes = text.as_bytes().to_vec();
        let nonce = self.0.seal_in_place_append_tag(Aad::from(place), &mut bytes);
        bytes.extend(nonce.map_err(|_| Error::Internal)?.as_ref());
        let mut sealed = VERSION.to_owned();
        BASE64.encode_string(bytes, &mut sealed);
        Ok(sealed)
    }

    /// `None` if it was sealed with another secret, or has been changed.
    pub fn open(&self, place: &str, sealed: &str) -> Option<String> {
        let mut bytes = BASE64.decode(sealed.strip_prefix(VERSION)?).ok()?;
        let nonce = bytes.split_off(bytes.len().checked_sub(NONCE_LEN)?);
        let nonce = Nonce::try_assume_unique_for_key(&nonce).ok()?;
        let length = self.0.open_in_place(nonce, Aad::from(place), &mut bytes).ok()?.len();
        bytes.truncate(length);
        String::from_utf8(bytes).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_opens_only_with_its_secret_in_its_place() {
        let [ours, other] = ["one", "two"].map(|secret| Seal::new(&secret.to_owned().into()));
        let sealed = ours.close("here", "plum").unwrap();
        assert_eq!(ours.open("here", &sealed).as_deref(), Some("plum"));
        assert_eq!(ours.open("there", &sealed), None);
        assert_eq!(other.open("here", &sealed), None);
        assert_eq!(ours.open("here", &sealed[..7]), None);
    }
}
