//! Translates a stream as it arrives.
//!
//! The upstream's reader adds each event to the reply so far. Whatever the client has not yet seen
//! of that reply is then written in its protocol, one part after another.

use super::failure::Failure;
use super::reply::{Part, Reply};
use super::value::{Value, object};
use crate::sse::Frame;
use crate::{Surface, json};

/// Writes one protocol's stream. Each part is opened, added to and closed before the next.
pub(super) trait Writer: Send + Sync {
    fn start(&mut self, reply: &Reply, frames: &mut Vec<Frame>);

    fn open(&mut self, at: Place, frames: &mut Vec<Frame>);

    fn add(&mut self, at: Place, more: &str, frames: &mut Vec<Frame>);

    fn close(&mut self, at: Place, frames: &mut Vec<Frame>);

    fn finish(&mut self, reply: &Reply, frames: &mut Vec<Frame>);

    fn fail(&mut self, reply: &Reply, failure: &Failure, frames: &mut Vec<Frame>);

    fn keep_alive(&self) -> Frame {
        Frame::keep_alive()
    }
}

/// A part within its reply.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub reply: &'a Reply,
    pub part: &'a Part,
    /// Its position among the visible parts.
    pub index: usize,
}

/// An event that states its name twice, as those of Messages and Responses do.
pub(super) fn typed_event(name: &str, fields: Value) -> Frame {
    Frame::new(Some(name), &object! { "type": name }.and(fields).to_json(0))
}

/// Turns the frames of one upstream stream into the client's.
///
/// The client's stream always ends properly: with its protocol's last event, or with its error.
pub struct Stream {
    upstream: Surface,
    reply: Reply,
    writer: Box<dyn Writer>,
    started: bool,
    /// How many of the reply's parts are behind us, and how many of those the client saw.
    passed_parts: usize,
    shown_parts: usize,
    /// How much of the current part the client has, if that part has been opened.
    sent_bytes: Option<usize>,
}

impl Stream {
    pub(super) fn new(upstream: Surface, reply: Reply, writer: Box<dyn Writer>) -> Self {
        Self {
            upstream,
            reply,
            writer,
            started: false,
            passed_parts: 0,
            shown_parts: 0,
            sent_bytes: None,
        }
    }

    /// Takes the upstream's next frame and returns those that the client can now be sent.
    pub fn push(&mut self, frame: &Frame) -> Vec<Frame> {
        if self.is_finished() {
            return Vec::new();
        }
        let data = frame.data();
        if data.trim().is_empty() || frame.event() == Some("ping") {
            return vec![self.writer.keep_alive()];
        }
        match json::parse(&data) {
            Ok(event) => match Failure::reported_in(&event) {
                Some(failure) => self.reply.fail(failure),
                None => super::protocol(self.upstream).read_event(&event, &mut self.reply),
            },
            Err(_) if data.trim() == "[DONE]" => self.end(self.upstream == Surface::Chat),
            Err(error) => {
                let message = format!("the upstream sent an event that cannot be read: {error}");
                self.reply.fail(Failure::bad_gateway(message));
            }
        }
        self.catch_up()
    }

    /// Call when the upstream's stream ends, for whatever reason. Returns the last frames, which
    /// are an error if the reply was cut short, and none if the client's stream has ended already.
    pub fn finish(&mut self) -> Vec<Frame> {
        if self.is_finished() {
            return Vec::new();
        }
        self.end(false);
        self.catch_up()
    }

    /// Whether the client's last frame has been returned.
    pub fn is_finished(&self) -> bool {
        self.reply.outcome.is_some()
    }

    fn end(&mut self, as_promised: bool) {
        if self.reply.stop.is_some() || (as_promised && self.reply.started) {
            self.reply.finish();
        } else {
            let message = "the upstream's stream ended before its reply was complete";
            self.reply.fail(Failure::bad_gateway(message));
        }
    }

    fn catch_up(&mut self) -> Vec<Frame> {
        let mut frames = Vec::new();
        if !self.started && (self.reply.started || self.is_finished()) {
            self.started = true;
            self.writer.start(&self.reply, &mut frames);
        }
        self.write_parts(&mut frames);
        match &self.reply.outcome {
            Some(Ok(())) => self.writer.finish(&self.reply, &mut frames),
            Some(Err(failure)) => self.writer.fail(&self.reply, failure, &mut frames),
            None => {}
        }
        frames
    }

    fn write_parts(&mut self, frames: &mut Vec<Frame>) {
        let reply = &self.reply;
        for part in &reply.parts[self.passed_parts..] {
            let settled = reply.settled_bytes(part);
            // Until then, text could still turn out to be nothing but a stop string.
            let has_begun = settled > 0 || part.closed || part.is_call();
            if has_begun && !part.is_empty() {
                let at = Place { reply, part, index: self.shown_parts };
                let sent = self.sent_bytes.replace(settled).unwrap_or_else(|| {
                    self.writer.open(at, frames);
                    0
                });
                if settled > sent {
                    self.writer.add(at, &part.text[sent..settled], frames);
                }
                if part.closed {
                    self.writer.close(at, frames);
                    self.shown_parts += 1;
                }
            }
            if !part.closed {
                return;
            }
            self.passed_parts += 1;
            self.sent_bytes = None;
        }
    }
}
