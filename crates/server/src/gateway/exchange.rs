//! The one retrieval loop, for every surface, streamed or not.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use bytestring::ByteString;
use germane_wire::json::Node;
use germane_wire::reasoning;
use germane_wire::relay::{Progress, Relay, Setup};
use germane_wire::request::Request;
use germane_wire::turn::Block;

use super::answer::{Answer, Frames};
use super::chain::{self, Chain};
use super::handle::Context;
use super::originals::{Fetched, Originals};
use super::outgoing::Draft;
use super::ownership::{self, Ledger};
use super::record::Record;
use super::sized;
use super::upstream::Upstream;
use crate::error::Error;

/// Ends a turn in which the model did nothing but retrieve.
const OUT_OF_ROUNDS: &str =
    "[The model kept asking for more of the compressed text and gave no answer. Please ask again.]";

/// A turn under way. Dropping it cancels the call upstream and writes the record.
struct Exchange {
    context: Context,
    upstream: Upstream,
    /// The body of the latest round.
    sent: ByteString,
    relay: Relay,
    originals: Arc<Originals>,
    fetched: Fetched,
    client_has_tools: bool,
    /// What to remember for a request that continues this one, with its conversation's id.
    chain: Option<(Chain, Option<String>)>,
    /// The client may read or cancel the response by its id while it still streams.
    needs_id_early: bool,
    ledger: Option<Ledger>,
    record: Record,
}

/// What follows a round.
enum Next {
    Round(Box<Answer>),
    /// The turn ends, perhaps with a notice of ours.
    End(Option<&'static str>),
}

pub async fn run(
    request: &Request<'_>,
    mut draft: Draft,
    upstream: Upstream,
    mut record: Record,
) -> Result<Response, Error> {
    let context = record.context.clone();
    let (sent, answer) = match first_round(request, &mut draft, &upstream, &mut record).await {
        Ok(Ok(accepted)) => accepted,
        Ok(Err(refusal)) => return Ok(record.refused(refusal)),
        Err(error) => return Err(record.failed(error)),
    };
    let hidden_tools: Vec<_> = draft.tools.iter().map(|tool| tool.name).collect();
    let ledger = Ledger::of(&context.app, &context.caller, &upstream);
    let relay = Relay::new(Setup {
        surface: context.surface,
        alias: (record.alias != upstream.model).then(|| record.alias.clone()),
        declared_tools: hidden_tools
            .iter()
            .copied()
            .filter(|name| request.declares(name))
            .collect(),
        hidden_tools,
        forgot_reasoning: record.forgot_reasoning,
        keeping: ledger.as_ref().map(|_| ownership::keeping(request)),
    });
    let chain = (chain::is_stored(request) && upstream.speaks() == context.surface).then(|| {
        let mut chain =
            sized(request.text.len(), || draft.originals.deposit(&context, draft.storable_bytes));
        chain.route = Some(upstream.route.id);
        chain.chained.ask(request.question());
        (chain, chain::conversation(request))
    });
    let (originals, fetched, client_has_tools) =
        (Arc::new(draft.originals), Fetched::default(), request.has_tools());
    let exchange = Exchange {
        context,
        upstream,
        sent,
        relay,
        originals,
        fetched,
        client_has_tools,
        chain,
        needs_id_early: request.root.get("background").is_some_and(Node::is_true),
        ledger,
        record,
    };
    if answer.is_stream() { Ok(exchange.stream(answer)) } else { exchange.whole(answer).await }
}

/// Sends the request, and once more if the provider refuses something that we caused.
/// Gives the body that it accepted with its answer, or else its refusal.
async fn first_round(
    request: &Request<'_>,
    draft: &mut Draft,
    upstream: &Upstream,
    record: &mut Record,
) -> Result<Result<(ByteString, Answer), Response>, Error> {
    let context = record.context.clone();
    loop {
        let body = draft.for_upstream(&context, request, upstream, record.forgot_reasoning).await?;
        record.prepared();
        let answer = send(upstream, &body, record).await?;
        if answer.status.is_success() {
            return Ok(Ok((body, answer)));
        }
        let (status, headers, error) = answer.whole().await?;
        let said = String::from_utf8_lossy(&error);
        let is_ours = record.guarded
            || record.routing.is_some()
            || !draft.tools.is_empty()
            || germane_wire::carrier::is_in(request.text);
        let is_invalid =
            matches!(status, StatusCode::BAD_REQUEST | StatusCode::UNPROCESSABLE_ENTITY);
        if is_invalid
            && is_ours
            && !record.forgot_reasoning
            && reasoning::is_refused(&said)
            && request.has_reasoning()
        {
            record.forgot_reasoning = true;
        } else if is_invalid
            && !draft.tools.is_empty()
            && !request.has_tools()
            && refuses_tools(&said)
        {
            *draft = Draft::untouched(&context);
            record.undo_compression();
        } else {
            return Ok(Err((status, headers, Body::from(error)).into_response()));
        }
    }
}

/// Sends a round. It counts unless it fails, as the provider bills it even if the caller leaves.
async fn send(
    upstream: &Upstream,
    body: &ByteString,
    record: &mut Record,
) -> Result<Answer, Error> {
    record.sent.push(body.clone());
    let answer = upstream.generate(body.as_bytes()).await;
    if !answer.as_ref().is_ok_and(|answer| answer.status.is_success()) {
        record.sent.pop();
    }
    answer
}

/// How servers say that a model takes no tools.
fn refuses_tools(error: &str) -> bool {
    let error = error.to_lowercase();
    error.contains("tool")
        && ["support", "enable-auto-tool-choice", "--jinja"].iter().any(|it| error.contains(it))
}

impl Exchange {
    /// Decides on the round that has just ended, and starts the next if there is one.
    async fn next(&mut self) -> Result<Next, Error> {
        let (calls, rounds) = (self.relay.requests(), self.relay.usage().len());
        let most = self.upstream.route.deployment.max_agentic_loops;
        if calls.is_empty() || rounds > most {
            return Ok(Next::End(self.relay.lacks_answer().then_some(OUT_OF_ROUNDS)));
        }
        let (context, originals, mut fetched) =
            (self.context.clone(), self.originals.clone(), self.fetched.clone());
        // What is fetched may be far larger than a chained request.
        let bytes = self.context.body.len().max(crate::pool::SMALL_BYTES);
        let answer = move |_: &_| Ok((originals.answer(&context, &calls, &mut fetched), fetched));
        let outputs;
        (outputs, self.fetched) = self.context.app.pool.run(bytes, answer).await?;
        let Some(outputs) = outputs else {
            return if self.relay.lacks_answer() {
                Err(Error::NoAnswer)
            } else {
                Ok(Next::End(None))
            };
        };
        let (entries, last) =
            (self.relay.follow_up(outputs), rounds == most && !self.client_has_tools);
        let continued = || {
            Request::parse(self.context.surface, &self.sent)
                .map(|sent| sent.continued(entries, last))
        };
        self.sent = sized(self.sent.len(), continued)?.into();
        let answer = send(&self.upstream, &self.sent, &mut self.record).await?;
        Ok(Next::Round(Box::new(answer)))
    }

