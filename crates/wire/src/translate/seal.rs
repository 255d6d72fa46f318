//! Signed reasoning, and how it travels through a client of another API and back.
//!
//! A provider's own seal stands bare in that provider's field. In any other field it is wrapped
//! with a tag, so that it is recognised on its return and never sent to the wrong provider.

use std::borrow::Cow;

use super::text::Text;
use super::value::{Value, object};
use crate::json::Node;

const WRAPPER: &str = "germane-seal.1.";

/// What proves to a provider that it wrote some reasoning itself.
#[derive(Debug, Clone, PartialEq)]
pub enum Seal {
    /// Open-weight models' reasoning is plain text.
    None,
    /// Anthropic's `signature`, which holds only with the exact text.
    Signature(String),
    /// Anthropic's `redacted_thinking`.
    Redacted(String),
    /// OpenAI's reasoning item.
    Encrypted { id: String, content: String },
}

impl Seal {
    /// Reads a `thinking` or `redacted_thinking` block.
    pub fn of_block(block: &Node) -> Self {
        match block.get("data").and_then(Node::text) {
            Some(data) => Self::Redacted(data.into_owned()),
            None => Self::of_signature(block.string("signature")),
        }
    }

    pub fn of_signature(signature: Cow<str>) -> Self {
        match signature.strip_prefix(WRAPPER) {
            Some(wrapped) => Self::unwrap(wrapped).map_or(Self::None, |(seal, _)| seal),
            None if signature.is_empty() => Self::None,
            None => Self::Signature(signature.into_owned()),
        }
    }

    /// Reads a `reasoning` item. The text is given if it travelled inside the wrapper.
    pub fn of_item(item: &Node) -> (Self, Option<String>) {
        let content = item.string("encrypted_content");
        match content.strip_prefix(WRAPPER).map(Self::unwrap) {
            Some(Some((seal, text))) => (seal, Some(text.to_owned())),
            None if !content.is_empty() => {
                let id = item.string("id").into_owned();
                (Self::Encrypted { id, content: content.into_owned() }, None)
            }
            _ => (Self::None, None),
        }
    }

    pub fn is_anthropics(&self) -> bool {
        matches!(self, Self::Signature(_) | Self::Redacted(_))
    }

    /// The reasoning as a block of Messages, which is also its form in Chat's `thinking_blocks`.
    pub fn block<'a>(&self, text: Text<'a>) -> Value<'a> {
        match self {
            Self::Redacted(data) => object! { "type": "redacted_thinking", "data": data.clone() },
            _ => object! { "type": "thinking", "thinking": text, "signature": self.signature() },
        }
    }

    pub fn signature(&self) -> String {
        match self {
            Self::Signature(signature) => signature.clone(),
            _ => self.wrap(""),
        }
    }

    /// The text goes in too, since clients of Responses need not send a summary back.
    pub fn encrypted_content(&self, text: &str) -> String {
        match self {
            Self::Encrypted { content, .. } => content.clone(),
            _ => self.wrap(text),
        }
    }

    /// `<kind>.<length of the first part>.<first part><second part>`
    fn wrap(&self, text: &str) -> String {
        let (kind, first, second) = match self {
            Self::None => ("plain", "", text),
            Self::Signature(signature) => ("thinking", signature.as_str(), text),
            Self::Redacted(data) => ("redacted", data.as_str(), ""),
            Self::Encrypted { id, content } => ("encrypted", id.as_str(), content.as_str()),
        };
        format!("{WRAPPER}{kind}.{}.{first}{second}", first.len())
    }

    fn unwrap(wrapped: &str) -> Option<(Self, &str)> {
        let (kind, rest) = wrapped.split_once('.')?;
        let (length, rest) = rest.split_once('.')?;
        let (first, second) = rest.split_at_checked(length.parse().ok()?)?;
        match kind {
            "plain" => Some((Self::None, second)),
            "thinking" => Some((Self::Signature(first.into()), second)),
            "redacted" => Some((Self::Redacted(first.into()), "")),
            // With no content, the provider would look the id up, whoever it belongs to.
            "encrypted" if !second.is_empty() => {
                Some((Self::Encrypted { id: first.into(), content: second.into() }, ""))
            }
            _ => None,
        }
    }
}
