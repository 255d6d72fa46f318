//! Relays the messages between a client and a server, and cuts the long results of tools.
//!
//! Messages are patched where they stand and not parsed into the SDK's types. So the two ends
//! agree on a protocol version between themselves, and all that is unknown to us passes unchanged.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::{self, BufRead, Write};

use germane::Query;
use germane_wire::conversation::call_query;
use germane_wire::exempt::Call;
use germane_wire::json::{self, Node, Patch, quote};
use parking_lot::Mutex;
use rmcp::model::ServerResult;

use super::{Originals, schema};
use crate::compress::compress;
use crate::pool::Job;
use crate::scoring::Scoring;
use crate::tuning::Recipe;

/// Requests carry this from the protocol version on that also requires `resultType`.
const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";

/// Stands between one client and one server. Each direction needs a thread.
pub struct Wrapper {
    recipe: Recipe,
    min_chars: usize,
    originals: Originals,
    /// By the JSON of the request's id.
    awaited: Mutex<HashMap<String, Awaited>>,
    listed: Mutex<HashMap<String, Listed>>,
}

/// A request whose result we may change.
enum Awaited {
    Tools { first_page: bool },
    Call { name: String, arguments: String },
}

/// What the server's list says of one of its tools.
#[derive(Clone, Default)]
struct Listed {
    /// An interface that the client shows reads the result.
    read_by_program: bool,
    free_text_fields: Vec<String>,
}

impl Wrapper {
    /// Texts shorter than `min_chars` are left alone.
    pub fn new(recipe: Recipe, min_chars: usize, originals: Originals) -> Self {
        Self { recipe, min_chars, originals, awaited: Mutex::default(), listed: Mutex::default() }
    }

    /// Relays what the client sends until it ends, answering retrievals on standard output.
    pub fn relay_client(&self, client: impl BufRead, mut server: impl Write) -> io::Result<()> {
        each_line(client, |line, message| match message.and_then(|it| self.on_request(it)) {
            Some(answer) => print(answer.as_bytes()),
            None => server.write_all(line),
        })
    }

    /// Relays what the server sends to standard output until it ends.
    pub fn relay_server(&self, server: impl BufRead) -> io::Result<()> {
        each_line(server, |line, message| match message.and_then(|it| self.on_response(it)) {
            Some(patched) => print((patched + "\n").as_bytes()),
            None => print(line),
        })
    }

    /// Notes what the client waits for, and returns the answer if it is ours to give.
    fn on_request(&self, message: &Node) -> Option<String> {
        let parameter = |name| message.get("params")?.get(name);
        let awaited = match &*message.string("method") {
            "tools/list" => Awaited::Tools { first_page: parameter("cursor").is_none() },
            "tools/call" => {
                let name = parameter("name")?.text()?.into_owned();
                let arguments = parameter("arguments").map_or("{}", Node::raw).to_owned();
                if name == self.originals.tool_name() && self.can_retrieve() {
                    let id = message.get("id")?.raw();
                    let result = super::result(self.originals.retrieve(arguments));
                    let mut result = ServerResult::CallToolResult(result);
                    if parameter("_meta").and_then(|meta| meta.get(VERSION_KEY)).is_none() {
                        result.strip_result_type_for_legacy_peer();
                    }
                    let result = serde_json::to_string(&result).ok()?;
                    return Some(
                        format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#) + "\n",
                    );
                }
                Awaited::Call { name, arguments }
            }
            "notifications/cancelled" => {
                self.awaited.lock().remove(&key(parameter("requestId")?));
                return None;
            }
            _ => return None,
        };
        self.awaited.lock().insert(key(message.get("id")?), awaited);
        None
    }

    /// The message with our changes, if there are any.
    fn on_response(&self, message: &Node) -> Option<String> {
        // The server numbers its own requests, so their ids may equal the client's.
        let id = message.get("id").filter(|_| message.get("method").is_none())?;
        let awaited = self.awaited.lock().remove(&key(id))?;
        let (result, mut patch) = (message.get("result")?, Patch::new(message.raw()));
        match awaited {
            Awaited::Tools { first_page } => {
                let tools = result.get("tools").filter(|tools| tools.is_array())?;
                self.note_tools(tools.items());
                let ours = serde_json::to_string(&self.originals.tool()).ok()?;
                if first_page && self.can_retrieve() {
                    patch.edit_members(tools, |_| true, &[ours]);
                }
            }
            Awaited::Call { name, arguments } if self.can_retrieve() => {
                self.cut_result(result, Call::new(&name, &arguments), &mut patch);
            }
            Awaited::Call { .. } => {}
        }
        (!patch.is_empty()).then(|| patch.apply().into_owned())
    }

