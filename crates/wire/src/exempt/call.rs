//! What a tool call was for, judged by the words of its name and the shape of its arguments.

use serde_json::{Map, Value};

use super::shell;

// Argument names, in lower case and without separators.
const COMMAND_KEYS: &[&str] = &["command", "commands", "cmd", "commandline", "script"];
const SEARCH_KEYS: &[&str] = &["pattern", "query", "q", "regex", "glob", "search", "question"];
const CONTEXT_KEYS: &[&str] =
    &["a", "b", "c", "context", "contextlines", "aftercontext", "beforecontext"];
const HANDLE_KEYS: &[&str] = &["hash", "handle", "key"];
const PATH_KEY_ENDINGS: &[&str] = &["path", "paths", "file", "files", "filename", "uri"];

// Words of tool names.
const READ_WORDS: &[&str] = &["read", "open", "view", "cat"];
const COMPRESSORS: &[&str] = &["germane", "compresr", "headroom", "litellm"];
const SHELL_WORDS: &[&str] = &["shell", "bash", "sh", "exec", "terminal", "powershell"];
const INSTRUCTION_WORDS: &[&str] = &["skill", "skills", "instructions", "guidelines", "playbook"];
/// Tools that take a path without showing the file.
const OTHER_VERBS: &[&str] = &[
    "list", "ls", "glob", "find", "search", "grep", "tree", "run", "test", "tests", "pytest",
    "lint", "build", "check", "exec", "execute", "http", "request",
];

const INSTRUCTION_FILES: &[&str] =
    &["skill.md", "agents.md", "claude.md", "gemini.md", "instructions.md", ".cursorrules", ".mdc"];

/// The tool call that a text answers. It is judged once, however many texts share it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Call<'a> {
    /// The tool's name, with any prefix that the client added.
    pub name: &'a str,
    /// A JSON object, the free text of a custom tool, or empty if unknown.
    pub arguments: &'a str,
    pub(super) read_by_program: bool,
    pub(super) purpose: Option<Purpose>,
}

/// The purposes that exempt a result.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Retrieve,
    LoadInstructions,
    ReadFile,
}

impl<'a> Call<'a> {
    /// No provider allows a longer tool name.
    pub const LONGEST_NAME: usize = 256;

    /// A call whose result the model reads.
    pub fn new(name: &'a str, arguments: &'a str) -> Self {
        Self { name, arguments, read_by_program: false, purpose: Purpose::of(name, arguments) }
    }

    /// Says whether the result goes to a program, as when running code made the call.
    pub fn read_by_program(self, read_by_program: bool) -> Self {
        Self { read_by_program, ..self }
    }

    /// Finds the call in a query of the form `name: arguments` or `name`, as LiteLLM writes them.
    pub fn from_query(query: &'a str) -> Option<Self> {
        let (name, arguments) = query.split_once(": ").unwrap_or((query, ""));
        let is_name = |c: char| c.is_ascii_alphanumeric() || "_-./".contains(c);
        let arguments = arguments.trim();
        // "Instructions: what do they say?" is a question.
        let has_arguments = || {
            arguments.is_empty() || arguments.starts_with('{') || has_any(&words(name), SHELL_WORDS)
        };
        let named = (1..=Self::LONGEST_NAME).contains(&name.len()) && name.chars().all(is_name);
        (named && has_arguments()).then(|| Self::new(name, arguments))
    }
}

impl Purpose {
    fn of(name: &str, written: &str) -> Option<Self> {
        let (words, arguments) = (words(name), Arguments::read(written));
        // A knowledge base may call its search `retrieve`, but it takes no handle.
        if words.last().is_some_and(|word| word == "retrieve")
            && (arguments.has(HANDLE_KEYS)
                || has_any(&words, COMPRESSORS)
                || (arguments.0.is_empty() && words[0] == "mcp"))
        {
            return Some(Self::Retrieve);
        }
        if has_any(&words, INSTRUCTION_WORDS) && !has_any(&words, &["search"]) {
            return Some(Self::LoadInstructions);
        }
        let files = if arguments.0.is_empty() && has_any(&words, SHELL_WORDS) {
            shell::files_shown(written)
        } else {
            arguments.files_shown_by_commands().or_else(|| arguments.files_shown(&words))
        }?;
        let instructs = |file: &String| {
            let file = file.to_ascii_lowercase();
            INSTRUCTION_FILES.iter().any(|ending| file.ends_with(ending))
        };
        Some(if files.iter().any(instructs) { Self::LoadInstructions } else { Self::ReadFile })
    }
}

