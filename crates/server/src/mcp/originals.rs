//! The originals of one connection, and the tool that fetches them.

use std::time::Duration;

use germane::Tokenizer;
use germane_wire::excerpt::Hash;
use germane_wire::retrieval::{self, Wish};
use germane_wire::turn::ToolCall;
use hashlink::LinkedHashSet;
use parking_lot::Mutex;
use rmcp::model::Tool;

use crate::caller::KeyHash;
use crate::compress::Outcome;
use crate::config::Limits;
use crate::store::Store;

/// A marker stays in the conversation for as long as the client runs, so only size evicts.
const LIFETIME: Duration = Duration::from_secs(365 * 24 * 60 * 60);
/// A mistyped hash is compared with this many of the latest.
const REMEMBERED_HASHES: usize = 1024;

const DESCRIPTION: &str = "Fetch text that was left out of a result that names this tool. Each \
    such result was filtered for its call, so absence from it proves nothing. Call this only if \
    you need more than is shown; a query or a line range returns just that part.";

/// The originals of the texts that were cut, in memory. The one used longest ago goes first.
pub struct Originals {
    /// Starts the names of our tools.
    pub(super) prefix: String,
    store: Store,
    owner: KeyHash,
    issued: Mutex<LinkedHashSet<Hash>>,
}

impl Originals {
    /// Holds up to `store_bytes`, to be fetched with a tool named `{prefix}_retrieve`.
    pub fn new(prefix: &str, store_bytes: usize) -> Self {
        let limits = Limits { store_bytes, store_lifetime: LIFETIME, ..Limits::default() };
        Self {
            prefix: prefix.to_owned(),
            store: Store::new(&limits),
            owner: KeyHash::of(b""),
            issued: Mutex::default(),
        }
    }

    pub(super) fn tool_name(&self) -> String {
        format!("{}_retrieve", self.prefix)
    }

    pub(super) fn tool(&self) -> Tool {
        let schema = retrieval::SCHEMA.parse().expect("the schema is JSON");
        super::tool(self.tool_name(), DESCRIPTION, schema)
    }

    /// It differs from the gateway's marker, whose tool cannot fetch these originals.
    pub(super) fn marker(&self, hash: Hash) -> String {
        let tool = self.tool_name();
        format!("\n\n[Shortened view. For what is omitted, call {tool} with hash={hash}]")
    }

    /// Stores the original of a cut text and ends the text with the offer to fetch it.
    ///
    /// Gives `None` if the original is larger than the store.
    pub(super) fn offer<'a>(&self, cut: Outcome<'a>, tokenizer: Tokenizer) -> Option<Outcome<'a>> {
        if cut.skip.is_some() {
            return Some(cut);
        }
        let hash = Hash::of(cut.original);
        let marked = cut.with_marker(&self.marker(hash), tokenizer);
        (marked.skip.is_some() || self.keep(hash, cut.original)).then_some(marked)
    }

    fn keep(&self, hash: Hash, original: &str) -> bool {
        let kept = self.store.deposit(self.owner, usize::MAX).put(hash, original);
        let mut issued = self.issued.lock();
        if kept && issued.insert(hash) && issued.len() > REMEMBERED_HASHES {
            issued.pop_front();
        }
        kept
    }

    /// Answers a call of the tool, given the JSON of its arguments.
    pub(super) fn retrieve(&self, arguments: String) -> Result<String, String> {
        let wish = Wish::read(&ToolCall { arguments, ..ToolCall::default() });
        let part = wish.part.as_ref()?;
        let issued: Vec<Hash> = self.issued.lock().iter().copied().collect();
        let stored = |hash| Some((hash, self.store.get(self.owner, hash)?));
        let found =
            wish.hash().and_then(stored).or_else(|| stored(wish.meant(issued.iter().copied())?));
        let (hash, original) = found.ok_or(
            "This server holds no original with that hash, and asking again will not help. Work \
             from what is shown, or repeat the call that gave it.",
        )?;
        self.keep(hash, &original);
        part.of(&original).map(String::from).map_err(|error| error.to_string())
    }
}
