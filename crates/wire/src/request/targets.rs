//! The texts that a guardrail may compress, each with its call and its question.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::{mem, ptr};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::Request;
use super::questions::{CALL_FACTOR, Questions, bounded, query};
use crate::conversation::{self, Message, Output, Role, Text};
use crate::json::{Node, Patch, quote};
use crate::turn::ToolCall;

/// Neighbouring parts of an output below this size are too small to be cut one by one.
const SMALL_PART_BYTES: usize = 2500;

/// Which messages a guardrail compresses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Roles {
    /// Tool and function results.
    pub tool_outputs: bool,
    /// System messages.
    pub system: bool,
    /// User messages before the last.
    pub history: bool,
    /// The last user message.
    pub last_user: bool,
}

/// What the provider holds of a conversation that a request only names.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Chained {
    /// What the user asked for last.
    pub question: Option<String>,
    /// The calls that wait for their outputs.
    pub calls: Vec<ToolCall>,
}

impl Chained {
    /// Notes what a further request asks for, if it asks for anything.
    pub fn ask(&mut self, question: Option<String>) {
        self.question = question.map(|question| bounded(&question).into()).or(self.question.take());
    }
}

/// Where a text comes from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Source {
    /// A system or user message.
    Message,
    /// A tool whose call is not known.
    UnknownTool,
    /// A call, which all the texts of its outputs share.
    Call(Arc<ToolCall>),
}

impl Source {
    /// The call, if it is known.
    pub fn call(&self) -> Option<&ToolCall> {
        if let Self::Call(call) = self { Some(call) } else { None }
    }
}

/// A text of a request. It is one string, or several small parts in a row.
#[derive(Debug)]
pub struct Target<'a> {
    /// The JSON strings, which joined by blank lines are the original.
    pub strings: Vec<&'a Node<'a>>,
    /// If there are several parts, the list that holds them and the index of the first.
    place: Option<(&'a Node<'a>, usize)>,
    /// Where it comes from.
    pub source: Source,
    /// The user's request of that time.
    pub question: Option<Arc<str>>,
    /// Whether a program or a citation depends on its exact content.
    pub exact: bool,
}

impl<'a> Target<'a> {
    /// The original text.
    pub fn read(&self) -> Cow<'a, str> {
        match &self.strings[..] {
            [string] => string.text().unwrap_or_default(),
            all => {
                all.iter().filter_map(|part| part.text()).collect::<Vec<_>>().join("\n\n").into()
            }
        }
    }

    /// Its size in the request.
    fn bytes(&self) -> usize {
        self.strings.iter().map(|string| string.raw().len()).sum()
    }

    /// Whether the original has at least this many characters.
    pub fn reaches(&self, characters: usize) -> bool {
        let bytes = self.bytes();
        // No character is spelled with more than twelve bytes, and a string has two quotes.
        bytes >= characters
            && (bytes / 14 >= characters || self.read().chars().count() >= characters)
    }

    /// Whether its call is so much longer that cutting it would not pay for reading the call.
    pub fn is_dwarfed_by_its_call(&self) -> bool {
        let call = self.source.call().map_or(0, |call| call.name.len() + call.arguments.len());
        !self.reaches(call / CALL_FACTOR)
    }

    /// `name: arguments`, if it answers a known call.
    pub fn call(&self) -> Option<String> {
        let call = self.source.call()?;
        let call = conversation::call_query(&call.name, &bounded(&call.arguments));
        (!call.is_empty()).then_some(call)
    }

    /// The call and the user's question, for an original of this many bytes.
    pub fn query(&self, text_bytes: usize) -> String {
        query(self.call().as_deref(), self.question.as_deref(), text_bytes)
    }
}

/// Covers all that compressing it depends on.
impl Hash for Target<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.strings.len().hash(state);
        self.strings.iter().for_each(|string| string.raw().hash(state));
        mem::discriminant(&self.source).hash(state);
        self.source.call().map(|call| (&call.name, &call.arguments)).hash(state);
        // The original is never longer than its spelling, so its query holds no more than this.
        query(None, self.question.as_deref(), self.bytes()).hash(state);
    }
}

/// Finds the call behind each output, and reads it once.
struct Calls<'r> {
    /// The tools whose outputs must keep to a schema.
    typed_tools: FxHashSet<Cow<'r, str>>,
    /// By the index of the message that makes the call, and its id.
    read: FxHashMap<(usize, Cow<'r, str>), (Source, bool)>,
    /// Those that only the provider holds, by their ids.
    chained: FxHashMap<String, Arc<ToolCall>>,
}

