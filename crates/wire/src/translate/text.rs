//! Strings that stay in JSON's spelling from the request that we read to the one that we write.

use std::borrow::Cow;

use crate::json::{self, Node};

/// The inside of a JSON string, with its escapes in place.
#[derive(Debug, Clone, Default)]
pub struct Text<'a>(Cow<'a, str>);

impl<'a> Text<'a> {
    pub fn new(plain: impl Into<Cow<'a, str>>) -> Self {
        let plain = plain.into();
        if !plain.bytes().any(|byte| matches!(byte, b'"' | b'\\' | ..b' ')) {
            return Self(plain);
        }
        let mut quoted = json::quote(&plain);
        quoted.pop();
        quoted.remove(0);
        Self(quoted.into())
    }

    /// `None` unless `node` is a string.
    pub fn of(node: &Node<'a>) -> Option<Self> {
        Some(Self(node.raw().strip_prefix('"')?.strip_suffix('"')?.into()))
    }

    /// The texts end to end.
    pub fn concat<const N: usize>(texts: [&Text; N]) -> Self {
        Self(texts.map(Text::escaped).concat().into())
    }

    /// The texts that are not empty, with a blank line between each two.
    pub fn paragraphs(texts: impl IntoIterator<Item = Self>) -> Self {
        let joined = texts.into_iter().filter(|text| !text.is_empty()).reduce(|mut all, text| {
            all.0.to_mut().extend([r"\n\n", text.escaped()]);
            all
        });
        joined.unwrap_or_default()
    }

    pub fn escaped(&self) -> &str {
        &self.0
    }

    pub fn plain(&self) -> Cow<'_, str> {
        if !self.0.contains('\\') {
            return self.escaped().into();
        }
        let quoted = format!("\"{}\"", self.0);
        let plain = json::parse(&quoted).ok().and_then(|node| node.text());
        plain.map_or(self.escaped().into(), |plain| plain.into_owned().into())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether it holds nothing but white space.
    pub fn is_blank(&self) -> bool {
        let mut rest = self.0.trim_start();
        while let Some(escape) = rest.strip_prefix('\\') {
            let is_space = |digits| {
                let code = u32::from_str_radix(digits, 16).ok();
                code.and_then(char::from_u32).is_some_and(char::is_whitespace)
            };
            let length = match escape.bytes().next() {
                Some(b'n' | b'r' | b't' | b'f') => 1,
                Some(b'u') if escape.get(1..5).is_some_and(is_space) => 5,
                _ => return false,
            };
            rest = escape[length..].trim_start();
        }
        rest.is_empty()
    }

    /// The media type and the data, if this is a base64 `data:` URL.
    pub fn split_data_url(&self) -> Option<(String, Self)> {
        let comma = self.0.starts_with("data:").then(|| self.0.find(','))??;
        let header = self.0["data:".len()..comma].strip_suffix(";base64")?;
        let media_type = header.split(';').next()?.replace("\\/", "/");
        let data = match &self.0 {
            Cow::Borrowed(url) => url[comma + 1..].into(),
            Cow::Owned(url) => url[comma + 1..].to_owned().into(),
        };
        Some((media_type, Self(data)))
    }
}
