//! Reads, cancels or deletes a response at the deployment that stores it, with our tools hidden.

use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::Method;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use germane_wire::relay::{Progress, Relay, Setup};
use germane_wire::sse::Splitter;
use germane_wire::stored::{Keeping, Page};
use germane_wire::{Surface, history, json, retrieval};
use url::form_urlencoded;

use super::answer::{Answer, Frames};
use super::chain::Chain;
use super::ownership::{self, Ledger};
use super::route::{self, Choice};
use super::sized;
use super::upstream::Upstream;
use crate::app::App;
use crate::body::Payload;
use crate::caller::Caller;
use crate::error::Error;

const HIDDEN_TOOLS: [&str; 2] = [retrieval::TOOL_NAME, history::TOOL_NAME];
/// What may follow the id of a stored response.
const ACTIONS: [&str; 3] = ["", "/cancel", "/input_items"];
/// No turn hides this many pages in a row, even of one item each.
const MOST_HIDDEN_PAGES: usize = 256;

pub async fn handle(
    State(app): State<Arc<App>>,
    caller: Caller,
    head: Parts,
    Payload(body): Payload,
) -> Result<Response, Error> {
    let rest = head.uri.path().trim_start_matches("/responses/");
    let (id, action) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let chain = Chain::find(&app, &caller, id).await.unwrap_or_default();
    let routes = &app.gateway.routes;
    let route = routes.iter().find(|route| Some(route.id) == chain.route).cloned();
    let is_own = route.is_some() && ACTIONS.contains(&action);
    let route =
        route.or_else(|| route::provider(routes, Surface::Responses)).ok_or(Error::NoResponse)?;
    let choice = Choice { route, model: String::new() };
    let mut upstream = Upstream::new(&app, choice, Surface::Responses, &caller, &head).await?;
    if !is_own && ownership::shares_account(&app, &caller, &upstream) {
        return Err(Error::NoResponse);
    }
    let path = format!("/responses/{}{action}", chain.response_id.as_deref().unwrap_or(id));
    if head.method == Method::GET && action == "/input_items" {
        return input_items(upstream, &path).await;
    }
    // Only a stream's earlier events tell which of the later ones are ours, and how to number them.
    let mut query = form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes());
    let seen = query.find(|(name, _)| name == "starting_after").and_then(|(_, n)| n.parse().ok());
    if seen.is_some() {
        upstream.set_parameter("starting_after", None);
    }
    let answer = upstream.send(head.method.clone(), &path, body).await?;
    // The items of a background response are first seen here.
    let ledger = Ledger::of(&app, &caller, &upstream);
    let relay = Relay::new(Setup {
        hidden_tools: HIDDEN_TOOLS.into(),
        keeping: Some(Keeping { items: true, thread: false }),
        ..Setup::new(Surface::Responses)
    });
    let replay = Replay { relay, ledger, seen };
    if answer.is_stream() { Ok(replay.stream(answer)) } else { replay.whole(answer).await }
}

/// A stored response on its way to the client.
struct Replay {
    relay: Relay,
    ledger: Option<Ledger>,
    /// The number of the last event that the client already has.
    seen: Option<u64>,
}

impl Replay {
    async fn whole(mut self, answer: Answer) -> Result<Response, Error> {
        let (status, headers, reply) = answer.whole().await?;
        let hidden = sized(reply.len(), || {
            let text = str::from_utf8(&reply).ok()?;
            self.relay.read_whole(text).ok()?;
            self.relay.finish_whole(text, None)
        });
        self.keep_issued().await;
        Ok((status, headers, hidden.map_or(Body::from(reply), Body::from)).into_response())
    }

    fn stream(self, answer: Answer) -> Response {
        let (status, headers) = (answer.status, answer.headers.clone());
        let chunks = futures_util::stream::unfold(Some((self, answer.frames())), async |state| {
            let (mut replay, mut frames) = state?;
            let more = replay.step(&mut frames).await;
            replay.keep_issued().await;
            Some((replay.take_unseen(), more.then_some((replay, frames))))
        });
        (status, headers, Body::from_stream(chunks)).into_response()
    }

    /// Returns whether more may follow.
    async fn step(&mut self, frames: &mut Frames) -> bool {
        let more = frames.read(|frame| self.relay.read_frame(frame)).await;
        match (self.relay.progress(), more) {
            (Progress::Open, Ok(true)) => return true,
            (Progress::Open, Err(error)) => {
                self.relay.fail(&error.envelope(Surface::Responses).to_string());
            }
            (Progress::Failed, _) => {}
            // A cancelled response's stream just stops.
            (Progress::Ended, _) | (_, Ok(false)) => self.relay.finish_stream(None),
        }
        false
    }

    fn take_unseen(&mut self) -> Result<Vec<u8>, Error> {
        let bytes = self.relay.take_bytes();
        let Some(seen) = self.seen else { return Ok(bytes) };
        let (mut splitter, mut unseen) = (Splitter::new(), Vec::new());
        splitter.push(&bytes).map_err(|error| Error::BadReply(error.to_string()))?;
        while let Some(frame) = splitter.next_frame().or_else(|| splitter.finish()) {
            let is_seen = json::parse(&frame.data()).is_ok_and(|event| {
                event.string("type") != "error"
                    && event.number("sequence_number").is_some_and(|number| number <= seen)
            });
            if !is_seen {
                unseen.extend_from_slice(frame.raw());
            }
        }
        Ok(unseen)
    }

    async fn keep_issued(&mut self) {
        if let Some(ledger) = &self.ledger {
            ledger.keep(self.relay.take_issued()).await;
        }
    }
}

/// A page of a response's input, without the calls of our tools and their outputs.
async fn input_items(mut upstream: Upstream, path: &str) -> Result<Response, Error> {
    let is_ascending = upstream.has_parameter("order", "asc");
    for _ in 0..MOST_HIDDEN_PAGES {
        let answer = upstream.send(Method::GET, path, Bytes::new()).await?;
        let (status, headers, body) = answer.whole().await?;
        let Some(mut page) = read_page(&body).filter(|_| status.is_success()) else {
            return Ok((status, headers, body).into_response());
        };
        // An output does not name its tool, and its call may be on the page before.
        if let Some(oldest) = page.edge(!is_ascending).filter(|_| page.lacks_calls()) {
            let mut back = upstream.clone();
            for (name, value) in [("order", "desc"), ("limit", "100"), ("after", &oldest)] {
                back.set_parameter(name, Some(value));
            }
            let answer = back.send(Method::GET, path, Bytes::new()).await?;
            let (status, headers, earlier) = answer.whole().await?;
            match read_page(&earlier).filter(|_| status.is_success()) {
                Some(earlier) => page.learn_calls(&earlier),
                None if status.is_success() => {}
                None => return Ok((status, headers, earlier).into_response()),
            }
        }
        // The SDKs take an empty page for the last.
        match page.edge(true).filter(|_| page.is_all_hidden() && page.has_more()) {
            Some(last) => upstream.set_parameter("after", Some(&last)),
            None => {
                return Ok((status, headers, sized(body.len(), || page.shown())).into_response());
            }
        }
    }
    Err(Error::BadReply("its list of items does not advance".into()))
}

fn read_page(body: &[u8]) -> Option<Page<'_>> {
    sized(body.len(), || Page::parse(str::from_utf8(body).ok()?, &HIDDEN_TOOLS))
}
