//! Reads what an embeddings endpoint sends back.

use base64::prelude::*;
use serde::Deserialize;
use serde_json::Value;

use crate::embedder::Batch;
use crate::vector::{Vector, floats};

const MESSAGE_BYTES: usize = 400;

#[derive(Deserialize)]
struct Answer {
    data: Vec<Item>,
    #[serde(default)]
    usage: Value,
}

#[derive(Deserialize)]
struct Item {
    #[serde(default)]
    index: usize,
    embedding: Numbers,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Numbers {
    Plain(Vec<f32>),
    Base64(String),
}

/// The vectors in the order of the texts, or what is wrong with the answer.
pub(super) fn batch(body: &[u8], texts: usize) -> Result<Batch, String> {
    let Answer { mut data, usage } = serde_json::from_slice(body)
        .map_err(|_| "its answer is not a list of embeddings (does api_base end in /v1?)")?;
    if data.len() != texts {
        return Err(format!("it sent {} vectors for {texts} texts", data.len()));
    }
    data.sort_by_key(|item| item.index);
    let vector = |item: Item| match item.embedding {
        Numbers::Plain(values) => Vector::unit(&values),
        Numbers::Base64(text) => Vector::unit(&floats(&BASE64_STANDARD.decode(text).ok()?)),
    };
    let vectors: Option<Vec<Vector>> = data.into_iter().map(vector).collect();
    let vectors = vectors
        .filter(|all| all.iter().all(|one| one.values().len() == all[0].values().len()))
        .ok_or("it sent vectors that are empty, not finite or of unequal size")?;
    let reported = |name| usage[name].as_u64().filter(|&tokens| tokens > 0);
    Ok(Batch { vectors, tokens: reported("prompt_tokens").or(reported("total_tokens")) })
}

/// The message of an error body, without the key that some providers repeat in it.
pub(super) fn message(body: &[u8], api_key: Option<&str>) -> Option<String> {
    let body: Value = serde_json::from_slice(body).ok()?;
    let places = ["/error/message", "/error", "/message", "/detail"];
    let mut message = places.iter().find_map(|at| body.pointer(at)?.as_str())?.to_owned();
    if let Some(key) = api_key.filter(|key| !key.is_empty()) {
        message = message.replace(key, "<key>");
    }
    message.truncate(message.floor_char_boundary(MESSAGE_BYTES));
    Some(message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vectors_are_put_in_order_and_scaled_in_either_encoding() {
        let body = br#"{"data": [{"index": 1, "embedding": "AAAAAAAAAEA="},
            {"index": 0, "embedding": [3, 4]}]}"#;
        let vectors = batch(body, 2).unwrap().vectors;
        assert_eq!([vectors[0].values(), vectors[1].values()], [[0.6, 0.8], [0.0, 1.0]]);
    }

    #[test]
    fn an_answer_that_does_not_fit_the_texts_is_refused() {
        for (body, reason) in [
            ("<html>", "not a list"),
            (r#"{"data": [{"embedding": [1]}]}"#, "1 vectors for 2 texts"),
            (r#"{"data": [{"embedding": [1]}, {"embedding": [1, 2]}]}"#, "unequal"),
            (r#"{"data": [{"embedding": [1]}, {"embedding": [1e99]}]}"#, "not finite"),
        ] {
            assert!(batch(body.as_bytes(), 2).unwrap_err().contains(reason), "{body}");
        }
    }

    #[test]
    fn a_message_does_not_repeat_the_key() {
        let body = br#"{"error": {"message": "sk-17 is not valid"}}"#;
        assert_eq!(message(body, Some("sk-17")).unwrap(), "<key> is not valid");
    }
}
