//! What a model may fetch back, and the answers to its calls.
//!
//! The client resends its whole history, so the request is the store. Only a conversation that the
//! provider holds needs ours.

use std::borrow::Cow;
use std::sync::Arc;

use bytestring::ByteString;
use germane_wire::excerpt::{Hash, Part};
use germane_wire::relay::Output;
use germane_wire::retrieval::{self, MOST_PER_ROUND, Wish};
use germane_wire::turn::ToolCall;
use germane_wire::{history, json};
use hashlink::LinkedHashMap;

use super::chain::Chain;
use super::handle::Context;
use super::intercept::Compaction;

/// Comparing a mistyped hash with one that was issued takes about as long as reading this much.
const COMPARISON_BYTES: usize = 256;

#[derive(Default)]
pub struct Originals {
    /// Each offered hash with the JSON strings, in a request's body, that make up its text.
    pub offered: LinkedHashMap<Hash, Vec<ByteString>>,
    pub compaction: Option<Arc<Compaction>>,
}

/// What a turn has fetched so far.
#[derive(Default, Clone)]
pub struct Fetched {
    wishes: Vec<(Hash, Result<Part, String>)>,
    keys: Vec<String>,
    /// How many calls were served.
    pub served: usize,
}

impl Originals {
    /// One output for each call, or `None` if none of them asks for anything of this conversation.
    pub fn answer(
        &self,
        context: &Context,
        calls: &[ToolCall],
        fetched: &mut Fetched,
    ) -> Option<Vec<Output>> {
        let (mut worth_a_round, first) = (false, fetched.wishes.len() + fetched.keys.len());
        let mut answer = |call: &ToolCall| {
            let is_full = fetched.wishes.len() + fetched.keys.len() - first >= MOST_PER_ROUND;
            if call.name == history::TOOL_NAME {
                worth_a_round = true;
                return self.answer_key(context, call, fetched, is_full);
            }
            let wish = Wish::read(call);
            let Some(hash) = wish.meant(self.issued(context)) else { return wish.unknown() };
            let is_repeat = fetched.wishes.iter().any(|(earlier, part)| {
                *earlier == hash && (*part == wish.part || *part == Ok(Part::Whole))
            });
            if is_full && !is_repeat {
                return retrieval::limit_reached();
            }
            fetched.wishes.extend((!is_repeat).then(|| (hash, wish.part.clone())));
            let original = self.text(context, hash);
            // That an original has expired is said once.
            worth_a_round |= original.is_some() || !is_repeat;
            match original {
                None => wish.expired(),
                Some(_) if is_repeat => retrieval::already_retrieved(),
                Some(original) => wish.serve(&original),
            }
        };
        let outputs: Vec<_> = calls.iter().map(&mut answer).collect();
        fetched.served +=
            outputs.iter().filter(|output| matches!(output, Output::Served(_))).count();
        worth_a_round.then_some(outputs)
    }

    fn answer_key(
        &self,
        context: &Context,
        call: &ToolCall,
        fetched: &mut Fetched,
        is_full: bool,
    ) -> Output {
        let Some(key) = history::key(call) else { return Output::Note(history::NO_KEY.into()) };
        match self.cached(context, &key) {
            None => Output::Note(history::not_found(&key)),
            Some(_) if fetched.keys.contains(&key) => {
                Output::Note(format!("['{key}' was already retrieved above]"))
            }
            Some(_) if is_full => Output::Note("[retrieval limit reached for this turn]".into()),
            Some(json) => {
                fetched.keys.push(key);
                Output::Served(json)
            }
        }
    }

    /// The output of a call that an earlier turn served, charged against `allowance` bytes of work.
    pub fn serve_again(
        &self,
        context: &Context,
        call: &ToolCall,
        allowance: &mut usize,
    ) -> Option<String> {
        let mut charge = |bytes: usize| {
            let fits = bytes < *allowance;
            *allowance = allowance.saturating_sub(bytes);
            fits.then_some(())
        };
        if call.name == history::TOOL_NAME {
            charge(self.compaction.as_ref().map_or(0, |it| it.cache.len()))?;
            charge(context.chain.stubs.len())?;
            let json = self.cached(context, &history::key(call)?)?;
            return charge(json.len()).map(|()| json);
        }
        let wish = Wish::read(call);
        let exact = wish.hash().filter(|hash| self.offered.contains_key(hash));
        let issued = self.offered.len() + context.chain.issued.len();
        charge(if exact.is_some() { 1 } else { issued * COMPARISON_BYTES })?;
        let text = self.text(context, exact.or_else(|| wish.meant(self.issued(context)))?)?;
        charge(text.len())?;
        match wish.serve(&text) {
            Output::Served(json) => Some(json),
            Output::Note(_) => None,
        }
    }

    /// Puts the originals into the store for requests that continue this one, and says where they are.
    pub fn deposit(&self, context: &Context, most_bytes: usize) -> Chain {
        let mut chain = Chain::clone(&context.chain);
        let mut deposit = context.app.store.deposit(context.caller.key, most_bytes);
        chain.issued.extend(self.offered.keys().copied());
        let mut seen = std::collections::HashSet::new();
        chain.issued.retain(|hash| seen.insert(*hash));
        // The newest first, in case not all fit. Those of earlier requests are renewed.
        for &hash in chain.issued.iter().rev() {
            let stored = context.app.store.get(context.caller.key, hash);
            let text = stored.as_deref().map(Cow::from).or_else(|| self.text(context, hash));
            _ = text.is_some_and(|text| deposit.put(hash, &text));
        }
        if let Some(compaction) = &self.compaction {
            let stub = |(key, json): &(String, String)| {
                let text = unquote(json);
                let hash = Hash::of(&text);
                _ = deposit.put(hash, &text);
                (key.clone(), hash)
            };
            chain.stubs = compaction.cache.iter().map(stub).collect();
            chain.stub_tool.clone_from(&compaction.tool);
        }
        chain
    }

    fn issued(&self, context: &Context) -> impl Iterator<Item = Hash> + Clone {
        self.offered.keys().copied().chain(context.chain.issued.iter().copied())
    }

    fn text(&self, context: &Context, hash: Hash) -> Option<Cow<'_, str>> {
        match self.offered.get(&hash).map(Vec::as_slice) {
            Some([string]) => Some(unquote(string)),
            Some(strings) => {
                Some(strings.iter().map(|s| unquote(s)).collect::<Vec<_>>().join("\n\n").into())
            }
            None => Some(context.app.store.get(context.caller.key, hash)?.to_string().into()),
        }
    }

    fn cached(&self, context: &Context, key: &str) -> Option<String> {
        let mut own = self.compaction.iter().flat_map(|compaction| &compaction.cache);
        own.find(|(known, _)| known == key).map(|(_, json)| json.clone()).or_else(|| {
            let (_, hash) = context.chain.stubs.iter().find(|(known, _)| known == key)?;
            Some(json::quote(&self.text(context, *hash)?))
        })
    }
}

fn unquote(string: &str) -> Cow<'_, str> {
    json::parse(string).ok().and_then(|string| string.text()).unwrap_or_default()
}
