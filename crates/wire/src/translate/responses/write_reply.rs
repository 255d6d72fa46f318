use std::sync::Arc;

use super::USAGE;
use crate::json::Node;
use crate::sse::Frame;
use crate::translate::client::Client;
use crate::translate::failure::Failure;
use crate::translate::reply::{Kind, Reply, Stop};
use crate::translate::request::{ToolKind, arguments_object};
use crate::translate::stream::{Place, Writer, typed_event};
use crate::translate::value::{EMPTY_ARRAY, NULL, Value, object};

/// The settings that a response repeats, each with its default.
const ECHOED: [(&str, &str); 10] = [
    ("instructions", "null"),
    ("max_output_tokens", "null"),
    ("metadata", "{}"),
    ("parallel_tool_calls", "true"),
    ("reasoning", "null"),
    ("temperature", "null"),
    ("text", r#"{"format":{"type":"text"}}"#),
    ("tool_choice", r#""auto""#),
    ("tools", "[]"),
    ("top_p", "null"),
];

pub fn echoed(request: &Node) -> Vec<(&'static str, String)> {
    // Line breaks can only be layout, and many clients read an event from a single line.
    let one_line = |node: &Node| node.raw().replace(['\n', '\r'], "");
    ECHOED.map(|(name, default)| (name, request.get(name).map_or(default.into(), one_line))).into()
}

pub fn whole<'a>(reply: &'a Reply, client: &'a Client) -> Value<'a> {
    let reason = incomplete_reason(reply);
    let state = object! {
        "status": if reason.is_some() { "incomplete" } else { "completed" },
        "error": NULL,
        "incomplete_details": Value::or_null(reason.map(|reason| object! { "reason": reason })),
        "output": output(reply, client),
        "usage": USAGE.write(&reply.usage),
    };
    response(reply, client, state)
}

fn incomplete_reason(reply: &Reply) -> Option<&'static str> {
    match reply.stop_reason() {
        Stop::Length => Some("max_output_tokens"),
        Stop::Refusal => Some("content_filter"),
        _ => None,
    }
}

fn response<'a>(reply: &Reply, client: &'a Client, state: Value<'a>) -> Value<'a> {
    let heading = object! {
        "id": format!("resp_{}", reply.id),
        "object": "response",
        "created_at": client.received_at,
        "model": &client.model,
        "previous_response_id": NULL,
        "store": false,
    };
    let echoed = client.echoed.iter().map(|(name, json)| (*name, Value::Raw(json.into())));
    heading.and(state).and(Value::Object(echoed.collect()))
}

fn output<'a>(reply: &'a Reply, client: &'a Client) -> Vec<Value<'a>> {
    let closed = reply.visible().take_while(|part| part.closed).enumerate();
    closed.map(|(index, part)| item(Place { reply, part, index }, client, true)).collect()
}

/// An item as it is when done, or as it is added.
fn item<'a>(at: Place<'a>, client: &'a Client, done: bool) -> Value<'a> {
    let text = if done { at.part.text.as_str() } else { "" };
    let status = match done {
        false => "in_progress",
        true if at.part.is_well_formed() => "completed",
        true => "incomplete",
    };
    let fields = match &at.part.kind {
        Kind::Text => object! {
            "type": "message",
            "status": status,
            "role": "assistant",
            "content": Vec::from_iter(done.then(|| output_text(text))),
        },
        Kind::Reasoning(seal) => object! {
            "type": "reasoning",
            "summary": Vec::from_iter((!text.is_empty()).then(|| summary_text(text))),
            "encrypted_content": done.then(|| seal.encrypted_content(text)),
        },
        Kind::Call { id, name } => {
            let tool = client.tool(name);
            let named = object! { "name": tool.name, "namespace": tool.namespace };
            let call = match tool.kind {
                ToolKind::Function => {
                    object! { "type": "function_call", "arguments": text }.and(named)
                }
                ToolKind::FreeText => {
                    object! { "type": "custom_tool_call", "input": tool.input(text) }.and(named)
                }
                ToolKind::Search => object! {
                    "type": "tool_search_call",
                    "execution": "client",
                    "arguments": arguments_object(text.into()),
                },
            };
            call.and(object! { "call_id": id, "status": status })
        }
    };
    object! { "id": item_id(at, client) }.and(fields)
}

fn item_id(at: Place, client: &Client) -> String {
    let prefix = match &at.part.kind {
        Kind::Text => "msg",
        Kind::Reasoning(_) => "rs",
        Kind::Call { name, .. } => match client.tool(name).kind {
            ToolKind::Function => "fc",
            ToolKind::FreeText => "ctc",
            ToolKind::Search => "tsc",
        },
    };
    format!("{prefix}_{}_{}", at.reply.id, at.index)
}

fn output_text(text: &str) -> Value<'_> {
    object! { "type": "output_text", "text": text, "annotations": EMPTY_ARRAY }
}

fn summary_text(text: &str) -> Value<'_> {
    object! { "type": "summary_text", "text": text }
}

pub struct Events {
    client: Arc<Client>,
    sent: u64,
}

