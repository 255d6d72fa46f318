use std::borrow::Cow;
use std::collections::HashMap;

use super::breakpoints::{self, Entry, Message};
use crate::json::Node;
use crate::translate::error::Refusal;
use crate::translate::fields::Read;
use crate::translate::model::Model;
use crate::translate::names;
use crate::translate::request::{
    Block, Content, Effort, Format, Media, Request, Role, Source, ToolChoice,
};
use crate::translate::schema::{self, StrictAllowance};
use crate::translate::value::{Value, object};

const MAX_ID_BYTES: usize = 256;
const MIN_THINKING_BUDGET: u64 = 1024;
const IMAGE_TYPES: &[&str] = &["image/jpeg", "image/png", "image/gif", "image/webp"];
const DOCUMENT_TYPES: &[&str] = &["application/pdf"];

/// Stands for a user message with nothing in it, which Messages refuses.
const EMPTY_MESSAGE: &str = "(empty message)";

/// Messages refuses one that is all white space.
pub fn takes_stop_strings(strings: &[String]) -> bool {
    strings.iter().all(|string| !string.trim().is_empty())
}

pub fn write<'a>(request: &Request<'a>, model: Model<'a>) -> Read<'a, Value<'a>> {
    let mut tools = tools(request)?;
    let mut ids = CallIds::default();
    let mut system = entries(&request.system, &mut ids)?;
    let mut messages = messages(request, &mut ids)?;
    if messages.is_empty() && !system.is_empty() {
        messages.push(Message { is_users: true, content: std::mem::take(&mut system) });
    }
    breakpoints::place(&mut tools, &mut system, &mut messages);
    let messages = messages.into_iter().map(|message| {
        let role = if message.is_users { "user" } else { "assistant" };
        object! { "role": role, "content": breakpoints::written(message.content) }
    });

    let max_tokens =
        request.output_limit().or(request.model_max_tokens).unwrap_or(model.default_max_tokens());
    let choice = if tools.is_empty() { None } else { tool_choice(request, model)? };
    let thinking = Thinking::choose(request, model, max_tokens);
    let output_config = object! { "effort": thinking.effort(), "format": format(request)? };
    let stop = request.stop.iter().filter(|_| takes_stop_strings(&request.stop));
    let user = request.user.clone().map(|user| names::portable(user, MAX_ID_BYTES));
    request.dropped.note(request.verbosity);
    let body = object! {
        "model": model.name,
        "max_tokens": max_tokens,
        "tools": Value::unless_empty(breakpoints::written(tools)),
        "system": Value::unless_empty(breakpoints::written(system)),
        "messages": messages.collect::<Vec<_>>(),
        "tool_choice": choice,
        "thinking": thinking.setting(request, model),
        "output_config": output_config.unless_hollow(),
        "stop_sequences": Value::unless_empty(stop.cloned().map(Into::into).collect()),
        "metadata": object! { "user_id": user }.unless_hollow(),
        "stream": request.stream.then_some(true),
    };
    Ok(body.and(sampling(request, model.refuses_sampling() || thinking.is_on())))
}

/// At most one of the two options, since several models refuse the pair.
fn sampling<'a>(request: &Request<'a>, refused: bool) -> Value<'a> {
    let temperature = request.temperature.filter(|_| !refused);
    let top_p = request.top_p.filter(|_| !refused && temperature.is_none());
    request.dropped.note(request.temperature.filter(|_| temperature.is_none()));
    request.dropped.note(request.top_p.filter(|_| top_p.is_none()));
    let at_most_one = |node: &Node<'a>| match node.raw().parse::<f64>() {
        Ok(value) if value > 1.0 => Value::from(1_u64),
        _ => node.into(),
    };
    object! { "temperature": temperature.map(at_most_one), "top_p": top_p }
}

#[derive(Clone, Copy)]
enum Thinking {
    Unsaid,
    Off,
    Adaptive(Effort),
    Budget(u64),
}

