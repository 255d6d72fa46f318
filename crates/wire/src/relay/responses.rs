//! Splices the streams of Responses: one id, items and events numbered densely, one final output.

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::whole::{is_cut_short, text_block};
use super::{Event, Out, Progress, Splice, Turn};
use crate::Surface;
use crate::json::{self, Node, Patch, quote};
use crate::turn::{Block, Kind};

#[derive(Default)]
pub(super) struct Responses {
    /// Each item's slot, by the provider's `output_index`.
    slots: FxHashMap<u64, usize>,
    /// The next `sequence_number`.
    sequence: u64,
}

impl Responses {
    fn write(&mut self, name: &str, mut fields: Value, out: &mut Out) {
        fields["type"] = name.into();
        fields["sequence_number"] = self.sequence.into();
        self.sequence = self.sequence.saturating_add(1);
        out.write(Some(name), &fields.to_string());
    }

    /// Streams an item of our own.
    fn write_item(&mut self, turn: &mut Turn, block: Block, out: &mut Out) {
        let item = json::parse(&block.json).map(|item| item.to_value()).unwrap_or_default();
        let (index, mut empty) = (turn.show(block), item.clone());
        let parts = empty.get_mut("content").map(|parts| std::mem::replace(parts, json!([])));
        self.write(
            "response.output_item.added",
            json!({"output_index": index, "item": empty}),
            out,
        );
        if let Some(part) = parts.as_ref().and_then(|parts| parts.get(0)) {
            let blank = json!({"type": "output_text", "text": "", "annotations": []});
            for (name, field, value) in [
                ("response.content_part.added", "part", &blank),
                ("response.output_text.delta", "delta", &part["text"]),
                ("response.output_text.done", "text", &part["text"]),
                ("response.content_part.done", "part", part),
            ] {
                let fields = json!({
                    "item_id": item["id"], "output_index": index, "content_index": 0,
                    "logprobs": [], field: value
                });
                self.write(name, fields, out);
            }
        }
        self.write("response.output_item.done", json!({"output_index": index, "item": item}), out);
    }

    fn slot(&mut self, turn: &mut Turn, index: u64, item: &Node, out: &mut Out) -> usize {
        if let Some(&slot) = self.slots.get(&index) {
            return slot;
        }
        let kind = Kind::of(Surface::Responses, item);
        if let Some(carrier) = turn.carrier_before(&kind) {
            self.write_item(turn, carrier, out);
        }
        *self.slots.entry(index).or_insert(turn.open(kind))
    }
}

impl Splice for Responses {
    fn event(&mut self, turn: &mut Turn, event: Event, out: &mut Out) -> Option<Progress> {
        let (data, name) = (event.data, event.data.string("type"));
        if let Some(response) = data.get("response") {
            turn.note_id(&response.string("id"));
            turn.note_usage(response.get("usage"));
        }
        if let Some(item) = data.get("item").filter(|_| name.starts_with("response.output_item.")) {
            // Some servers number nothing, and then send each item once.
            let index = data.number("output_index").unwrap_or(self.slots.len() as u64);
            let slot = self.slot(turn, index, item, out);
            if name.ends_with(".done") {
                turn.close(slot, item.raw().to_owned());
            }
        }
        let progress = match &*name {
            "response.completed" | "response.incomplete" => Some(Progress::Ended),
            "response.failed" | "error" => Some(Progress::Failed),
            _ => None,
        };
        if progress == Some(Progress::Ended) {
            turn.cut_short = is_cut_short(data.get("response").and_then(|r| r.get("status")));
        }
        self.emit(turn, event, out);
        progress
    }

    fn emit(&mut self, turn: &mut Turn, event: Event, out: &mut Out) {
        let (data, mut patch) = (event.data, Patch::new(event.data.raw()));
        let name = data.string("type");
        let slot = data.number("output_index").and_then(|index| self.slots.get(&index));
        if let Some((&slot, index)) = slot.zip(data.get("output_index")) {
            let Some(place) = turn.place(slot) else { return out.held.push(event.frame.clone()) };
            if !turn.is_plain() {
                patch.replace(index, place.to_string());
            }
            if let Some(item) = data.get("item").filter(|_| name.ends_with(".done")) {
                turn.seal(slot, item, &mut patch);
            }
        } else if let Some(response) = data.get("response") {
            let ends = matches!(&*name, "response.completed" | "response.incomplete");
            if ends && turn.withholds_ending() {
                return out.held.push(event.frame.clone());
            } else if !ends && name != "response.failed" && turn.is_follow_up() {
                return;
            }
            turn.name_model(response, &mut patch);
            hide_tools(turn, response, &mut patch);
            if !turn.is_plain() {
                let id = turn.ids.as_ref().map(|(first, _)| quote(first));
                patch.set_fields(
                    response,
                    &[("id", id.as_deref()), ("output", Some(&turn.shown_list()))],
                );
                turn.total_usage(response.get("usage"), &mut patch);
            }
        }
        if let Some(number) = data.get("sequence_number") {
            match number.raw().parse() {
                Ok(number) if turn.is_plain() => self.sequence = number,
                _ => patch.replace(number, self.sequence.to_string()),
            }
            self.sequence = self.sequence.saturating_add(1);
        }
        out.patched(event, patch);
    }

    fn end_round(&mut self, _: &mut Turn, follows: bool) {
        if follows {
            self.slots.clear();
        }
    }

    fn say(&mut self, turn: &mut Turn, text: &str, out: &mut Out) {
        self.write_item(turn, Block::new(Surface::Responses, text_block(turn, text)), out);
    }

    /// Codex acts on `response.failed`, and the SDKs raise only on a nested `error`.
    fn fail(&mut self, turn: &Turn, error: &Node, out: &mut Out) {
        let error = error.to_value();
        let code = error["code"].as_str().filter(|code| code.parse::<u16>().is_err());
        let (code, message) = (code.unwrap_or("server_error"), &error["message"]);
        if let Some((id, _)) = &turn.ids {
            let response = json!({
                "id": id, "object": "response", "status": "failed", "output": [],
                "error": {"code": code, "message": message}
            });
            self.write("response.failed", json!({"response": response}), out);
        }
        self.write(
            "error",
            json!({"code": code, "message": message, "param": null, "error": error}),
            out,
        );
    }
}

/// A response repeats the request's tools.
pub(super) fn hide_tools(turn: &Turn, response: &Node, patch: &mut Patch) {
    let (hidden, declared) = (&turn.setup.hidden_tools, &turn.setup.declared_tools);
    let is_ours = |name: &str| hidden.contains(&name) && !declared.contains(&name);
    if let Some(tools) = response.get("tools").filter(|tools| tools.is_array()) {
        patch.edit_members(tools, |tool| !is_ours(&tool.string("name")), &[]);
    }
}
