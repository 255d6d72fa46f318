//! Hides the secrets in a guardrail's settings, and puts them back into an edited copy.

use serde_json::Value;

const SECRET_WORDS: [&str; 6] =
    ["key", "secret", "password", "token", "authorization", "credential"];
/// A shorter secret shows none of its characters.
const SHORTEST_HINTED: usize = 12;

/// A copy in which each secret looks like `an****ey`.
pub fn masked(settings: &Value) -> Value {
    mask("", settings)
}

fn mask(name: &str, value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            fields.iter().map(|(name, value)| (name.clone(), mask(name, value))).collect()
        }
        Value::Array(items) => items.iter().map(|item| mask(name, item)).collect(),
        Value::String(text) if is_secret(name, text) => {
            let letters: Vec<char> = text.chars().collect();
            match letters[..] {
                [a, b, .., y, z] if letters.len() >= SHORTEST_HINTED => format!("{a}{b}****{y}{z}"),
                _ => "*****".to_owned(),
            }
            .into()
        }
        _ => value.clone(),
    }
}

fn is_secret(name: &str, text: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let url_may_hold_one = text.contains("://") && text.contains(['@', '?']);
    (url_may_hold_one || SECRET_WORDS.iter().any(|word| name.contains(word)))
        && !text.starts_with("os.environ/")
}

/// Where `edited` still has the mask of a secret in `earlier`, gives it that secret.
pub fn unmask(edited: &mut Value, earlier: &Value) {
    let Value::Object(fields) = edited else { return };
    for (name, value) in fields {
        match earlier.get(name) {
            Some(earlier) if *value == mask(name, earlier) => value.clone_from(earlier),
            Some(earlier) => unmask(value, earlier),
            None => {}
        }
    }
}
