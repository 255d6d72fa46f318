use std::sync::Arc;

use crate::sse::Frame;
use crate::translate::client::Client;
use crate::translate::failure::Failure;
use crate::translate::reply::{Kind, Part, Reply, Stop, Usage};
use crate::translate::request::arguments_object;
use crate::translate::seal::Seal;
use crate::translate::stream::{Place, Writer, typed_event};
use crate::translate::text::Text;
use crate::translate::value::{NULL, Value, object};

pub fn whole<'a>(reply: &'a Reply, client: &'a Client) -> Value<'a> {
    let content = reply.visible().map(|part| block(part, &part.text, client)).collect();
    message(reply, client, content).and(ending(reply))
}

pub fn failure(failure: &Failure) -> Value<'_> {
    let error =
        object! { "type": failure.anthropic_type(), "message": failure.anthropic_message() };
    object! { "type": "error", "error": error }
}

fn message<'a>(reply: &Reply, client: &'a Client, content: Vec<Value<'a>>) -> Value<'a> {
    object! {
        "id": format!("msg_{}", reply.id),
        "type": "message",
        "role": "assistant",
        "model": &client.model,
        "content": content,
        "usage": usage(&reply.usage),
    }
}

fn block<'a>(part: &'a Part, text: &'a str, client: &'a Client) -> Value<'a> {
    match &part.kind {
        Kind::Text => object! { "type": "text", "text": text },
        Kind::Reasoning(seal) => seal.block(Text::new(text)),
        Kind::Call { id, name } => object! {
            "type": "tool_use",
            "id": id,
            "name": client.tool(name).name,
            "input": arguments_object(text.into()),
        },
    }
}

fn ending(reply: &Reply) -> Value<'static> {
    let (reason, string) = match reply.stop_reason() {
        Stop::End => ("end_turn", None),
        Stop::AtString(string) => ("stop_sequence", Some(string)),
        Stop::Calls => ("tool_use", None),
        Stop::Length => ("max_tokens", None),
        Stop::Refusal => ("refusal", None),
    };
    object! { "stop_reason": reason, "stop_sequence": Value::or_null(string) }
}

fn usage(usage: &Usage) -> Value<'static> {
    object! {
        "input_tokens": usage.uncached(),
        "cache_creation_input_tokens": usage.cache_write,
        "cache_read_input_tokens": usage.cache_read,
        "output_tokens": usage.output,
        "output_tokens_details": (usage.reasoning > 0).then(|| object! { "thinking_tokens": usage.reasoning }),
    }
}

/// The seal of a part that is sent as a `thinking` block.
fn thinking_seal(part: &Part) -> Option<&Seal> {
    match &part.kind {
        Kind::Reasoning(Seal::Redacted(_)) | Kind::Text | Kind::Call { .. } => None,
        Kind::Reasoning(seal) => Some(seal),
    }
}

fn delta(at: Place, delta: Value) -> Frame {
    typed_event("content_block_delta", object! { "index": at.index, "delta": delta })
}

pub struct Events {
    client: Arc<Client>,
}

impl Events {
    pub fn new(client: Arc<Client>) -> Self {
        Self { client }
    }
}

impl Writer for Events {
    fn start(&mut self, reply: &Reply, frames: &mut Vec<Frame>) {
        let unfinished = object! { "stop_reason": NULL, "stop_sequence": NULL };
        let message = message(reply, &self.client, Vec::new()).and(unfinished);
        frames.push(typed_event("message_start", object! { "message": message }));
    }

    fn open(&mut self, at: Place, frames: &mut Vec<Frame>) {
        let block = match thinking_seal(at.part) {
            Some(_) => object! { "type": "thinking", "thinking": "", "signature": "" },
            None => block(at.part, "", &self.client),
        };
        frames.push(typed_event(
            "content_block_start",
            object! { "index": at.index, "content_block": block },
        ));
    }

    fn add(&mut self, at: Place, more: &str, frames: &mut Vec<Frame>) {
        let (kind, field) = match at.part.kind {
            Kind::Text => ("text_delta", "text"),
            Kind::Reasoning(_) => ("thinking_delta", "thinking"),
            Kind::Call { .. } => ("input_json_delta", "partial_json"),
        };
        frames.push(delta(at, object! { "type": kind, field: more }));
    }

    fn close(&mut self, at: Place, frames: &mut Vec<Frame>) {
        if let Some(seal) = thinking_seal(at.part) {
            frames.push(delta(
                at,
                object! { "type": "signature_delta", "signature": seal.signature() },
            ));
        }
        frames.push(typed_event("content_block_stop", object! { "index": at.index }));
    }

    fn finish(&mut self, reply: &Reply, frames: &mut Vec<Frame>) {
        let fields = object! { "delta": ending(reply), "usage": usage(&reply.usage) };
        frames.extend([
            typed_event("message_delta", fields),
            typed_event("message_stop", object! {}),
        ]);
    }

    fn fail(&mut self, _: &Reply, cause: &Failure, frames: &mut Vec<Frame>) {
        frames.push(Frame::new(Some("error"), &failure(cause).to_json(0)));
    }

    fn keep_alive(&self) -> Frame {
        typed_event("ping", object! {})
    }
}
