//! The query that a text is compressed for.
//!
//! It comes only from what precedes the text, so every later turn finds the same one.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::sync::Arc;

use super::Request;
use crate::conversation::Message;

/// The engine reads no more than this of a query.
const LONGEST_QUERY: usize = 64 << 10;
/// This much of a call and of a question is read for even the shortest text.
const ALWAYS_READ: usize = 2 << 10;
/// A call is read up to this many times the size of its text, as it seldom has more than one.
pub(super) const CALL_FACTOR: usize = 16;

/// A call, as `name: arguments`, and a question as one query.
///
/// Thousands of texts may share them, so each text gets a part in proportion to its own size. The
/// work then grows with the request, and not with its square.
pub fn query(call: Option<&str>, question: Option<&str>, text_bytes: usize) -> String {
    let parts = [(call, text_bytes.saturating_mul(CALL_FACTOR)), (question, text_bytes)];
    let parts = parts
        .into_iter()
        .filter_map(|(part, bytes)| Some(ends(part?, bytes.clamp(ALWAYS_READ, LONGEST_QUERY))));
    parts.collect::<Vec<_>>().join("\n")
}

/// As much of a call or a question as any query holds.
pub(super) fn bounded(text: &str) -> Cow<'_, str> {
    ends(text, LONGEST_QUERY)
}

/// A text in at most `bytes`. People ask before or after what they paste, so the middle goes.
fn ends(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    let head = &text[..text.floor_char_boundary(bytes / 2 - 1)];
    let tail = &text[text.ceil_char_boundary(text.len() - bytes / 2)..];
    [head, tail].join("\n").into()
}

/// What the user asked for at each point of a conversation.
pub(super) struct Questions<'q> {
    request: &'q Request<'q>,
    messages: &'q [Message<'q>],
    /// The messages of substance, with their indices.
    asked: Vec<(usize, Arc<str>)>,
    /// The question before the first message, and after the last.
    first: Option<Arc<str>>,
    pub last: Option<Arc<str>>,
    prefix_matters: OnceCell<bool>,
}

impl<'q> Questions<'q> {
    pub fn new(request: &'q Request, messages: &'q [Message], chained: Option<&str>) -> Self {
        let of = |(index, message): (usize, &Message)| {
            Some((index, bounded(&message.request()?).into()))
        };
        let asked: Vec<(usize, Arc<str>)> = messages.iter().enumerate().filter_map(of).collect();
        let first = chained.map(|question| bounded(question).into());
        let lone = request.lone_input().and_then(|_| request.question());
        let last = lone.map(|lone| bounded(&lone).into()).or(asked.last().map(|(_, q)| q.clone()));
        let last = last.or(first.clone());
        Self { request, messages, asked, first, last, prefix_matters: OnceCell::new() }
    }

    fn from(&self, index: usize) -> usize {
        self.asked.partition_point(|(asked, _)| *asked < index)
    }

    pub fn before(&self, index: usize) -> Option<Arc<str>> {
        self.asked[..self.from(index)]
            .last()
            .map(|(_, question)| question)
            .or(self.first.as_ref())
            .cloned()
    }

    pub fn of(&self, index: usize) -> Option<Arc<str>> {
        self.before(index + 1)
    }

    /// For a system or user text that ends before `index`: the last question, or the next one if a
    /// changed prefix would break a cache or a signature.
    pub fn for_block(&self, index: usize) -> Option<Arc<str>> {
        let matters = self.prefix_matters.get_or_init(|| {
            let root = &self.request.root;
            let switches = [
                "cache_control",
                "prompt_cache_key",
                "prompt_cache_options",
                "prompt_cache_retention",
                "reasoning",
            ];
            let marked = ["system", "tools"].iter().flat_map(|name| root.list(name));
            switches.iter().any(|name| root.get(name).is_some())
                || root
                    .get("thinking")
                    .is_some_and(|thinking| thinking.string("type") != "disabled")
                || marked.into_iter().any(|part| part.get("cache_control").is_some())
                || self.messages.iter().any(|m| m.breakpoint || !m.reasoning.is_empty())
        });
        match matters {
            true if !self.messages.is_empty() => {
                self.asked.get(self.from(index)).map(|(_, q)| q.clone())
            }
            _ => self.last.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_question_keeps_both_ends_and_costs_no_more_than_its_text() {
        let question = format!("Why? {} Who?", "é".repeat(LONGEST_QUERY));
        for (text_bytes, most) in [(9, ALWAYS_READ), (9000, 9000), (usize::MAX, LONGEST_QUERY)] {
            let query = query(None, Some(&bounded(&question)), text_bytes);
            assert!(query.starts_with("Why?") && query.ends_with("Who?"));
            assert!((most - 4..=most).contains(&query.len()), "{}", query.len());
        }
    }
}
