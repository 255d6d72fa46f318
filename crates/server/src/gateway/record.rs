//! The record of a request: what it cost and what it saved, worked out after the reply.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use axum::response::Response;
use bytestring::ByteString;
use germane_wire::Usage;
use germane_wire::request::Request;

use super::guard::{self, Guard, Reader, Report};
use super::handle::{Context, Purpose};
use super::outgoing::Draft;
use super::router::Decision;
use super::upstream::Upstream;
use super::{billing, size};
use crate::config::Price;
use crate::error::Error;
use crate::front::CALLER_LEFT;

/// The gateway's figures since it started, in `o200k_base` tokens.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Totals {
    /// Requests that a provider accepted.
    pub requests: u64,
    /// Their input as the clients sent it.
    pub client_tokens: u64,
    /// All that went upstream for them, in every round, with markers and the retrieval tool.
    pub sent_tokens: u64,
    /// Texts that models fetched back.
    pub retrievals: u64,
    /// What shadow guardrails would have saved, before any retrieval.
    pub shadow_saved_tokens: i64,
}

impl Totals {
    /// The clients' input less all that was sent. It may be negative.
    pub fn net_saved_tokens(&self) -> i64 {
        self.client_tokens as i64 - self.sent_tokens as i64
    }
}

/// Written when dropped, so that a failed or abandoned request has one too.
pub struct Record(Option<Box<Facts>>);

pub struct Facts {
    pub context: Context,
    purpose: Purpose,
    pub id: String,
    pub started: SystemTime,
    clock: Instant,
    /// The time until the request first went out.
    pub added: Option<Duration>,
    /// The model's name as the client sent it.
    pub alias: String,
    /// The model's name upstream, and that upstream's address.
    pub upstream: Option<(String, String)>,
    pub price: Option<Price>,
    pub routing: Option<Arc<Decision>>,
    /// Whether any guardrail applied, bypassed or not.
    pub guarded: bool,
    pub guardrails: Vec<Report>,
    /// The guardrails that only measure, which they do once the reply is out.
    pub shadows: Vec<(Arc<Guard>, Reader)>,
    /// The tokens of the compacted history, before and after.
    pub compaction: Option<(usize, usize)>,
    /// The request was sent again without its earlier reasoning.
    pub forgot_reasoning: bool,
    /// The body of each round that the provider accepted, and its usage.
    pub sent: Vec<ByteString>,
    pub rounds: Vec<Usage>,
    /// The model's words, for when it reports no usage.
    pub output: String,
    pub retrievals: usize,
    pub response_id: Option<String>,
    /// The outcome, also of a stream that began with a 200.
    pub status: u16,
    pub failure: Option<&'static str>,
}

impl Record {
    pub fn new(context: Context, alias: String, purpose: Purpose) -> Self {
        Self(Some(Box::new(Facts {
            context,
            purpose,
            id: uuid::Uuid::new_v4().to_string(),
            started: SystemTime::now(),
            clock: Instant::now(),
            added: None,
            alias,
            upstream: None,
            price: None,
            routing: None,
            guarded: false,
            guardrails: Vec::new(),
            shadows: Vec::new(),
            compaction: None,
            forgot_reasoning: false,
            sent: Vec::new(),
            rounds: Vec::new(),
            output: String::new(),
            retrievals: 0,
            response_id: None,
            status: CALLER_LEFT,
            failure: None,
        })))
    }
}

impl std::ops::Deref for Record {
    type Target = Facts;

    fn deref(&self) -> &Facts {
        self.0.as_ref().expect("the facts stay until the record is dropped")
    }
}

impl std::ops::DerefMut for Record {
    fn deref_mut(&mut self) -> &mut Facts {
        self.0.as_mut().expect("the facts stay until the record is dropped")
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        if let Some(facts) = self.0.take().filter(|facts| facts.purpose == Purpose::Generate)
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let (app, duration) = (facts.context.app.clone(), facts.clock.elapsed());
            app.gateway.recording.spawn_on(facts.write(duration), &runtime);
        }
    }
}

impl Facts {
    pub fn routed(&mut self, upstream: &Upstream, draft: &Draft) {
        self.upstream = Some((upstream.model.clone(), upstream.route.base().to_owned()));
        self.price = upstream.price();
        self.compaction =
            draft.originals.compaction.as_ref().map(|it| (it.tokens_before, it.tokens_after));
    }

    pub fn prepared(&mut self) {
        self.added.get_or_insert(self.clock.elapsed());
    }

