//! Server-sent events: cuts a byte stream into frames, and keeps each frame's own bytes so that
//! a relay can pass them on untouched.

use std::borrow::Cow;

use memchr::memchr2;

/// Room for a final Responses event that repeats several generated images.
const DEFAULT_MAX_FRAME_BYTES: usize = 64 << 20;

/// The most that an idle stream keeps allocated after a large frame.
const IDLE_BUFFER_BYTES: usize = 16 << 10;

/// One event, or one run of comments, with the blank line that ends it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Frame {
    raw: Vec<u8>,
}

impl Frame {
    /// A frame that carries `data`, on as many lines as it needs. `event` must be one line.
    pub fn new(event: Option<&str>, data: &str) -> Self {
        let mut raw = Vec::with_capacity(data.len() + event.map_or(0, str::len) + 16);
        let mut add_field = |name: &[u8], value: &[u8]| {
            raw.extend_from_slice(name);
            raw.extend_from_slice(value);
            raw.push(b'\n');
        };
        if let Some(event) = event {
            add_field(b"event: ", event.as_bytes());
        }
        lines(data.as_bytes()).for_each(|line| add_field(b"data: ", line));
        raw.push(b'\n');
        Self { raw }
    }

    /// A frame with these bytes, which must include its blank line.
    pub fn from_raw(raw: Vec<u8>) -> Self {
        Self { raw }
    }

    /// A frame that clients ignore, which keeps a quiet connection open.
    pub fn keep_alive() -> Self {
        let raw = b": keep-alive\n\n".to_vec();
        Self { raw }
    }

    /// The frame's bytes as they arrived. Those of all the frames add up to the stream.
    pub fn raw(&self) -> &[u8] {
        &self.raw
    }

    /// The event's name, if it has one in valid UTF-8.
    pub fn event(&self) -> Option<&str> {
        str::from_utf8(self.values(b"event").last()?).ok()
    }

    /// The `data` lines joined by line feeds, with invalid UTF-8 replaced. Empty for a comment.
    pub fn data(&self) -> Cow<'_, str> {
        let mut lines = self.values(b"data").map(String::from_utf8_lossy);
        let mut data = lines.next().unwrap_or_default();
        for line in lines {
            data.to_mut().push('\n');
            data.to_mut().push_str(&line);
        }
        data
    }

    fn values(&self, field: &'static [u8]) -> impl Iterator<Item = &[u8]> {
        let raw = self.raw.strip_prefix("\u{feff}".as_bytes());
        lines(raw.unwrap_or(&self.raw)).filter_map(move |line| match line.strip_prefix(field)? {
            [b':', b' ', value @ ..] | [b':', value @ ..] | value @ [] => Some(value),
            _ => None,
        })
    }
}

/// Splits at LF, CRLF or CR.
fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = Some(bytes);
    std::iter::from_fn(move || {
        let bytes = rest?;
        let end = memchr2(b'\n', b'\r', bytes);
        rest = end.map(|end| &bytes[end + ending_length(&bytes[end..])..]);
        Some(&bytes[..end.unwrap_or(bytes.len())])
    })
}

fn ending_length(bytes: &[u8]) -> usize {
    if bytes.starts_with(b"\r\n") { 2 } else { 1 }
}

/// A stream went on for too long without ending its frame.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("a stream event is longer than the limit of {limit} bytes")]
pub struct FrameTooLarge {
    /// The most bytes that one frame may have.
    pub limit: usize,
}

/// Cuts a stream into frames in linear time, wherever its chunks happen to end.
///
/// After each [`push`](Self::push), call [`next_frame`](Self::next_frame) until it gives `None`.
#[derive(Debug)]
pub struct Splitter {
    buffer: Vec<u8>,
    frame_start: usize,
    line_start: usize,
    /// No line ends between `line_start` and here.
    scanned: usize,
    max_frame_bytes: usize,
}

impl Default for Splitter {
    fn default() -> Self {
        Self::with_limit(DEFAULT_MAX_FRAME_BYTES)
    }
}

impl Splitter {
    /// A splitter for frames of up to 64 MiB.
    pub fn new() -> Self {
        Self::default()
    }

    /// A splitter that stops buffering once an unfinished frame exceeds `max_frame_bytes`.
    fn with_limit(max_frame_bytes: usize) -> Self {
        Self { buffer: Vec::new(), frame_start: 0, line_start: 0, scanned: 0, max_frame_bytes }
    }

    /// Adds the next chunk, or refuses it if the unfinished frame is already over the limit.
    pub fn push(&mut self, chunk: &[u8]) -> Result<(), FrameTooLarge> {
        self.check()?;
        self.discard_taken_frames();
        self.buffer.extend_from_slice(chunk);
        Ok(())
    }

    /// Fails once a frame is over the limit. Neither that frame nor a later one is given out.
    pub fn check(&self) -> Result<(), FrameTooLarge> {
        let limit = self.max_frame_bytes;
        if self.scanned - self.frame_start > limit { Err(FrameTooLarge { limit }) } else { Ok(()) }
    }

