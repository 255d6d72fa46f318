//! A turn of the model as a list of blocks, and back: the same on every surface.

pub(crate) mod chat;

use crate::Surface;
use crate::conversation::{call_arguments, call_name};
use crate::json::{self, Node, quote};

/// A piece of a reply: a content block, an output item, or one field of a Chat message.
#[derive(Debug, Clone)]
pub struct Block {
    /// What it is.
    pub kind: Kind,
    /// How its surface spells it. For Chat, a message that has this field alone.
    pub json: String,
}

/// What a block is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Kind {
    /// Text for the user.
    Text {
        /// Whether it is only white space, which providers refuse to be sent back.
        blank: bool,
    },
    /// Reasoning that the provider signs or encrypts.
    Reasoning,
    /// A call that waits for an output.
    Call(ToolCall),
    /// Anything else, such as a tool that the provider ran itself.
    Other,
}

/// A call in a reply.
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct ToolCall {
    /// The id that its output must repeat. Empty for a legacy function call.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The JSON of its arguments, which a model may have left malformed.
    pub arguments: String,
}

impl Block {
    /// Reads a block from its JSON.
    pub fn new(surface: Surface, json: String) -> Self {
        Self { kind: json::parse(&json).map_or(Kind::Other, |node| Kind::of(surface, &node)), json }
    }

    /// The call, if it is one.
    pub fn call(&self) -> Option<&ToolCall> {
        if let Kind::Call(call) = &self.kind { Some(call) } else { None }
    }
}

impl Kind {
    pub(crate) fn of(surface: Surface, block: &Node) -> Self {
        let text = |text: &str| Self::Text { blank: text.trim().is_empty() };
        match (surface, &*block.string("type")) {
            (Surface::Chat, _) => chat::kind(block),
            (Surface::Messages, "text") => text(&block.string("text")),
            (Surface::Messages, "thinking" | "redacted_thinking") => Self::Reasoning,
            (Surface::Messages, "tool_use") => Self::call(block.string("id").into(), block),
            (Surface::Responses, "message") => Self::Text { blank: false },
            (Surface::Responses, "reasoning") => Self::Reasoning,
            (Surface::Responses, kind)
                if kind == "mcp_approval_request"
                    || (kind.ends_with("_call")
                        && block.get("call_id").is_some()
                        && block.string("execution") != "server") =>
            {
                Self::call(block.string("call_id").into(), block)
            }
            _ => Self::Other,
        }
    }

    fn call(id: String, call: &Node) -> Self {
        let arguments = call_arguments(call);
        let arguments = arguments.map(|node| node.text().unwrap_or(node.raw().into()));
        let arguments = arguments.unwrap_or_default().into();
        Self::Call(ToolCall { id, name: call_name(call).into(), arguments })
    }
}

/// The blocks of a whole reply, or of the assistant's message in it.
pub fn blocks(surface: Surface, reply: &Node) -> Vec<Block> {
    let listed = |name| reply.list(name).iter().map(|block| block.raw().to_owned()).collect();
    let blocks: Vec<String> = match surface {
        Surface::Messages => listed("content"),
        Surface::Responses => listed("output"),
        Surface::Chat => {
            let choice = reply.list("choices").first().unwrap_or(reply);
            chat::split(choice.get("message").unwrap_or(choice).to_value())
        }
    };
    blocks.into_iter().map(|json| Block::new(surface, json)).collect()
}

/// The entries that send a turn back to the model, followed by the outputs of its calls.
/// An output is a JSON string.
pub fn entries(surface: Surface, blocks: &[&str], outputs: &[(&ToolCall, String)]) -> Vec<String> {
    let output = |(call, text): &(&ToolCall, String)| {
        let id = quote(&call.id);
        match surface {
            Surface::Chat if call.id.is_empty() => {
                format!(r#"{{"role":"function","name":{},"content":{text}}}"#, quote(&call.name))
            }
            Surface::Chat => format!(r#"{{"role":"tool","tool_call_id":{id},"content":{text}}}"#),
            Surface::Responses => {
                format!(r#"{{"type":"function_call_output","call_id":{id},"output":{text}}}"#)
            }
            Surface::Messages => {
                format!(r#"{{"type":"tool_result","tool_use_id":{id},"content":{text}}}"#)
            }
        }
    };
    let outputs = outputs.iter().map(output);
    match surface {
        Surface::Chat => [chat::join(blocks).to_string()].into_iter().chain(outputs).collect(),
        Surface::Responses => blocks.iter().map(|&block| block.to_owned()).chain(outputs).collect(),
        Surface::Messages => vec![
            format!(r#"{{"role":"assistant","content":[{}]}}"#, blocks.join(",")),
            format!(r#"{{"role":"user","content":[{}]}}"#, outputs.collect::<Vec<_>>().join(",")),
        ],
    }
}
