//! What each message and text costs, whole and as a stub.

use std::borrow::Cow;
use std::ops::Range;

use germane::{Document, Parts};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::stub::{self, Keys, Stub};
use super::{Settings, size};
use crate::Surface;
use crate::conversation::Message;

/// Below this size a repeat is cheaper than any stub.
const SHORTEST_REPEAT: usize = 200;
/// Below this size, sharing work between cores costs more than it saves.
pub(super) const PARALLEL_BYTES: usize = 256 << 10;

/// A text outside the protected messages.
#[derive(Debug, Clone)]
pub(super) struct Slot {
    pub message: usize,
    /// Its place among the message's texts.
    pub text: usize,
    /// Its part of the document. A text that stands again later, or in a protected message, has none.
    pub part: Option<usize>,
    pub tokens: usize,
    /// What a stub in its place costs. If that is no saving, or it must stay exact, `None`.
    pub stub_tokens: Option<usize>,
}

impl Slot {
    /// The least that it can cost.
    pub fn floor(&self) -> usize {
        self.stub_tokens.unwrap_or(self.tokens)
    }
}

/// A message's costs.
#[derive(Debug)]
pub(super) struct Item {
    pub protected: bool,
    /// What stays of it whatever happens to its slots.
    pub fixed: usize,
    /// Its signed reasoning, which goes as soon as anything else changes.
    pub signed: usize,
    pub slots: Range<usize>,
    pub stub: Option<Stub>,
}

pub(super) struct Inventory<'i, 'a> {
    pub messages: &'i [Message<'a>],
    pub texts: &'i [Vec<Cow<'a, str>>],
    pub document: &'i Document<'i>,
    pub surface: Surface,
    pub settings: Settings,
    pub items: Vec<Item>,
    pub slots: Vec<Slot>,
    pub keys: Keys,
}

pub(super) fn read_texts<'a>(messages: &[Message<'a>]) -> Vec<Vec<Cow<'a, str>>> {
    let read = |message: &Message<'a>| message.texts.iter().map(|text| text.read()).collect();
    match is_large(messages) {
        true => messages.par_iter().map(read).collect(),
        false => messages.iter().map(read).collect(),
    }
}

fn is_large(messages: &[Message]) -> bool {
    messages.iter().map(|message| message.node.raw().len()).sum::<usize>() >= PARALLEL_BYTES
}

/// Lists the texts that may change, and hands those that are not repeats to the engine.
pub(super) fn gather(
    messages: &[Message],
    texts: &[Vec<Cow<str>>],
    protected: &[bool],
) -> (Parts, Vec<Slot>) {
    let all = || {
        let of = |message: usize| (0..texts[message].len()).map(move |text| (message, text));
        (0..texts.len()).flat_map(of)
    };
    let mut keepers = FxHashMap::default();
    for (message, text) in all().filter(|&(m, t)| texts[m][t].len() >= SHORTEST_REPEAT) {
        let keeper = keepers.entry(&*texts[message][text]).or_insert((message, text));
        if !protected[keeper.0] {
            *keeper = (message, text);
        }
    }
    let mut parts = Parts::with_capacity(texts.iter().flatten().map(|text| text.len() + 64).sum());
    let slots = all().filter(|&(message, _)| !protected[message]).map(|(message, text)| {
        let content = &*texts[message][text];
        let is_repeat = keepers.get(content).is_some_and(|&keeper| keeper != (message, text));
        let call = messages[message].call_of(&messages[message].texts[text]);
        let part =
            (!is_repeat).then(|| parts.push(&call.map(|c| c.query()).unwrap_or_default(), content));
        Slot { message, text, part, tokens: 0, stub_tokens: None }
    });
    let slots = slots.collect();
    (parts, slots)
}

impl<'i, 'a> Inventory<'i, 'a> {
    pub fn new(
        messages: &'i [Message<'a>],
        texts: &'i [Vec<Cow<'a, str>>],
        protected: Vec<bool>,
        mut slots: Vec<Slot>,
        document: &'i Document<'i>,
        surface: Surface,
        settings: Settings,
    ) -> Self {
        let tokenizer = settings.tokenizer;
        for slot in &mut slots {
            slot.tokens = match slot.part {
                Some(part) => document.tokens_of(document.part(part)),
                None => tokenizer.count(&texts[slot.message][slot.text]),
            };
        }
        let least_stub = tokenizer.count(&Stub::for_messages(0, 0, 1).text("a"));
        let item = |index: usize| {
            let message = &messages[index];
            let own = slots.partition_point(|slot| slot.message < index)
                ..slots.partition_point(|slot| slot.message <= index);
            let staying = texts[index].iter().filter(|_| protected[index]);
            let mut fixed = size::frame(message, tokenizer)
                + staying.map(|text| tokenizer.count(text)).sum::<usize>();
            let mut signed = size::reasoning(message, tokenizer);
            // Responses drops outdated reasoning by itself, and refuses items that lost theirs.
            if surface == Surface::Responses {
                fixed += std::mem::take(&mut signed);
            }
            let stub =
                slots[own.clone()].iter().any(|slot| slot.tokens > least_stub).then(
                    || match &texts[index][..] {
                        [text] => Stub::for_message(text, index),
                        texts => Stub::for_message(&texts.join(" "), index),
                    },
                );
            let price = stub.as_ref().map(|stub| {
                tokenizer.count(&stub.text(&stub.name)) + Self::listing_tokens(&stub.name, settings)
            });
            (Item { protected: protected[index], fixed, signed, slots: own, stub }, price)
        };
        let (items, prices): (Vec<_>, Vec<_>) = match is_large(messages) {
            true => (0..messages.len()).into_par_iter().map(item).unzip(),
            false => (0..messages.len()).map(item).unzip(),
        };
        for slot in &mut slots {
            let exact = messages[slot.message].texts[slot.text].exact;
            slot.stub_tokens = prices[slot.message].filter(|&price| price < slot.tokens && !exact);
        }
        let keys = Keys::avoiding(texts.iter().flatten().map(|text| &**text));
        Self { messages, texts, document, surface, settings, items, slots, keys }
    }

    /// What the tool pays, at most, to list a key twice, with the number that a repeat gets.
    pub fn listing_tokens(name: &str, settings: Settings) -> usize {
        2 * settings.tokenizer.count(name) + 4
    }

    pub fn slots_of(&self, messages: Range<usize>) -> &[Slot] {
        &self.slots[self.items[messages.start].slots.start..self.items[messages.end - 1].slots.end]
    }

    /// The tokens of some messages without signed reasoning, with each slot at `price`.
    pub fn tokens(&self, messages: Range<usize>, price: impl Fn(&Slot) -> usize) -> usize {
        let fixed = self.items[messages.clone()].iter().map(|item| item.fixed);
        fixed.chain(self.slots_of(messages).iter().map(price)).sum()
    }

    pub fn original_tokens(&self) -> usize {
        let items = self.items.iter().map(|item| item.fixed + item.signed);
        size::PER_CONVERSATION
            + items.chain(self.slots.iter().map(|slot| slot.tokens)).sum::<usize>()
    }

    pub fn protected_tokens(&self) -> usize {
        let protected = self.items.iter().filter(|item| item.protected);
        size::PER_CONVERSATION + protected.map(|item| item.fixed).sum::<usize>()
    }

    /// The tokens of the retrieval tool with these keys.
    pub fn tool_tokens(&self, keys: &[&str]) -> usize {
        self.settings.tokenizer.count(&stub::tool(self.surface, keys))
    }
}
