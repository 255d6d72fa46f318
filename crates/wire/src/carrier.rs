//! Lets hidden retrieval rounds travel with the client, inside the reasoning that depends on them.
//!
//! Providers sign reasoning over all that precedes it, so reasoning made after a hidden round is
//! only valid where that round stands before it. The round is a few calls and a position; the
//! texts that answered them are in the client's next request anyway.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};

use crate::json::{self, Node, Patch, quote};
use crate::turn::{self, Block, ToolCall};
use crate::{Surface, reasoning};

/// Opens a wrapped signature. The digit is the version of what follows.
const PREFIX: &str = "germane1.";
/// Opens the id of a Responses item that is nothing but a carrier.
pub(crate) const ITEM_ID: &str = "rs_germane";

/// What one block of reasoning needs in order to be accepted again.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Cargo {
    /// The provider saw no earlier reasoning when it made this.
    #[serde(rename = "f", skip_serializing_if = "std::ops::Not::not")]
    pub forgot: bool,
    /// The rounds since the previous carrier.
    #[serde(rename = "r")]
    pub rounds: Vec<Round>,
    /// How many of the client's blocks stand between the last round and the carrier.
    #[serde(rename = "s")]
    pub skip: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Round {
    /// The model's blocks in order: the JSON of a hidden one, or `None` for one that the client has.
    #[serde(rename = "b")]
    pub blocks: Vec<Option<String>>,
    /// On Chat, where all text is one string, how many bytes of it this round wrote.
    #[serde(rename = "t")]
    pub said: usize,
    /// For each call, the note that answered it, or `None` if it was served.
    #[serde(rename = "n")]
    pub notes: Vec<Option<String>>,
}

impl Cargo {
    pub fn is_empty(&self) -> bool {
        !self.forgot && self.rounds.is_empty()
    }

    pub fn wrap(&self, signature: &str) -> String {
        let json = serde_json::to_vec(self).expect("the cargo is plain data");
        format!("{PREFIX}{}.{signature}", URL_SAFE_NO_PAD.encode(json))
    }

    /// A damaged cargo counts as empty: the provider then judges the signature.
    fn unwrap(wrapped: &str) -> Option<(Self, &str)> {
        let (cargo, signature) = wrapped.strip_prefix(PREFIX)?.split_once('.')?;
        let json = URL_SAFE_NO_PAD.decode(cargo).unwrap_or_default();
        Some((serde_json::from_slice(&json).unwrap_or_default(), signature))
    }
}

/// The opaque field of a block of reasoning.
pub(crate) fn signature<'n, 'a>(block: &'n Node<'a>) -> Option<&'n Node<'a>> {
    let fields = ["signature", "encrypted_content", "data"].into_iter();
    fields.filter_map(|name| block.get(name)).find(|field| field.raw().len() > 2)
}

/// Whether a request may hold a carrier, or a signature that translation wrapped.
pub fn is_in(body: &str) -> bool {
    [PREFIX, ITEM_ID, "germane-seal."]
        .iter()
        .any(|mark| memchr::memmem::find(body.as_bytes(), mark.as_bytes()).is_some())
}

/// Gives the output of a call that was served, as a JSON string, or `None` to leave its round out.
pub type Fetch<'f> = dyn FnMut(&ToolCall) -> Option<String> + 'f;

/// The entries as the provider knows them: signatures unwrapped, and hidden rounds put back.
pub fn restore(surface: Surface, entries: &[Node], fetch: &mut Fetch) -> Vec<String> {
    let forgets = |entry: &Node| {
        let cargo = |block| Some(Cargo::unwrap(&signature(block)?.text()?)?.0);
        blocks_of(surface, entry).iter().filter_map(cargo).any(|cargo| cargo.forgot)
    };
    let (forgotten, entries) = entries.split_at(entries.iter().rposition(forgets).unwrap_or(0));
    let mut restored = reasoning::without(surface, forgotten);
    if surface == Surface::Responses {
        let (rounds, rest) = unpack(surface, entries, fetch);
        restored.extend(rounds.iter().flat_map(|round| round.entries(surface)));
        restored.extend(rest.into_iter().map(Cow::into_owned));
    } else {
        entries.iter().for_each(|entry| restore_message(surface, entry, fetch, &mut restored));
    }
    restored
}

/// The list in which an entry has its reasoning.
fn blocks_of<'n, 'a>(surface: Surface, entry: &'n Node<'a>) -> &'n [Node<'a>] {
    match surface {
        Surface::Responses => std::slice::from_ref(entry),
        _ if entry.string("role") != "assistant" => &[],
        Surface::Messages => entry.list("content"),
        Surface::Chat => entry.list("thinking_blocks"),
    }
}

