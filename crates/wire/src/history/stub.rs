//! Stubs, their keys and the tool that redeems them, spelled as LiteLLM spells them.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Surface;
use crate::json::quote;

/// The tool that fetches what history compression removed.
pub const TOOL_NAME: &str = "litellm_content_retrieve";

const OPENING: &str = "[Compressed: ";
const LONGEST_KEY: usize = 80;

/// What a stub says about the text that it stands for.
#[derive(Debug, Clone)]
pub(super) struct Stub {
    /// The key, before a repeat gets its number.
    pub name: String,
    lines: usize,
    kind: &'static str,
}

impl Stub {
    pub fn for_message(text: &str, index: usize) -> Self {
        let name = file_name(text).map_or_else(|| format!("message_{index}"), str::to_owned);
        Self { name, lines: line_count(text), kind: kind(text) }
    }

    pub fn for_messages(first: usize, last: usize, lines: usize) -> Self {
        Self { name: format!("messages_{first}_{last}"), lines, kind: "text" }
    }

    pub fn text(&self, key: &str) -> String {
        let Self { lines, kind, .. } = self;
        format!(
            "{OPENING}{key} — {lines} lines, {kind}. Use {TOOL_NAME} tool to get full content.]"
        )
    }
}

/// Hands out each key once.
#[derive(Debug, Clone, Default)]
pub(super) struct Keys {
    taken: FxHashSet<String>,
    repeats: FxHashMap<String, usize>,
}

impl Keys {
    /// Avoids the keys of an earlier compression, whose stubs end some of these texts.
    pub fn avoiding<'t>(texts: impl Iterator<Item = &'t str>) -> Self {
        let key = |text: &'t str| {
            let stub = text.strip_suffix("full content.]")?.rsplit('\n').next()?;
            Some(stub.strip_prefix(OPENING)?.split_once(" — ")?.0.to_owned())
        };
        Self { taken: texts.filter_map(key).collect(), ..Self::default() }
    }

    pub fn issue(&mut self, name: &str) -> String {
        let mut key = name.to_owned();
        while !self.taken.insert(key.clone()) {
            let repeat = self.repeats.entry(name.to_owned()).or_insert(1);
            *repeat += 1;
            key = format!("{name}_{repeat}");
        }
        key
    }
}

pub(super) fn tool(surface: Surface, keys: &[&str]) -> String {
    let description = format!(
        "Fetch the whole of a message that was shortened or left out to save tokens, when you \
         need more than is shown. Available keys: {}",
        keys.join(", ")
    );
    let keys: Vec<String> = keys.iter().map(|key| quote(key)).collect();
    let schema = format!(
        r#"{{"type": "object", "properties": {{"key": {{"type": "string", "description": "The key in the [Compressed: ...] note", "enum": [{}]}}}}, "required": ["key"]}}"#,
        keys.join(", ")
    );
    surface.tool(TOOL_NAME, &description, &schema)
}

pub(super) fn line_count(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count() + 1
}

static NAMED: LazyLock<[Regex; 5]> = LazyLock::new(|| {
    [
        r"(?m)^#[ \t]*([^ \t\r\n]+\.[0-9A-Za-z_]+)",
        r"(?m)^//[ \t]*([^ \t\r\n]+\.[0-9A-Za-z_]+)",
        r"(?m)^File:[ \t]*([^ \t\r\n]+)",
        r"(?m)^---[ \t]*([^ \t\r\n]+\.[0-9A-Za-z_]+)",
        r"`([^ \t\r\n`]+\.[0-9A-Za-z_]{1,5})`",
    ]
    .map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
});

/// Whether a text opens with a file's name, as a pasted file does.
pub(super) fn opens_with_file_name(text: &str) -> bool {
    let first = start(text, 300).lines().next().unwrap_or_default();
    NAMED[..4]
        .iter()
        .any(|form| form.find(first).is_some_and(|m| m.end() == first.trim_end().len()))
}

fn file_name(text: &str) -> Option<&str> {
    let head = start(text, 2000);
    let path = NAMED.iter().find_map(|form| form.captures(head))?.get(1)?.as_str();
    path.rsplit('/').next().filter(|name| (1..=LONGEST_KEY).contains(&name.len()))
}

fn kind(text: &str) -> &'static str {
    const KEYWORDS: [&str; 16] = [
        "def", "class", "import", "from", "return", "function", "const", "let", "var", "fn",
        "func", "package", "public", "private", "struct", "#include",
    ];
    let trimmed = text.trim();
    if trimmed.starts_with(['{', '['])
        && serde_json::from_str::<serde::de::IgnoredAny>(trimmed).is_ok()
    {
        return "json";
    }
    let head = start(text, 5000);
    // Only a line's first word counts, since prose says "from" and "let" too.
    let opens_with_keyword = |line: &&str| {
        line.split_ascii_whitespace().next().is_some_and(|word| KEYWORDS.contains(&word))
    };
    let indented = head.lines().filter(|line| line.starts_with([' ', '\t'])).count();
    let lines = line_count(head);
    let is_code = (lines > 5 && indented * 10 > lines * 3)
        || head.lines().filter(opens_with_keyword).nth(2).is_some();
    if is_code { "code" } else { "text" }
}

fn start(text: &str, characters: usize) -> &str {
    let head = &text[..text.floor_char_boundary(characters)];
    if head.is_ascii() {
        return head;
    }
    text.char_indices().nth(characters).map_or(text, |(end, _)| &text[..end])
}
