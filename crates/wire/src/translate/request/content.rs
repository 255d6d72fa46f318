//! What a conversation is made of.

use std::borrow::Cow;

use super::FREE_TEXT_PARAMETER;
use crate::json::Node;
use crate::translate::error::Refusal;
use crate::translate::fields::{self, Read};
use crate::translate::seal::Seal;
use crate::translate::text::Text;
use crate::translate::value::{Value, object};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Role {
    System,
    User,
    Assistant,
}

pub struct Turn<'a> {
    pub role: Role,
    pub blocks: Vec<Block<'a>>,
}

pub struct Block<'a> {
    pub content: Content<'a>,
    /// The client's own cache breakpoint, as a `cache_control` object.
    pub breakpoint: Option<&'a str>,
}

pub enum Content<'a> {
    Text(Text<'a>),
    Image(Media<'a>),
    Document(Media<'a>),
    Reasoning(Text<'a>, Seal),
    Call(Call<'a>),
    Result(ToolResult<'a>),
    /// Within a result: a deferred tool that a search has found.
    ToolReference(Cow<'a, str>),
}

pub struct Media<'a> {
    pub source: Source<'a>,
    /// An image's `detail`, or a document's name.
    pub label: Option<Text<'a>>,
    pub node: &'a Node<'a>,
}

pub enum Source<'a> {
    Url(Text<'a>),
    Base64 { media_type: String, data: Text<'a> },
}

pub struct Call<'a> {
    pub id: Cow<'a, str>,
    pub name: Cow<'a, str>,
    pub arguments: Arguments<'a>,
}

pub enum Arguments<'a> {
    /// A string that should hold JSON.
    Encoded(&'a Node<'a>),
    Object(&'a Node<'a>),
    /// The input of a free-text tool.
    FreeText(Text<'a>),
}

pub struct ToolResult<'a> {
    pub call_id: Cow<'a, str>,
    pub content: Vec<Block<'a>>,
    pub is_error: bool,
}

pub const DEFAULT_BREAKPOINT: &str = r#"{"type":"ephemeral"}"#;

impl<'a> Turn<'a> {
    /// The blocks without any reasoning at their end, which providers refuse to take back.
    pub fn replayable(&self) -> &[Block<'a>] {
        let says_something = |block: &Block| match &block.content {
            Content::Reasoning(..) => false,
            Content::Text(text) => !text.is_blank(),
            _ => true,
        };
        &self.blocks[..self.blocks.iter().rposition(says_something).map_or(0, |last| last + 1)]
    }
}

impl<'a> Block<'a> {
    pub fn is_result(&self) -> bool {
        self.as_result().is_some()
    }

    pub fn as_result(&self) -> Option<&ToolResult<'a>> {
        match &self.content {
            Content::Result(result) => Some(result),
            _ => None,
        }
    }

    pub fn is_media(&self) -> bool {
        matches!(self.content, Content::Image(_) | Content::Document(_))
    }

    /// The block in words, if it has such a form.
    pub fn text(&self) -> Option<Text<'a>> {
        match &self.content {
            Content::Text(text) => Some(text.clone()),
            Content::ToolReference(name) => {
                Some(Text::new(format!("The tool {name} can now be called.")))
            }
            _ => None,
        }
    }
}

/// The words of all the blocks, as one text.
pub fn joined_text<'a>(blocks: &[Block<'a>]) -> Text<'a> {
    Text::paragraphs(blocks.iter().filter_map(Block::text))
}

impl<'a> From<Content<'a>> for Block<'a> {
    fn from(content: Content<'a>) -> Self {
        Self { content, breakpoint: None }
    }
}

impl<'a> Source<'a> {
    pub fn from_url(url: Text<'a>) -> Self {
        match url.split_data_url() {
            Some((media_type, data)) => Self::Base64 { media_type, data },
            None => Self::Url(url),
        }
    }

    pub fn to_url(&self) -> Text<'a> {
        match self {
            Self::Url(url) => url.clone(),
            Self::Base64 { media_type, data } => {
                Text::concat([&Text::new(format!("data:{media_type};base64,")), data])
            }
        }
    }
}

impl<'a> Arguments<'a> {
    pub fn read(call: &'a Node<'a>, field: &'static str) -> Read<'a, Self> {
        match fields::required(call, field)? {
            node if node.is_string() => Ok(Self::Encoded(node)),
            node if node.is_object() => Ok(Self::Object(node)),
            node => Err(Refusal::new(node, "must be a JSON object, or a string that holds one")),
        }
    }

    /// As OpenAI takes them: JSON inside a string.
    pub fn encoded(&self) -> Value<'a> {
        match self {
            Self::Encoded(string) => (*string).into(),
            Self::Object(object) => object.raw().into(),
            Self::FreeText(_) => self.object().to_json(0).into(),
        }
    }

    /// As Anthropic takes them.
    pub fn object(&self) -> Value<'a> {
        match self {
            Self::Encoded(string) => arguments_object(string.text().unwrap_or_default()),
            Self::Object(object) => (*object).into(),
            Self::FreeText(text) => object! { FREE_TEXT_PARAMETER: text },
        }
    }
}

/// A model's arguments as an object. Broken ones are kept inside one: the model wrote them, so
/// refusing them would end the conversation for good.
pub fn arguments_object(arguments: Cow<'_, str>) -> Value<'_> {
    if is_json_object(&arguments) {
        Value::Raw(arguments)
    } else if arguments.trim().is_empty() {
        object! {}
    } else {
        object! { "invalid_json": arguments }
    }
}

pub fn is_json_object(text: &str) -> bool {
    let text = text.trim_ascii();
    text.starts_with('{')
        && text.ends_with('}')
        && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}
