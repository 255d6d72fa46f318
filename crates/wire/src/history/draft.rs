//! Turns a selection into messages, and counts it exactly.

use std::borrow::Cow;
use std::ops::Range;

use germane::{Reason, render_part};
use rayon::prelude::*;

use super::inventory::{Inventory, PARALLEL_BYTES, Slot};
use super::size::{PER_CONVERSATION, PER_MESSAGE};
use super::stub::{self, Stub};
use super::{Compacted, Entry, Stored};
use crate::conversation::{Message, Role};
use crate::json::{Node, Patch, quote};
use crate::{Surface, reasoning};

/// A conversation as one selection would leave it.
pub(super) struct Draft {
    /// The exact size, with the tool.
    pub tokens: usize,
    cuts: Vec<Cut>,
}

/// A message that loses text, or a run of messages that is folded.
struct Cut {
    messages: Range<usize>,
    key: String,
    stub: String,
    /// Which of a message's texts are replaced, and what stays of each. `None` for a fold.
    texts: Option<Vec<(usize, String)>>,
}

impl Draft {
    pub fn new(inventory: &Inventory, folds: &[Range<usize>], kept: &[Option<Reason>]) -> Self {
        let count = |text: &str| inventory.settings.tokenizer.count(text);
        let cut = |slot| remainder(inventory, slot, kept);
        let mut remainders: Vec<_> = match inventory.document.text().len() >= PARALLEL_BYTES {
            true => inventory.slots.par_iter().map(cut).collect(),
            false => inventory.slots.iter().map(cut).collect(),
        };
        let (mut keys, mut folds) = (inventory.keys.clone(), folds.iter().peekable());
        let (mut tokens, mut cuts, mut index) = (PER_CONVERSATION, Vec::new(), 0);
        while let Some(item) = inventory.items.get(index) {
            if let Some(fold) = folds.next_if(|fold| fold.start == index) {
                let stub =
                    Stub::for_messages(fold.start, fold.end - 1, transcript_lines(inventory, fold));
                let key = keys.issue(&stub.name);
                let stub = stub.text(&key);
                tokens += PER_MESSAGE + count(&stub);
                cuts.push(Cut { messages: fold.clone(), key, stub, texts: None });
                index = fold.end;
                continue;
            }
            let mut texts = Vec::new();
            tokens += item.fixed;
            for at in item.slots.clone() {
                let slot = &inventory.slots[at];
                match remainders[at].take() {
                    Some((text, size)) => {
                        tokens += size;
                        texts.push((slot.text, text));
                    }
                    None => tokens += slot.tokens,
                }
            }
            if let Some(stub) = item.stub.as_ref().filter(|_| !texts.is_empty()) {
                let key = keys.issue(&stub.name);
                let stub = stub.text(&key);
                tokens += count(&stub) * texts.len();
                if is_one_stub(inventory, &inventory.messages[index], &texts) {
                    tokens -= count(&stub) * (texts.len() - 1);
                }
                cuts.push(Cut { messages: index..index + 1, key, stub, texts: Some(texts) });
            }
            index += 1;
        }
        let mut draft = Self { tokens, cuts };
        draft.tokens += inventory.tool_tokens(&draft.keys());
        draft
    }

    pub fn removes_text(&self) -> bool {
        !self.cuts.is_empty()
    }

    fn keys(&self) -> Vec<&str> {
        self.cuts.iter().map(|cut| cut.key.as_str()).collect()
    }

