//! Answers a model's calls of the retrieval tool.

use super::TOOL_NAME;
use crate::Surface;
use crate::json::{self, Node, quote};
use crate::turn::{self, Block, Kind, ToolCall};

/// The output for a call with no key.
pub const NO_KEY: &str = "No retrieval key provided.";

/// The output for a key that is not in the cache.
pub fn not_found(key: &str) -> String {
    format!("[compressed content key '{key}' not found]")
}

/// The key that a call asks for.
pub fn key(call: &ToolCall) -> Option<String> {
    let key = json::parse(&call.arguments).ok()?.string("key").into_owned();
    (!key.is_empty()).then_some(key)
}

/// The entries to append before asking the model again, or none if the reply retrieves nothing.
///
/// `find` gives a key's text as a JSON string. The reply's other calls are left out: the model
/// makes them again once it has read the texts.
pub fn follow_up(
    surface: Surface,
    reply: &Node,
    find: impl Fn(&str) -> Option<String>,
) -> Vec<String> {
    let mut blocks = turn::blocks(surface, reply);
    blocks.retain(|block| match &block.kind {
        Kind::Call(call) => call.name == TOOL_NAME,
        kind => *kind != Kind::Text { blank: true },
    });
    let calls = blocks.iter().filter_map(Block::call);
    let output = |key: String| find(&key).unwrap_or_else(|| quote(&not_found(&key)));
    let outputs: Vec<_> =
        calls.map(|call| (call, key(call).map_or_else(|| quote(NO_KEY), output))).collect();
    if outputs.is_empty() {
        return Vec::new();
    }
    turn::entries(surface, &blocks.iter().map(|block| &*block.json).collect::<Vec<_>>(), &outputs)
}