    async fn whole(mut self, answer: Answer) -> Result<Response, Error> {
        self.whole_rounds(answer).await.map_err(|error| self.record.failed(error))
    }

    async fn whole_rounds(&mut self, mut answer: Answer) -> Result<Response, Error> {
        loop {
            let (status, headers, body) = answer.whole().await?;
            if !status.is_success() {
                return Ok(self
                    .record
                    .refused((status, headers, Body::from(body)).into_response()));
            }
            let reply =
                str::from_utf8(&body).map_err(|error| Error::BadReply(error.to_string()))?;
            sized(reply.len(), || self.relay.read_whole(reply))
                .map_err(|error| Error::BadReply(error.to_string()))?;
            match self.next().await? {
                Next::Round(next) => answer = *next,
                Next::End(notice) => {
                    let changed = sized(reply.len(), || self.relay.finish_whole(reply, notice));
                    self.delivered(false).await;
                    return Ok((status, headers, changed.map_or(Body::from(body), Body::from))
                        .into_response());
                }
            }
        }
    }

    fn stream(self, answer: Answer) -> Response {
        let (status, headers) = (answer.status, answer.headers.clone());
        let chunks =
            futures_util::stream::unfold(Some(Box::new((self, answer.frames()))), async |state| {
                let mut state = state?;
                let (bytes, more) = state.0.advance(&mut state.1).await;
                Some((Ok::<_, Infallible>(bytes), more.then_some(state)))
            });
        (status, headers, Body::from_stream(chunks)).into_response()
    }

