//! The texts that a guardrail may compress, each with the query that it is compressed for.
//!
//! A query comes only from what precedes its text, so every later turn finds the same one.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Request;
use crate::conversation::{self, Message, Role, Text};
use crate::json::{Node, Patch, quote};
use crate::turn::ToolCall;

/// Neighbouring parts of an output below this size are too small to be cut one by one.
const SMALL_PART_BYTES: usize = 2500;
/// The engine reads no more than this of a query.
const LONGEST_QUERY: usize = 64 << 10;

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
        self.question =
            question.map(|question| shortened(&question).into()).or(self.question.take());
    }
}

/// Where a text comes from.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Source {
    /// A system or user message.
    Message,
    /// A tool whose call is not known.
    UnknownTool,
    /// A call.
    Call {
        /// The tool's name.
        name: String,
        /// Its arguments: JSON, or the free text of a custom tool.
        arguments: String,
    },
}

/// A text of a request. It is one string, or several small parts in a row.
#[derive(Debug)]
pub struct Target<'a> {
    /// The JSON strings, which joined by blank lines are the original.
    pub strings: Vec<&'a Node<'a>>,
    /// The list that holds the parts, if there are several.
    list: Option<&'a Node<'a>>,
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

    /// Whether the original has at least this many characters.
    pub fn reaches(&self, characters: usize) -> bool {
        let bytes: usize = self.strings.iter().map(|string| string.raw().len()).sum();
        // No character is spelled with more than twelve bytes.
        bytes >= characters
            && (bytes / 14 >= characters || self.read().chars().count() >= characters)
    }

    /// `name: arguments`, if it answers a known call.
    pub fn call(&self) -> Option<String> {
        let Source::Call { name, arguments } = &self.source else { return None };
        Some(conversation::call_query(name, shortened(arguments))).filter(|call| !call.is_empty())
    }

    /// The call and the user's question, or `None` if there is neither.
    pub fn query(&self) -> Option<String> {
        let halves = self.call().into_iter().chain(self.question.as_deref().map(str::to_owned));
        halves.reduce(|call, question| format!("{call}\n{question}"))
    }
}

impl Request<'_> {
    /// The texts of the enabled roles, in order.
    pub fn targets<'r>(&'r self, roles: Roles, chained: &Chained) -> Vec<Target<'r>> {
        let messages = self.messages();
        let questions = Questions::new(self, &messages, chained);
        let speaks =
            |m: &Message| m.role == Role::User && m.texts.iter().any(|t| t.output.is_none());
        let last_user = messages.iter().rposition(speaks);
        let said = |node: &'r Node, exact, question| Target {
            strings: vec![node],
            list: None,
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
                let question = match message.role {
                    _ if text.output.is_some() => {
                        targets.extend(
                            roles
                                .tool_outputs
                                .then(|| self.output(message, index, texts, &questions, chained)),
                        );
                        continue;
                    }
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

    fn output<'r>(
        &self,
        message: &Message<'r>,
        index: usize,
        texts: &[Text<'r>],
        questions: &Questions,
        chained: &Chained,
    ) -> Target<'r> {
        let call = message.call_of(&texts[0]);
        let id = texts[0].output.map(|output| &message.outputs[output].id);
        let stored = chained.calls.iter().find(|call| id.is_some_and(|id| *id == call.id));
        let named = call.map(|call| (call.name.to_string(), call.arguments().into_owned()));
        let named = named.or(stored.map(|call| (call.name.clone(), call.arguments.clone())));
        let has_schema = |(name, _): &(String, _)| {
            self.tool(name).is_some_and(|t| t.get("output_schema").is_some())
        };
        Target {
            strings: texts.iter().map(|text| text.node).collect(),
            list: texts[0].place.filter(|_| texts.len() > 1).map(|(list, _)| list),
            exact: texts[0].exact || named.as_ref().is_some_and(has_schema),
            source: named
                .map_or(Source::UnknownTool, |(name, arguments)| Source::Call { name, arguments }),
            question: questions.before(call.map_or(index, |call| call.message)),
        }
    }

    /// The body with a new text in the place of each of these targets.
    pub fn with_texts<'r>(&'r self, texts: &[(&Target<'r>, &str)]) -> String {
        let mut patch = Patch::new(self.text);
        let same_list = |a: &(&Target, _), b: &(&Target, _)| {
            a.0.list.zip(b.0.list).is_some_and(|(a, b)| std::ptr::eq(a, b))
        };
        for texts in texts.chunk_by(same_list) {
            let mut emptied = rustc_hash::FxHashSet::default();
            let parts = texts[0].0.list.map_or(&[][..], Node::items);
            let string = |part: &'r Node<'r>| std::ptr::from_ref(part.get("text").unwrap_or(part));
            let marked: rustc_hash::FxHashSet<_> =
                parts.iter().filter(|p| p.fields().len() > 2).map(string).collect();
            for (target, text) in texts {
                // Of a run of parts, one with a cache breakpoint is the one to stay.
                let strings = target.strings.iter().map(|&node| std::ptr::from_ref(node));
                let stays = strings.clone().rposition(|node| marked.contains(&node)).unwrap_or(0);
                emptied.extend(
                    strings.enumerate().filter(|&(at, _)| at != stays).map(|(_, node)| node),
                );
                patch.replace(target.strings[stays], quote(text));
            }
            if let Some(list) = texts[0].0.list {
                patch.edit_members(list, |part| !emptied.contains(&string(part)), &[]);
            }
        }
        patch.apply().into_owned()
    }
}

