use super::{USAGE, reasoning_text};
use crate::json::Node;
use crate::translate::failure::Failure;
use crate::translate::reply::{Kind, Reply, Slot, Stop};
use crate::translate::seal::Seal;

pub fn whole(response: &Node, reply: &mut Reply) -> bool {
    read_final(response, reply);
    response.get("output").is_some_and(Node::is_array)
}

pub fn event(event: &Node, reply: &mut Reply) {
    let slot = event.number("output_index").unwrap_or(0);
    let subject = event.get("item").or(event.get("response")).unwrap_or(event);
    match event.string("type").trim_start_matches("response.") {
        "created" | "in_progress" => reply.start(&subject.string("id")),
        "output_item.added" => open(subject, slot, reply),
        "output_item.done" => complete(subject, slot, reply),
        "reasoning_summary_part.added" if event.number("summary_index") > Some(0) => {
            reply.append(slot, "\n\n");
        }
        "output_text.delta"
        | "refusal.delta"
        | "reasoning_summary_text.delta"
        | "reasoning_text.delta"
        | "function_call_arguments.delta" => reply.append(slot, &event.string("delta")),
        "completed" | "incomplete" => {
            read_final(subject, reply);
            reply.finish();
        }
        "failed" => reply.fail(Failure::bad_gateway("the upstream failed and gave no reason")),
        _ => {}
    }
}

fn read_final(response: &Node, reply: &mut Reply) {
    reply.start(&response.string("id"));
    // After a stream, the items are known already, and some servers number them otherwise here.
    if reply.parts.is_empty() {
        (0..).zip(response.list("output")).for_each(|(slot, item)| complete(item, slot, reply));
    }
    if let Some(usage) = response.get("usage") {
        reply.usage = USAGE.read(usage);
    }
    let reason = response.get("incomplete_details").map(|details| details.string("reason"));
    let mut content = response.list("output").iter().flat_map(|item| item.list("content"));
    reply.stop = Some(match reason.as_deref() {
        Some("content_filter") => Stop::Refusal,
        _ if response.string("status") == "incomplete" => Stop::Length,
        _ if content.any(|part| part.get("refusal").is_some()) => Stop::Refusal,
        _ => Stop::End,
    });
}

fn open(item: &Node, slot: Slot, reply: &mut Reply) {
    let kind = match &*item.string("type") {
        "message" => Kind::Text,
        "reasoning" => Kind::Reasoning(Seal::None),
        "function_call" => {
            Kind::Call { id: item.string("call_id").into(), name: item.string("name").into() }
        }
        _ => return,
    };
    reply.close(slot);
    reply.open(slot, kind);
}

/// Takes from a finished item whatever its deltas did not bring.
fn complete(item: &Node, slot: Slot, reply: &mut Reply) {
    if reply.open_part(slot).is_none() {
        open(item, slot, reply);
    }
    let text = match &*item.string("type") {
        "reasoning" => {
            let (seal, text) = Seal::of_item(item);
            reply.seal(slot, seal);
            text.unwrap_or_else(|| reasoning_text(item))
        }
        "function_call" => item.string("arguments").into_owned(),
        _ => item
            .list("content")
            .iter()
            .flat_map(|part| [part.string("text"), part.string("refusal")])
            .collect(),
    };
    if let Some(rest) = reply.open_part(slot).and_then(|part| text.strip_prefix(&part.text)) {
        reply.append(slot, rest);
    }
    reply.close(slot);
}
