use std::sync::Arc;

use super::{FOLLOWS, USAGE};
use crate::sse::Frame;
use crate::translate::client::Client;
use crate::translate::failure::Failure;
use crate::translate::openai;
use crate::translate::reply::{Kind, Part, Reply, Stop};
use crate::translate::request::ToolKind;
use crate::translate::seal::Seal;
use crate::translate::stream::{Place, Writer};
use crate::translate::text::Text;
use crate::translate::value::{EMPTY_ARRAY, NULL, Value, object};

pub fn whole<'a>(reply: &'a Reply, client: &'a Client) -> Value<'a> {
    let (mut content, mut reasoning) = (String::new(), String::new());
    let (mut calls, mut thinking) = (Vec::new(), ThinkingBlocks::default());
    let mut blocks = Vec::new();
    for part in reply.visible() {
        blocks.extend(thinking.after(part));
        match &part.kind {
            Kind::Text => content.push_str(&part.text),
            Kind::Reasoning(_) => reasoning.push_str(&part.text),
            Kind::Call { id, name } => calls.push(call(client, id, name, Some(&part.text))),
        }
    }
    let message = object! {
        "role": "assistant",
        "content": Value::or_null((!content.is_empty() || calls.is_empty()).then_some(content)),
        "refusal": NULL,
        "reasoning_content": (!reasoning.is_empty()).then_some(reasoning),
        "thinking_blocks": Value::unless_empty(blocks),
    };
    let calls = if client.uses_legacy_functions {
        object! { "function_call": calls.into_iter().next() }
    } else {
        object! { "tool_calls": Value::unless_empty(calls) }
    };
    let choice = object! {
        "index": 0_u64,
        "message": message.and(calls),
        "logprobs": NULL,
        "finish_reason": finish_reason(reply, client),
    };
    heading(reply, client, "chat.completion")
        .and(object! { "choices": vec![choice], "usage": USAGE.write(&reply.usage) })
}

fn heading<'a>(reply: &Reply, client: &'a Client, kind: &'a str) -> Value<'a> {
    object! {
        "id": format!("chatcmpl-{}", reply.id),
        "object": kind,
        "created": client.received_at,
        "model": &client.model,
    }
}

fn finish_reason(reply: &Reply, client: &Client) -> &'static str {
    match reply.stop_reason() {
        Stop::End | Stop::AtString(_) => "stop",
        Stop::Calls if client.uses_legacy_functions => "function_call",
        Stop::Calls => "tool_calls",
        Stop::Length => "length",
        Stop::Refusal => "content_filter",
    }
}

/// A call, with its arguments if they are complete.
fn call<'a>(
    client: &'a Client,
    id: &'a str,
    name: &'a str,
    arguments: Option<&'a str>,
) -> Value<'a> {
    let tool = client.tool(name);
    let (kind, field) = spelling(tool.kind);
    let input = arguments.map(|arguments| tool.input(arguments)).unwrap_or_default();
    let details = object! { "name": tool.name, field: input };
    if client.uses_legacy_functions {
        details
    } else {
        object! { "id": id, "type": kind, kind: details }
    }
}

/// A call's type, and the field that holds its input.
fn spelling(kind: ToolKind) -> (&'static str, &'static str) {
    if kind == ToolKind::FreeText { ("custom", "input") } else { ("function", "arguments") }
}

/// Makes the `thinking_blocks` of a reply from its parts, given in order.
#[derive(Default)]
struct ThinkingBlocks {
    since_last_block: Vec<Value<'static>>,
}

impl ThinkingBlocks {
    fn after<'a>(&mut self, part: &'a Part) -> Option<Value<'a>> {
        match &part.kind {
            Kind::Text => self.since_last_block.push(part.text.len().into()),
            Kind::Call { .. } => self.since_last_block.push("call".into()),
            Kind::Reasoning(Seal::None) => {}
            Kind::Reasoning(seal) => {
                let follows = Value::unless_empty(std::mem::take(&mut self.since_last_block));
                return Some(seal.block(Text::new(&part.text)).and(object! { FOLLOWS: follows }));
            }
        }
        None
    }
}

