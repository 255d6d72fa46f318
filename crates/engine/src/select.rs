//! Stage three: buy the most expected evidence per token, with needs and markers paid for.

use std::collections::BinaryHeap;
use std::ops::Range;

use crate::{Document, Format, Kind};

/// After this many candidates in a row that do not fit, the budget counts as spent.
const PATIENCE: usize = 48;
/// Purchases are given back for a likelier segment at most this often, which bounds the work.
const MOST_TRADES: usize = 8;
/// The first marker also says that only this view is shortened.
const FIRST_MARKER_EXTRA: i64 = 3;

/// Why a segment stays.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    /// Its own chance of being evidence paid for it.
    Chosen,
    /// A chosen segment cannot be read without it.
    Needed,
    /// It is cheaper than the marker that would replace it.
    Bridge,
}

/// Chooses segments, the best first. On a tie the earlier one wins.
///
/// Its token counts are close estimates: [`fit`](crate::fit) makes a budget exact.
#[derive(Debug)]
pub struct Selector<'a> {
    document: &'a Document<'a>,
    chances: &'a [f32],
    markers: bool,
    kept: Vec<Option<Reason>>,
    /// Per group, the tokens of its heads and its ancestors' for each unit of chance inside.
    tolls: Vec<f32>,
    candidates: BinaryHeap<u64>,
    /// Kept segments in the order of purchase, and the state before each purchase.
    bought: Vec<u32>,
    receipts: Vec<(u32, i64)>,
    spent: i64,
    trades: usize,
    pending: Vec<(usize, Reason)>,
}

impl<'a> Selector<'a> {
    /// Starts with nothing kept. Panics unless there is one chance per segment.
    pub fn new(document: &'a Document<'a>, chances: &'a [f32], markers: bool) -> Self {
        assert_eq!(chances.len(), document.len(), "expected one chance per segment");
        let mut selector = Self {
            document,
            chances,
            markers,
            kept: vec![None; document.len()],
            tolls: Vec::with_capacity(document.groups().len()),
            candidates: BinaryHeap::new(),
            bought: Vec::new(),
            receipts: Vec::new(),
            spent: 0,
            trades: 0,
            pending: Vec::new(),
        };
        for part in &document.parts {
            selector.settle(part.start - 1..part.start);
        }
        if markers && !document.is_empty() && document.parts.is_empty() {
            selector.spent = selector.marker(0) + FIRST_MARKER_EXTRA;
        }
        let inside = document.outline.gather(chances, |a, b| a + b);
        for (group, chance) in document.groups().iter().zip(inside) {
            let heads = document.outline.heads(group).filter(|&head| chances[head] * 4.0 < chance);
            let tokens: u32 = heads.map(|head| document.costs[head] + 2).sum();
            let outer = selector.tolls.get(group.parent as usize).copied().unwrap_or(0.0);
            selector.tolls.push(outer + tokens as f32 / chance.max(1e-20));
        }
        selector.candidates = (0..document.len()).filter_map(|at| selector.candidate(at)).collect();
        selector
    }

    /// For each segment, why it stays, or `None` if it goes.
    pub fn kept(&self) -> &[Option<Reason>] {
        &self.kept
    }

    /// The estimated size of the result so far, markers included.
    pub fn spent(&self) -> usize {
        self.spent.max(0) as usize
    }

    /// Whether nothing is kept yet.
    pub fn is_empty(&self) -> bool {
        self.bought.is_empty()
    }

    /// Takes segments off the market before any purchase: they count as kept and cost nothing.
    pub fn settle(&mut self, segments: Range<usize>) {
        self.kept[segments].fill(Some(Reason::Needed));
    }

    /// Buys all of a part as one purchase, whatever it costs.
    pub fn buy_whole(&mut self, part: usize) {
        self.receipts.push((self.bought.len() as u32, self.spent));
        for segment in self.document.part(part) {
            if self.kept[segment].is_none() {
                self.take(segment, Reason::Chosen);
            }
        }
    }

    /// Buys what fits in `budget` tokens. Past `enough` tokens, it takes only offers with at least
    /// `least_worth` chance per token.
    pub fn buy(&mut self, budget: usize, enough: usize, least_worth: f32) {
        let budget = i64::try_from(budget).unwrap_or(i64::MAX);
        let (mut refusals, settled) = (0, self.receipts.len());
        while let Some(offer) = self.candidates.pop() {
            let (worth, segment) = (f32::from_bits((offer >> 32) as u32), !offer as u32 as usize);
            let sated = worth < least_worth && self.spent() >= enough;
            if (sated || refusals >= PATIENCE) && !self.is_empty() {
                self.candidates.push(offer);
                break;
            }
            if self.kept[segment].is_none() {
                refusals = if self.trade_for(segment, budget, settled) { 0 } else { refusals + 1 };
            }
        }
    }

