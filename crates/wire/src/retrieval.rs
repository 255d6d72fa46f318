//! The `compresr_retrieve` tool: its marker, its definition, and the answers to its calls.

use crate::Surface;
use crate::excerpt::{Hash, Part};
use crate::json::{self, Node, quote};
use crate::relay::Output;
use crate::request::HiddenTool;
use crate::turn::ToolCall;

/// The tool's name.
pub const TOOL_NAME: &str = "compresr_retrieve";
/// The most calls that are served in one round.
pub const MOST_PER_ROUND: usize = 8;

/// Reasoning is signed over the tools, so a change here costs every open conversation its own.
const DESCRIPTION: &str = "Fetch text that was left out of a message with a [compresr hash=...] \
    note. Each such text was filtered for the request of its time, so absence from it proves \
    nothing. Call this only if you need more than is shown; a query or a line range returns just \
    that part.";
/// The JSON Schema of the tool's arguments.
pub const SCHEMA: &str = r#"{"type": "object", "properties": {"hash": {"type": "string", "description": "The hash in the note"}, "query": {"type": "string", "description": "What to look for"}, "start_line": {"type": "integer"}, "end_line": {"type": "integer"}}, "required": ["hash"]}"#;

/// A model may get this many digits of a hash wrong, or stop after this many.
const MOST_TYPOS: usize = 2;
const SHORTEST_PREFIX: usize = 12;
const LONGEST_ECHO: usize = 32;

/// The tool in a surface's shape.
pub fn tool(surface: Surface) -> HiddenTool {
    HiddenTool { name: TOOL_NAME, json: surface.tool(TOOL_NAME, DESCRIPTION, SCHEMA) }
}

/// What follows a compressed text.
pub fn marker(hash: Hash) -> String {
    format!(
        "\n\n[compresr hash={hash}: parts of this content were compressed away. If you need the \
         full original, call the {TOOL_NAME} tool with this hash.]"
    )
}

/// A call of the tool.
#[derive(Debug, Clone, PartialEq)]
pub struct Wish {
    /// The hash as the model spelled it, made safe to repeat.
    spelled: String,
    /// How much is wanted, or what is wrong with the arguments.
    pub part: Result<Part, String>,
}

impl Wish {
    /// Reads a call's arguments, however malformed.
    pub fn read(call: &ToolCall) -> Self {
        let arguments = json::parse(&call.arguments).ok();
        let field = |name| arguments.as_ref().and_then(|arguments| arguments.get(name));
        let text =
            |name| field(name).map(|value: &Node| value.text().unwrap_or(value.raw().into()));
        // Models fill unused numbers with 0, and may quote the used ones.
        let line = |name| text(name).and_then(|line| line.parse().ok()).filter(|&line| line > 0);
        let hash = text("hash").unwrap_or_default();
        let hash = hash.trim().trim_start_matches("hash=").chars().filter(char::is_ascii_graphic);
        let part =
            Part::from_arguments(text("query").as_deref(), line("start_line"), line("end_line"));
        Self {
            spelled: hash.take(LONGEST_ECHO).collect(),
            part: part.map_err(|error| error.to_string()),
        }
    }

    /// The hash, if it is spelled as one.
    pub fn hash(&self) -> Option<Hash> {
        self.spelled.parse().ok()
    }

    /// The one hash among those `issued` that the model means.
    pub fn meant(&self, issued: impl Iterator<Item = Hash> + Clone) -> Option<Hash> {
        let spelled = self.spelled.to_ascii_lowercase();
        if let Some(exact) = self.hash().filter(|hash| issued.clone().any(|it| it == *hash)) {
            return Some(exact);
        }
        let mut near = issued.filter(|hash| {
            let hash = hash.to_string();
            (spelled.len() >= SHORTEST_PREFIX && hash.starts_with(&spelled))
                || strsim::damerau_levenshtein(&hash, &spelled) <= MOST_TYPOS
        });
        near.next().filter(|first| near.all(|other| other == *first))
    }

    /// The wanted part of an original, or why it cannot be given.
    pub fn serve(&self, original: &str) -> Output {
        let part = self.part.clone().and_then(|part| part.of(original).map_err(|e| e.to_string()));
        match part {
            Ok(text) => Output::Served(quote(&text)),
            Err(why) => Output::Note(format!("[compresr: {why}]")),
        }
    }

    /// For a hash that is not one of this conversation's.
    pub fn unknown(&self) -> Output {
        let hash = &self.spelled;
        Output::Note(format!(
            "[compresr: hash={hash} not found, expired, or not issued for this request]"
        ))
    }

    /// For a hash that was issued, and whose original is gone.
    pub fn expired(&self) -> Output {
        let hash = &self.spelled;
        Output::Note(format!(
            "[compresr: hash={hash} not found: its original has expired, and asking again will \
             not help. Work from what is shown, or run the tool that gave it again.]"
        ))
    }
}

/// For a call beyond [`MOST_PER_ROUND`].
pub fn limit_reached() -> Output {
    Output::Note("[compresr: retrieval limit reached for this turn]".into())
}

/// For a call that repeats an earlier one of the turn.
pub fn already_retrieved() -> Output {
    Output::Note("[compresr: already retrieved above for this hash]".into())
}
