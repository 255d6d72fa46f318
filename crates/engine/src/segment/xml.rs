//! XML: small elements stay whole, and a part of a large one needs its tags and its identity.

use super::lines::{after_space, opens_text};
use super::tags::{Shape, Tag, next_tag, tags};
use super::{Builder, Format, Grain, Kind, Role, sentences};

/// How many tags are read to decide whether a text is XML.
const TELLING_TAGS: usize = 32;

/// Segments the elements that start here, if the first is declared, or closed or large.
pub(super) fn segment(builder: &mut Builder, end: usize) -> bool {
    let (text, start, floor) = (builder.text, builder.position(), builder.depth());
    let starts_with_tag = |at: usize| text[at..end].trim_ascii_start().starts_with('<');
    if !starts_with_tag(start) || !is_convincing(text, start, end) {
        return false;
    }
    let mut tree = Tree::default();
    while builder.position() < end && (!tree.open.is_empty() || starts_with_tag(builder.position()))
    {
        let tag = next_tag(text, builder.position(), end);
        let text_end = tag.map_or(end, |tag| tag.start);
        if !text[builder.position()..text_end].trim_ascii().is_empty() {
            sentences::segment(builder, text_end, Kind::Sentence, Format::Xml);
        }
        match tag {
            Some(tag) => tree.tag(builder, tag, end),
            None => builder.skip_to(end),
        }
    }
    builder.close_to(floor);
    // A comment outside the root is no document without it.
    let whole = opens_text(start) && builder.position() == text.len();
    if whole && tree.roots == 1 && tree.has_outer_aside {
        tree.frame.into_iter().for_each(|segment| builder.add_bracket(segment));
    }
    true
}

#[derive(Default)]
struct Tree<'a> {
    /// The names of the elements that have a group open.
    open: Vec<&'a str>,
    /// How many elements stand at the top level.
    roots: usize,
    /// The segments that hold the first root's tags and the entities declared for it.
    frame: Vec<usize>,
    has_outer_aside: bool,
    /// Set once an element has run to the end of the text, so that none is sought that far again.
    unclosed: bool,
}

impl<'a> Tree<'a> {
    fn tag(&mut self, builder: &mut Builder, tag: Tag<'a>, end: usize) {
        let stop = after_space(builder.text, tag.end, end);
        let was_outside = self.open.is_empty();
        match tag.shape {
            Shape::Aside => enclosed(builder, tag, stop, ("<!--", "-->"), Kind::Boilerplate),
            Shape::Cdata => enclosed(builder, tag, stop, ("<![CDATA[", "]]>"), Kind::Field),
            Shape::Open => self.element(builder, tag, end),
            Shape::Close if let Some(name) = self.open.pop() => {
                builder.push_bracket(stop, Kind::Syntax, Format::Xml);
                let member = builder.close();
                builder.identity().adopt(name, member);
            }
            Shape::Empty | Shape::Close => _ = builder.push(stop, Kind::Field, Format::Xml),
        }
        if !was_outside && !self.open.is_empty() {
            return;
        }
        let aside = tag.shape == Shape::Aside;
        self.roots += usize::from(was_outside && !aside);
        self.has_outer_aside |= aside;
        let declares_entities = builder.text[..tag.end].ends_with("]>");
        if self.roots <= 1 && (!aside || declares_entities) {
            self.frame.push(builder.len() - 1);
        }
    }

    fn element(&mut self, builder: &mut Builder, open: Tag<'a>, end: usize) {
        let text = builder.text;
        let whole_up_to = match builder.grain {
            // With no room for a group, only a whole element keeps its tags paired.
            _ if !builder.has_room() && !self.unclosed => end,
            _ if builder.crowded() && !self.unclosed => 1024,
            Grain::Coarse => 320,
            Grain::Fine => 120,
            Grain::Words => 24,
        };
        let limit = text.floor_char_boundary(end.min(open.end + whole_up_to));
        let stop = after_space(text, open.end, end);
        let sought = builder.has_room() || !self.unclosed;
        if sought && let Some((close, leaf)) = element_end(text, open, limit) {
            let kind = if leaf { Kind::Field } else { Kind::Row };
            let segment = builder.push(after_space(text, close, end), kind, Format::Xml);
            if leaf && !self.open.is_empty() {
                builder.identity().offer(open.name, segment, close - open.start, false);
            }
        } else if builder.has_room() {
            let has_attributes = open.end - open.start > open.name.len() + 2;
            let kind = if has_attributes { Kind::Field } else { Kind::Syntax };
            builder.open(Role::Element);
            builder.push_bracket(stop, kind, Format::Xml);
            self.open.push(open.name);
        } else {
            self.unclosed = true;
            builder.push(stop, Kind::Field, Format::Xml);
        }
    }
}

/// Tells XML from a chat's `<ana> hello` and from a placeholder such as `<path>`.
fn is_convincing(text: &str, start: usize, end: usize) -> bool {
    let opening = text[start..end].trim_ascii_start();
    if opening.starts_with("<?xml") {
        return true;
    }
    // The start of a text is met once, so it can afford to read to the end.
    let reach = if opens_text(start) { end } else { 4096 };
    let window = text.floor_char_boundary(end.min(start + reach));
    let mut tags = tags(text, start, window).take(TELLING_TAGS).peekable();
    if tags.peek().is_none_or(|tag| tag.start != end - opening.len()) {
        return false;
    }
    let mut tags = tags.filter(|tag| tag.shape != Shape::Aside);
    let Some(first) = tags.next().filter(|tag| tag.shape == Shape::Open) else { return false };
    // A comment at the top of a Markdown file does not make XML of it.
    let before = text[start..first.start].trim_ascii_end();
    if !before.is_empty() && !before.ends_with('>') {
        return false;
    }
    let Some(second) = tags.next() else { return false };
    let adjacent = text[first.end..second.start].trim_ascii().is_empty();
    (adjacent && tags.chain([second]).any(|tag| tag.shape != Shape::Open))
        || text[first.end..window].contains(&format!("</{}>", first.name))
}

/// The end of an element that closes before `limit`, and whether it has no children.
fn element_end(text: &str, open: Tag, limit: usize) -> Option<(usize, bool)> {
    let mut depth = 1_usize;
    for (seen, tag) in tags(text, open.end, limit).enumerate() {
        depth += usize::from(tag.shape == Shape::Open);
        depth -= usize::from(tag.shape == Shape::Close);
        if depth == 0 {
            return text[..tag.end].ends_with('>').then_some((tag.end, seen == 0));
        }
    }
    None
}

/// A long comment or CDATA section is cut into sentences that need its two delimiters.
fn enclosed(builder: &mut Builder, tag: Tag, stop: usize, delimiters: (&str, &str), kind: Kind) {
    let (opening, closing) = delimiters;
    let content = builder.text[tag.start..tag.end].strip_prefix(opening);
    let content = content.map(|content| content.strip_suffix(closing).unwrap_or(content));
    let shortest = if builder.grain == Grain::Words { 24 } else { 320 };
    let Some(content) = content.filter(|content| content.len() >= shortest) else {
        builder.push(stop, kind, Format::Xml);
        return;
    };
    let start = tag.start + opening.len();
    let kind = if kind == Kind::Field { Kind::Sentence } else { kind };
    builder.open(Role::Passage);
    builder.push_bracket(start, Kind::Syntax, Format::Xml);
    sentences::segment(builder, start + content.len(), kind, Format::Xml);
    if builder.position() < stop {
        builder.push_bracket(stop, Kind::Syntax, Format::Xml);
    }
    builder.close();
}