    /// A tool of the server's own with our tool's name wins, and then nothing may be cut.
    fn can_retrieve(&self) -> bool {
        !self.listed.lock().contains_key(&self.originals.tool_name())
    }

    fn note_tools(&self, tools: &[Node]) {
        self.listed.lock().extend(tools.iter().map(|tool| {
            let meta = |name| tool.get("_meta")?.get(name);
            let listed = Listed {
                read_by_program: meta("ui").or(meta("ui/resourceUri")).is_some(),
                free_text_fields: tool.get("outputSchema").map_or(vec![], schema::free_text_fields),
            };
            (tool.string("name").into_owned(), listed)
        }));
        if !self.can_retrieve() {
            let tool = self.originals.tool_name();
            tracing::warn!(
                tool,
                "the server has this tool, so nothing is cut: set another --prefix"
            );
        }
    }

    fn cut_result(&self, result: &Node, call: Call, patch: &mut Patch) {
        let listed = self.listed.lock().get(call.name).cloned().unwrap_or_default();
        let call = call.read_by_program(listed.read_by_program);
        let query = Query::new(&call_query(call.name, call.arguments)).unwrap_or_default();
        let structured = result.get("structuredContent");
        let free = listed.free_text_fields.iter().filter_map(|name| structured?.get(name));
        let free: Vec<(&Node, Cow<str>)> =
            free.filter_map(|field| Some((field, field.text()?))).collect();

        for node in result.list("content").iter().filter_map(text_for_the_model) {
            let text = node.text().unwrap_or_default();
            let Some(cut) = self.cut(&text, &query, call) else { continue };
            // SDKs repeat a text in the structured result, and some clients show the model that.
            for (copy, _) in free.iter().filter(|(_, copy)| *copy == text) {
                patch.replace(copy, quote(&cut));
            }
            patch.replace(node, quote(&cut));
        }
    }

    fn cut(&self, text: &str, query: &Query, call: Call) -> Option<String> {
        text.chars().nth(self.min_chars.saturating_sub(1))?;
        let outcome =
            compress(text, query, Some(call), &self.recipe, &Scoring::default(), &Job::INLINE)
                .ok()?;
        let Some(outcome) = self.originals.offer(outcome, self.recipe.options.tokenizer) else {
            tracing::warn!(tool = call.name, outcome = "larger_than_store", bytes = text.len());
            return None;
        };
        let (before, after) = (outcome.original_tokens, outcome.compressed_tokens);
        tracing::info!(tool = call.name, outcome = outcome.name(), before, after);
        outcome.skip.is_none().then(|| outcome.text.into_owned())
    }
}

/// The text of a content block, unless it is of another type or is meant for the user alone.
fn text_for_the_model<'n>(block: &'n Node<'n>) -> Option<&'n Node<'n>> {
    let audience = block.get("annotations").map_or(&[][..], |notes| notes.list("audience"));
    let for_model = audience.is_empty() || audience.iter().any(|it| it.escaped() == "assistant");
    block.get("text").filter(|text| text.is_string() && for_model && block.string("type") == "text")
}

/// An id in one spelling, since the server may escape it differently.
fn key(id: &Node) -> String {
    id.text().map_or_else(|| id.raw().to_owned(), |id| quote(&id))
}

/// Visits each line with its ending, and with its JSON if it is JSON.
fn each_line(
    mut reader: impl BufRead,
    mut visit: impl FnMut(&[u8], Option<&Node>) -> io::Result<()>,
) -> io::Result<()> {
    loop {
        let mut line = Vec::new();
        if reader.read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        let message = str::from_utf8(&line).ok().and_then(|line| json::parse(line).ok());
        visit(&line, message.as_ref())?;
    }
}

/// Holds the lock for a whole message, so that the two directions do not mix.
fn print(message: &[u8]) -> io::Result<()> {
    let mut client = io::stdout().lock();
    client.write_all(message).and_then(|()| client.flush())
}
