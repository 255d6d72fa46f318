//! Takes the syntax out of a tool call, leaving what it asks for.

use serde_json::Value;

use crate::words::unescape;

/// The query with each `name: {arguments}` or `name({arguments})` replaced by its values, and
/// whether it says anything besides its calls.
pub(super) fn plain_text(query: &str) -> (String, bool) {
    let (mut text, mut rest, mut asks) = (String::new(), query, false);
    while let Some(line) = rest.split_inclusive('\n').next() {
        if let Some((name, arguments, after)) = call(rest, line) {
            let start = text.len();
            values(&arguments, "", &mut text);
            // With no arguments to go by, `get_errors` says something. Beside them it misleads.
            if !text[start..].contains(char::is_alphabetic) {
                text.push_str(&name.replace('_', " "));
                text.push('\n');
            }
            rest = after.trim_start_matches([')', ' ', '\n']);
        } else {
            unescape(line, false, &mut text);
            asks |= !line.trim().is_empty();
            rest = &rest[line.len()..];
        }
    }
    (text, asks)
}

fn call<'a>(rest: &'a str, line: &'a str) -> Option<(&'a str, Value, &'a str)> {
    let brace = line.find('{')?;
    let name = line[..brace].trim_end_matches([':', '(', ' ']);
    if !name.chars().all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c)) {
        return None;
    }
    let mut values = serde_json::Deserializer::from_str(&rest[brace..]).into_iter::<Value>();
    let arguments = values.next()?.ok()?;
    Some((name, arguments, &rest[brace + values.byte_offset()..]))
}

fn values(value: &Value, key: &str, text: &mut String) {
    // These say how much to return, not what about.
    let paging =
        ["limit", "max", "offset", "page", "top", "num_", "count", "timeout", "tail", "lines"];
    match value {
        Value::Object(fields) => fields.iter().for_each(|(key, value)| values(value, key, text)),
        Value::Array(items) => items.iter().for_each(|item| values(item, key, text)),
        Value::Null | Value::Bool(false) => {}
        Value::Number(_)
            if matches!(key, "n" | "k") || paging.iter().any(|word| key.starts_with(word)) => {}
        Value::Number(number) => text.push_str(&format!("{number}\n")),
        Value::Bool(true) => text.push_str(&format!("{key}\n")),
        Value::String(string) => {
            unescape(string, false, text);
            text.push('\n');
        }
    }
}
