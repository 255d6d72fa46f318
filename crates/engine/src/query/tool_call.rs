//! Takes the syntax out of a tool call, leaving what it asks for.

use serde_json::Value;

use super::command;
use crate::words::unescape;

const COMMAND_KEYS: [&str; 2] = ["command", "cmd"];

/// The values of each `name: {arguments}` or `name({arguments})` in a query, and all the rest of it.
pub(super) fn split(query: &str) -> (String, String) {
    let (mut calls, mut asked, mut rest) = (String::new(), String::new(), query);
    while let Some(line) = rest.split_inclusive('\n').next() {
        if let Some((name, arguments, after)) = call(rest, line) {
            let start = calls.len();
            values(&arguments, "", &mut calls);
            // With no arguments to go by, `get_errors` says something. Beside them it misleads.
            let is_shell = COMMAND_KEYS.iter().any(|key| arguments.get(key).is_some());
            if !is_shell && !calls[start..].contains(char::is_alphabetic) {
                calls.push_str(&name.replace('_', " "));
                calls.push('\n');
            }
            rest = after.trim_start_matches([')', ' ', '\n']);
        } else {
            unescape(line, false, &mut asked);
            rest = &rest[line.len()..];
        }
    }
    (calls, asked)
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
        Value::Array(words) if COMMAND_KEYS.contains(&key) => {
            let words: Vec<&str> = words.iter().filter_map(Value::as_str).collect();
            values(&words.join(" ").into(), key, text);
        }
        Value::String(line) if COMMAND_KEYS.contains(&key) => {
            command::arguments(line, text);
            text.push('\n');
        }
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