impl Thinking {
    fn choose(request: &Request, model: Model, max_tokens: u64) -> Self {
        let Some((asked, node)) = request.effort else { return Self::Unsaid };
        let budget = match model.nearest_effort(asked) {
            Some(Effort::None) => return Self::Off,
            Some(effort) if model.thinks_adaptively() => return Self::Adaptive(effort),
            Some(Effort::Low) => 2048,
            Some(Effort::Medium) => 8192,
            Some(_) => 16_384,
            None => 0,
        };
        // The budget counts against `max_tokens`, so half of that is kept for the answer.
        let budget = budget.min(max_tokens / 2);
        if budget < MIN_THINKING_BUDGET || forced_choice(request).is_some() {
            request.dropped.note(node);
            return Self::Unsaid;
        }
        Self::Budget(budget)
    }

    fn is_on(self) -> bool {
        matches!(self, Self::Adaptive(_) | Self::Budget(_))
    }

    fn effort(self) -> Option<&'static str> {
        match self {
            Self::Adaptive(effort) => Some(effort.name()),
            _ => None,
        }
    }

    fn setting(self, request: &Request, model: Model) -> Value<'static> {
        let shown = model.hides_thinking() && request.shows_reasoning != Some(false);
        match self {
            Self::Unsaid => Value::Absent,
            Self::Off => object! { "type": "disabled" },
            Self::Adaptive(_) => {
                object! { "type": "adaptive", "display": shown.then_some("summarized") }
            }
            Self::Budget(tokens) => object! { "type": "enabled", "budget_tokens": tokens },
        }
    }
}

fn format<'a>(request: &Request<'a>) -> Read<'a, Option<Value<'a>>> {
    match &request.format {
        None => Ok(None),
        Some((Format::AnyJson, node)) => {
            request.dropped.refuse(Refusal::no_counterpart(node, "JSON mode without a schema"))?;
            Ok(None)
        }
        Some((Format::Schema { schema, .. }, _)) => Ok(Some(
            object! { "type": "json_schema", "schema": Value::Raw(schema::closed(schema)) },
        )),
    }
}

fn tools<'a>(request: &Request<'a>) -> Read<'a, Vec<Entry<'a>>> {
    let mut allowance = StrictAllowance::new();
    let mut entries = Vec::new();
    for tool in &request.tools {
        if let Some(union) = tool.schema.and_then(schema::root_combinator) {
            return Err(Refusal::no_counterpart(union, "a union at the root of a tool's schema"));
        }
        let strict = tool.is_strict(|schema| allowance.admit(schema), &request.dropped);
        let fields = object! {
            "input_schema": tool.parameters(),
            "strict": strict.then_some(true),
            "defer_loading": tool.deferred.then_some(true),
        };
        entries.push(Entry::new(tool.heading().and(fields), !tool.deferred, tool.breakpoint));
    }
    Ok(entries)
}

fn forced_choice<'a>(request: &Request<'a>) -> Option<&'a Node<'a>> {
    let (choice, node) = request.tool_choice.as_ref()?;
    matches!(choice, ToolChoice::Required | ToolChoice::Named(_)).then_some(node)
}

fn tool_choice<'a>(request: &Request<'a>, model: Model) -> Read<'a, Option<Value<'a>>> {
    let mut choice = request.tool_choice.as_ref().map(|(choice, _)| choice);
    if let Some(node) = forced_choice(request).filter(|_| model.bans_forced_tools()) {
        let problem = format!("forces a tool call, which {} does not allow: use auto", model.name);
        request.dropped.refuse(Refusal::new(node, problem))?;
        choice = None;
    }
    let choice = match choice {
        Some(ToolChoice::None) => return Ok(Some(object! { "type": "none" })),
        Some(ToolChoice::Required) => object! { "type": "any" },
        Some(ToolChoice::Named(name)) => object! { "type": "tool", "name": name.clone() },
        _ if request.serial_calls => object! { "type": "auto" },
        _ => return Ok(None),
    };
    Ok(Some(
        choice.and(object! { "disable_parallel_tool_use": request.serial_calls.then_some(true) }),
    ))
}

