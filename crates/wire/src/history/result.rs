//! What history compression returns.

use std::borrow::Cow;

use serde::Serialize;

use crate::json::{self, Node};

/// A conversation after compression.
#[derive(Debug)]
pub struct Compacted<'a> {
    /// The messages to send.
    pub messages: Vec<Entry<'a>>,
    /// The tokens of the input, with the overhead of each message.
    pub original_tokens: usize,
    /// The tokens of `messages` and `tool`.
    pub compressed_tokens: usize,
    /// The whole text of each message that was cut, in order.
    pub cache: Vec<Stored<'a>>,
    /// The JSON of the retrieval tool, if anything was cut.
    pub tool: Option<String>,
    /// Set if compression was not attempted.
    pub skipped: Option<Skipped>,
    /// Set if the result is above the target.
    pub missed: Option<Missed>,
}

/// A message of the result.
#[derive(Debug)]
pub enum Entry<'a> {
    /// The input's message at this index, with its JSON.
    Same(usize, &'a str),
    /// The JSON of a message that was changed, or that stands for several.
    New(String),
}

/// A text that the model can ask for.
#[derive(Debug)]
pub struct Stored<'a> {
    /// What the model asks for it by.
    pub key: String,
    /// The text as a JSON string, escaped as it came.
    pub json: Cow<'a, str>,
    /// The index of the message whose `content` is exactly this string, if there is one.
    pub content_of: Option<usize>,
}

/// Why compression was not attempted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Skipped {
    /// The conversation is no larger than the trigger.
    BelowTrigger,
    /// A `tool_use` has no `tool_result` in the next message.
    InvalidAnthropicToolSequence,
}

/// Why the target was not met.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Missed {
    /// The messages that always stay are too large by themselves.
    ProtectedMessagesExceedTarget,
    /// They leave too little room for the stubs, the attachments and the tool.
    ProtectedMessagesAndStubsExceedTarget,
}

impl Entry<'_> {
    /// The message's JSON.
    pub fn json(&self) -> &str {
        match self {
            Self::Same(_, json) => json,
            Self::New(json) => json,
        }
    }
}

impl<'a> Compacted<'a> {
    pub(super) fn unchanged(entries: &[Node<'a>], tokens: usize, skipped: Option<Skipped>) -> Self {
        Self {
            messages: entries.iter().enumerate().map(|(at, e)| Entry::Same(at, e.raw())).collect(),
            original_tokens: tokens,
            compressed_tokens: tokens,
            cache: Vec::new(),
            tool: None,
            skipped,
            missed: None,
        }
    }

    /// The result in the shape of `litellm.compress()`. For a caller that still has the messages,
    /// `by_index` puts a message's index in place of that message or of its stored content.
    pub fn to_json(&self, by_index: bool) -> String {
        let spell = |index: Option<usize>, json| match index.filter(|_| by_index) {
            Some(index) => Cow::Owned(index.to_string()),
            None => Cow::Borrowed(json),
        };
        let (original, compressed) = (self.original_tokens, self.compressed_tokens);
        let removed = 1.0 - compressed.max(1) as f64 / original.max(1) as f64;
        let mut out = String::from("{\"messages\":[");
        for (at, entry) in self.messages.iter().enumerate() {
            let index = if let Entry::Same(index, _) = entry { Some(*index) } else { None };
            out.extend([if at == 0 { "" } else { "," }, &spell(index, entry.json())]);
        }
        out += &format!(
            "],\"original_tokens\":{original},\"compressed_tokens\":{compressed},\
             \"compression_ratio\":{removed:.4},\"cache\":{{"
        );
        for (at, Stored { key, json, content_of }) in self.cache.iter().enumerate() {
            out.extend([
                if at == 0 { "" } else { "," },
                &json::quote(key),
                ":",
                &spell(*content_of, json),
            ]);
        }
        out.extend(["},\"tools\":[", self.tool.as_deref().unwrap_or_default(), "]"]);
        if let Some(why) = self.skipped {
            out += &format!(",\"compression_skipped_reason\":{}", serde_json::json!(why));
        }
        if let Some(why) = self.missed {
            out += &format!(",\"target_missed_reason\":{}", serde_json::json!(why));
        }
        out + "}"
    }
}
