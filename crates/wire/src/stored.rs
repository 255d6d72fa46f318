//! The ids by which a provider finds what it stores: responses, items, files, containers and so on.
//!
//! A provider lets every user of an account name any of them. A gateway that shares one account
//! among its keys compares what a request [`names`] with what earlier replies [`issued`].

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use crate::json::{self, Node, Patch};

/// Fields that hold an id, or a list of them, at any depth.
const ID_FIELDS: [&str; 8] = [
    "approval_request_id",
    "container_id",
    "file_id",
    "file_ids",
    "previous_message_id",
    "skill_id",
    "tunnel_id",
    "vector_store_ids",
];
/// Fields at the top of a request that hold an id, or an object with an `id`.
const TOP_HOLDERS: [&str; 3] = ["conversation", "previous_response_id", "prompt"];
/// The client or the model chooses the names inside these, and the provider follows none.
const FREE_FIELDS: [&str; 12] = [
    "arguments",
    "client_metadata",
    "diagnostics",
    "filters",
    "headers",
    "input",
    "input_examples",
    "input_schema",
    "metadata",
    "output_schema",
    "parameters",
    "schema",
];
/// Items of Responses that bring all of their content, whatever their id.
const WHOLE_ITEMS: [&str; 12] = [
    "additional_tools",
    "apply_patch_call",
    "compaction_trigger",
    "computer_call",
    "configuration_update",
    "custom_tool_call",
    "function_call",
    "local_shell_call",
    "mcp_approval_response",
    "message",
    "shell_call",
    "tool_search_call",
];

/// An id in a request.
#[derive(Debug, PartialEq, Eq)]
pub struct Reference<'a> {
    /// The name of the field that holds it.
    pub field: Cow<'a, str>,
    /// The id.
    pub id: Cow<'a, str>,
}

/// All that a request to any surface asks the provider to look up.
///
/// A field that is repeated counts each time, since parsers differ on which one wins.
pub fn names<'a>(request: &Node<'a>) -> Vec<Reference<'a>> {
    let mut found = Vec::new();
    let mut note = |field: &Node<'a>, id| found.push(Reference { field: field.name(), id });
    for field in request.fields() {
        if is_any(field, &TOP_HOLDERS) {
            held_id(field).for_each(|id| note(field, id));
            // A prompt's variable may be a file, and may have the name of a free field.
            let variables = field.all("variables").flat_map(Node::fields);
            variables.filter(|it| is_any(it, &FREE_FIELDS)).for_each(|it| walk(it, &mut note));
        }
        if field.is_named("input") {
            for item in field.items() {
                if !is_whole(item) {
                    own_id(item).for_each(|id| note(field, id));
                }
                walk(item, &mut note);
            }
        }
    }
    walk(request, &mut note);
    found
}

/// Which of a reply's ids a later request may have to name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Keeping {
    /// The provider stores every item, so any may come back as a reference.
    pub items: bool,
    /// The provider stores a thread under the message's id.
    pub thread: bool,
}

/// Adds the ids that a whole reply, or an event of a stream, hands to its client.
pub fn issued(event: &Node, keeping: Keeping, ids: &mut BTreeSet<String>) {
    let reply = event.get("response").or(event.get("message")).unwrap_or(event);
    let done = event.get("item").filter(|_| event.string("type").ends_with(".done"));
    let items = reply.list("output").iter().chain(done);
    let kept = items.clone().filter(|item| keeping.items || !is_whole(item));
    let thread = (keeping.thread && reply.string("type") == "message").then_some(reply);
    ids.extend(kept.chain(thread).chain(reply.get("container")).flat_map(own_id).map(Into::into));
    // The rest of a reply may repeat the request.
    let said = ["choices", "content", "content_block", "delta"].map(|name| reply.get(name));
    for part in said.into_iter().flatten().chain(items) {
        walk(part, &mut |_, id| _ = ids.insert(id.into_owned()));
    }
}

