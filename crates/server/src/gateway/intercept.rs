//! `compression_interception`: compacts a long conversation, in steps that keep its prefix stable.

use std::sync::Arc;

use bytestring::ByteString;
use germane::Tokenizer;
use germane_wire::history::{self, Settings};
use germane_wire::json::{self, Patch};
use germane_wire::request::{self, Request};

use super::handle::Context;
use super::memo::Key;
use super::{size, sized};
use crate::config::Interception;
use crate::error::Error;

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
    if request.text.len() <= trigger || request.tool(history::TOOL_NAME).is_some() {
        return Ok(None);
    }
    let (entries, app) = (request.entries(), &context.app);
    let sizes = size::of_entries(context, request);
    let crossing = sized(request.text.len(), || {
        request::last_crossing(&request.messages(), &sizes, trigger, target)
    });
    let Some(covered) = crossing else { return Ok(None) };
    let prefix: Vec<&str> = entries[..covered].iter().map(|entry| entry.raw()).collect();
    let key = Key::new(&context.caller, (surface, &prefix));
    let compaction = match app.gateway.compactions.get(key) {
        Some(compaction) => compaction,
        None => {
            let (shared, embedding) = (app.clone(), settings.embedding.clone());
            let has_model = embedding.is_some();
            let list = format!("[{}]", prefix.join(","));
            let settings = Settings {
                trigger: target,
                target,
                tokenizer: Tokenizer::default(),
                heeds_breakpoints: false,
            };
            let compact = move |_: &_| {
                let list = json::parse(&list).map_err(|_| Error::Internal)?;
                let result = shared.scorers.with(embedding.as_ref(), |scorer| {
                    history::compress(list.items(), surface, settings, scorer)
                })?;
                Ok(Arc::new(Compaction::new(result.map_err(|_| Error::Internal)?)))
            };
            let compaction = match app.pool.run(request.text.len(), compact).await {
                // A retry finds the model's vectors, so a whole history would not stay whole.
                Err(error @ Error::Deadline(_)) if has_model => return Err(error),
                Err(error @ (Error::Deadline(_) | Error::Internal)) => {
                    tracing::warn!(
                        code = error.class().1,
                        "compaction failed, so the history goes on whole"
                    );
                    return Ok(None);
                }
                result => result?,
            };
            let cached: usize = compaction.cache.iter().map(|(_, text)| text.len()).sum();
            app.gateway.compactions.put(key, compaction.clone(), compaction.entries.len() + cached);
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

impl Compaction {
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
