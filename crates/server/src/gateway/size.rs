//! Counts a request's tokens. A conversation repeats itself, so each part is counted once.

use germane::Tokenizer;
use germane_wire::json::Node;
use germane_wire::request::Request;
use germane_wire::{conversation, history};

use super::handle::Context;
use super::memo::Key;

/// The vocabulary of all the gateway's figures.
pub const TOKENIZER: Tokenizer = Tokenizer::O200k;

/// Counting less than this takes no longer than looking it up.
const SHORTEST_REMEMBERED: usize = 256;
/// Counting more than this would keep other requests waiting.
const LONGEST_INLINE: usize = 32 << 10;

/// The tokens of each entry.
pub fn of_entries(context: &Context, request: &Request<'_>) -> Vec<usize> {
    of_each(context, request.entries().iter(), |entry| {
        let messages = conversation::read(std::slice::from_ref(entry));
        messages.iter().map(|message| history::tokens(message, TOKENIZER)).sum()
    })
}

/// The tokens of the entries, the instructions and the tools' definitions.
pub fn of_request(context: &Context, request: &Request<'_>) -> usize {
    let instructions = request.instructions().into_iter().chain(request.lone_input());
    let texts = instructions
        .flat_map(|it| it.items().iter().filter_map(|part| part.get("text")).chain([it]));
    let tools = ["tools", "functions"].into_iter().flat_map(|name| request.root.list(name));
    let tools = tools.chain(request.entries().iter().flat_map(|entry| entry.list("tools")));
    let parts = texts.filter(|node| node.is_string()).chain(tools);
    let parts =
        of_each(context, parts, |node| TOKENIZER.count(&node.text().unwrap_or(node.raw().into())));
    parts.into_iter().chain(of_entries(context, request)).sum()
}

fn of_each<'n>(
    context: &Context,
    nodes: impl Iterator<Item = &'n Node<'n>>,
    count: impl Fn(&'n Node<'n>) -> usize,
) -> Vec<usize> {
    let memo = &context.app.gateway.sizes;
    let look_up = |node: &'n Node<'n>| {
        let key = (node.raw().len() >= SHORTEST_REMEMBERED)
            .then(|| Key::new(&context.caller, node.raw()));
        (node, key, key.and_then(|key| memo.get(key)))
    };
    let nodes: Vec<_> = nodes.map(look_up).collect();
    let unknown: usize =
        nodes.iter().filter(|(.., known)| known.is_none()).map(|(node, ..)| node.raw().len()).sum();
    let finish = || {
        let size = |(node, key, known): (&'n Node<'n>, Option<Key>, Option<usize>)| {
            known.unwrap_or_else(|| {
                let tokens = count(node);
                key.inspect(|&key| memo.put(key, tokens, 0));
                tokens
            })
        };
        nodes.into_iter().map(size).collect()
    };
    if unknown <= LONGEST_INLINE { finish() } else { tokio::task::block_in_place(finish) }
}