impl Events {
    pub fn new(client: Arc<Client>) -> Self {
        Self { client, sent: 0 }
    }

    fn event(&mut self, name: &str, fields: Value) -> Frame {
        let numbered = object! { "sequence_number": self.sent }.and(fields);
        self.sent += 1;
        typed_event(&format!("response.{name}"), numbered)
    }

    fn item_event(&mut self, name: &str, at: Place, done: bool) -> Frame {
        let client = Arc::clone(&self.client);
        self.event(name, object! { "output_index": at.index, "item": item(at, &client, done) })
    }

    /// An event about what is inside an item.
    fn inner_event(&mut self, name: &str, at: Place, fields: Value) -> Frame {
        let address = object! {
            "item_id": item_id(at, &self.client),
            "output_index": at.index,
            "content_index": (at.part.kind == Kind::Text).then_some(0_u64),
            "summary_index": matches!(at.part.kind, Kind::Reasoning(_)).then_some(0_u64),
        };
        self.event(name, address.and(fields))
    }

    fn unfinished_event(&mut self, name: &str, reply: &Reply, failure: Option<&Failure>) -> Frame {
        let client = Arc::clone(&self.client);
        let error = failure.map(|failure| {
            // Codex retries on a code that it does not know.
            let other = if failure.status < 500 { "invalid_prompt" } else { "server_error" };
            object! { "code": failure.openai_code().unwrap_or(other), "message": &failure.message }
        });
        let state = object! {
            "status": if failure.is_some() { "failed" } else { "in_progress" },
            "error": Value::or_null(error),
            "incomplete_details": NULL,
            "output": if failure.is_some() { output(reply, &client) } else { Vec::new() },
            "usage": NULL,
        };
        self.event(name, object! { "response": response(reply, &client, state) })
    }
}

impl Writer for Events {
    fn start(&mut self, reply: &Reply, frames: &mut Vec<Frame>) {
        frames.extend(
            ["created", "in_progress"].map(|name| self.unfinished_event(name, reply, None)),
        );
    }

    fn open(&mut self, at: Place, frames: &mut Vec<Frame>) {
        frames.push(self.item_event("output_item.added", at, false));
        let (name, part) = match at.part.kind {
            Kind::Text => ("content_part.added", output_text("")),
            Kind::Reasoning(_) if !at.part.text.is_empty() => {
                ("reasoning_summary_part.added", summary_text(""))
            }
            _ => return,
        };
        frames.push(self.inner_event(name, at, object! { "part": part }));
    }

    fn add(&mut self, at: Place, more: &str, frames: &mut Vec<Frame>) {
        let (name, fields) = match &at.part.kind {
            Kind::Text => ("output_text.delta", object! { "delta": more, "logprobs": EMPTY_ARRAY }),
            Kind::Reasoning(_) => ("reasoning_summary_text.delta", object! { "delta": more }),
            Kind::Call { name, .. } => {
                let tool = self.client.tool(name);
                let name = match tool.kind {
                    ToolKind::Function => "function_call_arguments.delta",
                    ToolKind::FreeText => "custom_tool_call_input.delta",
                    ToolKind::Search => return,
                };
                (name, object! { "delta": tool.live_input(more) })
            }
        };
        frames.push(self.inner_event(name, at, fields));
    }

    fn close(&mut self, at: Place, frames: &mut Vec<Frame>) {
        let text = at.part.text.as_str();
        let events = match &at.part.kind {
            Kind::Text => vec![
                ("output_text.done", object! { "text": text, "logprobs": EMPTY_ARRAY }),
                ("content_part.done", object! { "part": output_text(text) }),
            ],
            Kind::Reasoning(_) if text.is_empty() => Vec::new(),
            Kind::Reasoning(_) => vec![
                ("reasoning_summary_text.done", object! { "text": text }),
                ("reasoning_summary_part.done", object! { "part": summary_text(text) }),
            ],
            Kind::Call { name, .. } => {
                let tool = self.client.tool(name);
                let input = tool.input(text);
                match tool.kind {
                    ToolKind::Function => {
                        vec![("function_call_arguments.done", object! { "arguments": input })]
                    }
                    ToolKind::FreeText => vec![
                        ("custom_tool_call_input.delta", object! { "delta": input.clone() }),
                        ("custom_tool_call_input.done", object! { "input": input }),
                    ],
                    ToolKind::Search => Vec::new(),
                }
            }
        };
        frames.extend(events.into_iter().map(|(name, fields)| self.inner_event(name, at, fields)));
        frames.push(self.item_event("output_item.done", at, true));
    }

    fn finish(&mut self, reply: &Reply, frames: &mut Vec<Frame>) {
        let client = Arc::clone(&self.client);
        let name = if incomplete_reason(reply).is_some() { "incomplete" } else { "completed" };
        frames.push(self.event(name, object! { "response": whole(reply, &client) }));
    }

    fn fail(&mut self, reply: &Reply, failure: &Failure, frames: &mut Vec<Frame>) {
        frames.push(self.unfinished_event("failed", reply, Some(failure)));
    }
}