/// Later instructions become user text: the system role is valid only on some models, and there
/// only before certain turns, so its use would change as a conversation grows.
fn messages<'a>(request: &Request<'a>, ids: &mut CallIds<'a>) -> Read<'a, Vec<Message<'a>>> {
    let mut messages: Vec<Message> = Vec::new();
    for turn in &request.turns {
        let mut content = entries(turn.replayable(), ids)?;
        if content.is_empty() && turn.role == Role::User {
            content.push(Entry::new(object! { "type": "text", "text": EMPTY_MESSAGE }, true, None));
        }
        let is_users = turn.role != Role::Assistant;
        match messages.last_mut() {
            Some(last) if last.is_users == is_users => last.content.append(&mut content),
            _ if content.is_empty() => {}
            _ => messages.push(Message { is_users, content }),
        }
    }
    Ok(messages)
}

fn entries<'a>(blocks: &[Block<'a>], ids: &mut CallIds<'a>) -> Read<'a, Vec<Entry<'a>>> {
    let mut entries = Vec::with_capacity(blocks.len());
    for block in blocks {
        let value = match &block.content {
            Content::Text(text) if text.is_blank() => continue,
            Content::Text(text) => object! { "type": "text", "text": text },
            Content::Image(image) => {
                object! { "type": "image", "source": source(image, IMAGE_TYPES)? }
            }
            Content::Document(document) => object! {
                "type": "document",
                "source": source(document, DOCUMENT_TYPES)?,
                "title": document.label.as_ref(),
            },
            Content::Reasoning(text, seal) if seal.is_anthropics() => seal.block(text.clone()),
            Content::Reasoning(..) => continue,
            Content::Call(call) => object! {
                "type": "tool_use",
                "id": ids.of_call(call.id.clone()),
                "name": call.name.clone(),
                "input": call.arguments.object(),
            },
            Content::Result(result) => object! {
                "type": "tool_result",
                "tool_use_id": ids.of_result(result.call_id.clone()),
                "content": Value::unless_empty(breakpoints::written(self::entries(&result.content, ids)?)),
                "is_error": result.is_error.then_some(true),
            },
            Content::ToolReference(name) => {
                object! { "type": "tool_reference", "tool_name": name.clone() }
            }
        };
        let is_thinking = matches!(block.content, Content::Reasoning(..));
        entries.push(Entry::new(value, !is_thinking, block.breakpoint));
    }
    Ok(entries)
}

fn source<'a>(media: &Media<'a>, accepted: &[&'static str]) -> Read<'a, Value<'a>> {
    match &media.source {
        Source::Url(url) => Ok(object! { "type": "url", "url": url }),
        Source::Base64 { media_type, data } => {
            let given = media_type.to_ascii_lowercase().replace("/jpg", "/jpeg");
            let Some(media_type) = accepted.iter().find(|known| **known == given) else {
                let problem = format!(
                    "has a media type that this model cannot read: expected {}",
                    accepted.join(", ")
                );
                return Err(Refusal::new(media.node, problem));
            };
            Ok(object! { "type": "base64", "media_type": *media_type, "data": data })
        }
    }
}

/// Messages wants ids unique in the conversation, where OpenAI wants them unique in a turn.
#[derive(Default)]
struct CallIds<'a> {
    uses: HashMap<Cow<'a, str>, usize>,
}

impl<'a> CallIds<'a> {
    fn of_call(&mut self, id: Cow<'a, str>) -> Cow<'a, str> {
        *self.uses.entry(id.clone()).or_default() += 1;
        self.of_result(id)
    }

    fn of_result(&self, id: Cow<'a, str>) -> Cow<'a, str> {
        let unique = match self.uses.get(&id) {
            Some(uses @ 2..) => format!("{id}#{uses}").into(),
            _ => id,
        };
        names::portable(unique, MAX_ID_BYTES)
    }
}
