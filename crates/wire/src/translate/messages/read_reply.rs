use crate::json::Node;
use crate::translate::reply::{Kind, Reply, Slot, Stop, Usage};
use crate::translate::seal::Seal;

pub fn whole(message: &Node, reply: &mut Reply) -> bool {
    read_start(message, reply);
    for (slot, block) in (0..).zip(message.list("content")) {
        open(block, slot, reply);
    }
    read_stop(message, reply);
    message.get("content").is_some_and(Node::is_array)
}

pub fn event(event: &Node, reply: &mut Reply) {
    let slot = event.number("index").unwrap_or(0);
    let field = |name| event.get(name).unwrap_or(event);
    match &*event.string("type") {
        "message_start" => read_start(field("message"), reply),
        "content_block_start" => open(field("content_block"), slot, reply),
        "content_block_delta" => read_delta(field("delta"), slot, reply),
        "content_block_stop" => reply.close(slot),
        "message_delta" => {
            read_stop(field("delta"), reply);
            read_usage(field("usage"), &mut reply.usage);
        }
        "message_stop" => reply.finish(),
        _ => {}
    }
}

fn read_start(message: &Node, reply: &mut Reply) {
    reply.start(&message.string("id"));
    if let Some(usage) = message.get("usage") {
        read_usage(usage, &mut reply.usage);
    }
}

fn open(block: &Node, slot: Slot, reply: &mut Reply) {
    let (kind, text) = match &*block.string("type") {
        "text" => (Kind::Text, block.string("text")),
        "thinking" | "redacted_thinking" => {
            (Kind::Reasoning(Seal::of_block(block)), block.string("thinking"))
        }
        "tool_use" => {
            // In a stream, the empty object only holds the place of the deltas.
            let input = block.get("input").filter(|input| !input.fields().is_empty());
            let call =
                Kind::Call { id: block.string("id").into(), name: block.string("name").into() };
            (call, input.map_or("", Node::raw).into())
        }
        _ => return,
    };
    reply.open(slot, kind);
    reply.append(slot, &text);
}

fn read_delta(delta: &Node, slot: Slot, reply: &mut Reply) {
    match &*delta.string("type") {
        "text_delta" => reply.append(slot, &delta.string("text")),
        "thinking_delta" => reply.append(slot, &delta.string("thinking")),
        "input_json_delta" => reply.append(slot, &delta.string("partial_json")),
        "signature_delta" => reply.seal(slot, Seal::of_signature(delta.string("signature"))),
        _ => {}
    }
}

fn read_stop(holder: &Node, reply: &mut Reply) {
    reply.stop = Some(match &*holder.string("stop_reason") {
        "" => return,
        "max_tokens" | "model_context_window_exceeded" | "schema_enforcement_failed" => {
            Stop::Length
        }
        "refusal" => Stop::Refusal,
        "stop_sequence" => Stop::AtString(holder.string("stop_sequence").into()),
        _ => Stop::End,
    });
}

/// Counts are cumulative, and a later event may leave some out.
fn read_usage(counts: &Node, usage: &mut Usage) {
    let uncached = counts.number("input_tokens").unwrap_or(usage.uncached());
    let thinking =
        counts.get("output_tokens_details").and_then(|details| details.number("thinking_tokens"));
    usage.cache_read = counts.number("cache_read_input_tokens").unwrap_or(usage.cache_read);
    usage.cache_write = counts.number("cache_creation_input_tokens").unwrap_or(usage.cache_write);
    usage.input = uncached.saturating_add(usage.cache_read).saturating_add(usage.cache_write);
    usage.output = counts.number("output_tokens").unwrap_or(usage.output);
    usage.reasoning = thinking.unwrap_or(usage.reasoning);
}
