//! The gateway: route, compress, forward, retrieve, record.
//!
//! `handle` is the one path of a request on any surface, and `exchange` the one retrieval loop.

mod answer;
mod billing;
mod chain;
mod durable;
mod exchange;
mod guard;
mod handle;
mod headers;
mod intercept;
mod memo;
mod originals;
mod others;
mod outgoing;
mod ownership;
mod record;
mod remote;
mod report;
mod route;
mod router;
mod secrets;
mod size;
mod stored;
mod upstream;

use std::sync::Arc;

use axum::Router;
use axum::routing::{any, get, post};
use germane_wire::Surface;
use parking_lot::Mutex;
use tokio::sync::OnceCell;
use tokio_util::task::TaskTracker;

pub use guard::Guard;
pub use record::Totals;
pub use report::{Report, TextReport};
pub use router::Decision;
pub use size::TOKENIZER;

use crate::app::App;
use crate::config::Config;
use crate::error::Error;
use chain::Chain;
use guard::Cut;
use handle::Purpose;
use intercept::Compaction;
use memo::Memo;
use route::Route;

const CHAIN_BYTES: usize = 32 << 20;
/// Up to this size, reading or copying a body takes less time than moving off the async thread.
const LIGHT_BYTES: usize = 1 << 20;

/// What the gateway's requests share. Only `chains` is state: the memos just save time.
pub struct Gateway {
    routes: Vec<Arc<Route>>,
    /// The config file's guardrails.
    pub guards: Vec<Arc<Guard>>,
    client: OnceCell<reqwest::Client>,
    cuts: Memo<Arc<Cut>>,
    compactions: Memo<Arc<Compaction>>,
    sizes: Memo<usize>,
    /// The alias that a router chose for a request of the user's.
    choices: Memo<Arc<router::Decision>>,
    /// The ids that a provider gave to a key, of which the database has all.
    issued: Memo<()>,
    chains: Memo<Arc<Chain>>,
    totals: Mutex<Totals>,
    /// Records that are still being written.
    recording: TaskTracker,
}

impl Gateway {
    pub fn new(config: &Config) -> Self {
        let share = |thirty_seconds: usize| config.limits.memo_bytes / 32 * thirty_seconds;
        Self {
            routes: Route::all(config),
            guards: Guard::all(config),
            client: OnceCell::new(),
            cuts: Memo::new(share(14)),
            compactions: Memo::new(share(14)),
            sizes: Memo::new(share(2)),
            choices: Memo::new(share(1)),
            issued: Memo::new(share(1)),
            chains: Memo::new(CHAIN_BYTES),
            totals: Mutex::default(),
            recording: TaskTracker::new(),
        }
    }

    pub fn memo_bytes(&self) -> usize {
        let Self { cuts, compactions, sizes, choices, issued, .. } = self;
        cuts.bytes() + compactions.bytes() + sizes.bytes() + choices.bytes() + issued.bytes()
    }

    /// The figures of all requests so far, once their records are written.
    pub async fn totals(&self) -> Totals {
        self.recording.close();
        self.recording.wait().await;
        *self.totals.lock()
    }

    /// Made on first use, since reading the system's certificates takes a while.
    async fn client(&self) -> Result<&reqwest::Client, Error> {
        // A redirect would send a prompt and a key to an address that nobody configured.
        let build =
            || reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).build();
        let client = self.client.get_or_try_init(|| async { tokio::task::block_in_place(build) });
        client.await.map_err(|error| {
            tracing::error!(cause = answer::cause(error), "cannot set up connections to upstreams");
            Error::Internal
        })
    }
}

/// OpenAI's routes stand without `/v1` too, for clients whose base URL lacks it.
pub fn routes() -> Router<Arc<App>> {
    let on = |surface, purpose| {
        post(move |app, caller, head, body| {
            handle::handle(surface, purpose, app, caller, head, body)
        })
    };
    let openai = Router::new()
        .route("/chat/completions", on(Surface::Chat, Purpose::Generate))
        .route("/responses", on(Surface::Responses, Purpose::Generate).get(others::no_websocket))
        .route("/responses/input_tokens", on(Surface::Responses, Purpose::Count))
        .route("/responses/compact", on(Surface::Responses, Purpose::Compact))
        .route("/responses/{*rest}", any(stored::handle))
        .route("/models", get(others::models));
    Router::new()
        .merge(openai.clone())
        .nest("/v1", openai)
        .route("/v1/messages", on(Surface::Messages, Purpose::Generate))
        .route("/v1/messages/count_tokens", on(Surface::Messages, Purpose::Count))
        .route("/v1/{*rest}", any(others::forward))
}

/// Whose error envelope the callers of a route expect, if it is the gateway's.
pub fn surface_of(route: &str) -> Option<Surface> {
    match route.trim_start_matches("/v1").split('/').nth(1)? {
        "messages" => Some(Surface::Messages),
        "chat" | "responses" | "models" | "{*rest}" => Some(Surface::Chat),
        _ => None,
    }
}

/// Does work on a body of this size without keeping other requests waiting.
fn sized<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    if bytes <= LIGHT_BYTES { work() } else { tokio::task::block_in_place(work) }
}

/// The result of compressing, or `None` if that failed and the texts are to go on whole.
///
/// An embedding model works on past the deadline and a retry finds its vectors, so with one a
/// whole text would not stay whole, and the request fails instead.
fn unless_failed<T>(result: Result<T, Error>, has_model: bool) -> Result<Option<T>, Error> {
    match result {
        Err(error @ Error::Deadline(_)) if has_model => Err(error),
        Err(error @ (Error::Deadline(_) | Error::Internal)) => {
            tracing::warn!(code = error.class().1, "compression failed, so the texts go on whole");
            Ok(None)
        }
        result => result.map(Some),
    }
}
