//! Splices the streams of Chat: one id and role, calls numbered densely, one ending, usage last.

use serde_json::{Value, json};

use super::whole::{is_cut_short, text_block};
use super::{Event, Out, Progress, Splice, Turn};
use crate::Surface;
use crate::json::{self, Node, Patch};
use crate::sse::Frame;
use crate::turn::{Block, Kind, chat};

/// In a held chunk, the slot that it belongs to.
const SLOT: &str = "germane_slot";

#[derive(Default)]
pub(super) struct Chat {
    /// The first chunk's fields, on which chunks of our own are built.
    envelope: Value,
    role_sent: bool,
    /// Once a call has come without its name, chunks must be rebuilt to be complete.
    rebuilds: bool,
    /// The round's fields other than calls and signed reasoning, as far as they have arrived.
    rest: Value,
    growing: Vec<Growing>,
}

/// A call or a block of signed reasoning while its deltas arrive.
struct Growing {
    field: &'static str,
    index: Option<u64>,
    value: Value,
    /// Set once it is known what the block is, which for a call takes its name.
    slot: Option<usize>,
}

impl Growing {
    fn json(&self) -> String {
        let value = &self.value;
        if self.field == "function_call" {
            json!({self.field: value})
        } else {
            json!({self.field: [value]})
        }
        .to_string()
    }

    fn is_continued_by(&self, field: &str, piece: &Node) -> bool {
        let id = piece.string("id");
        let signed = ["signature", "data"]
            .iter()
            .any(|key| self.value[key].as_str().is_some_and(|s| !s.is_empty()));
        // Some servers give every call the index 0, or none.
        self.field == field
            && self.index == piece.number("index")
            && (id.is_empty() || self.value["id"].as_str().is_none_or(|known| known == id))
            && !signed
    }
}

impl Chat {
    /// Adds a piece to its block. Returns the block's slot with what the client has not had of it.
    fn grow(
        &mut self,
        turn: &mut Turn,
        field: &'static str,
        piece: &Node,
    ) -> Option<(usize, Value)> {
        let at = self.growing.iter().rposition(|block| block.is_continued_by(field, piece));
        let at = at.unwrap_or_else(|| {
            let index = piece.number("index");
            self.growing.push(Growing { field, index, value: json!({}), slot: None });
            self.growing.len() - 1
        });
        let (block, mut piece) = (&mut self.growing[at], piece.to_value());
        piece.as_object_mut()?.shift_remove("index");
        chat::add(&mut block.value, piece.clone());
        if let Some(slot) = block.slot {
            return Some((slot, piece));
        }
        let kind = Block::new(Surface::Chat, block.json()).kind;
        if matches!(&kind, Kind::Call(call) if call.name.is_empty()) {
            return None;
        }
        Some((*block.slot.insert(turn.open(kind)), block.value.clone()))
    }

    /// Sends a chunk of our own through [`Splice::emit`].
    fn send(&mut self, turn: &mut Turn, fields: Value, out: &mut Out) {
        let mut chunk = self.envelope.clone();
        chat::add(&mut chunk, fields);
        let chunk = chunk.to_string();
        if let Ok(data) = json::parse(&chunk) {
            self.emit(turn, Event { frame: &Frame::new(None, &chunk), data: &data }, out);
        }
    }
}

fn with_delta(delta: Value) -> Value {
    json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}]})
}

