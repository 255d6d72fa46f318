//! Finds the tags of HTML and XML without insisting that they are well formed.

use memchr::memmem;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Open,
    Close,
    Empty,
    /// A comment, a declaration or a processing instruction.
    Aside,
    Cdata,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Tag<'a> {
    pub name: &'a str,
    pub shape: Shape,
    pub start: usize,
    pub end: usize,
}

/// The first tag at or after `from`. One that is never closed runs to `limit`.
pub(super) fn next_tag(text: &str, from: usize, limit: usize) -> Option<Tag<'_>> {
    let bytes = &text.as_bytes()[..limit];
    let is_tag = |&start: &usize| {
        bytes.get(start + 1).is_some_and(|&next| {
            next.is_ascii_alphabetic() || next >= 0xC3 || b"/!?_".contains(&next)
        })
    };
    let start = memchr::memchr_iter(b'<', &bytes[from..]).map(|at| from + at).find(is_tag)?;
    let rest = &bytes[start..];
    let until =
        |closer: &[u8]| memmem::find(rest, closer).map_or(limit, |at| start + at + closer.len());
    let (shape, end) = match rest[1] {
        b'!' if rest.starts_with(b"<!--") => (Shape::Aside, until(b"-->")),
        b'!' if rest.starts_with(b"<![CDATA[") => (Shape::Cdata, until(b"]]>")),
        b'!' if has_internal_subset(rest) => (Shape::Aside, until(b"]>")),
        b'?' if rest.get(2).is_some_and(u8::is_ascii_alphabetic) => (Shape::Aside, until(b"?>")),
        b'!' | b'?' => (Shape::Aside, until(b">")),
        b'/' => (Shape::Close, start + tag_length(rest)),
        _ => {
            let length = tag_length(rest);
            let empty = rest[..length].ends_with(b"/>");
            (if empty { Shape::Empty } else { Shape::Open }, start + length)
        }
    };
    let name_start = start + 1 + usize::from(shape == Shape::Close);
    let name = bytes[name_start..end]
        .iter()
        .take_while(|&&byte| byte > b' ' && byte != b'>' && byte != b'/');
    Some(Tag { name: &text[name_start..name_start + name.count()], shape, start, end })
}

pub(super) fn tags(text: &str, from: usize, limit: usize) -> impl Iterator<Item = Tag<'_>> {
    std::iter::successors(next_tag(text, from, limit), move |tag| next_tag(text, tag.end, limit))
}

/// Whether this is a `<!DOCTYPE` with declarations of its own, in square brackets.
fn has_internal_subset(tag: &[u8]) -> bool {
    tag.starts_with(b"<!DOCTYPE")
        && memchr::memchr2(b'[', b'>', tag).is_some_and(|at| tag[at] == b'[')
}

/// A `>` inside a quoted attribute does not end the tag, and the start of another tag does.
fn tag_length(tag: &[u8]) -> usize {
    let mut at = 1;
    while let Some(skip) = tag[at..].iter().position(|byte| b"<>\"'".contains(byte)) {
        at += skip + 1;
        match tag[at - 1] {
            b'>' => return at,
            b'<' => return at - 1,
            quote if tag[..at - 1].trim_ascii_end().ends_with(b"=") => {
                at += memchr::memchr(quote, &tag[at..]).map_or(0, |length| length + 1);
            }
            _ => {}
        }
    }
    tag.len()
}

/// Appends the text of an HTML fragment, with a space for each tag.
pub(crate) fn without_tags(html: &str, text: &mut String) {
    let mut at = 0;
    for tag in tags(html, 0, html.len()) {
        text.push_str(&html[at..tag.start]);
        text.push(' ');
        at = tag.end;
    }
    text.push_str(&html[at..]);
}
