use crate::json::quote;

/// One of the three APIs, each with its own shape of messages, tools and streams.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Surface {
    /// OpenAI's `/v1/chat/completions`.
    Chat,
    /// OpenAI's `/v1/responses`.
    Responses,
    /// Anthropic's `/v1/messages`.
    Messages,
}

impl Surface {
    /// The surface of a LiteLLM call type, such as `completion` or `anthropic_messages`.
    pub fn of_call_type(call_type: &str) -> Option<Self> {
        match call_type {
            "completion" | "acompletion" => Some(Self::Chat),
            "responses" | "aresponses" => Some(Self::Responses),
            "anthropic_messages" => Some(Self::Messages),
            _ => None,
        }
    }

    /// The field of a request that holds the conversation.
    pub fn entries_field(self) -> &'static str {
        if self == Self::Responses { "input" } else { "messages" }
    }

    /// The definition of a tool whose parameters have this JSON schema.
    pub fn tool(self, name: &str, description: &str, schema: &str) -> String {
        let (name, description) = (quote(name), quote(description));
        let about = format!(r#""name": {name}, "description": {description}"#);
        match self {
            Self::Chat => {
                format!(
                    r#"{{"type": "function", "function": {{{about}, "parameters": {schema}}}}}"#
                )
            }
            Self::Responses => {
                format!(
                    r#"{{"type": "function", {about}, "parameters": {schema}, "strict": false}}"#
                )
            }
            Self::Messages => format!(r#"{{"type": "custom", {about}, "input_schema": {schema}}}"#),
        }
    }
}
