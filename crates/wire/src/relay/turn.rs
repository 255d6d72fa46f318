//! The account of one turn over all its rounds: which blocks the client sees, and where.

use crate::carrier::{self, Cargo, Round};
use crate::json::{self, Node, Patch, quote};
use crate::turn::{self, Block, Kind, ToolCall};
use crate::{Surface, Usage};

use super::{Output, Setup};

const NOT_RUN: &str = "[not run: call this again if you still need it]";

pub(super) struct Turn {
    pub setup: Setup,
    /// The blocks of the round under way.
    slots: Vec<Slot>,
    /// The client's blocks so far, in its order. Some are still empty while they stream.
    pub shown: Vec<Block>,
    /// From here on, calls and reasoning wait for the end of the round.
    holding: bool,
    /// What the next signature must carry.
    cargo: Cargo,
    /// Whether reasoning was shown whose only successor is hidden.
    orphan: bool,
    /// One for each round, the current one last.
    pub usage: Vec<Usage>,
    /// The provider's ids of the first round and of the latest.
    pub ids: Option<(String, String)>,
    /// The model ran out of tokens or was blocked.
    pub cut_short: bool,
    /// No further round follows, so nothing is held any more.
    pub closed: bool,
}

struct Slot {
    /// As the provider sent it.
    block: Block,
    place: Option<usize>,
    /// What its signature carries.
    cargo: Option<Cargo>,
}

impl Turn {
    pub fn new(setup: Setup) -> Self {
        let cargo = Cargo { forgot: setup.forgot_reasoning, ..Cargo::default() };
        let (slots, shown, usage, ids) = (Vec::new(), Vec::new(), vec![Usage::default()], None);
        let (holding, orphan, cut_short, closed) = Default::default();
        Self { setup, slots, shown, holding, cargo, orphan, usage, ids, cut_short, closed }
    }

    pub fn surface(&self) -> Surface {
        self.setup.surface
    }

    pub fn is_follow_up(&self) -> bool {
        self.usage.len() > 1
    }

    /// Whether the round's events can go out as they came.
    pub fn is_plain(&self) -> bool {
        !self.is_follow_up() && !self.holding && !self.setup.forgot_reasoning
    }

    /// Whether the round's ending must wait for the decision on a follow-up.
    pub fn withholds_ending(&self) -> bool {
        self.holding && !self.closed
    }

    pub fn is_hidden(&self, kind: &Kind) -> bool {
        matches!(kind, Kind::Call(call) if self.setup.hidden_tools.contains(&call.name.as_str()))
    }

    pub fn note_id(&mut self, id: &str) {
        if !id.is_empty() && self.ids.as_ref().is_none_or(|(_, latest)| latest != id) {
            self.ids.get_or_insert_with(|| (id.into(), String::new())).1 = id.into();
        }
    }

    pub fn note_usage(&mut self, usage: Option<&Node>) {
        if let (Some(usage), Some(round)) = (usage, self.usage.last_mut()) {
            round.update(self.setup.surface, usage);
        }
    }

    /// Holds back what follows, as when a whole reply is known to hold a hidden call.
    pub fn hold(&mut self) {
        self.holding = true;
    }

    /// Starts a block, and returns its number in the round.
    pub fn open(&mut self, kind: Kind) -> usize {
        self.holding |= self.is_hidden(&kind);
        let held = self.holding && matches!(kind, Kind::Call(_) | Kind::Reasoning);
        let block = Block { kind, json: String::new() };
        let place = (!held).then(|| self.show(block.clone()));
        self.slots.push(Slot { block, place, cargo: None });
        self.slots.len() - 1
    }

    /// Adds a block to the client's reply, and returns its index there.
    pub fn show(&mut self, block: Block) -> usize {
        self.shown.push(block);
        self.shown.len() - 1
    }

    /// A block's index in the client's reply, unless it is held or hidden.
    pub fn place(&self, slot: usize) -> Option<usize> {
        self.slots[slot].place
    }

    /// A block's index among the client's blocks of its kind.
    pub fn place_among_its_kind(&self, slot: usize) -> Option<usize> {
        let kind = std::mem::discriminant(&self.slots[slot].block.kind);
        let earlier = &self.shown[..self.place(slot)?];
        Some(earlier.iter().filter(|block| std::mem::discriminant(&block.kind) == kind).count())
    }