/// One page of the input items of a stored response.
pub struct Page<'a> {
    root: Node<'a>,
    /// Whether a call is of a hidden tool, by its `call_id`.
    calls: BTreeMap<String, bool>,
}

impl<'a> Page<'a> {
    /// Reads a page, in which the calls of `hidden_tools` and their outputs are not to be shown.
    pub fn parse(text: &'a str, hidden_tools: &[&str]) -> Option<Self> {
        let root = json::parse(text).ok()?;
        let items = root.get("data").filter(|data| data.is_array())?.items().iter();
        let calls = items.filter(|item| item.string("type") == "function_call").map(|call| {
            (call.string("call_id").into(), hidden_tools.contains(&&*call.string("name")))
        });
        Some(Self { calls: calls.collect(), root })
    }

    /// The id of its last item, or else of its first.
    pub fn edge(&self, last: bool) -> Option<String> {
        let item = if last { self.items().last() } else { self.items().first() };
        own_id(item?).last().map(Into::into)
    }

    /// Whether another page follows.
    pub fn has_more(&self) -> bool {
        self.root.get("has_more").is_some_and(Node::is_true)
    }

    /// Whether it has an output whose call is elsewhere.
    pub fn lacks_calls(&self) -> bool {
        let mut outputs =
            self.items().iter().filter(|it| it.string("type") == "function_call_output");
        outputs.any(|output| !self.calls.contains_key(&*output.string("call_id")))
    }

    /// Takes note of the calls on another page.
    pub fn learn_calls(&mut self, other: &Page) {
        self.calls.extend(other.calls.clone());
    }

    /// Whether the client would get none of its items.
    pub fn is_all_hidden(&self) -> bool {
        !self.items().iter().any(|item| self.shows(item))
    }

    /// The page for the client.
    pub fn shown(&self) -> String {
        let mut patch = Patch::new(self.root.raw());
        let shown: Vec<_> = self.items().iter().filter(|item| self.shows(item)).collect();
        if let Some(data) = self.root.get("data").filter(|_| shown.len() < self.items().len()) {
            patch.edit_members(data, |item| self.shows(item), &[]);
            for (name, item) in [("first_id", shown.first()), ("last_id", shown.last())] {
                let id = item.and_then(|item| item.get("id")).map_or("null", Node::raw);
                self.root.all(name).for_each(|field| patch.replace(field, id));
            }
        }
        patch.apply().into_owned()
    }

    fn items(&self) -> &[Node<'a>] {
        self.root.list("data")
    }

    fn shows(&self, item: &Node) -> bool {
        self.calls.get(&*item.string("call_id")) != Some(&true)
    }
}

fn walk<'a>(node: &Node<'a>, note: &mut impl FnMut(&Node<'a>, Cow<'a, str>)) {
    node.items().iter().for_each(|item| walk(item, note));
    for field in node.fields().iter().filter(|field| !is_any(field, &FREE_FIELDS)) {
        let is_public = || node.all("type").map(Node::escaped).eq(["anthropic"]);
        match &*field.name() {
            "skill_id" if is_public() => {}
            "audio" => own_id(field).for_each(|id| note(field, id)),
            "container" => held_id(field).for_each(|id| note(field, id)),
            name if ID_FIELDS.contains(&name) => {
                field.items().iter().chain([field]).filter_map(id).for_each(|id| note(field, id));
            }
            _ => {}
        }
        walk(field, note);
    }
}

/// Whether the provider has no cause to look an item up.
fn is_whole(item: &Node) -> bool {
    let is_encrypted = item.all("encrypted_content").map(|it| it.escaped().len()).min() > Some(0);
    let is_whole_kind = |kind: &Node| match kind.escaped() {
        "reasoning" | "compaction" => is_encrypted,
        kind => WHOLE_ITEMS.contains(&kind) || kind.ends_with("_output"),
    };
    match item.get("type") {
        Some(_) => item.all("type").all(is_whole_kind),
        None => item.get("role").is_some() && item.all("type").count() <= 1,
    }
}

