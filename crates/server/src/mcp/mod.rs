//! Germane over the Model Context Protocol: a server of its own, or a wrapper around another.

mod alone;
mod originals;
mod schema;
mod wrapper;

pub use alone::{FileReader, serve};
pub use originals::Originals;
pub use wrapper::Wrapper;

use rmcp::model::{CallToolResult, ContentBlock, Tool, ToolAnnotations};
use serde_json::Value;

/// One of our tools. They change nothing, so a client need not ask before each call.
fn tool(name: String, description: &'static str, schema: Value) -> Tool {
    let schema = schema.as_object().cloned().unwrap_or_default();
    let annotations = ToolAnnotations::new().read_only(true).open_world(false);
    Tool::new(name, description, schema).with_annotations(annotations)
}

/// A failure is a result too, since the model sees those and can correct its call.
fn result(text: Result<String, String>) -> CallToolResult {
    match text {
        Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
        Err(why) => CallToolResult::error(vec![ContentBlock::text(why)]),
    }
}
