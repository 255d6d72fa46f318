//! A Chat message has fields where the other surfaces have blocks.

use serde_json::{Map, Value, json};

use super::Kind;
use crate::json::{self, Node};

pub(super) fn kind(block: &Node) -> Kind {
    if let Some(call) = block.list("tool_calls").first() {
        let inner = call.get("function").or(call.get("custom")).unwrap_or(call);
        Kind::call(call.string("id").into(), inner)
    } else if let Some(call) = block.get("function_call") {
        Kind::call(String::new(), call)
    } else if block.get("thinking_blocks").is_some() {
        Kind::Reasoning
    } else if let Some(text) = block.get("content").or(block.get("refusal")) {
        Kind::Text { blank: text.text().is_some_and(|text| text.trim().is_empty()) }
    } else {
        Kind::Other
    }
}

/// One message for each field, call and block of reasoning, in the order in which models write them.
pub(crate) fn split(message: Value) -> Vec<String> {
    let Value::Object(fields) = message else { return Vec::new() };
    let mut fields: Vec<_> = fields.into_iter().filter(|(name, _)| name != "role").collect();
    fields.sort_by_key(|(name, _)| match name.as_str() {
        "thinking_blocks" => 0,
        "tool_calls" | "function_call" => 2,
        _ => 1,
    });
    let blocks = fields.into_iter().flat_map(|(name, value)| match value {
        Value::Null => Vec::new(),
        Value::Array(items)
            if items.is_empty() || name == "thinking_blocks" || name == "tool_calls" =>
        {
            items.into_iter().map(|item| json!({ &name: [item] })).collect()
        }
        value => vec![json!({ name: value })],
    });
    blocks.map(|block| block.to_string()).collect()
}

/// The assistant's message that some blocks make up.
pub(crate) fn join(blocks: &[&str]) -> Value {
    let mut message = json!({"role": "assistant", "content": null});
    for block in blocks.iter().filter_map(|block| json::parse(block).ok()) {
        add(&mut message, block.to_value());
    }
    message
}

/// Adds a piece as the SDK adds a delta: texts and lists grow, and names are replaced.
pub(crate) fn add(whole: &mut Value, piece: Value) {
    match (whole, piece) {
        (_, Value::Null) => {}
        (Value::String(whole), Value::String(piece)) => whole.push_str(&piece),
        (Value::Array(whole), Value::Array(piece)) => whole.extend(piece),
        (Value::Object(whole), Value::Object(piece)) => add_fields(whole, piece),
        (whole, piece) => *whole = piece,
    }
}

fn add_fields(whole: &mut Map<String, Value>, piece: Map<String, Value>) {
    for (name, value) in piece {
        let once = matches!(name.as_str(), "role" | "type" | "id" | "name");
        let field = whole.entry(name).or_insert(Value::Null);
        if !once || field.as_str().is_none_or(str::is_empty) {
            add(field, value);
        }
    }
}
