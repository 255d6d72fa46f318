//! The intermediate form of a reply. A stream fills it in bit by bit, and a whole reply at once.

use super::failure::Failure;
use super::request::is_json_object;
use super::seal::Seal;

/// The upstream's number for a part, such as a block's `index`.
pub type Slot = u64;

#[derive(Debug)]
pub struct Reply {
    /// Without its provider's prefix.
    pub id: String,
    pub started: bool,
    pub parts: Vec<Part>,
    /// Why the upstream ended, once it has said.
    pub stop: Option<Stop>,
    pub usage: Usage,
    /// Set when nothing more will come.
    pub outcome: Option<Result<(), Failure>>,
    stop_strings: Vec<String>,
    /// The one of `stop_strings` at which the text was cut.
    cut_at: Option<String>,
}

#[derive(Debug)]
pub struct Part {
    pub kind: Kind,
    /// The text, the reasoning, or a call's arguments as JSON.
    pub text: String,
    pub closed: bool,
    pub slot: Slot,
}

#[derive(Debug, PartialEq)]
pub enum Kind {
    Text,
    Reasoning(Seal),
    Call { id: String, name: String },
}

#[derive(Debug, Clone, PartialEq)]
pub enum Stop {
    End,
    AtString(String),
    Calls,
    Length,
    Refusal,
}

/// Tokens. `input` includes both cache counts, and `output` includes `reasoning`.
#[derive(Debug, Clone, Copy, Default)]
pub struct Usage {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
    pub reasoning: u64,
}

impl Reply {
    pub fn new(id: String, stop_strings: Vec<String>) -> Self {
        Self {
            id,
            started: false,
            parts: Vec::new(),
            stop: None,
            usage: Usage::default(),
            outcome: None,
            stop_strings,
            cut_at: None,
        }
    }

    /// Takes the first id that the upstream gives.
    pub fn start(&mut self, id: &str) {
        if !self.started && !id.is_empty() {
            let bare =
                ["chatcmpl-", "resp_", "msg_"].iter().find_map(|prefix| id.strip_prefix(prefix));
            self.id = bare.unwrap_or(id).to_owned();
            self.started = true;
        }
    }

    pub fn open(&mut self, slot: Slot, mut kind: Kind) {
        self.started = true;
        if let Kind::Call { id, .. } = &mut kind
            && id.is_empty()
        {
            *id = format!("call_{}_{}", self.id, self.parts.len());
        }
        if self.cut_at.is_none() {
            self.parts.push(Part { kind, text: String::new(), closed: false, slot });
        }
    }

    pub fn open_part(&mut self, slot: Slot) -> Option<&mut Part> {
        self.position(slot).map(|at| &mut self.parts[at])
    }

    /// Adds to a part. Text for one that is not open, such as a hosted tool's, is ignored.
    pub fn append(&mut self, slot: Slot, more: &str) {
        let Some(at) = self.position(slot) else { return };
        let part = &mut self.parts[at];
        let before = part.text.len();
        part.text.push_str(more);
        if part.kind == Kind::Text
            && let Some((start, string)) = first_stop(&part.text, before, &self.stop_strings)
        {
            part.text.truncate(start);
            part.closed = true;
            self.cut_at = Some(string.to_owned());
            self.parts.truncate(at + 1);
        }
    }

    pub fn seal(&mut self, slot: Slot, seal: Seal) {
        if let Some(Part { kind: Kind::Reasoning(old), .. }) = self.open_part(slot) {
            *old = seal;
        }
    }

    pub fn close(&mut self, slot: Slot) {
        if let Some(part) = self.open_part(slot) {
            part.close();
        }
    }

    pub fn finish(&mut self) {
        self.parts.iter_mut().for_each(Part::close);
        self.outcome.get_or_insert(Ok(()));
    }

    pub fn fail(&mut self, failure: Failure) {
        self.outcome.get_or_insert(Err(failure));
    }

    /// The parts that a client is shown.
    pub fn visible(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().filter(|part| !part.is_empty())
    }

    /// Why the reply ended. Servers differ on what they report after calls, so the parts decide.
    pub fn stop_reason(&self) -> Stop {
        match (&self.cut_at, &self.stop) {
            (None, Some(stop @ (Stop::Length | Stop::Refusal))) => stop.clone(),
            _ if self.visible().any(Part::is_call) => Stop::Calls,
            (Some(string), _) | (_, Some(Stop::AtString(string))) => Stop::AtString(string.clone()),
            _ => Stop::End,
        }
    }

    /// How many bytes of a part are certain: not those that may turn out to begin a stop string.
    pub fn settled_bytes(&self, part: &Part) -> usize {
        if part.closed || part.kind != Kind::Text {
            return part.text.len();
        }
        let beginnings = (self.stop_strings.iter())
            .flat_map(|string| string.char_indices().map(|(end, _)| &string[..end]));
        let held = beginnings.filter(|start| part.text.ends_with(start)).map(str::len).max();
        part.text.len() - held.unwrap_or(0)
    }

    fn position(&self, slot: Slot) -> Option<usize> {
        self.parts.iter().rposition(|part| part.slot == slot).filter(|&at| !self.parts[at].closed)
    }
}

/// The stop string that ends first beyond byte `searched`, so that chunking makes no difference.
fn first_stop<'s>(text: &str, searched: usize, strings: &'s [String]) -> Option<(usize, &'s str)> {
    let found = strings.iter().filter_map(|string| {
        let from = text.floor_char_boundary(searched.saturating_sub(string.len()));
        Some((from + text[from..].find(string)?, string.as_str()))
    });
    found.min_by_key(|(start, string)| (start + string.len(), *start))
}

impl Part {
    pub fn is_call(&self) -> bool {
        matches!(self.kind, Kind::Call { .. })
    }

    /// Whether there is nothing to show of it, so far.
    pub fn is_empty(&self) -> bool {
        match &self.kind {
            Kind::Text | Kind::Reasoning(Seal::None) => self.text.is_empty(),
            Kind::Reasoning(_) => false,
            Kind::Call { name, .. } => name.is_empty(),
        }
    }

    /// False for a call whose arguments are not, or not yet, a whole object.
    pub fn is_well_formed(&self) -> bool {
        !self.is_call() || is_json_object(&self.text)
    }

    pub fn close(&mut self) {
        if self.is_call() && self.text.trim().is_empty() {
            self.text.push_str("{}");
        }
        self.closed = true;
    }
}

impl Usage {
    pub fn uncached(&self) -> u64 {
        self.input.saturating_sub(self.cache_read).saturating_sub(self.cache_write)
    }

    pub fn total(&self) -> u64 {
        self.input.saturating_add(self.output)
    }
}
