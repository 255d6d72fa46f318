//! Splices the streams of Messages: one start, blocks numbered densely, one ending.

use rustc_hash::FxHashMap;

use super::whole::{is_cut_short, text_block};
use super::{Event, Out, Progress, Splice, Turn};
use crate::Surface;
use crate::json::{self, Node, Patch, quote};
use crate::turn::{Block, Kind};

#[derive(Default)]
pub(super) struct Messages {
    /// By the provider's index.
    blocks: FxHashMap<u64, Growing>,
}

/// A block while its deltas arrive. Texts stay escaped, so a pair of surrogates may be split.
#[derive(Default)]
struct Growing {
    slot: usize,
    start: String,
    texts: Vec<(String, String)>,
    input: String,
    citations: Vec<String>,
}

impl Growing {
    fn add(&mut self, delta: &Node) {
        for field in delta.fields().iter().filter(|field| !field.is_named("type")) {
            match &*field.name() {
                "partial_json" => self.input += &field.text().unwrap_or_default(),
                "citation" => self.citations.push(field.raw().to_owned()),
                name if field.is_string() => {
                    let at = self.texts.iter().position(|(known, _)| known == name).unwrap_or_else(
                        || {
                            self.texts.push((name.to_owned(), String::new()));
                            self.texts.len() - 1
                        },
                    );
                    if name == "signature" {
                        self.texts[at].1.clear();
                    }
                    self.texts[at].1 += field.escaped();
                }
                _ => {}
            }
        }
    }

    /// The block as a whole reply would have it.
    fn finish(&mut self) -> String {
        let Self { start, texts, input, citations, .. } =
            std::mem::replace(self, Self { slot: self.slot, ..Self::default() });
        let Ok(block) = json::parse(&start) else { return start };
        let opening =
            |name: &str| block.get(name).filter(|_| name != "signature").map_or("", Node::escaped);
        let mut fields: Vec<_> = texts
            .iter()
            .map(|(name, text)| (&**name, format!("\"{}{text}\"", opening(name))))
            .collect();
        if !citations.is_empty() {
            fields.push(("citations", format!("[{}]", citations.join(","))));
        }
        if json::parse(&input).is_ok() {
            fields.push(("input", input));
        }
        let changes: Vec<_> = fields.iter().map(|(name, json)| (*name, Some(&**json))).collect();
        let mut patch = Patch::new(&start);
        patch.set_fields(&block, &changes);
        patch.apply().into_owned()
    }
}

impl Splice for Messages {
    fn event(&mut self, turn: &mut Turn, event: Event, out: &mut Out) -> Option<Progress> {
        let (data, mut progress) = (event.data, None);
        let index = data.number("index").unwrap_or_default();
        match (&*data.string("type"), self.blocks.get_mut(&index)) {
            ("message_start", _) => {
                let message = data.get("message").unwrap_or(data);
                turn.note_id(&message.string("id"));
                turn.note_usage(message.get("usage"));
            }
            ("content_block_start", _) => {
                let block = data.get("content_block").unwrap_or(data);
                let slot = turn.open(Kind::of(Surface::Messages, block));
                self.blocks.insert(
                    index,
                    Growing { slot, start: block.raw().into(), ..Growing::default() },
                );
            }
            ("content_block_delta", Some(block)) => block.add(data.get("delta").unwrap_or(data)),
            ("content_block_stop", Some(block)) => turn.close(block.slot, block.finish()),
            ("message_delta", _) => {
                turn.note_usage(data.get("usage"));
                turn.cut_short |=
                    is_cut_short(data.get("delta").and_then(|d| d.get("stop_reason")));
            }
            ("message_stop", _) => progress = Some(Progress::Ended),
            ("error", _) => progress = Some(Progress::Failed),
            _ => {}
        }
        self.emit(turn, event, out);
        progress
    }

    fn emit(&mut self, turn: &mut Turn, event: Event, out: &mut Out) {
        let (data, mut patch) = (event.data, Patch::new(event.data.raw()));
        let block = data.number("index").and_then(|index| self.blocks.get(&index));
        match (&*data.string("type"), block.zip(data.get("index"))) {
            ("message_start", _) if turn.is_follow_up() => return,
            ("message_start", _) => {
                turn.name_model(data.get("message").unwrap_or(data), &mut patch)
            }
            ("message_delta" | "message_stop", _) if turn.withholds_ending() => {
                return out.held.push(event.frame.clone());
            }
            ("message_delta", _) => {
                turn.total_usage(data.get("usage"), &mut patch);
                turn.correct_stop(data.get("delta").and_then(|d| d.get("stop_reason")), &mut patch);
            }
            (_, Some((block, index))) => {
                let Some(place) = turn.place(block.slot) else {
                    return out.held.push(event.frame.clone());
                };
                if !turn.is_plain() {
                    patch.replace(index, place.to_string());
                    let content = data.get("delta").or(data.get("content_block"));
                    turn.seal(block.slot, content.unwrap_or(data), &mut patch);
                }
            }
            _ => {}
        }
        out.patched(event, patch);
    }

    fn end_round(&mut self, _: &mut Turn, follows: bool) {
        if follows {
            self.blocks.clear();
        }
    }

    fn say(&mut self, turn: &mut Turn, text: &str, out: &mut Out) {
        let index = turn.show(Block::new(Surface::Messages, text_block(turn, text)));
        let delta = format!(r#","delta":{{"type":"text_delta","text":{}}}"#, quote(text));
        for (name, rest) in [
            ("content_block_start", r#","content_block":{"type":"text","text":""}"#),
            ("content_block_delta", &delta),
            ("content_block_stop", ""),
        ] {
            out.write(Some(name), &format!(r#"{{"type":"{name}","index":{index}{rest}}}"#));
        }
    }

    fn fail(&mut self, _: &Turn, error: &Node, out: &mut Out) {
        out.write(Some("error"), &format!(r#"{{"type":"error","error":{}}}"#, error.to_value()));
    }
}
