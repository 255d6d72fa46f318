//! A request's tools, and the room among them for ours.

use std::borrow::Cow;

use super::{Request, list};
use crate::Surface;
use crate::json::{self, Node, Patch};
use crate::translate::Model;

/// OpenAI refuses a longer list on Chat.
const MOST_CHAT_TOOLS: usize = 128;

/// A tool that the gateway declares and answers.
#[derive(Debug, Clone)]
pub struct HiddenTool {
    /// Its name.
    pub name: &'static str,
    /// Its definition in the shape of the request's surface.
    pub json: String,
}

impl<'a> Request<'a> {
    /// The list that holds the client's tools: `tools`, the legacy `functions`, or Codex's item.
    fn tool_list(&self) -> Option<&Node<'a>> {
        let in_item =
            self.entries().iter().find(|entry| entry.string("type") == "additional_tools");
        let lists = [
            self.root.get("tools"),
            self.root.get("functions"),
            in_item.and_then(|i| i.get("tools")),
        ];
        lists.into_iter().flatten().find(|tools| !tools.items().is_empty())
    }

    /// Whether the client declares any tool.
    pub fn has_tools(&self) -> bool {
        self.tool_list().is_some()
    }

    /// Whether the client declares a tool of that name.
    pub fn declares(&self, name: &str) -> bool {
        self.tools().any(|(declared, _)| declared == name)
    }

    /// The client's tools with their names, those in a namespace too.
    pub(super) fn tools(&self) -> impl Iterator<Item = (Cow<'a, str>, &Node<'a>)> {
        let tools = self.tool_list().into_iter().flat_map(Node::items);
        let tools = tools.flat_map(|tool| std::iter::once(tool).chain(tool.list("tools")));
        tools.map(|tool| (tool.get("function").unwrap_or(tool).string("name"), tool))
    }

    /// Whether `count` more tools can be declared and their calls answered.
    ///
    /// It depends on nothing that a client changes from turn to turn, such as `tool_choice`.
    pub fn can_take_tools(&self, count: usize, model: &str) -> bool {
        let root = &self.root;
        let tools = self.tool_list().map_or(0, |tools| tools.items().len());
        match self.surface {
            Surface::Chat => {
                let refuses = root.string("reasoning_effort") != "none"
                    && Model::named(model).needs_responses_to_reason_with_tools();
                tools + count <= MOST_CHAT_TOOLS
                    && root.number("n").is_none_or(|choices| choices == 1)
                    && !(tools == 0 && refuses)
            }
            // Neither leaves a turn in our hands to continue.
            Surface::Responses => !root.get("background").is_some_and(Node::is_true),
            Surface::Messages => root.get("thread").is_none(),
        }
    }

    /// Appends the tools that the client lacks. Returns the top-level field to set, if any.
    pub(super) fn add_tools(
        &self,
        tools: &[HiddenTool],
        patch: &mut Patch,
        entries: &mut Option<Vec<String>>,
    ) -> Option<(&'static str, Option<String>)> {
        let lacking = tools.iter().filter(|tool| !self.declares(tool.name));
        let mut added: Vec<String> = lacking.map(|tool| tool.json.clone()).collect();
        if added.is_empty() {
            return None;
        }
        let Some(tools) = self.tool_list() else { return Some(("tools", Some(list(&added)))) };
        if tools.is_named("functions") {
            let function =
                |tool: &String| Some(json::parse(tool).ok()?.get("function")?.raw().to_owned());
            added = added.iter().filter_map(function).collect();
        }
        patch.edit_members(tools, |_| true, &added);
        // New entries replace the item in which Codex declares its tools.
        let holder = self
            .entries()
            .iter()
            .find(|entry| entry.get("tools").is_some_and(|t| std::ptr::eq(t, tools)));
        if let Some(holder) = holder
            && let Some(entry) = entries.iter_mut().flatten().find(|entry| *entry == holder.raw())
        {
            let mut patch = Patch::new(holder.raw());
            patch.edit_members(tools, |_| true, &added);
            *entry = patch.apply().into_owned();
        }
        None
    }
}
