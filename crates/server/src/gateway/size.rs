//! Counts a request's tokens. A conversation repeats itself, so each part is counted once.

use bytestring::ByteString;
use germane::Tokenizer;
use germane_wire::conversation::{self, Message};
use germane_wire::history;
use germane_wire::json::{self, Node};
use germane_wire::request::Request;

use super::handle::Context;
use super::memo::Key;

/// The vocabulary of all the gateway's figures.
pub const TOKENIZER: Tokenizer = Tokenizer::O200k;

/// Counting less than this takes no longer than looking it up.
const SHORTEST_REMEMBERED: usize = 256;
/// Counting more than this would keep other requests waiting.
const LONGEST_INLINE: usize = 32 << 10;

/// The JSON of a request's parts that a model reads. It outlives the parsed request, so that the
/// counting can wait until the reply has left.
#[derive(Default)]
pub struct Outline {
    entries: Vec<ByteString>,
    /// The instructions and the tools' definitions.
    others: Vec<ByteString>,
}

impl Outline {
    /// `request` must have been read from `body`.
    pub fn new(body: &ByteString, request: &Request) -> Self {
        let instructions = request.instructions().into_iter().chain(request.lone_input());
        let texts = instructions
            .flat_map(|it| it.items().iter().filter_map(|part| part.get("text")).chain([it]));
        let tools = ["tools", "functions"].into_iter().flat_map(|name| request.root.list(name));
        let tools = tools.chain(request.entries().iter().flat_map(|entry| entry.list("tools")));
        let slice = |node: &Node| body.slice_ref(node.raw());
        Self {
            entries: request.entries().iter().map(slice).collect(),
            others: texts.filter(|node| node.is_string()).chain(tools).map(slice).collect(),
        }
    }

    pub fn tokens(&self, context: &Context) -> u64 {
        let sum = |parts: &[ByteString], count: fn(&Node) -> usize| {
            let count = |part: &ByteString| json::parse(part).map_or(0, |node| count(&node));
            of_each(context, parts, |part| part, count).into_iter().sum::<usize>() as u64
        };
        let entry = |entry: &Node| {
            conversation::read(std::slice::from_ref(entry)).iter().map(of_message).sum()
        };
        let other = |node: &Node| TOKENIZER.count(&node.text().unwrap_or(node.raw().into()));
        sum(&self.entries, entry) + sum(&self.others, other)
    }
}

/// The tokens of a body of our own making, which is therefore a request.
pub fn of_body(context: &Context, body: &ByteString) -> u64 {
    super::sized(body.len(), || {
        let request = Request::parse(context.surface, body);
        request.map_or(0, |request| Outline::new(body, &request).tokens(context))
    })
}

pub fn of_messages(context: &Context, messages: &[Message]) -> Vec<usize> {
    of_each(context, messages, |message| message.node.raw(), of_message)
}

fn of_message(message: &Message) -> usize {
    history::tokens(message, TOKENIZER)
}

fn of_each<T>(
    context: &Context,
    parts: &[T],
    json: impl Fn(&T) -> &str,
    count: impl Fn(&T) -> usize,
) -> Vec<usize> {
    let memo = &context.app.gateway.sizes;
    let look_up = |part| {
        let key = (json(part).len() >= SHORTEST_REMEMBERED)
            .then(|| Key::new(&context.caller, json(part)));
        (part, key, key.and_then(|key| memo.get(key)))
    };
    let parts: Vec<_> = parts.iter().map(look_up).collect();
    let unknown = parts.iter().filter(|(.., known)| known.is_none());
    let unknown: usize = unknown.map(|(part, ..)| json(part).len()).sum();
    let size = |(part, key, known): (&T, Option<Key>, Option<usize>)| {
        known.unwrap_or_else(|| {
            let tokens = count(part);
            key.inspect(|&key| memo.put(key, tokens, 0));
            tokens
        })
    };
    let finish = || parts.into_iter().map(size).collect();
    if unknown <= LONGEST_INLINE { finish() } else { tokio::task::block_in_place(finish) }
}
