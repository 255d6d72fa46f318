//! A request to any surface: what it says, and the changes that a gateway makes to it.

mod questions;
mod steps;
mod targets;
mod tools;

pub use questions::query;
pub use steps::last_crossing;
pub use targets::{Chained, Roles, Source, Target};
pub use tools::HiddenTool;

use crate::conversation::{self, Message, Role};
use crate::json::{self, Node, Patch};
use crate::{Surface, reasoning};

/// Why a body is not a request.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// It is not JSON.
    #[error(transparent)]
    Json(#[from] json::ParseError),
    /// It is JSON, but of another kind.
    #[error("expected a JSON object")]
    NotAnObject,
    /// A field of ours has the wrong type.
    #[error("guardrails must be a list of names")]
    Guardrails,
}

/// A request body, read in place.
#[derive(Debug)]
pub struct Request<'a> {
    /// The API that it was sent to.
    pub surface: Surface,
    /// The whole body.
    pub text: &'a str,
    /// Its top-level object.
    pub root: Node<'a>,
}

/// What a gateway changes in a request on its way out.
#[derive(Debug, Default)]
pub struct Changes<'c> {
    /// Another name for the model.
    pub model: Option<&'c str>,
    /// The provider's id for `previous_response_id`.
    pub previous_response_id: Option<&'c str>,
    /// Tools to declare after the client's.
    pub tools: &'c [HiddenTool],
    /// The whole conversation anew.
    pub entries: Option<Vec<String>>,
}

impl<'a> Request<'a> {
    /// Reads a body.
    pub fn parse(surface: Surface, text: &'a str) -> Result<Self, Error> {
        let root = json::parse(text)?;
        if root.is_object() { Ok(Self { surface, text, root }) } else { Err(Error::NotAnObject) }
    }

    /// The entries of `messages` or `input`.
    pub fn entries(&self) -> &[Node<'a>] {
        self.root.list(self.surface.entries_field())
    }

    /// Those entries, read.
    pub fn messages(&self) -> Vec<Message<'_>> {
        conversation::read(self.entries())
    }

    /// The `input` of Responses, if it is one string.
    pub fn lone_input(&self) -> Option<&Node<'a>> {
        self.root
            .get("input")
            .filter(|input| self.surface == Surface::Responses && input.is_string())
    }

    /// The instructions that stand outside the entries.
    pub fn instructions(&self) -> Option<&Node<'a>> {
        match self.surface {
            Surface::Chat => None,
            Surface::Responses => self.root.get("instructions"),
            Surface::Messages => self.root.get("system"),
        }
    }

    /// What the user asked for last.
    pub fn question(&self) -> Option<String> {
        let lone = self.lone_input().and_then(|input| conversation::substance(&input.text()?));
        lone.or_else(|| self.messages().iter().rev().find_map(Message::request))
    }

    /// The first thing that the user said, which is the same in every request of a conversation.
    pub fn opening(&self) -> String {
        let first = self.entries().iter().position(|entry| entry.string("role") == "user");
        let first = first.map_or(&[][..], |first| &self.entries()[first..=first]);
        let texts = conversation::read(first).into_iter().flat_map(|message| message.texts);
        texts.map(|text| text.node).chain(self.lone_input()).filter_map(Node::text).collect()
    }

    /// The guardrails that the request asks for, in any of LiteLLM's places.
    pub fn guardrails(&self) -> Result<Vec<String>, Error> {
        let places =
            [Some(&self.root), self.root.get("litellm_metadata"), self.root.get("metadata")];
        let mut names = Vec::new();
        for list in places.into_iter().flatten().filter_map(|place| place.get("guardrails")) {
            for item in if list.is_array() { list.items() } else { std::slice::from_ref(list) } {
                match item.text() {
                    Some(name) => names.push(name.into_owned()),
                    None if item.is_object() => {
                        names.extend(item.fields().iter().map(|f| f.name().into()))
                    }
                    None => return Err(Error::Guardrails),
                }
            }
        }
        Ok(names)
    }

    /// Whether any message holds reasoning.
    pub fn has_reasoning(&self) -> bool {
        self.messages().iter().any(|message| !message.reasoning.is_empty())
    }

    /// The entries without any reasoning.
    pub fn entries_without_reasoning(&self) -> Vec<String> {
        reasoning::without(self.surface, self.entries())
    }

    /// Whether the last entry is a tool's output, so that the model is in the middle of its work.
    pub fn is_in_tool_loop(&self) -> bool {
        let spoken = |message: &&Message| !matches!(message.role, Role::System | Role::Developer);
        self.messages().iter().rfind(spoken).is_some_and(|message| !message.outputs.is_empty())
    }

    /// The body for the provider, without the gateway's own fields, or `None` if that is this body.
    pub fn changed(&self, changes: Changes) -> Option<String> {
        let mut patch = Patch::new(self.text);
        let mut fields: Vec<(&str, Option<String>)> =
            vec![("guardrails", None), ("litellm_metadata", None)];
        match self.root.get("metadata").filter(|metadata| metadata.get("guardrails").is_some()) {
            Some(metadata) if metadata.fields().len() == 1 => fields.push(("metadata", None)),
            Some(metadata) => patch.set_fields(metadata, &[("guardrails", None)]),
            None => {}
        }
        for (name, value) in
            [("model", changes.model), ("previous_response_id", changes.previous_response_id)]
        {
            let differs = |value: &&str| {
                self.root.string(name) != *value
                    || self.root.all(name).any(|field| field.text().as_deref() != Some(value))
            };
            let value = value.filter(differs);
            fields.extend(value.map(|value| (name, Some(json::quote(value)))));
        }
        let mut entries = changes.entries;
        fields.extend(self.add_tools(changes.tools, &mut patch, &mut entries));
        fields.extend(entries.map(|entries| (self.surface.entries_field(), Some(list(&entries)))));
        let fields: Vec<_> = fields.iter().map(|(name, value)| (*name, value.as_deref())).collect();
        patch.set_fields(&self.root, &fields);
        (!patch.is_empty()).then(|| patch.apply().into_owned())
    }

    /// The next round's body: this one with `entries` appended and every parameter kept.
    ///
    /// With `last`, the model is told to call no tool.
    pub fn continued(&self, mut entries: Vec<String>, last: bool) -> String {
        let (mut patch, field) = (Patch::new(self.text), self.surface.entries_field());
        let mut fields = Vec::new();
        if self.root.get("conversation").is_some() {
            // The provider has stored the rest, the model's calls included.
            entries.retain(|entry| entry.starts_with(r#"{"type":"function_call_output""#));
            fields.push((field, list(&entries)));
        } else if let Some(earlier) = self.root.get(field).filter(|earlier| earlier.is_array()) {
            patch.edit_members(earlier, |_| true, &entries);
        } else {
            let said = self
                .lone_input()
                .map(|text| format!(r#"{{"role":"user","content":{}}}"#, text.raw()));
            entries.splice(..0, said);
            fields.push((field, list(&entries)));
        }
        if last {
            let none =
                if self.surface == Surface::Messages { r#"{"type":"none"}"# } else { r#""none""# };
            fields.push(("tool_choice", none.into()));
        }
        let fields: Vec<_> = fields.iter().map(|(name, value)| (*name, Some(&**value))).collect();
        patch.set_fields(&self.root, &fields);
        patch.apply().into_owned()
    }
}

fn list(items: &[String]) -> String {
    format!("[{}]", items.join(","))
}
