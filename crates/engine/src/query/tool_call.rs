//! Takes the syntax out of a tool call, leaving what it asks for.

use serde_json::Value;

use super::{command, intent};
use crate::words::unescape;

const COMMAND_KEYS: [&str; 2] = ["command", "cmd"];

/// Longer arguments are a text of their own, such as a bug report, with a title and a body.
const BRIEF_ARGUMENTS: usize = 400;
const SHORTEST_TITLE: usize = 16;

/// A query without the syntax of its calls.
pub(super) struct PlainText {
    pub text: String,
    /// The title is the calls' values and the first line of the rest.
    pub title_end: usize,
    /// After this come only the bodies of long arguments.
    pub request_end: usize,
    /// Whether it says anything besides its calls.
    pub asks: bool,
}

/// Replaces each `name: {arguments}` or `name({arguments})` by its values.
pub(super) fn plain_text(query: &str) -> PlainText {
    let [mut calls, mut asked, mut bodies] = [const { String::new() }; 3];
    let mut rest = query;
    while let Some(line) = rest.split_inclusive('\n').next() {
        if let Some((name, arguments, after)) = call(rest, line).or_else(|| script(rest, line)) {
            let start = calls.len();
            values(&arguments, "", &mut calls);
            // With no arguments to go by, `get_errors` says something. Beside them it misleads.
            let runs = |call: &Value| COMMAND_KEYS.iter().any(|key| call.get(key).is_some());
            let is_shell =
                runs(&arguments) || arguments.as_array().is_some_and(|all| all.iter().any(runs));
            if !is_shell && !calls[start..].contains(char::is_alphabetic) {
                calls.push_str(&name.replace('_', " "));
                calls.push('\n');
            }
            if calls.len() - start > BRIEF_ARGUMENTS {
                let title = calls.ceil_char_boundary(start + SHORTEST_TITLE);
                let end = calls[title..].find('\n').map_or(calls.len(), |at| title + at + 1);
                bodies += &calls.split_off(end);
            }
            rest = after.trim_start_matches([')', ' ', '\n']);
        } else {
            unescape(line, false, &mut asked);
            rest = &rest[line.len()..];
        }
    }
    let asked = asked.trim_start();
    let title_end = calls.len() + asked.find('\n').unwrap_or(asked.len());
    let (request_end, asks) = (calls.len() + asked.len(), !asked.is_empty());
    PlainText { text: [&calls, asked, "\n", &bodies].concat(), title_end, request_end, asks }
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

/// A call whose argument is a script that calls tools, as in
/// `exec: const r = await tools.run({cmd: "ls"});`. Its strings stand for its arguments.
fn script<'a>(rest: &'a str, line: &'a str) -> Option<(&'a str, Value, &'a str)> {
    let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let (name, code) = line.split_once(": ")?;
    if !name.chars().all(is_name) || !code.contains("await ") || !code.contains('(') {
        return None;
    }
    let is_code = |line: &&str| {
        line.starts_with(' ') || line.trim_end().ends_with([';', ',', '{', '}', '(', ')'])
    };
    let more: usize =
        rest[line.len()..].split_inclusive('\n').take_while(is_code).map(str::len).sum();
    let (mut code, after) = rest.split_at(line.len() + more);
    let mut strings = Vec::new();
    while let Some(quote) = code.find('"') {
        let mut reader = serde_json::Deserializer::from_str(&code[quote..]).into_iter::<String>();
        let Some(Ok(string)) = reader.next() else { break };
        let key = code[..quote].trim_end_matches([':', ' ']).rsplit(|c| !is_name(c)).next()?;
        strings.push(serde_json::json!({ key: string }));
        code = &code[quote + reader.byte_offset()..];
    }
    // With no strings to go by, the script's own words may say something.
    (!strings.is_empty()).then(|| (name, strings.into(), after))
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
        Value::String(line) if COMMAND_KEYS.contains(&key) && !intent::is_sql(line) => {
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
