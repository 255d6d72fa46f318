//! Where Anthropic is asked to cache a prompt. Without breakpoints it caches nothing.

use crate::translate::request::DEFAULT_BREAKPOINT;
use crate::translate::value::{Value, object};

const MAX_BREAKPOINTS: usize = 4;

/// A tool or a block as it will be sent, still open to a breakpoint.
pub struct Entry<'a> {
    value: Value<'a>,
    /// False for thinking and for deferred tools.
    can_be_marked: bool,
    breakpoint: Option<&'a str>,
}

impl<'a> Entry<'a> {
    pub fn new(value: Value<'a>, can_be_marked: bool, breakpoint: Option<&'a str>) -> Self {
        Self { value, can_be_marked, breakpoint: breakpoint.filter(|_| can_be_marked) }
    }
}

pub struct Message<'a> {
    pub is_users: bool,
    pub content: Vec<Entry<'a>>,
}

/// Keeps the client's own breakpoints, the last four of them. If it set none, marks the ends of
/// the tools, of the system prompt, and of the last two user turns: the last writes this request
/// to the cache, and the one before finds the previous request however many blocks lie between.
pub fn place<'a>(tools: &mut [Entry<'a>], system: &mut [Entry<'a>], messages: &mut [Message<'a>]) {
    let content = messages.iter_mut().flat_map(|message| &mut message.content);
    let all = tools.iter_mut().chain(system.iter_mut()).chain(content);
    let mut marked = all.rev().filter(|entry| entry.breakpoint.is_some()).peekable();
    if marked.peek().is_some() {
        return marked.skip(MAX_BREAKPOINTS).for_each(|entry| entry.breakpoint = None);
    }
    let turns = messages.iter_mut().rev().filter(|message| message.is_users).take(2);
    for entries in turns.map(|turn| &mut turn.content[..]).chain([tools, system]) {
        if let Some(last) = entries.iter_mut().rfind(|entry| entry.can_be_marked) {
            last.breakpoint = Some(DEFAULT_BREAKPOINT);
        }
    }
}

pub fn written(entries: Vec<Entry<'_>>) -> Vec<Value<'_>> {
    let marked = entries.into_iter().map(|entry| match entry.breakpoint {
        Some(mark) => entry.value.and(object! { "cache_control": Value::Raw(mark.into()) }),
        None => entry.value,
    });
    marked.collect()
}