    /// The provider refused the retrieval tool, so the request went out whole after all.
    pub fn undo_compression(&mut self) {
        self.compaction = None;
        for text in self.guardrails.iter_mut().flat_map(|report| &mut report.texts) {
            if text.outcome == "compressed" {
                (text.outcome, text.compressed_tokens) =
                    ("no_room_for_retrieval", text.original_tokens);
            }
        }
    }

    pub fn failed(&mut self, error: Error) -> Error {
        let (status, code) = error.class();
        (self.status, self.failure) = (status.as_u16(), Some(code));
        error
    }

    /// Notes a provider's own error on its way to the client.
    pub fn refused(&mut self, response: Response) -> Response {
        (self.status, self.failure) = (response.status().as_u16(), Some("provider_error"));
        response
    }

    async fn write(self: Box<Self>, duration: Duration) {
        // Counting can wait for the reply to leave.
        tokio::task::yield_now().await;
        let (figures, shadowed) = self.measure().await.unwrap_or_default();
        billing::turn(&self, figures, &shadowed, duration);
        let app = &self.context.app;
        for text in self.guardrails.iter().flat_map(|report| &report.texts) {
            app.metrics.text(text.outcome, text.original_tokens, text.compressed_tokens);
        }
        {
            let mut totals = app.gateway.totals.lock();
            totals.requests += figures.requests;
            totals.client_tokens += figures.client_tokens;
            totals.sent_tokens += figures.sent_tokens;
            totals.retrievals += figures.retrievals;
            totals.shadow_saved_tokens += figures.shadow_saved_tokens;
            app.metrics.gateway.totals(&totals);
        }
        let usage =
            |figure: fn(&Usage) -> u64| self.rounds.iter().map(figure).fold(0, u64::saturating_add);
        tracing::info!(
            id = self.id,
            model = self.upstream.as_ref().map(|(model, _)| model),
            routed_to = self.routing.as_ref().map(|decision| &decision.alias),
            routed_by = self.routing.as_ref().map(|decision| decision.cause),
            tier = self.routing.as_ref().and_then(|decision| decision.tier),
            status = self.status,
            code = self.failure,
            texts = guard::outcomes(&self.guardrails),
            rounds = self.sent.len(),
            retrievals = self.retrievals,
            forgot_reasoning = self.forgot_reasoning,
            client_tokens = figures.client_tokens,
            net_saved_tokens = figures.net_saved_tokens(),
            shadow_texts = (!shadowed.is_empty()).then(|| guard::outcomes(&shadowed)),
            shadow_saved_tokens = (!shadowed.is_empty()).then_some(figures.shadow_saved_tokens),
            tokenizer = size::TOKENIZER.name(),
            billed_input_tokens = usage(|round| round.input_tokens),
            cache_read_tokens = usage(|round| round.cache_read_tokens),
            output_tokens = usage(|round| round.output_tokens),
            duration_ms = duration.as_micros() as f64 / 1000.0,
            "turn"
        );
        let left = (self.status == CALLER_LEFT).then_some("caller_left");
        app.metrics.gateway.turn(self.failure.or(left).unwrap_or("success"), self.forgot_reasoning);
    }

    /// This request's figures, and the reports of its shadow guardrails.
    async fn measure(&self) -> Option<(Totals, Vec<Report>)> {
        let context = &self.context;
        self.sent.first()?;
        let read =
            |body| super::sized(context.body.len(), || Request::parse(context.surface, body).ok());
        let client = read(&context.body)?;
        let client_tokens = size::of_request(context, &client) as u64;
        let tokens = |body: &ByteString| match std::ptr::eq(&**body, client.text) {
            true => client_tokens,
            false => Request::parse(context.surface, body)
                .map_or(0, |sent| size::of_request(context, &sent) as u64),
        };
        let sent_tokens = super::sized(context.body.len(), || self.sent.iter().map(tokens).sum());
        let (mut shadow, mut shadow_saved_tokens) = (Draft::untouched(context), 0);
        if let Some(&(_, reader)) = self.shadows.first() {
            let guards: Vec<_> = self.shadows.iter().map(|(guard, _)| guard.clone()).collect();
            if shadow.guard(context, &client, &guards, reader).await.is_ok()
                && let Ok(body) = shadow.finish(context, &client, "", false)
            {
                shadow_saved_tokens = client_tokens as i64 - tokens(&body) as i64;
            }
        }
        let retrievals = self.retrievals as u64;
        Some((
            Totals { requests: 1, client_tokens, sent_tokens, retrievals, shadow_saved_tokens },
            shadow.reports,
        ))
    }
}
