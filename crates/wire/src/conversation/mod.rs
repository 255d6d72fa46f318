//! One view of a conversation, whichever surface it came on: who said what, and where it stands.

mod read;
mod request;

use std::borrow::Cow;

pub(crate) use read::{call_arguments, call_name};
pub use request::substance;

use crate::json::Node;

/// Who a message is from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Instructions from the application.
    System,
    /// Instructions under the `developer` role.
    Developer,
    /// The user. On Messages, this role also carries tool outputs.
    User,
    /// The model: text, reasoning or calls.
    Assistant,
    /// A tool's output on Chat or Responses.
    Tool,
    /// An item that we do not know, and never touch.
    Other,
}

/// An entry of `messages`, or an item of a Responses `input`.
#[derive(Debug)]
pub struct Message<'a> {
    /// The whole entry.
    pub node: &'a Node<'a>,
    /// Who it is from.
    pub role: Role,
    /// Its texts, in order.
    pub texts: Vec<Text<'a>>,
    /// The tool calls that it makes.
    pub calls: Vec<Call<'a>>,
    /// The tool outputs that it holds.
    pub outputs: Vec<Output<'a>>,
    /// Its blocks or items of reasoning.
    pub reasoning: Vec<&'a Node<'a>>,
    /// Its images, documents and other parts that are passed on as they are.
    pub attachments: Vec<&'a Node<'a>>,
    /// Whether it holds a prompt cache breakpoint.
    pub breakpoint: bool,
}

/// A string that the model reads.
#[derive(Debug)]
pub struct Text<'a> {
    /// The JSON string.
    pub node: &'a Node<'a>,
    /// The list of parts that holds it, with its index there.
    pub place: Option<(&'a Node<'a>, usize)>,
    /// Which of the message's outputs it belongs to, if any.
    pub output: Option<usize>,
    /// Whether citations or a program depend on its exact content.
    pub exact: bool,
}

/// A call of a tool.
#[derive(Debug, Clone)]
pub struct Call<'a> {
    /// The id that its output repeats. A legacy function call has its name here.
    pub id: Cow<'a, str>,
    /// The tool's name.
    pub name: Cow<'a, str>,
    /// A JSON string that holds the arguments, or the arguments themselves.
    pub arguments: Option<&'a Node<'a>>,
    /// Whether a program made the call and will read the output.
    pub by_program: bool,
    /// The index of the message that holds it.
    pub message: usize,
}

/// What a tool returned.
#[derive(Debug)]
pub struct Output<'a> {
    /// The id of its call.
    pub id: Cow<'a, str>,
    /// That call, if an earlier message holds it.
    pub call: Option<Call<'a>>,
}

impl<'a> Text<'a> {
    /// The text, unescaped.
    pub fn read(&self) -> Cow<'a, str> {
        self.node.text().unwrap_or_default()
    }

    /// Whether `next` is the very next part of the same list.
    pub fn is_followed_by(&self, next: &Self) -> bool {
        self.place
            .zip(next.place)
            .is_some_and(|((list, at), (other, next))| std::ptr::eq(list, other) && at + 1 == next)
    }
}

impl<'a> Call<'a> {
    /// The arguments as text. Those that came as an object are spelled anew, so that a client's
    /// layout changes nothing.
    pub fn arguments(&self) -> Cow<'a, str> {
        self.arguments
            .map(|node| node.text().unwrap_or_else(|| spaced(node).into()))
            .unwrap_or_default()
    }

    /// The call as a query.
    pub fn query(&self) -> String {
        call_query(&self.name, &self.arguments())
    }
}

/// `name: arguments`, or one of them if the other is empty.
pub fn call_query(name: &str, arguments: &str) -> String {
    let halves = [name.trim(), arguments.trim()];
    halves.into_iter().filter(|half| !half.is_empty()).collect::<Vec<_>>().join(": ")
}

impl<'a> Message<'a> {
    /// The call that one of its texts answers.
    pub fn call_of(&self, text: &Text) -> Option<&Call<'a>> {
        self.outputs[text.output?].call.as_ref()
    }

    /// What the user asks for in it, if it is the user's and more than a nod.
    pub fn request(&self) -> Option<String> {
        let own = self.texts.iter().filter(|text| text.output.is_none() && self.role == Role::User);
        substance(&own.map(Text::read).collect::<Vec<_>>().join("\n"))
    }
}

/// Reads the entries of `messages` or `input`. The three surfaces share no shape that means two
/// things, and LiteLLM's users mix them, so one reader knows them all.
pub fn read<'a>(entries: &'a [Node<'a>]) -> Vec<Message<'a>> {
    let mut calls = rustc_hash::FxHashMap::default();
    let messages = entries.iter().enumerate().map(|(index, entry)| {
        let mut message = read::message(entry, index);
        for output in &mut message.outputs {
            output.call = calls.get(&output.id).cloned();
        }
        for text in &mut message.texts {
            let call = text.output.and_then(|output| message.outputs[output].call.as_ref());
            text.exact |= call.is_some_and(|call: &Call| call.by_program);
        }
        calls.extend(message.calls.iter().map(|call| (call.id.clone(), call.clone())));
        message
    });
    messages.collect()
}

/// JSON with a space after each colon and comma.
fn spaced(node: &Node) -> String {
    let list = |members: Vec<String>| members.join(", ");
    if node.is_object() {
        let field =
            |field: &Node| format!("{}: {}", crate::json::quote(&field.name()), spaced(field));
        format!("{{{}}}", list(node.fields().iter().map(field).collect()))
    } else if node.is_array() {
        format!("[{}]", list(node.items().iter().map(spaced).collect()))
    } else {
        node.text().map_or(node.raw().to_owned(), |text| crate::json::quote(&text))
    }
}