impl Splice for Chat {
    fn event(&mut self, turn: &mut Turn, event: Event, out: &mut Out) -> Option<Progress> {
        let data = event.data;
        if data.get("error").is_some() {
            out.patched(event, Patch::new(data.raw()));
            return Some(Progress::Failed);
        }
        turn.note_id(&data.string("id"));
        turn.note_usage(data.get("usage"));
        if self.envelope.is_null() && !data.string("id").is_empty() {
            let names = ["id", "object", "created", "model", "system_fingerprint", "service_tier"];
            self.envelope =
                names.iter().filter_map(|&n| Some((n, data.get(n)?.to_value()))).collect();
        }
        let choice = data.list("choices").first();
        let finish =
            choice.and_then(|choice| choice.get("finish_reason")).filter(|r| r.raw() != "\"\"");
        turn.cut_short |= is_cut_short(finish);

        let (mut plain, mut pieces, mut nameless) = (serde_json::Map::new(), Vec::new(), false);
        for field in choice.and_then(|choice| choice.get("delta")).map_or(&[][..], Node::fields) {
            let name = field.name();
            let lists = ["thinking_blocks", "tool_calls", "function_call"];
            let Some(list) = lists.into_iter().find(|list| *list == name) else {
                plain.insert(name.into(), field.to_value());
                continue;
            };
            for piece in if field.is_object() { std::slice::from_ref(field) } else { field.items() }
            {
                match self.grow(turn, list, piece) {
                    Some((slot, piece)) => pieces.push((list, slot, piece)),
                    None => nameless = true,
                }
            }
        }
        if plain.get("role").is_some_and(Value::is_string)
            && std::mem::replace(&mut self.role_sent, true)
        {
            plain.shift_remove("role");
        }
        chat::add(&mut self.rest, plain.clone().into());

        self.rebuilds |= nameless && !turn.setup.hidden_tools.is_empty();
        if turn.is_plain() && !self.rebuilds {
            let mut patch = Patch::new(data.raw());
            turn.name_model(data, &mut patch);
            out.patched(event, patch);
            return finish.map(|_| Progress::Ended);
        }
        if plain.values().any(|value| !value.is_null() && value != "") {
            let mut chunk = with_delta(plain.into());
            chunk["choices"][0]["logprobs"] =
                choice.and_then(|c| c.get("logprobs")).map(Node::to_value).into();
            self.send(turn, chunk, out);
        }
        for (list, slot, piece) in pieces {
            let mut chunk = with_delta(
                json!({list: if list == "function_call" { piece } else { json!([piece]) }}),
            );
            chunk[SLOT] = slot.into();
            self.send(turn, chunk, out);
        }
        if finish.is_some() || data.get("usage").is_some() {
            let ending =
                finish.map(|r| json!({"index": 0, "delta": {}, "finish_reason": r.to_value()}));
            let usage = data.get("usage").map(Node::to_value);
            self.send(turn, json!({"choices": Vec::from_iter(ending), "usage": usage}), out);
        }
        finish.map(|_| Progress::Ended)
    }

    fn emit(&mut self, turn: &mut Turn, event: Event, out: &mut Out) {
        let (data, mut patch) = (event.data, Patch::new(event.data.raw()));
        let choice = data.list("choices").first();
        let finish = choice.and_then(|choice| choice.get("finish_reason"));
        if let Some(slot) = data.number(SLOT).map(|slot| slot as usize) {
            let Some(index) = turn.place_among_its_kind(slot) else {
                return out.held.push(event.frame.clone());
            };
            patch.set_fields(data, &[(SLOT, None)]);
            let delta = choice.and_then(|choice| choice.get("delta"));
            for piece in delta.map_or(&[][..], Node::fields).iter().flat_map(Node::items) {
                turn.seal(slot, piece, &mut patch);
                patch.set_fields(piece, &[("index", Some(&index.to_string()))]);
            }
        } else if (finish.is_some() || data.get("usage").is_some()) && turn.withholds_ending() {
            return out.held.push(event.frame.clone());
        }
        turn.name_model(data, &mut patch);
        turn.correct_stop(finish, &mut patch);
        turn.total_usage(data.get("usage"), &mut patch);
        out.patched(event, patch);
    }

    fn end_round(&mut self, turn: &mut Turn, _: bool) {
        for block in std::mem::take(&mut self.growing) {
            if let Some(slot) = block.slot {
                turn.close(slot, block.json());
            }
        }
        for json in chat::split(std::mem::take(&mut self.rest)) {
            let slot = turn.open(Kind::Other);
            turn.close(slot, json);
        }
    }

    fn say(&mut self, turn: &mut Turn, text: &str, out: &mut Out) {
        turn.show(Block::new(Surface::Chat, text_block(turn, text)));
        self.send(turn, with_delta(json!({"content": text})), out);
    }

    fn fail(&mut self, _: &Turn, error: &Node, out: &mut Out) {
        out.write(None, &json!({"error": error.to_value()}).to_string());
    }
}
