//! Finds the texts, calls and outputs of one message.

use std::borrow::Cow;

use super::{Call, Message, Output, Role, Text};
use crate::json::Node;

pub(super) fn message<'a>(node: &'a Node<'a>, index: usize) -> Message<'a> {
    let (texts, calls, outputs, reasoning, attachments) = Default::default();
    let (role, breakpoint) = (Role::Other, node.get("cache_control").is_some());
    let message = Message { node, role, texts, calls, outputs, reasoning, attachments, breakpoint };
    let mut reader = Reader { message, index };
    reader.message.role = match node.get("role") {
        Some(_) => reader.turn(node),
        None => reader.item(node),
    };
    reader.message
}

struct Reader<'a> {
    message: Message<'a>,
    index: usize,
}

impl<'a> Reader<'a> {
    /// A message with a role.
    fn turn(&mut self, node: &'a Node<'a>) -> Role {
        let (role, output) = match &*node.string("role") {
            "system" => (Role::System, None),
            "developer" => (Role::Developer, None),
            "user" => (Role::User, None),
            "assistant" => (Role::Assistant, None),
            "tool" => (Role::Tool, self.output(node.string("tool_call_id"))),
            "function" => (Role::Tool, self.output(node.string("name"))),
            _ => (Role::Other, None),
        };
        self.message.reasoning.extend(node.list("thinking_blocks"));
        self.content(node.get("content"), output, role == Role::Other);
        for call in node.list("tool_calls") {
            let inner = call.get("function").or(call.get("custom")).unwrap_or(call);
            self.call(call.string("id"), inner);
        }
        if let Some(call) = node.get("function_call") {
            self.call(call.string("name"), call);
        }
        role
    }

    /// A Responses item that is not a message.
    fn item(&mut self, node: &'a Node<'a>) -> Role {
        let id = node.get("call_id").or(node.get("id")).and_then(Node::text).unwrap_or_default();
        match &*node.string("type") {
            "function_call" | "custom_tool_call" | "shell_call" | "local_shell_call"
            | "apply_patch_call" => {
                self.call(id, node);
                Role::Assistant
            }
            "function_call_output"
            | "custom_tool_call_output"
            | "local_shell_call_output"
            | "apply_patch_call_output" => {
                let output = self.output(id);
                self.content(node.get("output"), output, by_program(node));
                Role::Tool
            }
            "shell_call_output" => {
                let output = self.output(id);
                for run in node.list("output") {
                    self.content(run.get("stdout"), output, by_program(node));
                    self.content(run.get("stderr"), output, by_program(node));
                }
                Role::Tool
            }
            "reasoning" => {
                self.message.reasoning.push(node);
                Role::Assistant
            }
            _ => {
                self.message.attachments.push(node);
                Role::Other
            }
        }
    }

    fn content(&mut self, content: Option<&'a Node<'a>>, output: Option<usize>, exact: bool) {
        match content {
            Some(node) if node.is_string() => {
                self.message.texts.push(Text { node, place: None, output, exact })
            }
            Some(node) if node.is_array() => {
                for (at, part) in node.items().iter().enumerate() {
                    let first = self.message.texts.len();
                    self.part(part, output, exact);
                    for text in &mut self.message.texts[first..] {
                        text.place.get_or_insert((node, at));
                    }
                }
            }
            other => self.message.attachments.extend(other),
        }
    }

    fn part(&mut self, part: &'a Node<'a>, output: Option<usize>, exact: bool) {
        self.message.breakpoint |=
            part.get("cache_control").or(part.get("prompt_cache_breakpoint")).is_some();
        match &*part.string("type") {
            _ if part.is_string() => self.content(Some(part), output, exact),
            "text" | "input_text" | "output_text" => {
                let cited =
                    !(part.list("citations").is_empty() && part.list("annotations").is_empty());
                self.content(part.get("text"), output, exact || cited);
            }
            "tool_use" => self.call(part.string("id"), part),
            "tool_result" => {
                let output = self.output(part.string("tool_use_id"));
                self.content(part.get("content"), output, exact);
            }
            "thinking" | "redacted_thinking" => self.message.reasoning.push(part),
            _ => self.message.attachments.push(part),
        }
    }

    fn call(&mut self, id: Cow<'a, str>, node: &'a Node<'a>) {
        let (name, arguments) = (call_name(node), call_arguments(node));
        let (by_program, message) = (by_program(node), self.index);
        self.message.calls.push(Call { id, name, arguments, by_program, message });
    }

    fn output(&mut self, id: Cow<'a, str>) -> Option<usize> {
        self.message.outputs.push(Output { id, call: None });
        Some(self.message.outputs.len() - 1)
    }
}

/// A tool of the provider's own design, such as a shell, goes by the type of its call.
pub(crate) fn call_name<'a>(call: &Node<'a>) -> Cow<'a, str> {
    let built_in = call.get("type").filter(|kind| kind.raw().ends_with("_call\""));
    call.get("name").or(built_in).and_then(Node::text).unwrap_or_default()
}

pub(crate) fn call_arguments<'n, 'a>(call: &'n Node<'a>) -> Option<&'n Node<'a>> {
    ["arguments", "input", "action", "operation"].into_iter().find_map(|key| call.get(key))
}

fn by_program(node: &Node) -> bool {
    node.get("caller").is_some_and(|caller| caller.string("type") != "direct")
}
