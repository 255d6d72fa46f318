//! XML: small elements stay whole, and a part of a large one needs its tags and its identity.

use super::lines::after_space;
use super::tags::{Shape, Tag, next_tag, tags};
use super::{Builder, Format, Grain, Kind, Role, sentences};

/// Segments the elements that start here, if the first is declared, or closed or large.
pub(super) fn segment(builder: &mut Builder, end: usize) -> bool {
    let (text, floor) = (builder.text, builder.depth());
    let starts_with_tag = |at: usize| text[at..end].trim_ascii_start().starts_with('<');
    if !starts_with_tag(builder.position()) || !is_convincing(text, builder.position(), end) {
        return false;
    }
    let mut open_names: Vec<&str> = Vec::new();
    // Tags that opened no group, for want of room, and whose closing tags are still to come.
    let mut flattened = 0_usize;
    while builder.position() < end
        && (builder.depth() > floor || flattened > 0 || starts_with_tag(builder.position()))
    {
        let tag = next_tag(text, builder.position(), end);
        let text_end = tag.map_or(end, |tag| tag.start);
        if !text[builder.position()..text_end].trim_ascii().is_empty() {
            sentences::segment(builder, text_end, Kind::Sentence, Format::Xml);
        }
        let Some(tag) = tag else {
            builder.skip_to(end);
            break;
        };
        let stop = after_space(text, tag.end, end);
        match tag.shape {
            Shape::Aside => sentences::pieces(builder, stop, Kind::Boilerplate, Format::Xml),
            Shape::Cdata => cdata(builder, tag, stop),
            Shape::Empty => _ = builder.push(stop, Kind::Field, Format::Xml),
            Shape::Open if let Some((close, leaf)) = small_element_end(builder, tag, end) => {
                let kind = if leaf { Kind::Field } else { Kind::Row };
                let segment = builder.push(after_space(text, close, end), kind, Format::Xml);
                if leaf && builder.depth() > floor {
                    builder.identity().offer(tag.name, segment, close - tag.start, false);
                }
            }
            Shape::Open if flattened == 0 && builder.has_room() => {
                let has_attributes = tag.end - tag.start > tag.name.len() + 2;
                builder.open(Role::Element);
                builder.push_head(
                    stop,
                    if has_attributes { Kind::Field } else { Kind::Syntax },
                    Format::Xml,
                );
                open_names.push(tag.name);
            }
            Shape::Close
                if flattened == 0
                    && let Some(name) = open_names.pop() =>
            {
                builder.push_head(stop, Kind::Syntax, Format::Xml);
                let member = builder.close();
                builder.identity().adopt(name, member);
            }
            Shape::Open | Shape::Close => {
                flattened = if tag.shape == Shape::Open {
                    flattened + 1
                } else {
                    flattened.saturating_sub(1)
                };
                builder.push(stop, Kind::Field, Format::Xml);
            }
        }
    }
    builder.close_to(floor);
    true
}

/// Tells XML from a chat's `<ana> hello` and from a placeholder such as `<path>`.
fn is_convincing(text: &str, start: usize, end: usize) -> bool {
    let window = text.floor_char_boundary(end.min(start + 4096));
    let mut tags = tags(text, start, window);
    let Some(first) = tags.next().filter(|tag| text[start..tag.start].trim_ascii().is_empty())
    else {
        return false;
    };
    let Some(second) = tags.next() else { return false };
    let adjacent = text[first.end..second.start].trim_ascii().is_empty();
    let closes = second.shape == Shape::Close && second.name == first.name;
    first.name == "?xml"
        || (first.shape == Shape::Open
            && (closes || (adjacent && tags.chain([second]).any(|tag| tag.shape != Shape::Open))))
}

/// The end of an element that is small enough to stay whole, and whether it has no children.
fn small_element_end(builder: &Builder, open: Tag, end: usize) -> Option<(usize, bool)> {
    let longest = match builder.grain {
        _ if builder.crowded() => 4096,
        Grain::Coarse => 320,
        Grain::Fine => 120,
        Grain::Words => 24,
    };
    let window = builder.text.floor_char_boundary(end.min(open.end + longest));
    let mut depth = 1_usize;
    for (seen, tag) in tags(builder.text, open.end, window).enumerate() {
        depth =
            depth + usize::from(tag.shape == Shape::Open) - usize::from(tag.shape == Shape::Close);
        if depth == 0 {
            return builder.text[..tag.end].ends_with('>').then_some((tag.end, seen == 0));
        }
    }
    None
}

fn cdata(builder: &mut Builder, tag: Tag, stop: usize) {
    let content = tag.start + "<![CDATA[".len()..tag.end - "]]>".len();
    if content.len() < 320 || !builder.text[..tag.end].ends_with("]]>") {
        return sentences::pieces(builder, stop, Kind::Field, Format::Xml);
    }
    builder.open(Role::Passage);
    builder.push_head(content.start, Kind::Syntax, Format::Xml);
    sentences::segment(builder, content.end, Kind::Sentence, Format::Xml);
    builder.push_head(stop, Kind::Syntax, Format::Xml);
    builder.close();
}
