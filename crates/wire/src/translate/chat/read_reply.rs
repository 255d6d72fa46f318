//! Chat marks neither the start nor the end of a part, so both are inferred.

use super::USAGE;
use crate::json::Node;
use crate::translate::reply::{Kind, Part, Reply, Slot, Stop};
use crate::translate::seal::Seal;

/// Calls take their `index` as their slot.
const TEXT: Slot = Slot::MAX;
const REASONING: Slot = Slot::MAX - 1;

pub fn whole(body: &Node, reply: &mut Reply) -> bool {
    let Some(message) = body.list("choices").first().and_then(|choice| choice.get("message"))
    else {
        return false;
    };
    reply.start(&body.string("id"));
    for block in message.list("thinking_blocks") {
        add(reply, REASONING, &block.string("thinking"));
        read_seal(block, reply);
    }
    if message.list("thinking_blocks").is_empty() {
        read_reasoning(message, reply);
    }
    read_answer(message, reply);
    read_ending(body, reply);
    true
}

pub fn event(chunk: &Node, reply: &mut Reply) {
    reply.start(&chunk.string("id"));
    if let Some(delta) = chunk.list("choices").first().and_then(|choice| choice.get("delta")) {
        read_reasoning(delta, reply);
        delta.list("thinking_blocks").iter().for_each(|block| read_seal(block, reply));
        read_answer(delta, reply);
    }
    read_ending(chunk, reply);
}

fn read_reasoning(message: &Node, reply: &mut Reply) {
    let text = message.get("reasoning_content").or(message.get("reasoning"));
    add(reply, REASONING, &text.and_then(Node::text).unwrap_or_default());
}

/// LiteLLM passes Anthropic's signatures on; each ends a block.
fn read_seal(block: &Node, reply: &mut Reply) {
    let seal = Seal::of_block(block);
    if seal != Seal::None {
        continue_or_open(reply, REASONING);
        reply.seal(REASONING, seal);
        reply.close(REASONING);
    }
}

fn read_answer(message: &Node, reply: &mut Reply) {
    add(reply, TEXT, &message.string("content"));
    for part in message.list("content") {
        add(reply, TEXT, &part.string("text"));
    }
    let refusal = message.string("refusal");
    if !refusal.is_empty() {
        add(reply, TEXT, &refusal);
        reply.stop = Some(Stop::Refusal);
    }
    for (position, call) in (0..).zip(message.list("tool_calls")) {
        read_call(call, call.number("index").unwrap_or(position).min(REASONING - 1), reply);
    }
}

fn read_call(call: &Node, slot: Slot, reply: &mut Reply) {
    let function = call.get("function").unwrap_or(call);
    let (id, name) = (call.string("id"), function.string("name"));
    // Some servers give every call the same index, and others repeat the id in every chunk.
    let is_new = match reply.parts.iter().rfind(|part| part.slot == slot) {
        Some(Part { kind: Kind::Call { id: known_id, name: known_name }, .. }) => {
            !id.is_empty() && id != *known_id && !name.is_empty() && !known_name.is_empty()
        }
        _ => true,
    };
    if is_new {
        reply.close(slot);
        close_finished_parts(reply);
        reply.open(slot, Kind::Call { id: id.into_owned(), name: String::new() });
    }
    if let Some(Part { kind: Kind::Call { name: known, .. }, .. }) = reply.open_part(slot)
        && known.is_empty()
    {
        *known = name.into_owned();
    }
    if let Some(arguments) = function.get("arguments") {
        reply.append(slot, &arguments.text().unwrap_or(arguments.raw().into()));
    }
}

fn read_ending(body: &Node, reply: &mut Reply) {
    if let Some(usage) = body.get("usage") {
        reply.usage = USAGE.read(usage);
    }
    let stop =
        match &*body.list("choices").first().map(|c| c.string("finish_reason")).unwrap_or_default()
        {
            "" => return,
            "length" => Stop::Length,
            "content_filter" => Stop::Refusal,
            _ => Stop::End,
        };
    reply.stop.get_or_insert(stop);
}

fn add(reply: &mut Reply, slot: Slot, text: &str) {
    if !text.is_empty() {
        continue_or_open(reply, slot);
        reply.append(slot, text);
    }
}

fn continue_or_open(reply: &mut Reply, slot: Slot) {
    if reply.open_part(slot).is_none() {
        close_finished_parts(reply);
        reply.open(slot, if slot == TEXT { Kind::Text } else { Kind::Reasoning(Seal::None) });
    }
}

/// A new part ends those before it, except a call whose arguments are still coming in between.
fn close_finished_parts(reply: &mut Reply) {
    let open = reply.parts.iter_mut().filter(|part| !part.closed);
    open.filter(|part| part.is_well_formed()).for_each(Part::close);
}
