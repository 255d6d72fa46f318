//! Compresses a whole conversation to a budget, as `litellm.compress()` does, losing nothing.
//!
//! Recent and relevant messages stay whole, partly relevant ones are cut to their relevant parts,
//! and the rest become stubs. Whatever goes is in [`Compacted::cache`] under a key that the model
//! is shown.

mod answer;
mod draft;
mod folds;
mod inventory;
mod protect;
mod repeats;
mod result;
mod size;
mod spend;
mod stub;

pub use answer::{NO_KEY, follow_up, key, not_found};
use germane::{Query, Scorer, Tokenizer};
use inventory::Inventory;
pub use result::{Compacted, Entry, Missed, Skipped, Stored};
pub use size::tokens;
pub use stub::TOOL_NAME;

use crate::json::Node;
use crate::{Surface, conversation};

/// The size above which a conversation is compressed, unless told otherwise.
pub const DEFAULT_TRIGGER: usize = 200_000;

/// When to compress, and to what size.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Settings {
    /// Compress only a conversation with more tokens than this.
    pub trigger: usize,
    /// The most tokens afterwards, with stubs and the retrieval tool.
    pub target: usize,
    /// The vocabulary that both refer to.
    pub tokenizer: Tokenizer,
    /// Leave a prefix that has a cache breakpoint whole. When false, breakpoints change nothing.
    pub heeds_breakpoints: bool,
}

impl Settings {
    /// With no target, it is 70% of the trigger.
    pub fn new(trigger: usize, target: Option<usize>, tokenizer: Tokenizer) -> Self {
        let target = target.unwrap_or(trigger.saturating_mul(7) / 10);
        Self { trigger, target, tokenizer, heeds_breakpoints: true }
    }
}

/// Why a conversation could not be compressed.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// An entry of the list is something other than a message.
    #[error("messages[{0}] is not a message: expected an object with a role or a type")]
    NotAMessage(usize),
    /// The texts are above a limit of the engine.
    #[error(transparent)]
    Engine(#[from] germane::Error),
}

/// Compresses the entries of `messages`, or of a Responses `input`.
pub fn compress<'a>(
    entries: &'a [Node<'a>],
    surface: Surface,
    settings: Settings,
    scorer: &dyn Scorer,
) -> Result<Compacted<'a>, Error> {
    let is_message =
        |entry: &Node| ["role", "type", "id"].iter().any(|&key| entry.get(key).is_some());
    if let Some(index) = entries.iter().position(|entry| !is_message(entry)) {
        return Err(Error::NotAMessage(index));
    }
    let messages = conversation::read(entries);
    let texts = inventory::read_texts(&messages);
    let unchanged = |tokens, skipped| Compacted::unchanged(entries, tokens, skipped);

    // Where the trigger is surely crossed, the count comes free with the segments.
    let malformed = surface == Surface::Messages && !protect::calls_are_answered(&messages);
    let bytes: usize = texts.iter().flatten().map(|text| text.len()).sum();
    if malformed || bytes / 6 <= settings.trigger {
        let tokens = size::total(&messages, &texts, settings.tokenizer);
        if tokens <= settings.trigger || messages.is_empty() {
            return Ok(unchanged(tokens, Some(Skipped::BelowTrigger)));
        } else if malformed {
            return Ok(unchanged(tokens, Some(Skipped::InvalidAnthropicToolSequence)));
        }
    }

    let task = protect::task(&messages);
    let protected = protect::messages(&messages, task.as_ref(), settings);
    let (parts, slots) = inventory::gather(&messages, &texts, &protected);
    let options = germane::Options { tokenizer: settings.tokenizer, ..Default::default() };
    let document = parts.document(&options)?;
    let inventory =
        Inventory::new(&messages, &texts, protected, slots, &document, surface, settings);
    let original = inventory.original_tokens();
    if original <= settings.trigger.max(settings.target) {
        let below = original <= settings.trigger;
        return Ok(unchanged(original, below.then_some(Skipped::BelowTrigger)));
    }

    let query = task.map(|task| task.query).unwrap_or_default();
    let query = Query::new(&query[..query.floor_char_boundary(germane::MAX_QUERY_BYTES)])?;
    let find_repeats = || repeats::find(&document, &inventory.slots);
    let mut repeats = None;
    // The scorer stays on this thread, where it may wait for a provider.
    let chances = rayon::in_place_scope(|scope| {
        if bytes >= inventory::PARALLEL_BYTES {
            scope.spawn(|_| repeats = Some(find_repeats()));
        }
        scorer.score(&document, &query)
    });
    let draft = spend::budget(&inventory, chances, &repeats.unwrap_or_else(find_repeats));
    let mut result = match draft.tokens < original && draft.removes_text() {
        true => draft.write(&inventory, original),
        false => unchanged(original, None),
    };
    if result.compressed_tokens > settings.target {
        result.missed = Some(match inventory.protected_tokens() > settings.target {
            true => Missed::ProtectedMessagesExceedTarget,
            false => Missed::ProtectedMessagesAndStubsExceedTarget,
        });
    }
    Ok(result)
}