fn held_id<'a>(holder: &Node<'a>) -> impl Iterator<Item = Cow<'a, str>> {
    id(holder).into_iter().chain(own_id(holder))
}

fn own_id<'a>(object: &Node<'a>) -> impl Iterator<Item = Cow<'a, str>> {
    object.all("id").filter_map(id)
}

fn id<'a>(value: &Node<'a>) -> Option<Cow<'a, str>> {
    value.text().filter(|id| !id.is_empty())
}

fn is_any(field: &Node, names: &[&str]) -> bool {
    names.contains(&&*field.name())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named_in(request: &str) -> Vec<String> {
        names(&json::parse(request).unwrap()).into_iter().map(|it| it.id.into()).collect()
    }

    fn issued_in(event: &str, items: bool, thread: bool) -> Vec<String> {
        let mut ids = BTreeSet::new();
        issued(&json::parse(event).unwrap(), Keeping { items, thread }, &mut ids);
        ids.into_iter().collect()
    }

    #[test]
    fn an_id_is_found_however_a_request_spells_it() {
        for request in [
            r#"{"previous_response_id": "x", "previous_response_id": null}"#,
            r#"{"\u0063onversation": {"id": "x"}}"#,
            r#"{"prompt": {"variables": {"input": {"type": "input_file", "file_id": "x"}}}}"#,
            r#"{"input": [{"id": "x"}]}"#,
            r#"{"input": [{"type": "item_reference", "type": "message", "id": "x"}]}"#,
            r#"{"input": [{"type": "item_reference", "id": "x", "encrypted_content": "e"}]}"#,
            r#"{"input": [{"type": "reasoning", "id": "x", "encrypted_content": ""}]}"#,
            r#"{"input": [{"type": "image_generation_call", "id": "x"}]}"#,
            r#"{"tools": [{"type": "file_search", "vector_store_ids": ["x"]}]}"#,
            r#"{"tools": [{"container": {"type": "auto", "file_ids": ["x"]}}]}"#,
            r#"{"messages": [{"role": "assistant", "audio": {"id": "x"}}]}"#,
            r#"{"container": {"skills": [{"type": "custom", "skill_id": "x"}]}}"#,
        ] {
            assert_eq!(named_in(request), ["x"], "{request}");
        }
    }

    #[test]
    fn a_history_that_brings_its_own_content_names_nothing() {
        let request = r#"{
            "metadata": {"file_id": "x"}, "audio": {"voice": "ash"},
            "container": {"skills": [{"type": "anthropic", "skill_id": "pptx"}]},
            "tools": [{"parameters": {"default": {"file_id": "x"}}}],
            "messages": [{"content": [{"type": "tool_use", "id": "x", "input": {"file_id": "x"}}]}],
            "input": [
                {"role": "assistant", "id": "x", "content": "Hi"},
                {"type": "reasoning", "id": "x", "encrypted_content": "e"},
                {"type": "function_call", "id": "x"}, {"type": "function_call_output", "id": "x"}
            ]}"#;
        assert_eq!(named_in(request), [""; 0]);
    }

    #[test]
    fn a_reply_issues_what_the_provider_made_and_not_what_it_repeats() {
        let response = r#"{"id": "r", "tools": [{"vector_store_ids": ["v"]}], "output": [
            {"type": "message", "id": "m"},
            {"type": "code_interpreter_call", "id": "i", "container_id": "c"}]}"#;
        assert_eq!(issued_in(response, true, false), ["c", "i", "m"]);
        assert_eq!(issued_in(&format!(r#"{{"response": {response}}}"#), false, false), ["c", "i"]);
        let message = r#"{"type": "message", "id": "m", "container": {"id": "c"}, "content": [
            {"type": "tool_use", "input": {"file_id": "x"}}, {"content": [{"file_id": "f"}]}]}"#;
        assert_eq!(issued_in(message, false, true), ["c", "f", "m"]);
        assert_eq!(issued_in(r#"{"delta": {"container": {"id": "c"}}}"#, false, false), ["c"]);
    }
}
