//! The record of a request: what it cost and what it saved, worked out after the reply.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use axum::response::Response;
use bytestring::ByteString;
use germane_wire::Usage;
use germane_wire::request::Request;

use super::billing;
use super::guard::{Guard, Reader};
use super::handle::{Context, Purpose};
use super::outgoing::Draft;
use super::report::{self, Report, TextReport};
use super::router::Decision;
use super::size::{self, Outline};
use super::upstream::Upstream;
use crate::config::Price;
use crate::error::Error;
use crate::front::CALLER_LEFT;

/// The gateway's figures since it started, in `o200k_base` tokens.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Totals {
    /// Requests that a provider accepted, or had when their caller left.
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

    fn add(&mut self, more: Self) {
        self.requests += more.requests;
        self.client_tokens += more.client_tokens;
        self.sent_tokens += more.sent_tokens;
        self.retrievals += more.retrievals;
        self.shadow_saved_tokens += more.shadow_saved_tokens;
    }
}

/// One request's figures, by our own count.
#[derive(Default)]
pub struct Measured {
    pub totals: Totals,
    /// The tokens that each round sent.
    pub rounds: Vec<u64>,
    /// The reports of its shadow guardrails.
    pub shadows: Vec<Report>,
}

/// Written when dropped, so that a failed or abandoned request has one too.
pub struct Record(Option<Box<Facts>>);

pub struct Facts {
    pub context: Context,
    /// The client's request.
    outline: Outline,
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
    /// The body of each round that the provider accepted or has yet to answer, and its usage.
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
    pub fn new(context: Context, request: &Request, purpose: Purpose) -> Self {
        Self(Some(Box::new(Facts {
            outline: Outline::new(&context.body, request),
            context,
            purpose,
            id: uuid::Uuid::new_v4().to_string(),
            started: SystemTime::now(),
            clock: Instant::now(),
            added: None,
            alias: request.root.string("model").into(),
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
        self.upstream = Some(upstream.destination());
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
        self.guardrails.iter_mut().flat_map(|report| &mut report.texts).for_each(TextReport::undo);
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
        let measured = self.measure().await;
        billing::turn(&self, &measured, duration);
        let Measured { totals: figures, shadows: shadowed, .. } = measured;
        let app = &self.context.app;
        for text in self.guardrails.iter().flat_map(|report| &report.texts) {
            app.metrics.text(text.outcome, text.original_tokens, text.compressed_tokens);
        }
        {
            let mut totals = app.gateway.totals.lock();
            totals.add(figures);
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
            texts = report::outcomes(&self.guardrails),
            rounds = self.sent.len(),
            retrievals = self.retrievals,
            forgot_reasoning = self.forgot_reasoning,
            client_tokens = figures.client_tokens,
            net_saved_tokens = figures.net_saved_tokens(),
            shadow_texts = (!shadowed.is_empty()).then(|| report::outcomes(&shadowed)),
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

    async fn measure(&self) -> Measured {
        if self.sent.is_empty() {
            return Measured::default();
        }
        let context = &self.context;
        let client_tokens = super::sized(context.body.len(), || self.outline.tokens(context));
        let tokens = |body: &ByteString| match std::ptr::eq(&**body, &*context.body) {
            true => client_tokens,
            false => size::of_body(context, body),
        };
        let rounds: Vec<u64> = self.sent.iter().map(tokens).collect();
        let (shadow, shadows) = self.shadow().await.unzip();
        let totals = Totals {
            requests: 1,
            client_tokens,
            sent_tokens: rounds.iter().sum(),
            retrievals: self.retrievals as u64,
            shadow_saved_tokens: shadow.map_or(0, |it| client_tokens as i64 - tokens(&it) as i64),
        };
        Measured { totals, rounds, shadows: shadows.unwrap_or_default() }
    }

    /// The body that the shadow guardrails would have sent, with their reports.
    async fn shadow(&self) -> Option<(ByteString, Vec<Report>)> {
        let (context, &(_, reader)) = (&self.context, self.shadows.first()?);
        let read = || Request::parse(context.surface, &context.body).ok();
        let client = super::sized(context.body.len(), read)?;
        let guards: Vec<_> = self.shadows.iter().map(|(guard, _)| guard.clone()).collect();
        let mut draft = Draft::untouched(context);
        draft.guard(context, &client, &guards, reader).await.ok()?;
        Some((draft.finish(context, &client, "", false).ok()?, draft.reports))
    }
}
