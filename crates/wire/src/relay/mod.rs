//! Turns one or more rounds with a provider into one ordinary reply, whole or streamed live.
//!
//! Calls of hidden tools never reach the client. After each round the caller looks at
//! [`Relay::requests`], and either answers them with [`Relay::follow_up`] or ends the turn.

mod chat;
mod messages;
mod responses;
mod turn;
mod whole;

use std::collections::BTreeSet;

use turn::Turn;

use crate::json::{self, Node, Patch};
use crate::sse::Frame;
use crate::stored::{self, Keeping};
use crate::turn::{Block, ToolCall};
use crate::{Surface, Usage};

/// What a relay must know about its request.
#[derive(Debug, Clone)]
pub struct Setup {
    /// The client's API.
    pub surface: Surface,
    /// The model's name for the client, if it differs from the provider's.
    pub alias: Option<String>,
    /// The tools whose calls we answer.
    pub hidden_tools: Vec<&'static str>,
    /// Those of them that the client declared too.
    pub declared_tools: Vec<&'static str>,
    /// The request went out without its earlier reasoning.
    pub forgot_reasoning: bool,
    /// Which ids to note for [`Relay::take_issued`], if any.
    pub keeping: Option<Keeping>,
}

impl Setup {
    /// A relay that changes nothing.
    pub fn new(surface: Surface) -> Self {
        let (alias, hidden_tools, declared_tools, forgot_reasoning, keeping) = Default::default();
        Self { surface, alias, hidden_tools, declared_tools, forgot_reasoning, keeping }
    }
}

/// The answer to a hidden call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Output {
    /// What was asked for, as a JSON string. The same call on the same request gives it again.
    Served(String),
    /// Why it was not served.
    Note(String),
}

/// How a streamed round stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    /// The provider has not yet said that it is done.
    Open,
    /// It is complete.
    Ended,
    /// The provider reported an error, which the client has been given.
    Failed,
}

/// A reply that is not a JSON object.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the reply is not a JSON object")]
pub struct Malformed;

/// What differs between the surfaces' streams.
trait Splice: Send + Sync {
    /// Takes in an event of the provider, and passes on what the client may see of it now.
    fn event(&mut self, turn: &mut Turn, event: Event, out: &mut Out) -> Option<Progress>;

    /// Writes an event for the client, or holds it. Held events come here again when the turn ends.
    fn emit(&mut self, turn: &mut Turn, event: Event, out: &mut Out);

    /// Completes the round's blocks and forgets the provider's numbering if another round follows.
    fn end_round(&mut self, turn: &mut Turn, follows: bool);

    /// Writes a text block of our own.
    fn say(&mut self, turn: &mut Turn, text: &str, out: &mut Out);

    /// Writes an error that the surface's SDKs raise. `error` has its `type` and `message`.
    fn fail(&mut self, turn: &Turn, error: &Node, out: &mut Out);
}

/// A frame with its data read.
#[derive(Clone, Copy)]
struct Event<'a> {
    frame: &'a Frame,
    data: &'a Node<'a>,
}

#[derive(Default)]
struct Out {
    bytes: Vec<u8>,
    held: Vec<Frame>,
}

impl Out {
    /// Writes an event, as it came unless it was changed.
    fn patched(&mut self, event: Event, patch: Patch) {
        match patch.is_empty() {
            true => self.bytes.extend_from_slice(event.frame.raw()),
            false => self.write(event.frame.event(), &patch.apply()),
        }
    }

    fn write(&mut self, name: Option<&str>, data: &str) {
        self.bytes.extend_from_slice(Frame::new(name, data).raw());
    }
}

/// The state of one client's turn.
pub struct Relay {
    turn: Turn,
    splice: Box<dyn Splice>,
    out: Out,
    progress: Progress,
    output: String,
    issued: BTreeSet<String>,
}

impl Relay {
    /// Starts before the first round.
    pub fn new(setup: Setup) -> Self {
        let splice: Box<dyn Splice> = match setup.surface {
            Surface::Chat => Box::<chat::Chat>::default(),
            Surface::Responses => Box::<responses::Responses>::default(),
            Surface::Messages => Box::<messages::Messages>::default(),
        };
        let (out, output, issued) = Default::default();
        Self { turn: Turn::new(setup), splice, out, progress: Progress::Open, output, issued }
    }

    fn note(&mut self, event: &Node) {
        crate::append_output(event, &mut self.output);
        if let Some(keeping) = self.turn.setup.keeping {
            stored::issued(event, keeping, &mut self.issued);
        }
    }

