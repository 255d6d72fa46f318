//! What the writers of a reply need to remember of the request.

use std::borrow::Cow;
use std::collections::HashMap;

use super::request::{DeclaredTool, FREE_TEXT_PARAMETER, Request, ToolKind};
use super::{Target, responses};
use crate::Surface;
use crate::json::{self, Node};

#[derive(Debug)]
pub struct Client {
    pub surface: Surface,
    /// The model as the client named it.
    pub model: String,
    pub received_at: u64,
    /// For an upstream that gives its reply no id.
    pub fallback_id: String,
    /// Chat: whether a stream should end with the usage.
    pub wants_usage: bool,
    /// Chat: whether the client declared `functions`, and so expects a `function_call`.
    pub uses_legacy_functions: bool,
    /// Responses: the request's settings that a response repeats, as JSON.
    pub echoed: Vec<(&'static str, String)>,
    /// The tools that are not plain functions of the same name, by their names upstream.
    renamed_tools: HashMap<String, DeclaredTool>,
}

impl Client {
    pub fn new(surface: Surface, body: &Node, request: &Request, target: &Target) -> Self {
        let renamed_tools = request.tools.iter().filter(|tool| {
            let DeclaredTool { kind, namespace, name } = &tool.declared;
            *kind != ToolKind::Function || namespace.is_some() || *name != tool.name
        });
        let include_usage =
            body.get("stream_options").and_then(|options| options.get("include_usage"));
        Self {
            surface,
            model: body
                .get("model")
                .and_then(Node::text)
                .unwrap_or(target.model.into())
                .into_owned(),
            received_at: target.received_at,
            fallback_id: format!("{:x}-{:x}", target.received_at, body.raw().len()),
            wants_usage: include_usage.is_some_and(Node::is_true),
            uses_legacy_functions: !body.list("functions").is_empty()
                && body.list("tools").is_empty(),
            echoed: if surface == Surface::Responses {
                responses::echoed(body)
            } else {
                Vec::new()
            },
            renamed_tools: renamed_tools
                .map(|tool| (tool.name.to_string(), tool.declared.clone()))
                .collect(),
        }
    }

    /// The tool that the upstream's model called by `name`.
    pub fn tool<'a>(&'a self, name: &'a str) -> CalledTool<'a> {
        match self.renamed_tools.get(name) {
            Some(tool) => CalledTool {
                kind: tool.kind,
                namespace: tool.namespace.as_deref(),
                name: &tool.name,
            },
            None => CalledTool { kind: ToolKind::Function, namespace: None, name },
        }
    }
}

pub struct CalledTool<'a> {
    pub kind: ToolKind,
    pub namespace: Option<&'a str>,
    pub name: &'a str,
}

impl CalledTool<'_> {
    /// What the client should get of a piece of the arguments. Free text is known only once they
    /// are complete; until then, empty deltas show the client that the reply is alive.
    pub fn live_input<'a>(&self, more: &'a str) -> &'a str {
        if self.kind == ToolKind::FreeText { "" } else { more }
    }

    /// What the client should get of a call's complete arguments: a free-text tool gets its text.
    pub fn input<'a>(&self, arguments: &'a str) -> Cow<'a, str> {
        let free_text = || json::parse(arguments).ok()?.get(FREE_TEXT_PARAMETER)?.text();
        (self.kind == ToolKind::FreeText).then(free_text).flatten().unwrap_or(arguments.into())
    }
}
