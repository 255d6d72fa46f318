//! A segment's text as a reader would see it: without escapes, tags and colour codes.

use crate::segment::{Format, Kind, Segment, without_tags};

/// A longer script or block of markup is not searched.
const LONGEST_BOILERPLATE: usize = 2000;

pub(super) fn readable<'a>(raw: &'a str, segment: &Segment, buffer: &'a mut String) -> &'a str {
    buffer.clear();
    let holds = |byte| memchr::memchr(byte, raw.as_bytes()).is_some();
    match segment.format {
        Format::Html if segment.kind == Kind::Boilerplate && raw.len() > LONGEST_BOILERPLATE => {}
        Format::Html if segment.kind != Kind::Boilerplate || !raw.contains("<meta") => {
            without_tags(raw, buffer);
            if holds(b'&') {
                *buffer = html_escape::decode_html_entities(buffer).into_owned();
            }
        }
        Format::Xml if holds(b'&') => _ = html_escape::decode_html_entities_to_string(raw, buffer),
        Format::Html | Format::Xml | Format::Code => return raw,
        _ if memchr::memchr2(b'\\', 0x1b, raw.as_bytes()).is_some() => {
            unescape(raw, segment.format == Format::Json, buffer);
        }
        _ => return raw,
    }
    buffer
}

/// Appends a text with its colour codes removed and its `\uXXXX` escapes decoded. In `json`, or
/// after any quote, `\n` and `\t` become spaces; elsewhere they may be part of a Windows path.
pub(crate) fn unescape(mut raw: &str, mut json: bool, text: &mut String) {
    while let Some(at) = memchr::memchr2(b'\\', 0x1b, raw.as_bytes()) {
        text.push_str(&raw[..at]);
        json = json || raw[..at].contains('"');
        raw = &raw[at..];
        let mut units = Vec::new();
        while let Some(unit) =
            raw.strip_prefix("\\u").and_then(|rest| u16::from_str_radix(rest.get(..4)?, 16).ok())
        {
            units.push(unit);
            raw = &raw[6..];
        }
        text.extend(char::decode_utf16(units.iter().copied()).map(|c| c.unwrap_or(' ')));
        if let Some(code) = raw
            .strip_prefix("\x1b[")
            .or(raw.strip_prefix('[').filter(|_| units.last() == Some(&0x1b)))
        {
            let code = code.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
            raw = code.strip_prefix(|c: char| c.is_ascii_alphabetic()).unwrap_or(code);
        } else if units.is_empty() {
            let escaped = json && raw[1..].starts_with(['n', 'r', 't', '\\']);
            raw = &raw[1 + usize::from(escaped)..];
            text.push(' ');
        }
    }
    text.push_str(raw);
}
