use std::borrow::Cow;
use std::fmt;

use serde::Deserializer;
use serde::de::Visitor;
use serde_json::Value;

/// A JSON value with the text that spells it. Strings stay escaped until they are asked for.
#[derive(Debug)]
pub struct Node<'a> {
    pub(super) raw: &'a str,
    /// The key with its quotes if this is a field of an object, and otherwise empty.
    pub(super) key: &'a str,
    pub(super) members: Box<[Node<'a>]>,
}

impl<'a> Node<'a> {
    /// The value exactly as it is spelled.
    pub fn raw(&self) -> &'a str {
        self.raw
    }

    /// Whether it is an object.
    pub fn is_object(&self) -> bool {
        self.raw.starts_with('{')
    }

    /// Whether it is an array.
    pub fn is_array(&self) -> bool {
        self.raw.starts_with('[')
    }

    /// Whether it is a string.
    pub fn is_string(&self) -> bool {
        self.raw.starts_with('"')
    }

    /// Whether it is `true`.
    pub fn is_true(&self) -> bool {
        self.raw == "true"
    }

    /// The items of an array. Any other value has none.
    pub fn items(&self) -> &[Self] {
        if self.is_array() { &self.members } else { &[] }
    }

    /// The fields of an object. Any other value has none.
    pub fn fields(&self) -> &[Self] {
        if self.is_object() { &self.members } else { &[] }
    }

    /// The name of a field. Any other value has an empty one.
    pub fn name(&self) -> Cow<'a, str> {
        if self.key.is_empty() { "".into() } else { unquote(self.key) }
    }

    /// Whether this is a field with that name.
    pub fn is_named(&self, name: &str) -> bool {
        let Some(key) = self.key.get(1..self.key.len().saturating_sub(1)) else { return false };
        key == name || (key.len() > name.len() && key.contains('\\') && unquote(self.key) == name)
    }

    /// A field of an object, unless it is missing or `null`. Of two with one name, the last counts.
    pub fn get(&self, name: &str) -> Option<&Self> {
        self.fields().iter().rfind(|field| field.is_named(name)).filter(|field| field.raw != "null")
    }

    /// Every field of that name, as another parser may take the first of two.
    pub fn all(&self, name: &str) -> impl Iterator<Item = &Self> {
        self.fields().iter().filter(move |field| field.is_named(name))
    }

    /// The items of a field that is an array.
    pub fn list(&self, name: &str) -> &[Self] {
        self.get(name).map_or(&[], Self::items)
    }

    /// The text of a string. A lone surrogate becomes U+FFFD.
    pub fn text(&self) -> Option<Cow<'a, str>> {
        self.is_string().then(|| unquote(self.raw))
    }

    /// What stands between the quotes of a string. Any other value gives an empty text.
    pub fn escaped(&self) -> &'a str {
        if self.is_string() { &self.raw[1..self.raw.len() - 1] } else { "" }
    }

    /// The text of a field that is a string, or else an empty text.
    pub fn string(&self, name: &str) -> Cow<'a, str> {
        self.get(name).and_then(Self::text).unwrap_or_default()
    }

    /// A copy to take apart. Numbers beyond 64 bits lose digits.
    pub fn to_value(&self) -> Value {
        match self.raw.as_bytes()[0] {
            b'{' => self.members.iter().map(|field| (field.name(), field.to_value())).collect(),
            b'[' => self.members.iter().map(Self::to_value).collect(),
            b'"' => unquote(self.raw).into(),
            _ => self.raw.parse().unwrap_or_default(),
        }
    }

    /// The value of a field that is a whole number.
    pub fn number(&self, name: &str) -> Option<u64> {
        self.get(name)?.raw.parse().ok()
    }
}

fn unquote(string: &str) -> Cow<'_, str> {
    let inside = &string[1..string.len() - 1];
    if !inside.contains('\\') {
        return inside.into();
    }
    // Read as bytes, a string may hold lone surrogates.
    let text = serde_json::Deserializer::from_str(string).deserialize_bytes(Lossy);
    text.map_or(inside.into(), Cow::Owned)
}

struct Lossy;

impl Visitor<'_> for Lossy {
    type Value = String;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
        Ok(match simdutf8::basic::from_utf8(bytes) {
            Ok(text) => text.to_owned(),
            // The three bytes of a surrogate would otherwise give three replacements.
            Err(_) => bytes.utf8_chunks().fold(String::new(), |mut text, chunk| {
                text.push_str(chunk.valid());
                text.extend((chunk.invalid() == [0xED]).then_some(char::REPLACEMENT_CHARACTER));
                text
            }),
        })
    }
}
