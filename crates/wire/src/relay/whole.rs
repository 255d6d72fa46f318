//! Replies that are not streamed.

use super::{Turn, responses};
use crate::Surface;
use crate::json::{Node, Patch, quote};
use crate::turn::{self, Block, chat};

pub(super) fn read(turn: &mut Turn, reply: &Node) {
    turn.note_id(&reply.string("id"));
    turn.note_usage(reply.get("usage"));
    turn.cut_short = is_cut_short(stop_reason(turn.surface(), reply));
    let blocks = turn::blocks(turn.surface(), reply);
    let retrieves = blocks.iter().any(|block| turn.is_hidden(&block.kind));
    for Block { kind, json } in blocks {
        if retrieves && matches!(kind, turn::Kind::Call(_)) {
            turn.hold();
        }
        if let Some(carrier) = turn.carrier_before(&kind) {
            turn.show(carrier);
        }
        let slot = turn.open(kind);
        turn.close(slot, json);
    }
}

pub(super) fn write(turn: &mut Turn, last: &Node, notice: Option<&str>) -> Option<String> {
    let (surface, mut patch) = (turn.surface(), Patch::new(last.raw()));
    if let Some(notice) = notice {
        turn.show(Block::new(surface, text_block(turn, notice)));
    }
    turn.name_model(last, &mut patch);
    if surface == Surface::Responses {
        responses::hide_tools(turn, last, &mut patch);
    }
    if !turn.is_plain() {
        turn.total_usage(last.get("usage"), &mut patch);
        turn.correct_stop(stop_reason(surface, last), &mut patch);
        let (place, content) = match surface {
            Surface::Messages => (last.get("content"), turn.shown_list()),
            Surface::Responses => (last.get("output"), turn.shown_list()),
            Surface::Chat => {
                let blocks: Vec<&str> = turn.shown.iter().map(|block| &*block.json).collect();
                let choice = last.list("choices").first();
                (choice.and_then(|choice| choice.get("message")), chat::join(&blocks).to_string())
            }
        };
        if let Some(place) = place {
            patch.replace(place, content);
        }
    }
    (!patch.is_empty()).then(|| patch.apply().into_owned())
}

/// A block of text that is ours, not the model's.
pub(super) fn text_block(turn: &Turn, text: &str) -> String {
    let text = quote(text);
    match turn.surface() {
        Surface::Chat => format!(r#"{{"content":{text}}}"#),
        Surface::Messages => format!(r#"{{"type":"text","text":{text}}}"#),
        Surface::Responses => {
            let id = turn.ids.as_ref().map_or("", |(_, id)| id.trim_start_matches("resp_"));
            let id = quote(&format!("msg_{id}"));
            let part = format!(r#"{{"type":"output_text","text":{text},"annotations":[]}}"#);
            format!(
                r#"{{"type":"message","id":{id},"role":"assistant","status":"completed","content":[{part}]}}"#
            )
        }
    }
}

fn stop_reason<'n, 'a>(surface: Surface, reply: &'n Node<'a>) -> Option<&'n Node<'a>> {
    match surface {
        Surface::Chat => reply.list("choices").first()?.get("finish_reason"),
        Surface::Responses => reply.get("status"),
        Surface::Messages => reply.get("stop_reason"),
    }
}

/// Whether a reason for stopping, on any surface, means that the model could not finish.
pub(super) fn is_cut_short(reason: Option<&Node>) -> bool {
    let finished = ["tool_use", "end_turn", "tool_calls", "function_call", "stop", "completed"];
    reason.and_then(Node::text).is_some_and(|reason| !finished.contains(&&*reason))
}