pub struct Events {
    client: Arc<Client>,
    thinking: ThinkingBlocks,
    closed_blocks: usize,
    closed_calls: usize,
}

impl Events {
    pub fn new(client: Arc<Client>) -> Self {
        Self { client, thinking: ThinkingBlocks::default(), closed_blocks: 0, closed_calls: 0 }
    }

    fn chunk(&self, reply: &Reply, choices: Value, usage: Value) -> Frame {
        let fields =
            object! { "choices": choices, "usage": self.client.wants_usage.then_some(usage) };
        let chunk = heading(reply, &self.client, "chat.completion.chunk").and(fields);
        Frame::new(None, &chunk.to_json(0))
    }

    fn choice(&self, reply: &Reply, delta: Value, finish_reason: Value) -> Frame {
        let choice = object! { "index": 0_u64, "delta": delta, "finish_reason": finish_reason };
        self.chunk(reply, vec![choice].into(), NULL)
    }

    fn call_delta(&self, reply: &Reply, fields: Value) -> Option<Frame> {
        let delta = match self.client.uses_legacy_functions {
            // A legacy message has room for one call only.
            true if self.closed_calls > 0 => return None,
            true => object! { "function_call": fields },
            false => {
                object! { "tool_calls": vec![object! { "index": self.closed_calls }.and(fields)] }
            }
        };
        Some(self.choice(reply, delta, NULL))
    }

    fn input_delta(&self, reply: &Reply, kind: ToolKind, more: &str) -> Option<Frame> {
        let (kind, field) = spelling(kind);
        let details = object! { field: more };
        let fields = if self.client.uses_legacy_functions {
            details
        } else {
            object! { kind: details }
        };
        self.call_delta(reply, fields)
    }
}

impl Writer for Events {
    fn start(&mut self, reply: &Reply, frames: &mut Vec<Frame>) {
        frames.push(self.choice(reply, object! { "role": "assistant", "content": NULL }, NULL));
    }

    fn open(&mut self, at: Place, frames: &mut Vec<Frame>) {
        if let Kind::Call { id, name } = &at.part.kind {
            frames.extend(self.call_delta(at.reply, call(&self.client, id, name, None)));
        }
    }

    fn add(&mut self, at: Place, more: &str, frames: &mut Vec<Frame>) {
        let field = match &at.part.kind {
            Kind::Text => "content",
            Kind::Reasoning(_) => "reasoning_content",
            Kind::Call { name, .. } => {
                let tool = self.client.tool(name);
                return frames.extend(self.input_delta(at.reply, tool.kind, tool.live_input(more)));
            }
        };
        frames.push(self.choice(at.reply, object! { field: more }, NULL));
    }

    fn close(&mut self, at: Place, frames: &mut Vec<Frame>) {
        if let Some(block) = self.thinking.after(at.part) {
            // OpenAI's SDK merges the entries of any list in a delta by their `index`.
            let blocks = vec![object! { "index": self.closed_blocks }.and(block)];
            frames.push(self.choice(at.reply, object! { "thinking_blocks": blocks }, NULL));
            self.closed_blocks += 1;
        }
        if let Kind::Call { name, .. } = &at.part.kind {
            let tool = self.client.tool(name);
            if tool.kind == ToolKind::FreeText {
                frames.extend(self.input_delta(at.reply, tool.kind, &tool.input(&at.part.text)));
            }
            self.closed_calls += 1;
        }
    }

    fn finish(&mut self, reply: &Reply, frames: &mut Vec<Frame>) {
        let says_nothing = reply.visible().all(|part| matches!(part.kind, Kind::Reasoning(_)));
        let delta = object! { "content": says_nothing.then_some("") };
        frames.push(self.choice(reply, delta, finish_reason(reply, &self.client).into()));
        if self.client.wants_usage {
            frames.push(self.chunk(reply, EMPTY_ARRAY, USAGE.write(&reply.usage)));
        }
        frames.push(Frame::new(None, "[DONE]"));
    }

    fn fail(&mut self, _: &Reply, failure: &Failure, frames: &mut Vec<Frame>) {
        frames.push(Frame::new(None, &openai::write_failure(failure).to_json(0)));
    }
}