impl<'r> Calls<'r> {
    fn new(request: &'r Request, chained: &Chained) -> Self {
        let typed = request.tools().filter(|(_, tool)| tool.get("output_schema").is_some());
        let chained = chained.calls.iter().map(|call| (call.id.clone(), call.clone().into()));
        Self {
            typed_tools: typed.map(|(name, _)| name).collect(),
            read: FxHashMap::default(),
            chained: chained.collect(),
        }
    }

    /// Where an output comes from, and whether its tool has an output schema.
    fn source(&mut self, output: &Output<'r>) -> (Source, bool) {
        let judged = |call: Arc<ToolCall>| {
            let is_typed = self.typed_tools.contains(&*call.name);
            (Source::Call(call), is_typed)
        };
        let Some(call) = &output.call else {
            let chained = self.chained.get(&*output.id).cloned();
            return chained.map_or((Source::UnknownTool, false), judged);
        };
        let read = || {
            let (id, name) = (call.id.to_string(), call.name.to_string());
            judged(ToolCall { id, name, arguments: call.arguments().into() }.into())
        };
        self.read.entry((call.message, call.id.clone())).or_insert_with(read).clone()
    }
}

impl Request<'_> {
    /// The texts of the enabled roles, in order.
    pub fn targets<'r>(&'r self, roles: Roles, chained: &Chained) -> Vec<Target<'r>> {
        let messages = self.messages();
        let questions = Questions::new(self, &messages, chained.question.as_deref());
        let mut calls = Calls::new(self, chained);
        let speaks =
            |m: &Message| m.role == Role::User && m.texts.iter().any(|t| t.output.is_none());
        let last_user = messages.iter().rposition(speaks);
        let said = |node: &'r Node, exact, question| Target {
            strings: vec![node],
            place: None,
            source: Source::Message,
            question,
            exact,
        };

        let mut targets = Vec::new();
        if let Some(instructions) = self.instructions().filter(|_| roles.system) {
            let parts = instructions.items().iter().filter_map(|part| part.get("text"));
            let strings = parts.chain([instructions]).filter(|node| node.is_string());
            targets.extend(strings.map(|node| said(node, false, questions.for_block(0))));
        }
        if let Some(input) = self.lone_input().filter(|_| roles.last_user) {
            targets.push(said(input, false, questions.last.clone()));
        }
        for (index, message) in messages.iter().enumerate() {
            let small = |text: &Text| text.node.raw().len() < SMALL_PART_BYTES && !text.exact;
            let joins = |a: &Text, b: &Text| {
                a.output.is_some()
                    && a.output == b.output
                    && small(a)
                    && small(b)
                    && a.is_followed_by(b)
            };
            for texts in message.texts.chunk_by(joins) {
                let (text, is_last) = (&texts[0], Some(index) == last_user);
                if let Some(output) = text.output.map(|output| &message.outputs[output]) {
                    targets.extend(roles.tool_outputs.then(|| {
                        let (source, is_typed) = calls.source(output);
                        let asked_at = output.call.as_ref().map_or(index, |call| call.message);
                        Target {
                            strings: texts.iter().map(|text| text.node).collect(),
                            place: text.place.filter(|_| texts.len() > 1),
                            source,
                            question: questions.before(asked_at),
                            exact: text.exact || is_typed,
                        }
                    }));
                    continue;
                }
                let question = match message.role {
                    Role::System if roles.system => questions.for_block(index + 1),
                    Role::User if is_last && roles.last_user => questions.of(index),
                    Role::User if !is_last && roles.history => questions.for_block(index + 1),
                    _ => continue,
                };
                targets.push(said(text.node, text.exact, question));
            }
        }
        targets
    }

    /// The body with a new text in the place of each of these targets.
    pub fn with_texts<'r>(&'r self, texts: &[(&Target<'r>, &str)]) -> String {
        let mut patch = Patch::new(self.text);
        let (mut lists, mut emptied) = (FxHashMap::default(), FxHashSet::default());
        for (target, text) in texts {
            let mut stays = 0;
            if let Some((list, first)) = target.place {
                let parts = &list.items()[first..][..target.strings.len()];
                // Of a run of parts, one with a cache breakpoint is the one to stay.
                stays = parts.iter().rposition(|part| part.fields().len() > 2).unwrap_or(0);
                let others = parts[..stays].iter().chain(&parts[stays + 1..]);
                emptied.extend(others.map(ptr::from_ref));
                lists.insert(ptr::from_ref(list), list);
            }
            patch.replace(target.strings[stays], quote(text));
        }
        for list in lists.into_values() {
            patch.edit_members(list, |part| !emptied.contains(&ptr::from_ref(part)), &[]);
        }
        patch.apply().into_owned()
    }
}
