use super::Node;

/// The deepest nesting of arrays and objects that is read.
pub const MAX_DEPTH: usize = 120;

/// The most values that are read. Each takes far more memory than its shortest spelling.
const MAX_VALUES: usize = 4_000_000;

/// Why a text is not JSON that we can read. It never quotes the text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum ParseError {
    /// The syntax is wrong.
    #[error("invalid JSON at byte {offset}: expected {expected}")]
    Syntax {
        /// Where reading stopped.
        offset: usize,
        /// What should have stood there.
        expected: &'static str,
    },
    /// Nesting is above [`MAX_DEPTH`].
    #[error("the JSON is nested deeper than the limit of {MAX_DEPTH} levels")]
    TooDeep,
    /// There are too many values.
    #[error("the JSON has more than the limit of {MAX_VALUES} values")]
    TooMany,
}

/// Finds every value of a JSON text in one pass.
///
/// Strings, which are nearly all of a request, are only searched for their end: their escapes are
/// left for whoever reads them to judge.
pub fn parse(text: &str) -> Result<Node<'_>, ParseError> {
    let mut parser = Parser { text, at: 0, values: 0, open: Vec::new() };
    let root = parser.value("", 0)?;
    parser.peek().map_or(Ok(root), |_| parser.fail("the end of the text"))
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    values: usize,
    /// The members read so far of every container that is still open.
    open: Vec<Node<'a>>,
}

impl<'a> Parser<'a> {
    fn value(&mut self, key: &'a str, depth: usize) -> Result<Node<'a>, ParseError> {
        self.values += 1;
        if self.values > MAX_VALUES {
            return Err(ParseError::TooMany);
        }
        let first = self.peek();
        let start = self.at;
        let members = match first {
            Some(b'{') => self.members(b'}', depth)?,
            Some(b'[') => self.members(b']', depth)?,
            Some(b'"') => self.string().map(|_| Box::default())?,
            _ => self.scalar().map(|()| Box::default())?,
        };
        Ok(Node { raw: &self.text[start..self.at], key, members })
    }

    fn members(&mut self, closing: u8, depth: usize) -> Result<Box<[Node<'a>]>, ParseError> {
        if depth == MAX_DEPTH {
            return Err(ParseError::TooDeep);
        }
        self.at += 1;
        let first = self.open.len();
        while !self.take(closing) {
            if self.open.len() > first && !self.take(b',') {
                return self.fail("a comma or a closing bracket");
            }
            let key = if closing == b'}' { self.key()? } else { "" };
            let member = self.value(key, depth + 1)?;
            self.open.push(member);
        }
        Ok(self.open.drain(first..).collect())
    }

    fn key(&mut self) -> Result<&'a str, ParseError> {
        if self.peek() != Some(b'"') {
            return self.fail("a key in double quotes");
        }
        let key = self.string()?;
        if self.take(b':') { Ok(key) } else { self.fail("a colon") }
    }

    fn string(&mut self) -> Result<&'a str, ParseError> {
        let Some(quote) = closing_quote(&self.text.as_bytes()[self.at + 1..]) else {
            return self.fail("a string that ends");
        };
        let string = &self.text[self.at..self.at + quote + 2];
        self.at += string.len();
        Ok(string)
    }

    fn scalar(&mut self) -> Result<(), ParseError> {
        let rest = &self.text[self.at..];
        let inside = |byte: &u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
        let word = &rest[..rest.bytes().take_while(inside).count()];
        if serde_json::from_str::<serde::de::IgnoredAny>(word).is_err() {
            return self.fail("a value");
        }
        self.at += word.len();
        Ok(())
    }

    /// The next byte after white space.
    fn peek(&mut self) -> Option<u8> {
        let bytes = self.text.as_bytes();
        while matches!(bytes.get(self.at), Some(b' ' | b'\t' | b'\r' | b'\n')) {
            self.at += 1;
        }
        bytes.get(self.at).copied()
    }

    fn take(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn fail<T>(&self, expected: &'static str) -> Result<T, ParseError> {
        Err(ParseError::Syntax { offset: self.at, expected })
    }
}

/// The first quote that no backslash escapes.
pub fn closing_quote(bytes: &[u8]) -> Option<usize> {
    const BLOCK: usize = 64;
    let mut from = 0;
    loop {
        let quote = from + memchr::memchr(b'"', &bytes[from..])?;
        if bytes[..quote].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0 {
            return Some(quote);
        }
        from = quote + 1;
        // JSON inside a string has a quote every few bytes. This form of the test is vectorised.
        while let Some(window) = bytes[from - 2..].first_chunk::<{ BLOCK + 2 }>() {
            let may_close = |at: usize| {
                (window[at + 2] == b'"') & ((window[at + 1] != b'\\') | (window[at] == b'\\'))
            };
            if (0..BLOCK).fold(false, |found, at| found | may_close(at)) {
                break;
            }
            from += BLOCK;
        }
    }
}
