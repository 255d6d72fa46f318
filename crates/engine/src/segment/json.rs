//! JSON, JSON Lines and concatenated JSON, whole or cut off, and Python's spelling of them.
//!
//! A member's segment runs through its comma, and a container needs both its brackets. Any run of
//! members can therefore be replaced by a marker and leave valid JSON.

use super::builder::MAX_DEPTH;
use super::identity::Identity;
use super::lines::{after_space, opens_text};
use super::{Builder, Format, Grain, Kind, Role, sentences};

/// Less than this is too little to tell broken JSON from text that starts with a bracket.
const CONVINCING_BYTES: usize = 160;
/// A value this long is JSON even if other text follows on its line.
const UNMISTAKABLE_BYTES: usize = 640;
const LONG_STRING: usize = 320;

/// Where the text stopped being JSON.
struct Broken(usize);

/// Segments the values that start here and end their lines, if there are any.
pub(super) fn segment(builder: &mut Builder, end: usize) -> bool {
    let (text, start, checkpoint) = (builder.text, builder.position(), builder.checkpoint());
    let parser = Parser { bytes: &text.as_bytes()[..end], text };
    let first = parser.skip_space(start);
    // A document may be one long string, which has to stay a string.
    let lone_string = opens_text(start)
        && parser.byte(first) == b'"'
        && end == text.len()
        && parser.string_end(first).is_ok_and(|stop| parser.skip_space(stop) == end);
    if !lone_string && !parser.opens_container(first) {
        return false;
    }
    builder.open(Role::JsonStream);
    let depth = builder.depth();
    let mut at = first;
    loop {
        let (before, value_start) = (builder.checkpoint(), builder.position());
        // The only value of a document is cut however small it is.
        let alone = |stop| opens_text(start) && parser.skip_space(stop) == text.len();
        let only = value_start == start
            && (lone_string || parser.container_end(at, 4096).is_none_or(alone));
        let place = if only { Place::Root } else { Place::Item };
        let parsed = parser.value(builder, at, place, "");
        let stop = builder.position();
        at = parser.skip_space(stop);
        let ends_line = at == end || text[..stop].ends_with('\n');
        let convincing = match parsed {
            Ok(()) if stop - value_start >= UNMISTAKABLE_BYTES => true,
            Ok(()) => ends_line || matches!(parser.byte(at), b'{' | b'['),
            Err(Broken(at)) => at - value_start >= CONVINCING_BYTES,
        };
        if !convincing {
            builder.roll_back(before);
            break;
        }
        if let Err(Broken(at)) = parsed {
            close_broken(builder, at, end, depth);
            break;
        }
        if !matches!(parser.byte(at), b'{' | b'[') {
            break;
        }
    }
    let whole = opens_text(start) && at == text.len();
    let found =
        builder.position() > start && (whole || builder.position() - start >= CONVINCING_BYTES);
    if found {
        builder.close();
    } else {
        builder.roll_back(checkpoint);
    }
    found
}

/// Segments the one value that starts here, inside a line that ends at `end`.
pub(super) fn payload(builder: &mut Builder, end: usize) -> bool {
    let (start, depth) = (builder.position(), builder.depth());
    let parser = Parser { bytes: &builder.text.as_bytes()[..end], text: builder.text };
    match parser.value(builder, start, Place::Root, "") {
        Err(Broken(at)) if at - start < CONVINCING_BYTES => return false,
        Err(Broken(at)) => close_broken(builder, at, end, depth),
        Ok(()) => {}
    }
    true
}

/// The last thing before the break stands in for the missing brackets, and shows the break.
fn close_broken(builder: &mut Builder, broken_at: usize, end: usize, depth: usize) {
    let rest = &builder.text.as_bytes()[broken_at..end.min(broken_at + CONVINCING_BYTES)];
    let stop = memchr::memchr(b'\n', rest).map_or(rest.len(), |newline| newline + 1);
    sentences::pieces(
        builder,
        builder.text.ceil_char_boundary(broken_at + stop),
        Kind::Field,
        Format::Json,
    );
    while builder.depth() > depth {
        builder.add_head(builder.len() - 1);
        builder.close();
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Root,
    Item,
    Member { listed: bool },
}

#[derive(Clone, Copy)]
struct Parser<'a> {
    text: &'a str,
    bytes: &'a [u8],
}

