use crate::translate::error::Refusal;
use crate::translate::fields::Read;
use crate::translate::model::Model;
use crate::translate::request::{Block, Content, Effort, Request, Role, Source, Turn, joined_text};
use crate::translate::seal::Seal;
use crate::translate::text::Text;
use crate::translate::value::{NULL, Value, object};
use crate::translate::{names, openai};

const MAX_CALL_ID_BYTES: usize = 40;
const MAX_STOP_STRINGS: usize = 4;

/// Stands for media in a result, since a tool message can hold only text.
const MEDIA_NOTICE: &str = "The files of this result follow in the next user message.";

pub fn takes_stop_strings(strings: &[String], model: Model) -> bool {
    strings.len() <= MAX_STOP_STRINGS && !model.is_openai_reasoner()
}

pub fn write<'a>(request: &Request<'a>, model: Model<'a>) -> Read<'a, Value<'a>> {
    let stop = request.stop.iter().filter(|_| takes_stop_strings(&request.stop, model));
    let limit = if model.is_openai() { "max_completion_tokens" } else { "max_tokens" };
    let body = object! {
        "model": model.name,
        "messages": messages(request, model)?,
        limit: request.output_limit(),
        "stop": Value::unless_empty(stop.cloned().map(Into::into).collect()),
        "reasoning_effort": effort(request, model).map(Effort::name),
        "verbosity": openai::verbosity(request, model),
        "response_format": openai::write_format(request, |details| object! { "json_schema": details }),
        "stream_options": request.stream.then(|| object! { "include_usage": true }),
    };
    let tools = openai::write_tools(
        request,
        |function| object! { "type": "function", "function": function },
    );
    Ok(body.and(tools).and(openai::write_options(request, model)))
}

fn effort(request: &Request, model: Model) -> Option<Effort> {
    if model.needs_responses_to_reason_with_tools() && !request.tools.is_empty() {
        request.dropped.note(request.effort.map(|(_, node)| node));
        return Some(Effort::None);
    }
    openai::effort(request, model)
}

fn messages<'a>(request: &Request<'a>, model: Model) -> Read<'a, Vec<Value<'a>>> {
    let mut messages = Vec::new();
    let system = joined_text(&request.system);
    if !system.is_empty() {
        messages.push(object! { "role": "system", "content": system });
    }
    // The templates of many open models allow one system message, and no role twice in a row.
    let is_from_user =
        |turn: &Turn| turn.role == Role::User || (turn.role == Role::System && !model.is_openai());
    for turns in request.turns.chunk_by(|a, b| is_from_user(a) && is_from_user(b)) {
        match &turns[0] {
            turn if is_from_user(turn) => add_user_turns(turns, &mut messages)?,
            turn if turn.role == Role::Assistant => messages.extend(assistant(turn, model)),
            turn => {
                messages.push(object! { "role": "system", "content": joined_text(&turn.blocks) })
            }
        }
    }
    Ok(messages)
}

fn add_user_turns<'a>(turns: &[Turn<'a>], messages: &mut Vec<Value<'a>>) -> Read<'a> {
    let mut said = Vec::new();
    for block in turns.iter().flat_map(|turn| &turn.blocks) {
        let Some(result) = block.as_result() else {
            said.push(block);
            continue;
        };
        let before = said.len();
        said.extend(result.content.iter().filter(|block| block.is_media()));
        let notice = (said.len() > before).then(|| Text::new(MEDIA_NOTICE));
        messages.push(object! {
            "role": "tool",
            "tool_call_id": names::shortened(result.call_id.clone(), MAX_CALL_ID_BYTES),
            "content": Text::paragraphs([openai::result_text(result)].into_iter().chain(notice)),
        });
    }
    if said.is_empty() {
        return Ok(());
    }
    // A plain string is the one form that every server takes.
    let content: Value = if said.iter().any(|block| block.is_media()) {
        said.into_iter().map(part).collect::<Read<Vec<_>>>()?.into()
    } else {
        Text::paragraphs(said.into_iter().filter_map(Block::text)).into()
    };
    messages.push(object! { "role": "user", "content": content });
    Ok(())
}

fn part<'a>(block: &Block<'a>) -> Read<'a, Value<'a>> {
    Ok(match &block.content {
        Content::Image(image) => {
            let detail =
                image.label.as_ref().filter(|detail| matches!(detail.escaped(), "low" | "high"));
            let image = object! { "url": image.source.to_url(), "detail": detail };
            object! { "type": "image_url", "image_url": image }
        }
        Content::Document(document) => {
            if let Source::Url(_) = document.source {
                return Err(Refusal::no_counterpart(document.node, "a document given by URL"));
            }
            let file = object! { "filename": openai::file_name(document), "file_data": document.source.to_url() };
            object! { "type": "file", "file": file }
        }
        _ => object! { "type": "text", "text": block.text().unwrap_or_default() },
    })
}

fn assistant<'a>(turn: &Turn<'a>, model: Model) -> Option<Value<'a>> {
    let (mut calls, mut thoughts, mut thinking_blocks) = (Vec::new(), Vec::new(), Vec::new());
    for block in &turn.blocks {
        match &block.content {
            Content::Call(call) => calls.push(object! {
                "id": names::shortened(call.id.clone(), MAX_CALL_ID_BYTES),
                "type": "function",
                "function": object! { "name": call.name.clone(), "arguments": call.arguments.encoded() },
            }),
            Content::Reasoning(text, Seal::None) if !model.is_openai() => thoughts.push(text.clone()),
            Content::Reasoning(text, seal) if seal.is_anthropics() && model.is_claude() => {
                thinking_blocks.push(seal.block(text.clone()));
            }
            _ => {}
        }
    }
    let (text, reasoning) = (joined_text(&turn.blocks), Text::paragraphs(thoughts));
    (!text.is_empty() || !calls.is_empty()).then(|| {
        object! {
            "role": "assistant",
            "content": if text.is_empty() { NULL } else { text.into() },
            "reasoning_content": (!reasoning.is_empty()).then_some(reasoning),
            "thinking_blocks": Value::unless_empty(thinking_blocks),
            "tool_calls": Value::unless_empty(calls),
        }
    })
}