    /// Takes in a round that was not streamed.
    pub fn read_whole(&mut self, reply: &str) -> Result<(), Malformed> {
        let reply = json::parse(reply).ok().filter(Node::is_object).ok_or(Malformed)?;
        self.note(&reply);
        whole::read(&mut self.turn, &reply);
        Ok(())
    }

    /// Ends the turn. Returns the client's reply, or `None` if that is the last round's as it is.
    pub fn finish_whole(&mut self, last: &str, notice: Option<&str>) -> Option<String> {
        self.turn.release();
        whole::write(&mut self.turn, &json::parse(last).ok()?, notice)
    }

    /// Takes in a frame of a streamed round.
    pub fn read_frame(&mut self, frame: &Frame) {
        match json::parse(&frame.data()) {
            Ok(data) if data.is_object() => {
                self.note(&data);
                let progress =
                    self.splice.event(&mut self.turn, Event { frame, data: &data }, &mut self.out);
                self.progress =
                    progress.filter(|_| self.progress != Progress::Failed).unwrap_or(self.progress);
            }
            _ if frame.data() == "[DONE]" => {
                if self.progress == Progress::Open && self.turn.surface() == Surface::Chat {
                    self.progress = Progress::Ended;
                }
                match self.turn.withholds_ending() {
                    true => self.out.held.push(frame.clone()),
                    false => self.out.bytes.extend_from_slice(frame.raw()),
                }
            }
            _ => self.out.bytes.extend_from_slice(frame.raw()),
        }
    }

    /// How the round under way stands.
    pub fn progress(&self) -> Progress {
        self.progress
    }

    /// Whether the client has been given the end of its reply.
    pub fn is_delivered(&self) -> bool {
        self.progress == Progress::Ended && !self.turn.withholds_ending()
    }

    /// Call once a streamed round's frames are all in.
    pub fn end_round(&mut self) {
        self.splice.end_round(&mut self.turn, false);
    }

    /// Ends a streamed turn: what was held goes out, after a `notice` of our own if there is one.
    pub fn finish_stream(&mut self, notice: Option<&str>) {
        self.turn.release();
        if let Some(notice) = notice {
            self.splice.say(&mut self.turn, notice, &mut self.out);
        }
        for frame in &std::mem::take(&mut self.out.held) {
            match json::parse(&frame.data()) {
                Ok(data) => {
                    self.splice.emit(&mut self.turn, Event { frame, data: &data }, &mut self.out)
                }
                Err(_) => self.out.bytes.extend_from_slice(frame.raw()),
            }
        }
    }

    /// Ends a stream with an error. `body` is an HTTP error's, in either provider's envelope.
    pub fn fail(&mut self, body: &str) {
        const UNKNOWN: &str = r#"{"error":{"type":"api_error","message":"the provider failed"}}"#;
        let roots = [body, UNKNOWN].map(|body| json::parse(body).ok());
        let mut errors = roots.iter().flatten().filter_map(|root| root.get("error"));
        if let Some(error) = errors.find(|error| error.get("message").is_some()) {
            self.splice.fail(&self.turn, error, &mut self.out);
        }
    }

    /// The bytes that are ready for the client.
    pub fn take_bytes(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.out.bytes)
    }

    /// The hidden calls of the round that just ended. None if a call of the client's was streamed:
    /// that call stands, and the turn ends.
    pub fn requests(&self) -> Vec<ToolCall> {
        self.turn.requests()
    }

    /// Whether ending the turn here would leave the client with nothing but hidden calls.
    pub fn lacks_answer(&self) -> bool {
        !self.turn.requests().is_empty() && !self.turn.has_answer()
    }

    /// Answers the requests, in their order, and returns the entries to append for the next round.
    pub fn follow_up(&mut self, outputs: Vec<Output>) -> Vec<String> {
        self.splice.end_round(&mut self.turn, true);
        self.out.held.clear();
        self.progress = Progress::Open;
        self.turn.follow_up(outputs)
    }

    /// The usage of each round so far.
    pub fn usage(&self) -> &[Usage] {
        &self.turn.usage
    }

    /// The model's words in all rounds, from which usage is estimated if none is reported.
    pub fn take_output(&mut self) -> String {
        std::mem::take(&mut self.output)
    }

    /// The ids of what the provider has stored, in any round, since the last call.
    pub fn take_issued(&mut self) -> BTreeSet<String> {
        std::mem::take(&mut self.issued)
    }

    /// The provider's ids for the first round and for the latest.
    pub fn ids(&self) -> Option<(&str, &str)> {
        self.turn.ids.as_ref().map(|(first, latest)| (&**first, &**latest))
    }

    /// The blocks that the client was given.
    pub fn shown(&self) -> &[Block] {
        &self.turn.shown
    }
}