    pub fn write<'a>(self, inventory: &Inventory<'_, 'a>, original_tokens: usize) -> Compacted<'a> {
        let tool = Some(stub::tool(inventory.surface, &self.keys()));
        let (mut messages, mut cache, mut tokens) = (Vec::new(), Vec::new(), self.tokens);
        let (mut cuts, mut index) = (self.cuts.into_iter().peekable(), 0);
        while let Some(message) = inventory.messages.get(index) {
            let cut = cuts.next_if(|cut| cut.messages.start == index);
            let mut patch = Patch::new(message.node.raw());
            match cut {
                Some(Cut { messages: fold, key, stub, texts: None }) => {
                    messages.push(Entry::New(format!(
                        r#"{{"role":"user","content":{}}}"#,
                        quote(&stub)
                    )));
                    cache.push(Stored {
                        key,
                        json: transcript(&inventory.messages[fold.clone()]).into(),
                        content_of: None,
                    });
                    index = fold.end;
                    continue;
                }
                Some(Cut { key, stub, texts: Some(texts), .. }) => {
                    replace_texts(inventory, &mut patch, message, &texts, &stub);
                    let json = joined_texts(message);
                    let is_content = message.node.get("content").is_some_and(|it| it.raw() == json);
                    cache.push(Stored { key, json, content_of: is_content.then_some(index) });
                }
                None => {}
            }
            // A signature covers the tools and all earlier content, so none outlives a compression.
            let surface = inventory.surface;
            if surface == Surface::Responses || reasoning::remove(&mut patch, surface, message) {
                messages.push(match patch.apply() {
                    Cow::Borrowed(json) => Entry::Same(index, json),
                    Cow::Owned(json) => Entry::New(json),
                });
            } else {
                tokens -= inventory.items[index].fixed;
            }
            index += 1;
        }
        let (skipped, missed) = (None, None);
        Compacted {
            messages,
            original_tokens,
            compressed_tokens: tokens,
            cache,
            tool,
            skipped,
            missed,
        }
    }
}

/// What stands before a slot's stub, with its tokens, or `None` if the slot stays whole.
fn remainder(
    inventory: &Inventory,
    slot: &Slot,
    kept: &[Option<Reason>],
) -> Option<(String, usize)> {
    let stub_tokens = slot.stub_tokens?;
    let Some(part) = slot.part else { return Some(Default::default()) };
    let segments = &kept[inventory.document.part(part)];
    if segments.iter().all(Option::is_some) {
        return None;
    } else if !segments.contains(&Some(Reason::Chosen)) {
        return Some(Default::default());
    }
    let mut text = render_part(inventory.document, kept, part).text;
    text.push_str(if text.ends_with('\n') { "\n" } else { "\n\n" });
    let tokens = inventory.settings.tokenizer.count(&text);
    (tokens + stub_tokens < slot.tokens).then_some((text, tokens))
}

/// Whether a message is a list of plain texts of which nothing stays. Its content is then a string.
fn is_one_stub(inventory: &Inventory, message: &Message, texts: &[(usize, String)]) -> bool {
    let parts = message.node.list("content");
    let plain = |part: &Node| part.fields().len() == 2 && part.string("type") == "text";
    inventory.settings.heeds_breakpoints
        && parts.len() == texts.len()
        && parts.iter().all(plain)
        && texts.iter().all(|(_, t)| t.is_empty())
}

fn replace_texts(
    inventory: &Inventory,
    patch: &mut Patch,
    message: &Message,
    texts: &[(usize, String)],
    stub: &str,
) {
    match message.node.get("content").filter(|_| is_one_stub(inventory, message, texts)) {
        Some(content) => patch.replace(content, quote(stub)),
        None => {
            for (text, kept) in texts {
                patch.replace(message.texts[*text].node, quote(&[kept, stub].concat()));
            }
        }
    }
}

/// A message's texts, joined by a space, as one JSON string.
fn joined_texts<'a>(message: &Message<'a>) -> Cow<'a, str> {
    match &message.texts[..] {
        [text] => text.node.raw().into(),
        texts => {
            let insides: Vec<&str> = texts.iter().map(|text| text.node.escaped()).collect();
            format!("\"{}\"", insides.join(" ")).into()
        }
    }
}

/// Folded messages as one JSON string, each under a line that names its role.
fn transcript(messages: &[Message]) -> String {
    let mut json = String::from('"');
    for message in messages {
        let role = match message.role {
            Role::Assistant => "assistant",
            _ if !message.outputs.is_empty() => "tool",
            _ => "user",
        };
        json.extend(["[", role, "]\\n", inside(&joined_texts(message)), "\\n"]);
        for call in &message.calls {
            json.extend([inside(&quote(&format!("{}: {}", call.name, call.arguments()))), "\\n"]);
        }
    }
    json + "\""
}

fn transcript_lines(inventory: &Inventory, fold: &Range<usize>) -> usize {
    let texts =
        inventory.texts[fold.clone()].iter().flatten().map(|text| stub::line_count(text) - 1);
    let calls = inventory.messages[fold.clone()].iter().flat_map(|message| &message.calls);
    let calls = calls.map(|call| stub::line_count(&call.arguments()));
    1 + 2 * fold.len() + texts.chain(calls).sum::<usize>()
}

fn inside(string: &str) -> &str {
    &string[1..string.len() - 1]
}