    /// Puts the rounds that no signature carries yet into this one, if the block has any.
    pub fn seal(&mut self, slot: usize, block: &Node, patch: &mut Patch) {
        let field =
            carrier::signature(block).filter(|_| self.slots[slot].block.kind == Kind::Reasoning);
        let Some(field) = field.filter(|_| self.place(slot).is_some()) else { return };
        if self.slots[slot].cargo.is_none() && !self.cargo.is_empty() {
            self.slots[slot].cargo = Some(self.take_cargo(slot));
        }
        if let Some(cargo) = &self.slots[slot].cargo {
            patch.replace(field, quote(&cargo.wrap(&field.text().unwrap_or_default())));
        }
    }

    /// A Responses item that only carries, for when reasoning would otherwise lose its successor.
    pub fn carrier_before(&mut self, next: &Kind) -> Option<Block> {
        if !self.orphan || *next == Kind::Reasoning || self.holding || self.is_hidden(next) {
            return None;
        }
        let (id, number) = (carrier::ITEM_ID, self.shown.len());
        let turn = self
            .ids
            .as_ref()
            .map_or("", |(id, _)| &id[id.ceil_char_boundary(id.len().saturating_sub(32))..]);

        let id = quote(&format!("{id}{number}{turn}"));
        let cargo = quote(&self.take_cargo(self.slots.len()).wrap(""));
        let json =
            format!(r#"{{"type":"reasoning","id":{id},"summary":[],"encrypted_content":{cargo}}}"#);
        Some(Block { kind: Kind::Reasoning, json })
    }

    fn take_cargo(&mut self, before: usize) -> Cargo {
        self.orphan = false;
        let skip = self.slots[..before].iter().filter(|slot| self.is_counted(slot)).count();
        Cargo { skip, ..std::mem::take(&mut self.cargo) }
    }

    /// Whether the client sends a block back as an item of the list that holds the reasoning.
    fn is_counted(&self, slot: &Slot) -> bool {
        slot.place.is_some()
            && match self.surface() {
                Surface::Chat => slot.block.kind == Kind::Reasoning,
                _ => slot.block.kind != Kind::Text { blank: true },
            }
    }

    /// Ends a block with its JSON.
    pub fn close(&mut self, slot: usize, json: String) {
        self.slots[slot].block = Block::new(self.surface(), json);
        self.fill(slot);
    }

    /// Writes a block into the client's reply, with its cargo.
    fn fill(&mut self, slot: usize) {
        let Some(place) = self.place(slot) else { return };
        let mut block = self.slots[slot].block.clone();
        if block.kind == Kind::Reasoning
            && let Ok(node) = json::parse(&block.json)
        {
            let mut patch = Patch::new(&block.json);
            self.seal(slot, node.list("thinking_blocks").first().unwrap_or(&node), &mut patch);
            block.json = patch.apply().into_owned();
        }
        self.shown[place] = block;
    }

    /// The hidden calls of this round, if a follow-up may answer them.
    pub fn requests(&self) -> Vec<ToolCall> {
        let hidden = self.slots.iter().filter(|slot| self.is_hidden(&slot.block.kind));
        let complete = hidden.filter(|slot| !slot.block.json.is_empty());
        let calls = complete.filter_map(|slot| slot.block.call().cloned());
        calls.filter(|_| !self.shows_call() && !self.cut_short).collect()
    }

    pub fn shows_call(&self) -> bool {
        self.shown.iter().any(|block| block.call().is_some())
    }

    /// Whether the client has, or will be given, more than reasoning.
    pub fn has_answer(&self) -> bool {
        let held = self.slots.iter().map(|slot| &slot.block);
        self.shown.iter().chain(held).any(|block| match &block.kind {
            Kind::Text { blank } => !blank,
            Kind::Call(_) => !self.stays_hidden(&block.kind),
            Kind::Reasoning | Kind::Other => false,
        })
    }

    /// A client that declares our tool itself gets the calls that we do not answer.
    fn stays_hidden(&self, kind: &Kind) -> bool {
        let declared = |call: &ToolCall| self.setup.declared_tools.contains(&call.name.as_str());
        self.is_hidden(kind) && !matches!(kind, Kind::Call(call) if declared(call))
    }

    /// Ends the round with one output for each request, and returns the entries to append.
    pub fn follow_up(&mut self, outputs: Vec<Output>) -> Vec<String> {
        // The client's calls go, to be planned again, unless a later signature covers them.
        let signed = self.slots.iter().rposition(|slot| slot.block.kind == Kind::Reasoning);
        let slots = std::mem::take(&mut self.slots).into_iter().enumerate();
        let stays = |(at, slot): &(usize, Slot)| match &slot.block.kind {
            _ if slot.block.json.is_empty() => false,
            Kind::Call(_) => self.is_hidden(&slot.block.kind) || Some(*at) < signed,
            kind => *kind != Kind::Text { blank: true } || self.surface() == Surface::Chat,
        };
        let slots: Vec<Slot> = slots.filter(stays).map(|(_, slot)| slot).collect();

        let mut outputs = outputs.into_iter();
        let mut answer = |kind| outputs.by_ref().take(usize::from(self.is_hidden(kind))).next();
        let calls =
            slots.iter().filter_map(|slot| Some((slot.block.call()?, answer(&slot.block.kind))));
        let (outputs, notes): (Vec<_>, Vec<_>) = calls
            .map(|(call, output)| match output.unwrap_or(Output::Note(NOT_RUN.into())) {
                Output::Served(json) => ((call, json), None),
                Output::Note(note) => ((call, quote(&note)), Some(note)),
            })
            .unzip();
        let blocks: Vec<&str> = slots.iter().map(|slot| &*slot.block.json).collect();
        let entries = turn::entries(self.surface(), &blocks, &outputs);

        let pattern = slots.iter().filter(|slot| slot.place.is_none() || self.is_counted(slot));
        let blocks =
            pattern.map(|slot| slot.place.is_none().then(|| slot.block.json.clone())).collect();
        let text = |slot: &Slot| Some(json::parse(&slot.block.json).ok()?.string("content").len());
        let said =
            if self.surface() == Surface::Chat { slots.iter().filter_map(text).sum() } else { 0 };
        self.cargo.rounds.push(Round { blocks, said, notes });
        self.orphan |= self.surface() == Surface::Responses
            && slots.array_windows().any(|[block, next]| {
                block.block.kind == Kind::Reasoning && block.place.is_some() && next.place.is_none()
            });
        self.usage.push(Usage::default());
        self.holding = false;
        entries
    }

    /// Ends the turn: what was held, hidden calls aside, gets its place.
    pub fn release(&mut self) {
        self.closed = true;
        for slot in 0..self.slots.len() {
            let Slot { block, place, .. } = &self.slots[slot];
            if place.is_none() && !self.stays_hidden(&block.kind) {
                self.slots[slot].place = Some(self.show(block.clone()));
                self.fill(slot);
            }
        }
    }

    /// Gives a reply the name that the client asked for.
    pub fn name_model(&self, reply: &Node, patch: &mut Patch) {
        if let (Some(alias), Some(model)) = (&self.setup.alias, reply.get("model")) {
            patch.replace(model, quote(alias));
        }
    }

    /// The client is told the last round's input, which is the size of its context, and all output.
    pub fn total_usage(&self, usage: Option<&Node>, patch: &mut Patch) {
        let ([_, .., last], Some(usage)) = (&self.usage[..], usage) else { return };
        let output =
            self.usage.iter().fold(0_u64, |sum, round| sum.saturating_add(round.output_tokens));
        let mut figures = vec![(Usage::field_names(self.surface()).1, output)];
        match self.surface() {
            Surface::Messages => figures.extend([
                ("input_tokens", last.uncached_tokens()),
                ("cache_read_input_tokens", last.cache_read_tokens),
                ("cache_creation_input_tokens", last.cache_write_tokens),
            ]),
            _ => figures.push(("total_tokens", last.input_tokens.saturating_add(output))),
        }
        let figures: Vec<_> =
            figures.iter().map(|(name, count)| (*name, count.to_string())).collect();
        let changes: Vec<_> = figures.iter().map(|(name, count)| (*name, Some(&**count))).collect();
        patch.set_fields(usage, &changes);
    }

    /// A reason for stopping, corrected if the only calls were hidden.
    pub fn correct_stop(&self, reason: Option<&Node>, patch: &mut Patch) {
        let Some(reason) = reason.filter(|_| self.holding && !self.shows_call()) else { return };
        match reason.raw() {
            r#""tool_use""# => patch.replace(reason, r#""end_turn""#),
            r#""tool_calls""# | r#""function_call""# => patch.replace(reason, r#""stop""#),
            _ => {}
        }
    }

    /// The client's blocks as a JSON list.
    pub fn shown_list(&self) -> String {
        let blocks = self.shown.iter().map(|block| &*block.json).filter(|json| !json.is_empty());
        format!("[{}]", blocks.collect::<Vec<_>>().join(","))
    }
}
