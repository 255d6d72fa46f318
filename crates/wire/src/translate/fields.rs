//! Reads the fields of a request, refusing those of the wrong type by name.

use std::borrow::Cow;

use super::error::{Dropped, Refusal};
use super::text::Text;
use crate::json::Node;

pub type Read<'a, T = ()> = Result<T, Refusal<'a>>;

pub fn required<'a>(parent: &'a Node<'a>, name: &'static str) -> Read<'a, &'a Node<'a>> {
    if !parent.is_object() {
        return Err(Refusal::new(parent, "must be an object"));
    }
    parent.get(name).ok_or_else(|| Refusal::missing(parent, name))
}

pub fn as_text<'a>(node: &'a Node<'a>) -> Read<'a, Text<'a>> {
    Text::of(node).ok_or_else(|| Refusal::new(node, "must be a string"))
}

pub fn text<'a>(parent: &'a Node<'a>, name: &'static str) -> Read<'a, Text<'a>> {
    as_text(required(parent, name)?)
}

pub fn optional_text<'a>(parent: &'a Node<'a>, name: &str) -> Read<'a, Option<Text<'a>>> {
    parent.get(name).map(as_text).transpose()
}

/// A short string that is read for its value, such as a name or an id.
pub fn word<'a>(parent: &'a Node<'a>, name: &'static str) -> Read<'a, Cow<'a, str>> {
    as_word(required(parent, name)?)
}

pub fn as_word<'a>(node: &'a Node<'a>) -> Read<'a, Cow<'a, str>> {
    node.text().ok_or_else(|| Refusal::new(node, "must be a string"))
}

/// The items of an array; none if the field is missing.
pub fn list<'a>(parent: &'a Node<'a>, name: &str) -> Read<'a, &'a [Node<'a>]> {
    match parent.get(name) {
        Some(node) if !node.is_array() => Err(Refusal::new(node, "must be an array")),
        node => Ok(node.map_or(&[], Node::items)),
    }
}

pub fn count<'a>(parent: &'a Node<'a>, name: &str) -> Read<'a, Option<u64>> {
    let read = |node: &'a Node<'a>| {
        node.raw().parse().map_err(|_| Refusal::new(node, "must be a whole number"))
    };
    parent.get(name).map(read).transpose()
}

pub fn flag<'a>(parent: &'a Node<'a>, name: &str) -> Read<'a, Option<bool>> {
    let read = |node: &'a Node<'a>| {
        node.raw().parse().map_err(|_| Refusal::new(node, "must be true or false"))
    };
    parent.get(name).map(read).transpose()
}

/// Refuses `name` if it is present.
pub fn forbid<'a>(parent: &'a Node<'a>, name: &str, what: &str) -> Read<'a> {
    parent.get(name).map_or(Ok(()), |node| Err(Refusal::no_counterpart(node, what)))
}

/// What becomes of each top-level field of one API. Any other is refused.
pub struct Options {
    /// The reader carries these over.
    pub translated: &'static [&'static str],
    /// These tune sampling, speed or bookkeeping, and can go without changing what is meant.
    pub dispensable: &'static [&'static str],
    /// These refer to what only the client's own provider holds, so they can never go.
    pub stateful: &'static [&'static str],
}

impl Options {
    pub fn check<'a>(&self, body: &'a Node<'a>, dropped: &Dropped<'a>) -> Read<'a> {
        for field in body.fields() {
            let name = field.name();
            if self.translated.contains(&&*name) || asks_for_nothing(field) {
                continue;
            }
            if self.stateful.contains(&&*name) {
                return Err(Refusal::no_counterpart(field, "state kept by the provider"));
            } else if self.dispensable.contains(&&*name) {
                dropped.note(field);
            } else {
                dropped.refuse(Refusal::no_counterpart(field, "this option"))?;
            }
        }
        Ok(())
    }
}

/// Frameworks spell out defaults, such as `"logprobs": false` and `"n": 1`.
fn asks_for_nothing(field: &Node) -> bool {
    match field.raw() {
        "null" | "false" | "0" | "0.0" => true,
        "1" => field.is_named("n"),
        _ if field.is_named("modalities") => {
            field.items().iter().all(|modality| modality.raw() == r#""text""#)
        }
        // Even an empty one switches search on.
        _ if field.is_named("web_search_options") => false,
        _ => {
            (field.is_array() || field.is_object())
                && field.items().len() + field.fields().len() == 0
        }
    }
}
