//! `compression_interception`: compacts a long conversation, in steps that keep its prefix stable.

use std::sync::Arc;

use bytestring::ByteString;
use germane::Tokenizer;
use germane_wire::history::{self, Settings};
use germane_wire::json::{self, Patch};
use germane_wire::request::{self, Request};

use super::handle::Context;
use super::memo::{Key, in_arc, on_heap};
use super::{size, sized, unless_failed};
use crate::config::Interception;
use crate::error::Error;
use crate::scoring::Scoring;

/// The start of a conversation, compacted.
#[derive(Debug)]
pub struct Compaction {
    /// The new entries, joined by commas.
    entries: String,
    /// Each key with its text as a JSON string.
    pub cache: Vec<(String, String)>,
    pub tool: Option<String>,
    pub tokens_before: usize,
    pub tokens_after: usize,
}

/// The new body with its compaction, or `None` if the request goes out as it is.
pub async fn apply(
    context: &Context,
    settings: &Interception,
    request: &Request<'_>,
) -> Result<Option<(ByteString, Arc<Compaction>)>, Error> {
    let (trigger, target, surface) = (settings.trigger, settings.target, request.surface);
    // A token takes at least a byte.
    if request.text.len() <= trigger || request.declares(history::TOOL_NAME) {
        return Ok(None);
    }
    let (entries, memo) = (request.entries(), &context.app.gateway.compactions);
    let crossing = sized(request.text.len(), || {
        let messages = request.messages();
        request::last_crossing(&messages, &size::of_messages(context, &messages), trigger, target)
    });
    let Some(covered) = crossing else { return Ok(None) };
    let prefix: Vec<&str> = entries[..covered].iter().map(|entry| entry.raw()).collect();
    let key = Key::new(&context.caller, (surface, &prefix));
    let compaction = match memo.get(key) {
        Some(compaction) => compaction,
        None => {
            let Some(compaction) = compact(context, settings, &prefix).await? else {
                return Ok(None);
            };
            memo.put(key, compaction.clone(), compaction.bytes());
            compaction
        }
    };
    let Some(list) =
        request.root.get(surface.entries_field()).filter(|_| compaction.tool.is_some())
    else {
        return Ok(None);
    };
    let later = entries[covered..].iter().map(|entry| entry.raw());
    let all: Vec<&str> = [&*compaction.entries].into_iter().chain(later).collect();
    let mut patch = Patch::new(request.text);
    patch.replace(list, format!("[{}]", all.join(",")));
    Ok(Some((patch.apply().into_owned().into(), compaction)))
}

/// `None` if it fails and the history is to go on whole.
async fn compact(
    context: &Context,
    settings: &Interception,
    entries: &[&str],
) -> Result<Option<Arc<Compaction>>, Error> {
    let (Context { app, caller, .. }, embedding) = (context, settings.embedding.as_ref());
    let (scoring, surface) = (Scoring::begin(app, caller, embedding)?, context.surface);
    let (list, target) = (format!("[{}]", entries.join(",")), settings.target);
    let tokenizer = Tokenizer::default();
    let settings = Settings { trigger: target, target, tokenizer, heeds_breakpoints: false };
    let compaction = app.pool.run(list.len(), move |_| {
        let list = json::parse(&list).map_err(|_| Error::Internal)?;
        let result = scoring.with(|it| history::compress(list.items(), surface, settings, it))?;
        Ok(Arc::new(Compaction::new(result.map_err(|_| Error::Internal)?)))
    });
    unless_failed(compaction.await, embedding.is_some())
}

impl Compaction {
    fn bytes(&self) -> usize {
        let cached = self.cache.iter().flat_map(|(key, text)| [key, text]);
        let strings = cached.chain([&self.entries]).chain(&self.tool);
        let list = on_heap(self.cache.capacity() * size_of::<(String, String)>());
        in_arc::<Self>() + list + strings.map(|it| on_heap(it.capacity())).sum::<usize>()
    }

    fn new(result: history::Compacted) -> Self {
        Self {
            entries: result.messages.iter().map(history::Entry::json).collect::<Vec<_>>().join(","),
            cache: result
                .cache
                .into_iter()
                .map(|stored| (stored.key, stored.json.into_owned()))
                .collect(),
            tool: result.tool,
            tokens_before: result.original_tokens,
            tokens_after: result.compressed_tokens,
        }
    }
}