    /// Keeps a segment, giving back the latest purchases if it does not fit and is likelier than all
    /// of them together. Otherwise scraps would crowd a long answer out of a small budget.
    ///
    /// The first `settled` purchases stay.
    fn trade_for(&mut self, segment: usize, budget: i64, settled: usize) -> bool {
        let mut advantage = self.chances[segment];
        while let Err(excess) = self.try_keep(segment, budget) {
            let enough = self.spent - excess;
            let latest = self.receipts[settled..].iter().rev();
            let Some(&(first, _)) = latest.take(PATIENCE).find(|(_, spent)| *spent <= enough)
            else {
                return false;
            };
            let returned = self.bought[first as usize..].to_vec();
            advantage -= returned.iter().map(|&at| self.chances[at as usize]).sum::<f32>();
            if advantage <= 0.0 || self.trades == MOST_TRADES {
                return false;
            }
            self.trades += 1;
            while self.bought.len() > first as usize {
                self.undo();
            }
            for at in returned {
                self.candidates.extend(self.candidate(at as usize));
            }
        }
        true
    }

    /// Keeps a segment and all that it needs, or says by how many tokens at least that would pass
    /// `budget`.
    fn try_keep(&mut self, segment: usize, budget: i64) -> Result<(), i64> {
        let excess = self.spent + self.price(segment) - budget;
        if excess > 2 * self.marker(segment) {
            return Err(excess);
        }
        let first = self.bought.len();
        self.receipts.push((first as u32, self.spent));
        self.pending.push((segment, Reason::Chosen));
        let mut bridged = first;
        loop {
            while let Some((segment, reason)) = self.pending.pop() {
                self.keep(segment, reason);
            }
            let Some(&next) = self.bought.get(bridged) else { break };
            self.bridge(next as usize);
            bridged += 1;
        }
        let excess = self.spent - budget;
        if excess > 0 {
            self.undo();
            return Err(excess);
        }
        // Neighbours no longer need a marker of their own.
        for at in first..self.bought.len() {
            let segment = self.bought[at] as usize;
            let neighbours =
                [segment.wrapping_sub(1), segment + 1].map(|neighbour| self.candidate(neighbour));
            self.candidates.extend(neighbours.into_iter().flatten());
        }
        Ok(())
    }

    /// Undoes the latest purchases until at least `tokens` are saved.
    pub fn refund(&mut self, tokens: usize) {
        let target = self.spent - tokens as i64;
        while self.spent > target && !self.is_empty() {
            self.undo();
        }
    }

    fn undo(&mut self) {
        if let Some((first, spent)) = self.receipts.pop() {
            self.bought
                .drain(first as usize..)
                .for_each(|segment| self.kept[segment as usize] = None);
            self.spent = spent;
        }
    }

    fn keep(&mut self, segment: usize, reason: Reason) {
        if self.kept[segment].is_some() {
            return;
        }
        self.take(segment, reason);
        let outline = &self.document.outline;
        for group in outline.ancestors(segment) {
            let missing =
                outline.heads(&outline.groups[group]).filter(|&head| self.kept[head].is_none());
            self.pending.extend(missing.map(|head| (head, Reason::Needed)));
        }
        self.pending
            .push((segment - usize::from(outline.segments[segment].leans_on), Reason::Needed));
    }

    fn take(&mut self, segment: usize, reason: Reason) {
        self.spent += self.price(segment);
        self.kept[segment] = Some(reason);
        self.bought.push(segment as u32);
    }

    /// A marker costs tokens too, so a gap cheaper than its marker stays in.
    fn bridge(&mut self, segment: usize) {
        for step in [-1, 1] {
            let (mut at, mut tokens, first) =
                (segment.wrapping_add_signed(step), 0, self.pending.len());
            while self.is_cut(at) && tokens <= self.marker(segment) {
                tokens += i64::from(self.document.costs[at].max(1));
                self.pending.push((at, Reason::Bridge));
                at = at.wrapping_add_signed(step);
            }
            if tokens > self.marker(segment) {
                self.pending.truncate(first);
            }
        }
    }

    fn is_cut(&self, segment: usize) -> bool {
        self.kept.get(segment).is_some_and(Option::is_none)
    }

    fn marker(&self, segment: usize) -> i64 {
        match self.document.segments()[segment].format {
            _ if !self.markers => 0,
            Format::Json => 9,
            _ => 5,
        }
    }

    /// The tokens that keeping a segment adds: its own, and a marker more or less.
    fn price(&self, segment: usize) -> i64 {
        let gaps = i64::from(self.is_cut(segment.wrapping_sub(1)))
            + i64::from(self.is_cut(segment + 1))
            - 1;
        i64::from(self.document.costs[segment]) + gaps * self.marker(segment)
    }

    /// A segment's offer, ordered by chance per token and then by position.
    fn candidate(&self, at: usize) -> Option<u64> {
        let segment = self
            .document
            .segments()
            .get(at)
            .filter(|segment| segment.kind != Kind::Syntax && self.is_cut(at))?;
        let chance = self.chances[at].max(1e-20);
        let worth =
            chance / (self.price(at).max(1) as f32 + chance * self.tolls[segment.group as usize]);
        Some(u64::from(worth.to_bits()) << 32 | u64::from(!(at as u32)))
    }
}
