//! Reads request bodies, within the limits on size, decoded size, nesting and memory.

use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{FromRequest, Request};
use axum::http::HeaderMap;
use axum::http::header::CONTENT_ENCODING;
use bytestring::ByteString;
use futures_util::StreamExt;
use germane_wire::json::closing_quote;
use serde::Deserialize;
use tokio::time::timeout;

use crate::app::App;
use crate::config::Limits;
use crate::error::Error;
use crate::pool::SMALL_BYTES;

/// The deepest that arrays and objects may nest in a body.
pub const MAX_NESTING: usize = 100;

const LONGEST_STALL: Duration = Duration::from_secs(30);
/// Text commonly shrinks this much, which says how heavy decoding it will be.
const USUAL_EXPANSION: usize = 8;
/// A zstd frame chooses how much memory decoding takes: at most 2 to this power, in bytes.
const LARGEST_WINDOW_LOG: u32 = 25;
const LONGEST_MESSAGE: usize = 200;

/// A whole request body, decoded. It counts against the memory limit until its last clone is gone.
pub struct Payload(pub Bytes);

impl Payload {
    /// The body as text, without a byte-order mark.
    pub fn text(self) -> Result<ByteString, Error> {
        let text = ByteString::try_from(self.0)
            .map_err(|error| Error::MalformedJson(error.to_string()))?;
        Ok(text.slice_ref(text.trim_start_matches('\u{feff}')))
    }
}

impl FromRequest<Arc<App>> for Payload {
    type Rejection = Error;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self, Error> {
        let encoding = Encoding::of(request.headers())?;
        let sent = receive(request.into_body(), &app.buffers).await?;
        let Some(encoding) = encoding else { return Ok(Self(Bytes::from_owner(sent))) };
        // A tiny body may decode to a huge one, so it never runs inline.
        let weight = (sent.bytes.len() * USUAL_EXPANSION).max(SMALL_BYTES);
        let decoded = app.pool.run(weight, move |_| encoding.decode(&sent)).await?;
        Ok(Self(Bytes::from_owner(decoded)))
    }
}

/// Parses a body. Malformed JSON is a 400, and a wrong shape a 422 that names the field.
pub fn parse<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Result<T, Error> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    if is_too_deep(body) {
        return Err(Error::TooDeep);
    }
    serde_json::from_slice(body).map_err(|error| {
        if !error.is_data() {
            return Error::MalformedJson(error.to_string());
        }
        // Tracking the path costs time, so only a failure pays for it.
        let reader = &mut serde_json::Deserializer::from_slice(body);
        match serde_path_to_error::deserialize::<_, T>(reader) {
            Err(error) => mistyped(error),
            Ok(_) => Error::Internal,
        }
    })
}

/// Names the field of a value that has the wrong shape.
pub fn mistyped(error: serde_path_to_error::Error<serde_json::Error>) -> Error {
    let mut reason = error.inner().to_string();
    if reason.len() > LONGEST_MESSAGE {
        // What makes a message long is the value that it quotes before its expectation.
        let expected = reason.rsplit_once(", expected ").map_or("another type", |(_, rest)| rest);
        reason = format!("expected {expected}");
    }
    let missing = reason.strip_prefix("missing field `").and_then(|rest| rest.split('`').next());
    let field = match (error.path().iter().next(), missing) {
        (None, missing) => missing.unwrap_or("body").to_owned(),
        (Some(_), Some(missing)) => format!("{}.{missing}", error.path()),
        (Some(_), None) => error.path().to_string(),
    };
    Error::invalid(field, reason)
}

/// The parser's own limit does not cover the values that it skips or passes through.
fn is_too_deep(json: &[u8]) -> bool {
    let (mut at, mut depth) = (0, 0_usize);
    while let Some(byte) = json.get(at) {
        at += 1;
        match byte {
            b'[' | b'{' if depth == MAX_NESTING => return true,
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            b'"' => {
                let rest = &json[at..];
                at += closing_quote(rest).unwrap_or(rest.len()) + 1;
            }
            _ => {}
        }
    }
    false
}

async fn receive(body: Body, buffers: &Arc<Buffers>) -> Result<Buffer, Error> {
    let announced = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    let mut buffer = Buffer::new(buffers, announced)?;
    let mut chunks = body.into_data_stream();
    while let Some(chunk) =
        timeout(LONGEST_STALL, chunks.next()).await.map_err(|_| Error::BodyStalled)?
    {
        buffer.push(&chunk.map_err(|error| Error::UnreadableBody(error.to_string()))?)?;
    }
    Ok(buffer)
}

