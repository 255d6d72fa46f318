use std::borrow::Cow;
use std::ops::Range;

use super::{Node, quote};

/// Changes to a JSON text, made in one copy at the end.
///
/// Every node that is passed in must lie inside the patched text; a foreign one is a panic. A change
/// inside a value that is also replaced or removed as a whole is dropped.
#[derive(Debug, Clone)]
pub struct Patch<'a> {
    base: &'a str,
    edits: Vec<(Range<usize>, String)>,
}

impl<'a> Patch<'a> {
    /// Starts on a text, or on one value of a larger text.
    pub fn new(base: &'a str) -> Self {
        Self { base, edits: Vec::new() }
    }

    /// Whether nothing has been changed.
    pub fn is_empty(&self) -> bool {
        self.edits.is_empty()
    }

    /// Puts `json` in the place of a value.
    pub fn replace(&mut self, node: &Node, json: impl Into<String>) {
        self.edits.push((self.span(node.raw), json.into()));
    }

    /// Sets the fields that have a value and removes those that have none, if it is an object.
    ///
    /// The commas of a container depend on all its changes: call this at most once for each.
    pub fn set_fields(&mut self, object: &Node, changes: &[(&str, Option<&str>)]) {
        if !object.is_object() {
            return;
        }
        let mut added = Vec::new();
        for &(name, value) in changes {
            let Some(value) = value else { continue };
            let mut present = object.all(name).peekable();
            if present.peek().is_none() {
                added.push(format!("{}:{value}", quote(name)));
            }
            present.for_each(|field| self.replace(field, value));
        }
        let goes =
            |field: &Node| changes.iter().any(|&(name, v)| v.is_none() && field.is_named(name));
        self.edit_members(object, |field| !goes(field), &added);
    }

    /// Removes the members that `keep` refuses and appends `added`, at most once for a container.
    pub fn edit_members<'n>(
        &mut self,
        container: &'n Node<'n>,
        mut keep: impl FnMut(&'n Node<'n>) -> bool,
        added: &[String],
    ) {
        let (mut kept_end, mut removed_from) = (None, None);
        let mut end = self.span(container.raw).start + 1;
        for member in &container.members {
            let start =
                self.span(if member.key.is_empty() { member.raw } else { member.key }).start;
            end = self.span(member.raw).end;
            if keep(member) {
                self.edits.extend(removed_from.take().map(|from| (from..start, String::new())));
                kept_end = Some(end);
            } else {
                removed_from.get_or_insert(start);
            }
        }
        if removed_from.is_some() || !added.is_empty() {
            let comma = if kept_end.is_some() && !added.is_empty() { "," } else { "" };
            let start = kept_end.or(removed_from).unwrap_or(end);
            self.edits.push((start..end, format!("{comma}{}", added.join(","))));
        }
    }

    /// The text with all changes made.
    pub fn apply(mut self) -> Cow<'a, str> {
        if self.edits.is_empty() {
            return self.base.into();
        }
        self.edits.sort_by_key(|(span, _)| (span.start, usize::MAX - span.end));
        let mut pieces = Vec::with_capacity(2 * self.edits.len() + 1);
        let mut done = 0;
        for (span, json) in &self.edits {
            if span.start >= done {
                pieces.extend([&self.base[done..span.start], json]);
                done = span.end;
            }
        }
        pieces.push(&self.base[done..]);
        pieces.concat().into()
    }

    fn span(&self, part: &str) -> Range<usize> {
        let start = part.as_ptr().addr().wrapping_sub(self.base.as_ptr().addr());
        assert!(start <= self.base.len(), "the node belongs to another text");
        start..start + part.len()
    }
}