impl Parser<'_> {
    /// Segments the value at `at` with the key before it and the comma after it.
    fn value(
        self,
        builder: &mut Builder,
        at: usize,
        place: Place,
        key: &str,
    ) -> Result<(), Broken> {
        let start = builder.position();
        let (stop, kind) = match self.byte(at) {
            b'{' | b'[' => {
                let whole_up_to = match (place, builder.grain) {
                    (Place::Root, _) => 0,
                    _ if !builder.has_room() => 64 << 10,
                    _ if builder.crowded() => 4096,
                    (Place::Item, Grain::Coarse) => 320,
                    (_, Grain::Coarse) => 120,
                    (_, Grain::Fine) => 32,
                    (_, Grain::Words) => 2,
                };
                let limit = if builder.depth() < MAX_DEPTH { whole_up_to } else { usize::MAX };
                match self.container_end(at, limit) {
                    Some(stop) => {
                        (stop, if place == Place::Item { Kind::Row } else { Kind::Field })
                    }
                    None if limit == usize::MAX => return Err(Broken(self.bytes.len())),
                    None => {
                        let member = self.container(builder, at, place)?;
                        builder.identity().adopt(key, member);
                        return Ok(());
                    }
                }
            }
            b'"' | b'\'' => {
                let stop = self.string_end(at);
                let length = stop.as_ref().map_or(self.bytes.len(), |&stop| stop) - at;
                let longest = if builder.grain == Grain::Words { 24 } else { LONG_STRING };
                if length > longest {
                    return self.long_string(builder, at, stop);
                }
                (stop?, Kind::Field)
            }
            _ => (self.scalar_end(at)?, Kind::Field),
        };
        let segment = builder.push(self.after_comma(stop), kind, Format::Json);
        if let Place::Member { listed } = place
            && !matches!(self.byte(at), b'n' | b'{' | b'[')
        {
            builder.identity().offer(key, segment, stop - start, listed);
        }
        Ok(())
    }

    fn container(
        self,
        builder: &mut Builder,
        open: usize,
        place: Place,
    ) -> Result<Identity, Broken> {
        let object = self.bytes[open] == b'{';
        let closer = if object { b'}' } else { b']' };
        builder.open(if object { Role::JsonObject } else { Role::JsonArray });
        builder.push_bracket(
            after_space(self.text, open + 1, self.bytes.len()),
            Kind::Syntax,
            Format::Json,
        );
        loop {
            let at = self.skip_space(builder.position());
            if self.byte(at) == closer {
                builder.push_bracket(self.after_comma(at + 1), Kind::Syntax, Format::Json);
                return Ok(builder.close());
            }
            if !object {
                self.value(builder, at, Place::Item, "")?;
                continue;
            }
            let quoted = matches!(self.byte(at), b'"' | b'\'');
            let key_end = if quoted { self.string_end(at)? } else { self.scalar_end(at)? };
            let colon = self.skip_space(key_end);
            if self.byte(colon) != b':' {
                return Err(Broken(colon));
            }
            let key = self.text[at..key_end].trim_matches(['"', '\'']);
            let listed = place == Place::Item;
            self.value(builder, self.skip_space(colon + 1), Place::Member { listed }, key)?;
        }
    }

    fn long_string(
        self,
        builder: &mut Builder,
        quote: usize,
        stop: Result<usize, Broken>,
    ) -> Result<(), Broken> {
        builder.open(Role::JsonString);
        builder.push_bracket(quote + 1, Kind::Syntax, Format::Json);
        let content_end = match stop {
            Ok(stop) => stop - 1,
            Err(Broken(at)) => at,
        };
        sentences::segment(builder, content_end, Kind::Sentence, Format::Json);
        builder.push_bracket(self.after_comma(stop?), Kind::Syntax, Format::Json);
        builder.close();
        Ok(())
    }

    /// The end of the container at `open`, if it is at most `limit` bytes long.
    fn container_end(self, open: usize, limit: usize) -> Option<usize> {
        let window =
            Self { bytes: &self.bytes[..self.bytes.len().min(open.saturating_add(limit))], ..self };
        let (mut at, mut depth) = (open, 0_usize);
        while let Some(&byte) = window.bytes.get(at) {
            match byte {
                b'"' | b'\'' => at = window.string_end(at).ok()? - 1,
                b'{' | b'[' => depth += 1,
                b'}' | b']' if depth == 1 => return self.opens_container(open).then_some(at + 1),
                b'}' | b']' => depth -= 1,
                _ => {}
            }
            at += 1;
        }
        None
    }

    /// Tells `["a"]` and `[1, 2]` from a log's `[INFO]` or `[12:30:01]`.
    fn opens_container(self, open: usize) -> bool {
        if !matches!(self.byte(open), b'{' | b'[') {
            return false;
        }
        let first = self.skip_space(open + 1);
        let followers: &[u8] = if self.byte(open) == b'{' { b":" } else { b",]" };
        let ends_member = |stop| followers.contains(&self.byte(self.skip_space(stop)));
        b"\"'{[]}".contains(&self.byte(first)) || self.scalar_end(first).is_ok_and(ends_member)
    }

    fn string_end(self, quote: usize) -> Result<usize, Broken> {
        let mut at = quote + 1;
        while let Some(skip) = self
            .bytes
            .get(at..)
            .and_then(|rest| memchr::memchr3(self.bytes[quote], b'\\', b'\n', rest))
        {
            at += skip + 1;
            match self.bytes[at - 1] {
                b'\\' => at += 1,
                b'\n' => return Err(Broken(at - 1)),
                _ => return Ok(at),
            }
        }
        Err(Broken(self.bytes.len()))
    }

    fn scalar_end(self, at: usize) -> Result<usize, Broken> {
        let rest = &self.bytes[at..];
        let length = rest
            .iter()
            .take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte))
            .count();
        match &rest[..length] {
            [b'0'..=b'9' | b'-', ..] | b"true" | b"false" | b"null" => Ok(at + length),
            b"True" | b"False" | b"None" | b"NaN" | b"nan" | b"Infinity" => Ok(at + length),
            _ => Err(Broken(at)),
        }
    }

    fn after_comma(self, value_end: usize) -> usize {
        let next = self.skip_space(value_end);
        let stop = if self.byte(next) == b',' { next + 1 } else { value_end };
        after_space(self.text, stop, self.bytes.len())
    }

    fn skip_space(self, at: usize) -> usize {
        self.bytes.len() - self.bytes[at..].trim_ascii_start().len()
    }

    fn byte(self, at: usize) -> u8 {
        self.bytes.get(at).copied().unwrap_or(0)
    }
}