    /// The next complete frame, if one has arrived.
    pub fn next_frame(&mut self) -> Option<Frame> {
        while let Some(found) = memchr2(b'\n', b'\r', &self.buffer[self.scanned..]) {
            let line_end = self.scanned + found;
            let ending = &self.buffer[line_end..];
            // The next byte decides whether this is half of a CRLF.
            if ending == b"\r" {
                self.scanned = line_end;
                return None;
            }
            let is_blank = line_end == self.line_start;
            self.line_start = line_end + ending_length(ending);
            self.scanned = self.line_start;
            if is_blank {
                self.check().ok()?;
                let raw = self.buffer[self.frame_start..self.scanned].to_vec();
                self.frame_start = self.scanned;
                return Some(Frame { raw });
            }
        }
        self.scanned = self.buffer.len();
        self.discard_taken_frames();
        None
    }

    /// What is left when the stream ends: a last frame that lacks its blank line, or part of one.
    pub fn finish(&mut self) -> Option<Frame> {
        self.check().ok()?;
        self.discard_taken_frames();
        let raw = std::mem::replace(self, Self::with_limit(self.max_frame_bytes)).buffer;
        (!raw.is_empty()).then_some(Frame { raw })
    }

    fn discard_taken_frames(&mut self) {
        let taken = std::mem::take(&mut self.frame_start);
        if taken > 0 {
            self.buffer.drain(..taken);
            self.buffer.shrink_to(IDLE_BUFFER_BYTES);
            self.line_start -= taken;
            self.scanned -= taken;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(stream: &[u8], chunk_bytes: usize) -> Vec<Frame> {
        let mut splitter = Splitter::new();
        let mut frames = Vec::new();
        for chunk in stream.chunks(chunk_bytes) {
            splitter.push(chunk).unwrap();
            frames.extend(std::iter::from_fn(|| splitter.next_frame()));
        }
        frames.extend(splitter.finish());
        frames
    }

    #[test]
    fn frames_are_the_same_wherever_the_chunks_end() {
        let stream = "\u{feff}event: a\ndata: 🔎\n\n: ping\n\nevent:b\r\ndata:1\r\ndata\r\ndata:  2\r\n\r\n\
                      database: no\rdata: 3\r\rdata: [DONE]";
        let expected =
            [(Some("a"), "🔎"), (None, ""), (Some("b"), "1\n\n 2"), (None, "3"), (None, "[DONE]")];
        for chunk_bytes in 1..=stream.len() {
            let frames = split(stream.as_bytes(), chunk_bytes);
            let read: Vec<_> = frames.iter().map(|f| (f.event(), f.data())).collect();
            assert_eq!(read, expected.map(|(event, data)| (event, data.into())));
            let rejoined: Vec<u8> = frames.into_iter().flat_map(|frame| frame.raw).collect();
            assert_eq!(rejoined, stream.as_bytes());
        }
    }

    #[test]
    fn a_frame_is_ready_as_soon_as_its_blank_line_arrives() {
        let mut splitter = Splitter::new();
        splitter.push(b"data: 1\n").unwrap();
        assert_eq!(splitter.next_frame(), None);
        splitter.push(b"\n").unwrap();
        assert_eq!(splitter.next_frame(), Some(Frame::new(None, "1")));
        assert_eq!(splitter.finish(), None);
    }

    #[test]
    fn a_new_frame_reads_back_as_it_was_made() {
        let frame = Frame::new(Some("note"), " a\n\nb\n");
        assert_eq!(split(frame.raw(), 3), std::slice::from_ref(&frame));
        assert_eq!(frame.event(), Some("note"));
        assert_eq!(frame.data(), " a\n\nb\n");
    }

    #[test]
    fn a_frame_over_the_limit_is_refused_even_if_it_arrives_whole() {
        let mut splitter = Splitter::with_limit(16);
        splitter.push(b"data: 01234567\n\ndata: 012345678\n\ndata: 1\n\n").unwrap();
        assert_eq!(splitter.next_frame(), Some(Frame::new(None, "01234567")));
        assert_eq!(
            [splitter.next_frame(), splitter.next_frame(), splitter.finish()],
            [None, None, None]
        );
        assert_eq!(splitter.check(), Err(FrameTooLarge { limit: 16 }));
    }

    #[test]
    fn the_limit_applies_to_one_frame_and_not_to_the_stream() {
        let mut splitter = Splitter::with_limit(16);
        for _ in 0..10 {
            splitter.push(b"data: 1\n\ndata: 2\n\n").unwrap();
            assert_eq!(std::iter::from_fn(|| splitter.next_frame()).count(), 2);
        }
        splitter.push(b"data: 0123456789abcdef").unwrap();
        assert_eq!(splitter.next_frame(), None);
        assert_eq!(splitter.push(b"0"), Err(FrameTooLarge { limit: 16 }));
    }
}
