//! Lets a client of one API talk to an upstream of another.
//!
//! Each protocol has a reader and a writer for requests and for replies, and all of them meet in
//! one intermediate form. Nothing here does I/O or reads a clock: the same request always gives
//! the same bytes, so a conversation's prefix stays as stable as the client keeps it.
//!
//! ```
//! use germane_wire::Surface;
//! use germane_wire::translate::{self, Target};
//!
//! let chat = br#"{"model":"smart","messages":[{"role":"user","content":"Hi"}]}"#;
//! let target = Target::new("claude-sonnet-5");
//! let (for_anthropic, replies) =
//!     translate::request(chat, Surface::Chat, Surface::Messages, &target)?;
//! assert!(for_anthropic.starts_with(br#"{"model":"claude-sonnet-5","max_tokens":"#));
//!
//! let message = br#"{"id":"msg_1","content":[{"type":"text","text":"Hello"}]}"#;
//! let completion = replies.whole(message)?;
//! assert!(completion.starts_with(br#"{"id":"chatcmpl-1","object":"chat.completion""#));
//! # Ok::<(), translate::Error>(())
//! ```

mod chat;
mod client;
mod error;
mod failure;
mod fields;
mod messages;
mod model;
mod names;
mod openai;
mod reply;
mod request;
mod responses;
mod schema;
mod seal;
mod stream;
mod text;
mod value;

use std::sync::Arc;

use crate::Surface;
use crate::json::{self, Node};
use client::Client;
use error::Refusal;
use failure::Failure;
use reply::Reply;
use request::Request;
use stream::Writer;
use value::{Value, object};

pub use error::Error;
pub(crate) use model::Model;
pub use stream::Stream;

/// The `anthropic-version` header that a request translated to Messages is written for.
pub const ANTHROPIC_VERSION: &str = "2023-06-01";

/// Where a request is going.
#[derive(Debug, Clone, Copy)]
pub struct Target<'a> {
    /// The upstream's name for the model, which also tells which options it takes.
    pub model: &'a str,
    /// The model's output limit. It caps the client's, and stands in where one is required.
    pub max_output_tokens: Option<u64>,
    /// Leave out options and hosted tools that have no counterpart, instead of refusing them.
    pub drop_params: bool,
    /// Seconds since 1970, which OpenAI's replies state as the time they were made.
    pub received_at: u64,
}

impl<'a> Target<'a> {
    /// A model with no known output limit, for which nothing that matters may be dropped.
    pub fn new(model: &'a str) -> Self {
        Self { model, max_output_tokens: None, drop_params: false, received_at: 0 }
    }
}

/// What one API's readers and writers do.
trait Protocol: Sync {
    fn read_request<'a>(
        &self,
        body: &'a Node<'a>,
        into: &mut Request<'a>,
    ) -> Result<(), Refusal<'a>>;

    fn write_request<'a>(
        &self,
        request: &Request<'a>,
        model: Model<'a>,
    ) -> Result<Value<'a>, Refusal<'a>>;

    /// Whether the upstream can stop at these strings itself.
    fn takes_stop_strings(&self, strings: &[String], model: Model) -> bool;

    /// False if `body` is not a reply of this API.
    fn read_reply(&self, body: &Node, into: &mut Reply) -> bool;

    fn read_event(&self, event: &Node, into: &mut Reply);

    fn write_reply<'a>(&self, reply: &'a Reply, client: &'a Client) -> Value<'a>;

    fn write_failure<'a>(&self, failure: &'a Failure) -> Value<'a>;

    fn stream_writer(&self, client: Arc<Client>) -> Box<dyn Writer>;
}

fn protocol(surface: Surface) -> &'static dyn Protocol {
    match surface {
        Surface::Chat => &chat::Chat,
        Surface::Responses => &responses::Responses,
        Surface::Messages => &messages::Messages,
    }
}

/// Rewrites a client's request for the upstream, and returns what translates the answer back.
///
/// Long strings are copied once and stay escaped. Replies name the model as `body` does.
pub fn request(
    body: &[u8],
    client: Surface,
    upstream: Surface,
    target: &Target,
) -> Result<(Vec<u8>, Replies), Error> {
    let root = parse(body).map_err(Error::Unreadable)?;
    let (request, written) = rewrite(&root, client, upstream, target)?;
    let stops_itself =
        protocol(upstream).takes_stop_strings(&request.stop, Model::named(target.model));
    let replies = Replies {
        client: Arc::new(Client::new(client, &root, &request, target)),
        upstream,
        dropped: request.dropped.paths(&root),
        stop_strings: if stops_itself { Vec::new() } else { request.stop },
    };
    Ok((written.to_json(body.len()).into_bytes(), replies))
}