    /// Waits until there is something for the client. Also returns whether more may follow.
    async fn advance(&mut self, frames: &mut Frames) -> (Bytes, bool) {
        loop {
            let more = self.step(frames).await.unwrap_or_else(|error| {
                self.relay
                    .fail(&self.record.failed(error).envelope(self.context.surface).to_string());
                false
            });
            let bytes = self.relay.take_bytes();
            if !bytes.is_empty() || !more {
                return (bytes.into(), more);
            }
        }
    }

    async fn step(&mut self, frames: &mut Frames) -> Result<bool, Error> {
        let more = frames.read(|frame| self.relay.read_frame(frame)).await;
        if self.needs_id_early
            && let Some(((chain, _), (id, _))) = self.chain.as_ref().zip(self.relay.ids())
        {
            self.needs_id_early = false;
            let chain = Chain { response_id: Some(id.to_owned()), ..chain.clone() };
            Box::pin(chain.save(&self.context.app, &self.context.caller, &[id])).await;
        }
        if self.relay.is_delivered() {
            self.delivered(true).await;
            return Ok(more.unwrap_or(false));
        }
        match (self.relay.progress(), more) {
            (Progress::Failed, _) => {
                self.record.failed(Error::BadReply("it ended with an error".into()));
                return Ok(false);
            }
            (_, Ok(true)) => return Ok(true),
            (Progress::Open, Ok(false)) => return Err(Error::Disconnected),
            (Progress::Open, Err(error)) => return Err(error),
            (Progress::Ended, _) => self.relay.end_round(),
        }
        // Few streams get here, and the others should not hold its memory.
        match Box::pin(self.next()).await? {
            Next::Round(answer) if answer.is_stream() => {
                *frames = answer.frames();
                return Ok(true);
            }
            Next::Round(answer) => {
                let (status, _, body) = Box::pin(answer.whole()).await?;
                self.relay.fail(&String::from_utf8_lossy(&body));
                self.record.refused(
                    if status.is_success() { StatusCode::BAD_GATEWAY } else { status }
                        .into_response(),
                );
            }
            Next::End(notice) => {
                self.relay.finish_stream(notice);
                self.delivered(true).await;
            }
        }
        Ok(false)
    }

    /// Runs before the client has the end of its reply, after which it may continue the chain.
    async fn delivered(&mut self, streamed: bool) {
        self.record.status = StatusCode::OK.as_u16();
        if let Some(remembering) = self.remember(streamed) {
            Box::pin(remembering).await;
        }
    }

    /// The work of noting what a later request may name, if there is any left.
    fn remember(&mut self, streamed: bool) -> Option<impl Future<Output = ()> + use<>> {
        let issued = self.relay.take_issued();
        let ledger = self.ledger.as_ref().filter(|_| !issued.is_empty()).cloned();
        let chain = self.chain.take().zip(self.relay.ids());
        let chain = chain.map(|((mut chain, conversation), (first, last))| {
            chain.response_id = Some(last.to_owned());
            chain.chained.calls =
                self.relay.shown().iter().filter_map(Block::call).cloned().collect();
            (chain, (if streamed { first } else { last }).to_owned(), conversation)
        });
        if ledger.is_none() && chain.is_none() {
            return None;
        }
        let (app, caller) = (self.context.app.clone(), self.context.caller);
        Some(async move {
            if let Some(ledger) = ledger {
                ledger.keep(issued).await;
            }
            if let Some((chain, id, conversation)) = chain {
                let ids: Vec<_> = [&*id].into_iter().chain(conversation.as_deref()).collect();
                chain.save(&app, &caller, &ids).await;
            }
        })
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        // A conversation stays where it was, so that a retry is compressed as the first try was.
        self.chain.iter_mut().for_each(|(_, conversation)| *conversation = None);
        // The client of a stream that was cut short resends the items that it got, or resumes it.
        if let Some(remembering) = self.remember(true)
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            self.context.app.gateway.recording.spawn_on(remembering, &runtime);
        }
        let rounds = &self.relay.usage()[..self.record.sent.len().min(self.relay.usage().len())];
        self.record.rounds = rounds.to_vec();
        self.record.output = self.relay.take_output();
        self.record.retrievals = self.fetched.served;
        self.record.response_id = self.relay.ids().map(|(first, _)| first.to_owned());
    }
}