#[derive(Clone, Copy)]
enum Encoding {
    Gzip,
    Zstd,
}

impl Encoding {
    fn of(headers: &HeaderMap) -> Result<Option<Self>, Error> {
        let name = headers.get(CONTENT_ENCODING).map(|name| name.as_bytes().to_ascii_lowercase());
        match name.as_deref() {
            None | Some(b"" | b"identity") => Ok(None),
            Some(b"gzip" | b"x-gzip") => Ok(Some(Self::Gzip)),
            Some(b"zstd") => Ok(Some(Self::Zstd)),
            Some(_) => Err(Error::UnsupportedEncoding),
        }
    }

    fn decode(self, sent: &Buffer) -> Result<Buffer, Error> {
        let corrupt = |error| {
            Error::UnreadableBody(format!("it does not match its Content-Encoding ({error})"))
        };
        let mut decoder: Box<dyn Read> = match self {
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(sent.as_ref())),
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(sent.as_ref()).map_err(corrupt)?;
                decoder.window_log_max(LARGEST_WINDOW_LOG).map_err(corrupt)?;
                Box::new(decoder)
            }
        };
        let mut decoded = Buffer::new(&sent.buffers, 0)?;
        let mut chunk = [0; 32 << 10];
        loop {
            match decoder.read(&mut chunk).map_err(corrupt)? {
                0 => return Ok(decoded),
                length => decoded.push(&chunk[..length])?,
            }
        }
    }
}

/// The account of the memory that bodies hold.
pub struct Buffers {
    limits: Limits,
    held: AtomicUsize,
}

impl Buffers {
    pub fn new(limits: Limits) -> Self {
        Self { limits, held: AtomicUsize::new(0) }
    }

    pub fn held(&self) -> usize {
        self.held.load(Ordering::Relaxed)
    }
}

/// Bytes that are charged to [`Buffers`] as they arrive, so that announcing a size takes nothing.
struct Buffer {
    bytes: Vec<u8>,
    buffers: Arc<Buffers>,
}

impl Buffer {
    fn new(buffers: &Arc<Buffers>, capacity: usize) -> Result<Self, Error> {
        match buffers.limits.request_bytes {
            limit if capacity > limit => Err(Error::TooLarge { limit }),
            _ => Ok(Self { bytes: Vec::with_capacity(capacity), buffers: buffers.clone() }),
        }
    }

    fn push(&mut self, chunk: &[u8]) -> Result<(), Error> {
        let Buffers { limits, held } = &*self.buffers;
        let length = self.bytes.len() + chunk.len();
        if length > limits.request_bytes {
            return Err(Error::TooLarge { limit: limits.request_bytes });
        }
        // Large bodies must not be able to shut small ones out.
        if length > SMALL_BYTES && self.buffers.held() + chunk.len() > limits.buffered_bytes {
            return Err(Error::Busy);
        }
        held.fetch_add(chunk.len(), Ordering::Relaxed);
        self.bytes.extend_from_slice(chunk);
        Ok(())
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.buffers.held.fetch_sub(self.bytes.len(), Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_count_only_outside_strings() {
        let brackets = "[".repeat(MAX_NESTING);
        assert!(!is_too_deep(format!(r#"["\"{brackets}"]"#).as_bytes()));
        assert!(is_too_deep(format!(r#"["\\",{brackets}"#).as_bytes()));
        assert!(!is_too_deep(brackets.as_bytes()));
    }

    #[test]
    fn full_memory_refuses_large_bodies_and_not_small_ones() {
        let large = vec![0; 4 * SMALL_BYTES];
        let buffers =
            Arc::new(Buffers::new(Limits { buffered_bytes: large.len(), ..Limits::default() }));
        let buffer = || Buffer::new(&buffers, 0).unwrap();
        let mut first = buffer();
        assert_eq!(first.push(&large), Ok(()));
        assert_eq!(buffer().push(&large), Err(Error::Busy));
        assert_eq!(buffer().push(&large[..SMALL_BYTES]), Ok(()));
        drop(first);
        assert_eq!(buffer().push(&large), Ok(()));
    }
}
