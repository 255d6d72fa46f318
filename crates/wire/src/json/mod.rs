//! JSON that is read and edited where it stands, so that untouched bytes stay as they were sent.

mod node;
mod parse;
mod patch;

pub use node::Node;
pub use parse::{MAX_DEPTH, ParseError, closing_quote, parse};
pub use patch::Patch;

/// A text as a JSON string.
pub fn quote(text: &str) -> String {
    serde_json::to_string(text).expect("any text can be written as JSON")
}