fn restore_message(surface: Surface, message: &Node, fetch: &mut Fetch, out: &mut Vec<String>) {
    let blocks = blocks_of(surface, message);
    if !blocks.iter().filter_map(signature).any(|field| field.raw()[1..].starts_with(PREFIX)) {
        return out.push(message.raw().to_owned());
    }
    let (mut rounds, rest) = unpack(surface, blocks, fetch);
    let (mut patch, rest) = (Patch::new(message.raw()), format!("[{}]", rest.join(",")));
    if surface == Surface::Chat {
        let content = message.get("content").map(chat_text).unwrap_or_default();
        let mut text = content.as_str();
        for round in &mut rounds {
            let said;
            (said, text) = text.split_at(text.floor_char_boundary(round.said));
            let said = (!said.is_empty()).then(|| format!(r#"{{"content":{}}}"#, quote(said)));
            round.blocks.extend(said.map(Cow::Owned));
        }
        let left = if text.is_empty() { "null".into() } else { quote(text) };
        let changes = [("thinking_blocks", Some(&*rest)), ("content", Some(&*left))];
        patch.set_fields(message, &changes[..if text.len() < content.len() { 2 } else { 1 }]);
    } else {
        patch.set_fields(message, &[("content", Some(&rest))]);
    }
    out.extend(rounds.iter().flat_map(|round| round.entries(surface)));
    out.push(patch.apply().into_owned());
}

fn chat_text(content: &Node) -> String {
    content
        .text()
        .map_or_else(|| content.items().iter().map(|p| p.string("text")).collect(), Into::into)
}

/// A hidden round, put together again.
struct Restored<'a> {
    blocks: Vec<Cow<'a, str>>,
    said: usize,
    outputs: Vec<(ToolCall, String)>,
}

impl Restored<'_> {
    fn entries(&self, surface: Surface) -> Vec<String> {
        let blocks: Vec<&str> = self.blocks.iter().map(|block| &**block).collect();
        let outputs: Vec<_> =
            self.outputs.iter().map(|(call, text)| (call, text.clone())).collect();
        turn::entries(surface, &blocks, &outputs)
    }
}

/// Splits blocks into the rounds that their carriers describe, and the blocks after the last.
fn unpack<'a>(
    surface: Surface,
    blocks: &[Node<'a>],
    fetch: &mut Fetch,
) -> (Vec<Restored<'a>>, Vec<Cow<'a, str>>) {
    let (mut rounds, mut open) = (Vec::new(), Vec::<Cow<str>>::new());
    for block in blocks {
        let is_ours = block.string("id").starts_with(ITEM_ID);
        let wrapped = signature(block).and_then(|field| Some((field, field.text()?)));
        let mut patch = Patch::new(block.raw());
        if let Some((field, wrapped)) = wrapped
            && let Some((cargo, signature)) = Cargo::unwrap(&wrapped)
        {
            patch.replace(field, quote(signature));
            rounds.extend(take_rounds(surface, cargo, &mut open, fetch).unwrap_or_default());
        }
        open.extend((!is_ours).then(|| patch.apply()));
    }
    (rounds, open)
}

/// Moves the blocks of a cargo's rounds out of `open`, unless an output is not to be had.
fn take_rounds<'a>(
    surface: Surface,
    cargo: Cargo,
    open: &mut Vec<Cow<'a, str>>,
    fetch: &mut Fetch,
) -> Option<Vec<Restored<'a>>> {
    let mut rounds = Vec::new();
    for round in &cargo.rounds {
        let hidden = round.blocks.iter().flatten().map(|json| Block::new(surface, json.clone()));
        let calls = hidden.filter_map(|block| block.call().cloned()).zip(&round.notes);
        let output = |(call, note): (ToolCall, &Option<String>)| {
            let text = note.as_deref().map(quote).or_else(|| fetch(&call))?;
            Some((call, text))
        };
        let outputs = calls.map(output).collect::<Option<_>>()?;
        rounds.push(Restored { blocks: Vec::new(), said: round.said, outputs });
    }
    let is_json = |json: &String| json::parse(json).is_ok();
    if rounds.is_empty()
        || !cargo.rounds.iter().flat_map(|r| r.blocks.iter().flatten()).all(is_json)
    {
        return None;
    }
    // Counted from the carrier backwards, since anything may stand before the first round.
    let after = open.split_off(open.len().saturating_sub(cargo.skip));
    let as_block = |json: Cow<'a, str>| match surface {
        Surface::Chat => format!(r#"{{"thinking_blocks":[{json}]}}"#).into(),
        _ => json,
    };
    for (restored, round) in rounds.iter_mut().zip(cargo.rounds).rev() {
        let blocks = round.blocks.into_iter().rev();
        restored.blocks =
            blocks.filter_map(|b| b.map(Cow::Owned).or_else(|| open.pop().map(as_block))).collect();
        restored.blocks.reverse();
    }
    rounds[0].blocks.splice(..0, std::mem::replace(open, after).into_iter().map(as_block));
    Some(rounds)
}
