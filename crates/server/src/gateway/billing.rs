//! Hands every call that costs money to the spend logs, with usage estimated where none is reported.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use germane_wire::{Surface, Usage, json};

use super::answer::Answer;
use super::record::{Facts, Measured};
use super::size::TOKENIZER;
use super::upstream::Upstream;
use crate::app::App;
use crate::caller::Caller;
use crate::clock::Moment;
use crate::config::Price;
use crate::error::Error;
use crate::front::CALLER_LEFT;
use crate::spend::{Call, Savings};
use crate::team::Access;

/// Logs a turn with a model.
pub fn turn(facts: &Facts, measured: &Measured, duration: Duration) {
    let context = &facts.context;
    let Some(team) = &context.app.team else { return };
    let mut rounds = facts.rounds.clone();
    rounds.resize(facts.sent.len(), Usage::default());
    let input = |round: usize| measured.rounds[round];
    let is_estimated = estimate(&mut rounds, input, &facts.output, facts.status == StatusCode::OK);
    let call = Call {
        id: &facts.id,
        kind: match context.surface {
            Surface::Chat => "acompletion",
            Surface::Messages => "anthropic_messages",
            Surface::Responses => "aresponses",
        },
        key: context.caller.key,
        is_master_key: context.app.master_key == Some(context.caller.key),
        started: facts.started.into(),
        duration,
        alias: &facts.alias,
        upstream: facts.upstream.as_ref(),
        price: facts.price,
        status: facts.status,
        failure: facts.failure.or((facts.status == CALLER_LEFT).then_some("caller_left")),
        response_id: facts.response_id.as_deref(),
        rounds,
        is_estimated,
        savings: Savings {
            totals: measured.totals,
            added: facts.added,
            guardrails: &facts.guardrails,
            shadows: &measured.shadows,
            routing: facts.routing.as_deref(),
            compaction: facts.compaction,
            bodies: Some((&context.body, facts.sent.first().unwrap_or(&context.body))),
        },
    };
    call.record(team);
}

/// Fills in what the provider did not report, and says whether there was any such thing.
///
/// A Chat stream has usage only if its client asks, and a stream that is cut off never gets to it.
fn estimate(rounds: &mut [Usage], input: impl Fn(usize) -> u64, output: &str, ended: bool) -> bool {
    let lacks_usage = rounds.iter().any(|round| round.input_tokens == 0) || !ended;
    for (at, round) in rounds.iter_mut().enumerate().filter(|(_, it)| it.input_tokens == 0) {
        round.input_tokens = input(at);
    }
    let Some((last, earlier)) = rounds.split_last_mut().filter(|_| lacks_usage) else {
        return false;
    };
    let reported = earlier.iter().map(|round| round.output_tokens).fold(0, u64::saturating_add);
    let counted = (TOKENIZER.count(output) as u64).saturating_sub(reported);
    last.output_tokens = last.output_tokens.max(counted);
    true
}

/// A paid call that is no turn, such as an embedding or a classification. Logged when dropped.
pub struct SideCall {
    app: Arc<App>,
    caller: Caller,
    kind: &'static str,
    alias: String,
    upstream: (String, String),
    price: Option<Price>,
    started: (Moment, Instant),
    body: Bytes,
    /// None until the upstream answers.
    status: Option<StatusCode>,
    usage: Usage,
    output: String,
}

impl SideCall {
    /// Fails if the caller's key may not make it.
    pub fn begin(
        app: &Arc<App>,
        caller: &Caller,
        kind: &'static str,
        alias: &str,
        upstream: &Upstream,
        body: &Bytes,
    ) -> Result<Self, Error> {
        let (access, price) = (Access::of(app, caller), upstream.price());
        access.permit(alias)?;
        access.afford(app)?;
        access.require_price(alias, price)?;
        Ok(Self {
            app: app.clone(),
            caller: *caller,
            kind,
            alias: alias.to_owned(),
            upstream: upstream.destination(),
            price,
            started: (Moment::now(), Instant::now()),
            body: body.clone(),
            status: None,
            usage: Usage::default(),
            output: String::new(),
        })
    }

    /// Notes the reply, or one event of it.
    pub fn read(&mut self, status: StatusCode, reply: &[u8]) {
        self.status = Some(status);
        super::sized(reply.len(), || {
            if let Some(reply) = str::from_utf8(reply).ok().and_then(|it| json::parse(it).ok()) {
                self.usage = Usage::of_reply(&reply).unwrap_or(self.usage);
                germane_wire::append_output(&reply, &mut self.output);
            }
        });
    }

    pub fn failed(&mut self, error: &Error) {
        self.status = Some(error.class().0);
    }

    /// Passes the answer on, and reads it on the way.
    pub async fn relay(mut self, answer: Result<Answer, Error>) -> Result<Response, Error> {
        let answer = answer.inspect_err(|error| self.failed(error))?;
        let (status, headers) = (answer.status, answer.headers.clone());
        if self.app.team.is_none() {
            return answer.passed_on().await;
        }
        if !answer.is_stream() {
            let (_, _, reply) = answer.whole().await?;
            self.read(status, &reply);
            return Ok((status, headers, Body::from(reply)).into_response());
        }
        let body =
            answer.frames().into_body(move |frame| self.read(status, frame.data().as_bytes()));
        Ok((status, headers, body).into_response())
    }
}

impl Drop for SideCall {
    fn drop(&mut self) {
        let Some(team) = &self.app.team else { return };
        let is_refused = self.status.is_some_and(|status| !status.is_success());
        let mut rounds = Vec::from_iter((!is_refused).then_some(self.usage));
        let input = |_| {
            super::sized(self.body.len(), || {
                TOKENIZER.count(&String::from_utf8_lossy(&self.body)) as u64
            })
        };
        let is_estimated = estimate(&mut rounds, input, &self.output, true);
        let call = Call {
            id: &uuid::Uuid::new_v4().to_string(),
            kind: self.kind,
            key: self.caller.key,
            is_master_key: self.app.master_key == Some(self.caller.key),
            started: self.started.0,
            duration: self.started.1.elapsed(),
            alias: &self.alias,
            upstream: Some(&self.upstream),
            price: self.price,
            status: self.status.map_or(CALLER_LEFT, |status| status.as_u16()),
            failure: self
                .status
                .map_or(Some("caller_left"), |_| is_refused.then_some("provider_error")),
            response_id: None,
            rounds,
            is_estimated,
            savings: Savings::default(),
        };
        call.record(team);
    }
}
