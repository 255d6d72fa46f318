//! The intermediate form of a request, which borrows from the client's body.

mod content;
mod tool;

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use super::Target;
use super::error::{Dropped, Refusal};
use super::fields::{self, Read};
use super::text::Text;
use crate::json::Node;

pub use content::{
    Arguments, Block, Call, Content, DEFAULT_BREAKPOINT, Media, Role, Source, ToolResult, Turn,
    arguments_object, is_json_object, joined_text,
};
pub use tool::{DeclaredTool, FREE_TEXT_PARAMETER, Tool, ToolChoice, ToolKind};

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
    /// The index of the turn after the assistant's latest, where results go.
    results_turn: usize,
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
            results_turn: 0,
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
        if role == Role::Assistant {
            self.results_turn = self.turns.len();
        }
    }

    fn push_result(&mut self, result: Block<'a>) {
        let at = self.results_turn;
        if self.turns.get(at).is_none_or(|turn| turn.role != Role::User) {
            self.turns.insert(at, Turn { role: Role::User, blocks: Vec::new() });
        }
        self.turns[at].blocks.push(result);
    }

    /// Call once the whole conversation has been pushed.
    pub fn put_results_first(&mut self) {
        self.turns.iter_mut().for_each(|turn| turn.blocks.sort_by_key(|block| !block.is_result()));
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
