//! A finished call to a model: what it cost, and what compression saved.

use std::collections::BTreeMap;
use std::time::Duration;

use germane_wire::Usage;

use super::sums::Figures;
use super::{nanos, row};
use crate::caller::KeyHash;
use crate::clock::Moment;
use crate::config::Price;
use crate::gateway::{Decision, Report, Totals};
use crate::team::Team;

/// No call is this large. An upstream that says so must not make the sums overflow.
const MOST_TOKENS: u64 = 1 << 30;

pub struct Call<'a> {
    pub id: &'a str,
    /// LiteLLM's `call_type`.
    pub kind: &'static str,
    pub key: KeyHash,
    pub is_master_key: bool,
    pub started: Moment,
    pub duration: Duration,
    /// The model's name as the client sent it.
    pub alias: &'a str,
    /// The model's name upstream, and that upstream's address.
    pub upstream: Option<&'a (String, String)>,
    pub price: Option<Price>,
    pub status: u16,
    pub failure: Option<&'static str>,
    pub response_id: Option<&'a str>,
    pub rounds: Vec<Usage>,
    /// The provider did not report all of the usage, and the rest is our own count.
    pub is_estimated: bool,
    pub savings: Savings<'a>,
}

/// What the gateway did to a conversation. It is empty for any other call.
#[derive(Default)]
pub struct Savings<'a> {
    pub totals: Totals,
    /// The time until the request first went out.
    pub added: Option<Duration>,
    pub guardrails: &'a [Report],
    pub shadows: &'a [Report],
    pub routing: Option<&'a Decision>,
    /// The tokens of the compacted history, before and after.
    pub compaction: Option<(usize, usize)>,
    /// The client's body, and the first that went upstream.
    pub bodies: Option<(&'a str, &'a str)>,
}

impl Call<'_> {
    /// Charges the key and its team, and queues the log row.
    pub fn record(mut self, team: &Team) {
        for round in &mut self.rounds {
            let Usage { input_tokens, cache_read_tokens, cache_write_tokens, output_tokens } =
                round;
            for tokens in [input_tokens, cache_read_tokens, cache_write_tokens, output_tokens] {
                *tokens = MOST_TOKENS.min(*tokens);
            }
        }
        let (access, figures, now) = (team.access(self.key), self.figures(), Moment::now());
        let tokens = self.sum(|round| round.input_tokens + round.output_tokens);
        for account in access.accounts() {
            team.meters.charge(account, tokens, figures.spend_nanos, now);
        }
        let row = team.settings.keep_logs.then(|| row::of(&self, &access, team));
        team.journal.add(&self, &access, figures, row, now);
    }

    pub(super) fn sum(&self, figure: fn(&Usage) -> u64) -> u64 {
        self.rounds.iter().map(figure).sum()
    }

    /// The dollars spent and saved, unless the price is unknown.
    ///
    /// A saved token is valued at what this call's input cost on average, so a prompt that the
    /// provider had cached saves little. The output of hidden rounds is a loss.
    pub(super) fn money(&self) -> Option<(f64, f64)> {
        let Some((_, hidden)) = self.rounds.split_last() else { return Some((0.0, 0.0)) };
        let price = self.price?;
        let input: f64 = self.rounds.iter().map(|round| price.of(round).0).sum();
        let output = |rounds: &[Usage]| rounds.iter().map(|round| price.of(round).1).sum::<f64>();
        let per_token = input / self.sum(|round| round.input_tokens).max(1) as f64;
        let saved = self.savings.totals.net_saved_tokens() as f64 * per_token - output(hidden);
        Some((input + output(&self.rounds), saved))
    }

    pub(super) fn succeeded(&self) -> bool {
        (200..300).contains(&self.status)
    }

    fn was_compressed(&self) -> bool {
        let Savings { guardrails, compaction, totals, .. } = &self.savings;
        let mut texts = guardrails.iter().flat_map(|report| &report.texts);
        totals.requests > 0 && (compaction.is_some() || texts.any(|text| text.is_compressed()))
    }

    /// What the logs can be filtered by.
    pub(super) fn outcome(&self) -> &'static str {
        match self {
            _ if !self.succeeded() => "failed",
            _ if self.savings.totals.retrievals > 0 => "retrieved",
            _ if self.was_compressed() => "compressed",
            _ => "unchanged",
        }
    }

    fn figures(&self) -> Figures {
        let (totals, money) = (self.savings.totals, self.money());
        let (spend, saved) = money.unwrap_or_default();
        Figures {
            requests: 1,
            failed: (!self.succeeded()).into(),
            compressed: self.was_compressed().into(),
            retrieved: (totals.retrievals > 0).into(),
            unpriced: money.is_none().into(),
            client_tokens: totals.client_tokens as i64,
            net_saved_tokens: totals.net_saved_tokens(),
            shadow_saved_tokens: totals.shadow_saved_tokens,
            input_tokens: self.sum(|round| round.input_tokens) as i64,
            cache_read_tokens: self.sum(|round| round.cache_read_tokens) as i64,
            spend_nanos: nanos(spend),
            saved_nanos: nanos(saved),
            timed: self.savings.added.is_some().into(),
            added_micros: self.savings.added.unwrap_or_default().as_micros() as i64,
        }
    }

    /// For each tool with a result in the request, its share of the tokens that were cut.
    pub(super) fn shares_by_tool(&self) -> impl Iterator<Item = (&str, f64)> {
        let (before, after) = self.savings.compaction.unwrap_or_default();
        let (mut cuts, mut all) = (BTreeMap::<&str, usize>::new(), before.saturating_sub(after));
        for text in self.savings.guardrails.iter().flat_map(|report| &report.texts) {
            let cut = text.original_tokens.saturating_sub(text.compressed_tokens);
            all += cut;
            if let Some(tool) = &text.tool {
                *cuts.entry(tool).or_default() += cut;
            }
        }
        cuts.into_iter().map(move |(tool, cut)| (tool, cut as f64 / all.max(1) as f64))
    }
}