/// A call's arguments, under names in lower case and without separators.
struct Arguments(Vec<(String, Value)>);

impl Arguments {
    fn read(json: &str) -> Self {
        // A question may follow the object.
        let mut objects = serde_json::Deserializer::from_str(json).into_iter::<Map<_, _>>();
        let fields = objects.next().and_then(Result::ok).unwrap_or_default().into_iter();
        Self(
            fields
                .filter(|(_, value)| !value.is_null())
                .map(|(key, value)| (words(&key).concat(), value))
                .collect(),
        )
    }

    fn named<'a>(&'a self, keys: &'a [&str]) -> impl Iterator<Item = (&'a str, &'a Value)> {
        let fields = self.0.iter().map(|(key, value)| (key.as_str(), value));
        fields.filter(|(key, _)| keys.contains(key))
    }

    fn has(&self, keys: &[&str]) -> bool {
        self.named(keys).next().is_some()
    }

    fn files_shown_by_commands(&self) -> Option<Vec<String>> {
        self.named(COMMAND_KEYS).find_map(|(key, value)| match value {
            Value::Array(_) if key != "commands" => shell::files_shown_by_program(&strings(value)),
            _ => shell::files_shown(&strings(value).join("\n")),
        })
    }

    /// The files that the tool shows, if it shows any. Their names may be unknown.
    fn files_shown(&self, name: &[String]) -> Option<Vec<String>> {
        let is_path_key = |key: &str| PATH_KEY_ENDINGS.iter().any(|ending| key.ends_with(ending));
        let paths = self.0.iter().filter(|(key, _)| is_path_key(key));
        let mut paths: Vec<String> = paths.flat_map(|(_, value)| strings(value)).collect();
        paths.retain(|path| path.starts_with("file://") || !path.contains("://"));

        let reads = has_any(name, READ_WORDS);
        let names_files = has_any(name, &["file", "files"]);
        let shows = if self.has(SEARCH_KEYS) && !reads {
            let searches_files = self.has(&["pattern", "regex"]) || !paths.is_empty();
            searches_files && self.named(CONTEXT_KEYS).any(|(_, lines)| lines.as_u64() > Some(0))
        } else if has_any(name, OTHER_VERBS) && !reads {
            false
        } else if paths.is_empty() {
            reads && (names_files || (name.len() == 1 && self.0.is_empty()))
        } else {
            let views = self.named(COMMAND_KEYS).any(|(_, command)| command == "view");
            reads || views || names_files || paths.iter().any(|path| has_extension(path))
        };
        shows.then_some(paths)
    }
}

/// The strings of a value that is one string, or a list of strings or of objects with a path.
fn strings(value: &Value) -> Vec<String> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let string = |item: &Value| item.get("path").unwrap_or(item).as_str().map(str::to_owned);
    items.iter().filter_map(string).collect()
}

fn has_extension(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| {
        extension.starts_with(|c: char| c.is_ascii_alphabetic())
            && extension.chars().all(|c| c.is_ascii_alphanumeric())
    })
}

fn has_any(words: &[String], wanted: &[&str]) -> bool {
    words.iter().any(|word| wanted.contains(&word.as_str()))
}

/// The lower-case words of a name such as `mcp__fs__readFile`.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(name.len() + 4);
    let mut after_lower = false;
    for c in name.chars() {
        if after_lower && c.is_ascii_uppercase() {
            spaced.push(' ');
        }
        spaced.push(if c.is_alphanumeric() { c.to_ascii_lowercase() } else { ' ' });
        after_lower = c.is_ascii_lowercase();
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}