/// What the user asked for at each point of a conversation.
struct Questions<'q> {
    request: &'q Request<'q>,
    messages: &'q [Message<'q>],
    /// The messages of substance, with their indices.
    asked: Vec<(usize, Arc<str>)>,
    /// The question before the first message, and after the last.
    first: Option<Arc<str>>,
    last: Option<Arc<str>>,
    prefix_matters: OnceCell<bool>,
}

impl<'q> Questions<'q> {
    fn new(request: &'q Request, messages: &'q [Message], chained: &Chained) -> Self {
        let of = |(index, message): (usize, &Message)| {
            Some((index, shortened(&message.request()?).into()))
        };
        let asked: Vec<(usize, Arc<str>)> = messages.iter().enumerate().filter_map(of).collect();
        let first = chained.question.as_deref().map(|question| shortened(question).into());
        let lone = request.lone_input().and_then(|_| request.question());
        let last =
            lone.map(|lone| shortened(&lone).into()).or(asked.last().map(|(_, q)| q.clone()));
        let last = last.or(first.clone());
        Self { request, messages, asked, first, last, prefix_matters: OnceCell::new() }
    }

    fn from(&self, index: usize) -> usize {
        self.asked.partition_point(|(asked, _)| *asked < index)
    }

    fn before(&self, index: usize) -> Option<Arc<str>> {
        self.asked[..self.from(index)]
            .last()
            .map(|(_, question)| question)
            .or(self.first.as_ref())
            .cloned()
    }

    fn of(&self, index: usize) -> Option<Arc<str>> {
        self.before(index + 1)
    }

    /// For a system or user text that ends before `index`: the last question, or the next one if a
    /// changed prefix would break a cache or a signature.
    fn for_block(&self, index: usize) -> Option<Arc<str>> {
        let matters = self.prefix_matters.get_or_init(|| {
            let root = &self.request.root;
            let switches = [
                "cache_control",
                "prompt_cache_key",
                "prompt_cache_options",
                "prompt_cache_retention",
                "reasoning",
            ];
            let marked = ["system", "tools"].iter().flat_map(|name| root.list(name));
            switches.iter().any(|name| root.get(name).is_some())
                || root
                    .get("thinking")
                    .is_some_and(|thinking| thinking.string("type") != "disabled")
                || marked.into_iter().any(|part| part.get("cache_control").is_some())
                || self.messages.iter().any(|m| m.breakpoint || !m.reasoning.is_empty())
        });
        match matters {
            true if !self.messages.is_empty() => {
                self.asked.get(self.from(index)).map(|(_, q)| q.clone())
            }
            _ => self.last.clone(),
        }
    }
}

fn shortened(query: &str) -> &str {
    &query[..query.floor_char_boundary(LONGEST_QUERY)]
}