/// Rewrites a request to count tokens. `None` if the upstream has no route for that, as on Chat.
pub fn count_request(
    body: &[u8],
    client: Surface,
    upstream: Surface,
    target: &Target,
) -> Result<Option<Vec<u8>>, Error> {
    let counted = match upstream {
        Surface::Chat => return Ok(None),
        Surface::Responses => responses::COUNTED_FIELDS,
        Surface::Messages => messages::COUNTED_FIELDS,
    };
    let root = parse(body).map_err(Error::Unreadable)?;
    let (_, written) = rewrite(&root, client, upstream, target)?;
    Ok(Some(written.only(counted).to_json(body.len()).into_bytes()))
}

/// Rewrites the upstream's answer to a [`count_request`].
pub fn count_reply(body: &[u8], client: Surface) -> Result<Vec<u8>, Error> {
    let tokens = parse(body).map_err(Error::BadReply)?.number("input_tokens");
    let tokens = tokens.ok_or_else(|| Error::BadReply("it has no `input_tokens`".into()))?;
    let kind = (client == Surface::Responses).then_some("response.input_tokens");
    Ok(object! { "object": kind, "input_tokens": tokens }.to_json(0).into_bytes())
}

/// Rewrites the body of an upstream's HTTP error, whatever it holds. The status stays as it is.
pub fn error(status: u16, body: &[u8], client: Surface) -> Vec<u8> {
    let failure = Failure::from_http(status, body);
    protocol(client).write_failure(&failure).to_json(0).into_bytes()
}

fn rewrite<'a>(
    root: &'a Node<'a>,
    client: Surface,
    upstream: Surface,
    target: &Target<'a>,
) -> Result<(Request<'a>, Value<'a>), Error> {
    let mut request = Request::new(target);
    let written = protocol(client)
        .read_request(root, &mut request)
        .map(|()| request.put_results_first())
        .and_then(|()| protocol(upstream).write_request(&request, Model::named(target.model)));
    Ok((request, written.map_err(|refusal| refusal.located_in(root))?))
}

/// Reads a JSON object, or says why not.
fn parse(body: &[u8]) -> Result<Node<'_>, String> {
    let text = simdutf8::compat::from_utf8(body).map_err(|error| error.to_string())?;
    let root = json::parse(text).map_err(|error| error.to_string())?;
    if root.is_object() { Ok(root) } else { Err("expected a JSON object".into()) }
}

/// Turns the upstream's answer to one request into the client's protocol.
#[derive(Debug, Clone)]
pub struct Replies {
    client: Arc<Client>,
    upstream: Surface,
    dropped: Vec<String>,
    /// Those that the upstream was not given, and at which we cut its text instead.
    stop_strings: Vec<String>,
}

impl Replies {
    /// The request's fields that were left out for want of a counterpart, such as `seed`.
    pub fn dropped(&self) -> &[String] {
        &self.dropped
    }

    /// Rewrites a successful reply that was not streamed.
    pub fn whole(&self, body: &[u8]) -> Result<Vec<u8>, Error> {
        let root = parse(body).map_err(Error::BadReply)?;
        if let Some(failure) = Failure::reported_in(&root) {
            return Err(Error::Failed(failure.message));
        }
        let mut reply = self.empty_reply();
        if !protocol(self.upstream).read_reply(&root, &mut reply) {
            return Err(Error::BadReply(format!("it is not a {:?} reply", self.upstream)));
        }
        reply.finish();
        let written = protocol(self.client.surface).write_reply(&reply, &self.client);
        Ok(written.to_json(body.len()).into_bytes())
    }

    /// Rewrites the body of an HTTP error, as [`error`] does.
    pub fn error(&self, status: u16, body: &[u8]) -> Vec<u8> {
        error(status, body, self.client.surface)
    }

    /// Starts on a streamed reply.
    pub fn stream(&self) -> Stream {
        let writer = protocol(self.client.surface).stream_writer(Arc::clone(&self.client));
        Stream::new(self.upstream, self.empty_reply(), writer)
    }

    fn empty_reply(&self) -> Reply {
        Reply::new(self.client.fallback_id.clone(), self.stop_strings.clone())
    }
}
