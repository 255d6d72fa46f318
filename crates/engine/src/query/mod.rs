//! What a query asks for: its terms, its phrases and its intent.

mod command;
mod dates;
mod intent;
mod matcher;
mod terms;
mod tool_call;

pub(crate) use intent::{Intent, Scope};
use matcher::Matcher;
pub(crate) use terms::{Phrase, Term};
use tool_call::PlainText;

use crate::{Error, MAX_QUERY_BYTES};

/// Of a longer query, only this much of the start and of the end is read.
const READ_BYTES: usize = 32 << 10;

/// A question, a bug report, a tool call such as `search: {"query": "..."}`, or a call and a
/// question together. It may be empty.
#[derive(Debug, Default)]
pub struct Query {
    text: String,
    pub(crate) terms: Vec<Term>,
    pub(crate) priors: Vec<f32>,
    pub(crate) matcher: Matcher,
    pub(crate) phrases: Vec<Phrase>,
    pub(crate) intent: Intent,
    pub(crate) scope: Scope,
    pub(crate) words: usize,
}

impl Query {
    /// Reads a query.
    pub fn new(query: &str) -> Result<Self, Error> {
        if query.len() > MAX_QUERY_BYTES {
            return Err(Error::QueryTooLarge);
        }
        let head = query.floor_char_boundary(READ_BYTES);
        let tail = query.ceil_char_boundary(query.len().saturating_sub(READ_BYTES)).max(head);
        let PlainText { text, title_end, request_end, asks } =
            tool_call::plain_text(&[&query[..head], &query[tail..]].join("\n"));
        let (intent, scope) = intent::read(if asks { &text[..request_end] } else { &text });
        let (terms, phrases, words) = terms::read(&text, title_end, intent);
        // The database has chosen the rows already, and no question narrows them further.
        let scope = if !asks && intent::is_sql(&text) { Scope::Whole } else { scope };
        let (priors, matcher) = (terms.iter().map(Term::prior).collect(), Matcher::new(&terms));
        Ok(Self { text, terms, priors, matcher, phrases, intent, scope, words })
    }

    /// What the query says, without the syntax of a tool call.
    pub fn text(&self) -> &str {
        self.text.trim()
    }

    /// Whether the query has no words.
    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }
}
