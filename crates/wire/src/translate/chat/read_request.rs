use std::borrow::Cow;

use super::FOLLOWS;
use crate::json::Node;
use crate::translate::error::Refusal;
use crate::translate::fields::{self, Options, Read};
use crate::translate::request::{
    Arguments, Block, Call, Content, Request, Role, ToolKind, joined_text,
};
use crate::translate::seal::Seal;
use crate::translate::text::Text;
use crate::translate::{names, openai};

const OPTIONS: Options = Options {
    translated: &[
        "model",
        "messages",
        "tools",
        "tool_choice",
        "functions",
        "function_call",
        "parallel_tool_calls",
        "max_tokens",
        "max_completion_tokens",
        "stop",
        "temperature",
        "top_p",
        "reasoning_effort",
        "thinking",
        "verbosity",
        "response_format",
        "user",
        "safety_identifier",
        "prompt_cache_key",
        "stream",
        "stream_options",
    ],
    dispensable: &[
        "frequency_penalty",
        "presence_penalty",
        "seed",
        "top_k",
        "prediction",
        "metadata",
        "store",
        "service_tier",
        "prompt_cache_options",
        "prompt_cache_retention",
    ],
    stateful: &[],
};

pub fn read<'a>(body: &'a Node<'a>, request: &mut Request<'a>) -> Read<'a> {
    OPTIONS.check(body, &request.dropped)?;
    openai::read_options(body, request)?;
    request.max_tokens =
        fields::count(body, "max_completion_tokens")?.or(fields::count(body, "max_tokens")?);
    request.verbosity = body.get("verbosity");
    request.read_stop(body.get("stop"))?;
    request.read_effort(body.get("reasoning_effort"))?;
    request.read_thinking(body)?;
    openai::read_format(body.get("response_format"), request)?;
    read_tools(body, request)?;
    openai::read_tool_choice(body.get("tool_choice").or(body.get("function_call")), request)?;

    fields::required(body, "messages")?;
    // Legacy calls have no ids, so the position of the message that made one stands in.
    let mut last_assistant = 0;
    for (at, message) in fields::list(body, "messages")?.iter().enumerate() {
        let content = message.get("content");
        let (role, mut blocks) = match &*message.string("role") {
            "tool" => (
                Role::User,
                vec![openai::read_result(fields::word(message, "tool_call_id")?, content)?],
            ),
            "function" => {
                (Role::User, vec![openai::read_result(legacy_id(last_assistant), content)?])
            }
            "assistant" => {
                last_assistant = at;
                (Role::Assistant, read_assistant(message, at)?)
            }
            _ => {
                let role = openai::read_role(message)?;
                (role, read_named(message, role)?)
            }
        };
        if let Some(last) = blocks.last_mut() {
            last.breakpoint = last.breakpoint.or(openai::read_breakpoint(message));
        }
        blocks.into_iter().for_each(|block| request.push(role, block));
    }
    Ok(())
}

fn read_tools<'a>(body: &'a Node<'a>, request: &mut Request<'a>) -> Read<'a> {
    for node in fields::list(body, "tools")? {
        let (definition, kind) = match &*node.string("type") {
            "function" => (fields::required(node, "function")?, ToolKind::Function),
            "custom" => (fields::required(node, "custom")?, ToolKind::FreeText),
            _ => {
                request.dropped.refuse(Refusal::unknown_type(node))?;
                continue;
            }
        };
        let mut tool = openai::read_tool(definition, kind, None)?;
        tool.breakpoint = openai::read_breakpoint(node).or(openai::read_breakpoint(definition));
        request.declare(tool, node)?;
    }
    for node in fields::list(body, "functions")? {
        request.declare(openai::read_tool(node, ToolKind::Function, None)?, node)?;
        request.serial_calls = true;
    }
    Ok(())
}

/// Only Chat can name a speaker, so elsewhere the name leads what a user said.
fn read_named<'a>(message: &'a Node<'a>, role: Role) -> Read<'a, Vec<Block<'a>>> {
    let mut blocks = openai::read_content(Some(fields::required(message, "content")?), role)?;
    if let Some(name) = fields::optional_text(message, "name")?.filter(|_| role == Role::User) {
        blocks.insert(0, Content::Text(Text::concat([&name, &Text::new(":")])).into());
    }
    Ok(blocks)
}

fn read_assistant<'a>(message: &'a Node<'a>, at: usize) -> Read<'a, Vec<Block<'a>>> {
    fields::forbid(message, "audio", "audio")?;
    let texts =
        openai::read_content(message.get("content").or(message.get("refusal")), Role::Assistant)?;
    let mut calls = Vec::new();
    for call in fields::list(message, "tool_calls")? {
        let definition =
            call.get("custom").map_or_else(|| fields::required(call, "function"), Ok)?;
        calls.push(read_call(fields::word(call, "id")?, definition)?);
    }
    if let Some(function) = message.get("function_call") {
        calls.push(read_call(legacy_id(at), function)?);
    }

    let thinking_blocks = fields::list(message, "thinking_blocks")?;
    let is_interleaved = thinking_blocks.iter().any(|block| !block.list(FOLLOWS).is_empty());
    let said = if is_interleaved { joined_text(&texts) } else { Text::default() };
    let said = said.plain();
    let as_block = |text: &str| Content::Text(Text::new(text.to_owned())).into();
    let (mut blocks, mut calls, mut rest) = (Vec::new(), calls.into_iter(), &*said);
    for thinking in thinking_blocks {
        for earlier in thinking.list(FOLLOWS) {
            match earlier.raw().parse().map(|bytes| rest.split_at_checked(bytes)) {
                Ok(Some((taken, left))) => {
                    blocks.push(as_block(taken));
                    rest = left;
                }
                // The client has changed the text.
                Ok(None) => {}
                Err(_) => blocks.extend(calls.next()),
            }
        }
        let text = fields::optional_text(thinking, "thinking")?.unwrap_or_default();
        blocks.push(Content::Reasoning(text, Seal::of_block(thinking)).into());
    }
    blocks.extend(if rest.len() < said.len() { vec![as_block(rest)] } else { texts });
    blocks.extend(calls);
    Ok(blocks)
}

fn read_call<'a>(id: Cow<'a, str>, call: &'a Node<'a>) -> Read<'a, Block<'a>> {
    let arguments = match fields::optional_text(call, "input")? {
        Some(input) => Arguments::FreeText(input),
        None => Arguments::read(call, "arguments")?,
    };
    let name = names::flat_name(None, fields::word(call, "name")?);
    Ok(Content::Call(Call { id, name, arguments }).into())
}

fn legacy_id(message: usize) -> Cow<'static, str> {
    format!("call_{message}").into()
}
