//! The intermediate form of a request, which borrows from the client's body.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use super::error::{Dropped, Refusal};
use super::fields::{self, Read};
use super::seal::Seal;
use super::text::Text;
use super::value::{Value, object};
use super::{Target, names, schema};
use crate::json::Node;

/// A value with the place it was read from, so that a writer can refuse or drop it by name.
pub type Given<'a, T> = Option<(T, &'a Node<'a>)>;

pub struct Request<'a> {
    /// Instructions that precede the conversation. Later ones are turns.
    pub system: Vec<Block<'a>>,
    /// Roles never repeat, and a turn's results come first, directly after the turn that called.
    pub turns: Vec<Turn<'a>>,
    pub tools: Vec<Tool<'a>>,
    pub tool_choice: Given<'a, ToolChoice<'a>>,
    pub serial_calls: bool,
    pub max_tokens: Option<u64>,
    pub stop: Vec<String>,
    pub temperature: Option<&'a Node<'a>>,
    pub top_p: Option<&'a Node<'a>>,
    pub effort: Given<'a, Effort>,
    /// Whether the client wants to read the reasoning, if it said.
    pub shows_reasoning: Option<bool>,
    pub verbosity: Option<&'a Node<'a>>,
    pub format: Given<'a, Format<'a>>,
    pub user: Option<Cow<'a, str>>,
    pub cache_key: Option<&'a Node<'a>>,
    pub stream: bool,
    pub dropped: Dropped<'a>,
    pub model_max_tokens: Option<u64>,
    tool_positions: HashMap<Cow<'a, str>, usize>,
}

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

pub struct Tool<'a> {
    /// Its name upstream.
    pub name: Cow<'a, str>,
    pub declared: DeclaredTool,
    pub description: Text<'a>,
    pub schema: Option<&'a Node<'a>>,
    pub strict: Option<&'a Node<'a>>,
    /// Hidden from the model until a result refers to it.
    pub deferred: bool,
    pub breakpoint: Option<&'a str>,
}

/// A tool as the client knows it.
#[derive(Debug, Clone, PartialEq)]
pub struct DeclaredTool {
    pub kind: ToolKind,
    pub namespace: Option<String>,
    pub name: String,
}

/// Upstream, every kind is a function.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ToolKind {
    Function,
    FreeText,
    /// The search for deferred tools that a client of Responses runs itself.
    Search,
}

pub enum ToolChoice<'a> {
    Auto,
    None,
    Required,
    Named(Cow<'a, str>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effort {
    None,
    Low,
    Medium,
    High,
    ExtraHigh,
    Max,
}

pub enum Format<'a> {
    AnyJson,
    Schema {
        schema: &'a Node<'a>,
        name: Option<Text<'a>>,
        description: Option<Text<'a>>,
        strict: bool,
    },
}

/// The one parameter of a function that stands for a free-text tool.
pub const FREE_TEXT_PARAMETER: &str = "input";
const FREE_TEXT_SCHEMA: &str = r#"{"type":"object","properties":{"input":{"type":"string","description":"The tool's whole input, as plain text."}},"required":["input"],"additionalProperties":false}"#;

pub const DEFAULT_BREAKPOINT: &str = r#"{"type":"ephemeral"}"#;

impl<'a> Request<'a> {
    pub fn new(target: &Target) -> Self {
        Self {
            system: Vec::new(),
            turns: Vec::new(),
            tools: Vec::new(),
            tool_choice: None,
            serial_calls: false,
            max_tokens: None,
            stop: Vec::new(),
            temperature: None,
            top_p: None,
            effort: None,
            shows_reasoning: None,
            verbosity: None,
            format: None,
            user: None,
            cache_key: None,
            stream: false,
            dropped: Dropped::new(target.drop_params),
            model_max_tokens: target.max_output_tokens,
            tool_positions: HashMap::new(),
        }
    }

    /// Reads the options that all three APIs spell alike.
    pub fn read_common_options(&mut self, body: &'a Node<'a>) -> Read<'a> {
        self.stream = fields::flag(body, "stream")?.unwrap_or(false);
        self.temperature = body.get("temperature");
        self.top_p = body.get("top_p");
        Ok(())
    }

    /// Reads a stop string, or a list of them.
    pub fn read_stop(&mut self, stop: Option<&'a Node<'a>>) -> Read<'a> {
        let Some(stop) = stop else { return Ok(()) };
        for string in if stop.is_array() { stop.items() } else { std::slice::from_ref(stop) } {
            self.stop.push(fields::as_word(string)?.into_owned());
        }
        self.stop.retain(|string| !string.is_empty());
        Ok(())
    }

    pub fn read_effort(&mut self, effort: Option<&'a Node<'a>>) -> Read<'a> {
        let Some(node) = effort else { return Ok(()) };
        let effort = match &*fields::as_word(node)? {
            "none" => Effort::None,
            "minimal" | "low" => Effort::Low,
            "medium" => Effort::Medium,
            "high" => Effort::High,
            "xhigh" => Effort::ExtraHigh,
            "max" => Effort::Max,
            _ => {
                return Err(Refusal::new(
                    node,
                    "must be none, minimal, low, medium, high, xhigh or max",
                ));
            }
        };
        self.effort = Some((effort, node));
        Ok(())
    }

    /// Reads Anthropic's `thinking`, which LiteLLM's clients also send on Chat.
    pub fn read_thinking(&mut self, body: &'a Node<'a>) -> Read<'a> {
        let Some(thinking) = body.get("thinking") else { return Ok(()) };
        let effort = match (&*fields::word(thinking, "type")?, thinking.number("budget_tokens")) {
            ("disabled", _) => Effort::None,
            (_, Some(..4096)) => Effort::Low,
            (_, Some(16_384..)) => Effort::High,
            _ => Effort::Medium,
        };
        if effort == Effort::None || self.effort.is_none() {
            self.effort = Some((effort, thinking));
        }
        self.shows_reasoning =
            Some(effort != Effort::None && thinking.string("display") != "omitted");
        Ok(())
    }

    /// Adds to the conversation, in the order that every provider accepts.
    pub fn push(&mut self, role: Role, block: impl Into<Block<'a>>) {
        let block = block.into();
        if block.is_result() {
            return self.push_result(block);
        }
        match self.turns.last_mut() {
            None if role == Role::System => self.system.push(block),
            Some(turn) if turn.role == role => turn.blocks.push(block),
            _ => self.turns.push(Turn { role, blocks: vec![block] }),
        }
    }

    fn push_result(&mut self, result: Block<'a>) {
        let caller = self.turns.iter().rposition(|turn| turn.role == Role::Assistant);
        let at = caller.map_or(0, |caller| caller + 1);
        if self.turns.get(at).is_none_or(|turn| turn.role != Role::User) {
            self.turns.insert(at, Turn { role: Role::User, blocks: Vec::new() });
        }
        let blocks = &mut self.turns[at].blocks;
        blocks.insert(blocks.partition_point(Block::is_result), result);
    }

    /// Adds a tool. One that is declared again keeps its place.
    pub fn declare(&mut self, tool: Tool<'a>, node: &'a Node<'a>) -> Read<'a> {
        let at = *self.tool_positions.entry(tool.name.clone()).or_insert(self.tools.len());
        match self.tools.get_mut(at) {
            None => self.tools.push(tool),
            Some(known) if known.declared.name == tool.declared.name => {
                *known = Tool { deferred: known.deferred && tool.deferred, ..tool };
            }
            Some(_) => {
                let problem =
                    format!("and another tool would both be named `{}` upstream", tool.name);
                return Err(Refusal::new(node, problem));
            }
        }
        Ok(())
    }

    /// The tools that the model may see, for upstreams that cannot defer any.
    pub fn loaded_tools(&self) -> impl Iterator<Item = &Tool<'a>> {
        let found: HashSet<&str> = (self.blocks())
            .filter_map(Block::as_result)
            .flat_map(|result| &result.content)
            .filter_map(|block| match &block.content {
                Content::ToolReference(name) => Some(&**name),
                _ => None,
            })
            .collect();
        self.tools.iter().filter(move |tool| !tool.deferred || found.contains(&*tool.name))
    }

    pub fn blocks(&self) -> impl Iterator<Item = &Block<'a>> {
        self.turns.iter().flat_map(|turn| &turn.blocks)
    }

    /// The client's limit on output, within the model's.
    pub fn output_limit(&self) -> Option<u64> {
        self.max_tokens.map(|limit| limit.min(self.model_max_tokens.unwrap_or(limit)))
    }
}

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

impl<'a> Tool<'a> {
    /// Reads a definition whose schema, if it has one, is in `schema_field`.
    pub fn read(node: &'a Node<'a>, declared: DeclaredTool, schema_field: &str) -> Read<'a, Self> {
        let schema = node.get(schema_field);
        if let Some(schema) = schema.filter(|schema| !schema.is_object()) {
            return Err(Refusal::new(schema, "must be an object"));
        }
        Ok(Self {
            name: names::flat_name(declared.namespace.as_deref(), declared.name.clone().into()),
            declared,
            description: fields::optional_text(node, "description")?.unwrap_or_default(),
            schema,
            strict: node.get("strict").filter(|strict| strict.is_true()),
            deferred: node.get("defer_loading").is_some_and(Node::is_true),
            breakpoint: None,
        })
    }

    /// Its name and description, which every API spells alike.
    pub fn heading(&self) -> Value<'a> {
        let description = (!self.description.is_empty()).then_some(&self.description);
        object! { "name": self.name.clone(), "description": description }
    }

    pub fn parameters(&self) -> Value<'a> {
        Value::Raw(match self.schema {
            _ if self.declared.kind == ToolKind::FreeText => FREE_TEXT_SCHEMA.into(),
            Some(schema) => schema::as_arguments(schema),
            None => schema::NO_ARGUMENTS.into(),
        })
    }

    /// Whether to ask for strict arguments. If the upstream cannot enforce them, that is noted.
    pub fn is_strict(
        &self,
        can_enforce: impl FnOnce(&Node) -> bool,
        dropped: &Dropped<'a>,
    ) -> bool {
        let strict = self.strict.is_some() && self.schema.is_some_and(can_enforce);
        dropped.note(self.strict.filter(|_| !strict));
        strict
    }
}

impl DeclaredTool {
    pub fn new(kind: ToolKind, namespace: Option<&str>, name: &str) -> Self {
        Self { kind, namespace: namespace.map(str::to_owned), name: name.to_owned() }
    }
}

impl Effort {
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::ExtraHigh => "xhigh",
            Self::Max => "max",
        }
    }
}
