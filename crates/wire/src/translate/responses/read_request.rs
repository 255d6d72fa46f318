use std::borrow::Cow;

use super::reasoning_text;
use crate::json::Node;
use crate::translate::error::Refusal;
use crate::translate::fields::{self, Options, Read};
use crate::translate::request::{
    Arguments, Block, Call, Content, DeclaredTool, Request, Role, Tool, ToolKind, ToolResult,
};
use crate::translate::seal::Seal;
use crate::translate::text::Text;
use crate::translate::{names, openai};

const OPTIONS: Options = Options {
    translated: &[
        "model",
        "input",
        "instructions",
        "tools",
        "tool_choice",
        "parallel_tool_calls",
        "max_output_tokens",
        "temperature",
        "top_p",
        "reasoning",
        "text",
        "include",
        "user",
        "safety_identifier",
        "prompt_cache_key",
        "metadata",
        "stream",
        "stream_options",
    ],
    dispensable: &[
        "store",
        "service_tier",
        "client_metadata",
        "prompt_cache_options",
        "prompt_cache_retention",
        "storage_routing",
        "truncation",
        "context_management",
        "max_tool_calls",
        "image",
    ],
    stateful: &["previous_response_id", "conversation", "prompt", "background"],
};

/// The function that stands for the client's own search for tools.
const SEARCH_TOOL: &str = "tool_search";
/// Flattening repeats a namespace's name and description for each of its tools. These bound the
/// name, and how many times the namespace's own size the copies of the description may take.
const LONGEST_NAMESPACE: usize = 256;
const MOST_GROWTH: usize = 8;

pub fn read<'a>(body: &'a Node<'a>, request: &mut Request<'a>) -> Read<'a> {
    OPTIONS.check(body, &request.dropped)?;
    openai::read_options(body, request)?;
    request.max_tokens = fields::count(body, "max_output_tokens")?;
    read_settings(body, request)?;
    for wanted in fields::list(body, "include")? {
        if fields::as_word(wanted)?.ends_with("logprobs") {
            request.dropped.refuse(Refusal::no_counterpart(wanted, "this option"))?;
        }
    }
    read_tools(body, None, false, request)?;
    if let Some(instructions) = fields::optional_text(body, "instructions")? {
        request.push(Role::System, Content::Text(instructions));
    }
    match Text::of(fields::required(body, "input")?) {
        Some(text) => request.push(Role::User, Content::Text(text)),
        None => {
            fields::list(body, "input")?.iter().try_for_each(|item| read_item(item, request))?
        }
    }
    openai::read_tool_choice(body.get("tool_choice"), request)
}

/// Reads `reasoning` and `text`, of the request or of an item that changes them.
fn read_settings<'a>(holder: &'a Node<'a>, request: &mut Request<'a>) -> Read<'a> {
    if let Some(reasoning) = holder.get("reasoning") {
        request.read_effort(reasoning.get("effort"))?;
        request.shows_reasoning.get_or_insert(reasoning.get("summary").is_some());
    }
    if let Some(text) = holder.get("text") {
        request.verbosity = text.get("verbosity").or(request.verbosity);
        openai::read_format(text.get("format"), request)?;
    }
    Ok(())
}

fn read_item<'a>(item: &'a Node<'a>, request: &mut Request<'a>) -> Read<'a> {
    let call = |name, arguments| {
        let namespace = item.get("namespace").and_then(Node::text);
        let name = names::flat_name(namespace.as_deref(), name);
        Ok(Content::Call(Call { id: fields::word(item, "call_id")?, name, arguments }))
    };
    match &*item.string("type") {
        "" if item.get("role").is_none() && item.get("id").is_some() => {
            return Err(Refusal::no_counterpart(item, "a reference to a stored item"));
        }
        "" | "message" => {
            let role = openai::read_role(item)?;
            let blocks = openai::read_content(Some(fields::required(item, "content")?), role)?;
            blocks.into_iter().for_each(|block| request.push(role, block));
        }
        "reasoning" => {
            let (seal, text) = Seal::of_item(item);
            let text = Text::new(text.unwrap_or_else(|| reasoning_text(item)));
            request.push(Role::Assistant, Content::Reasoning(text, seal));
        }
        "function_call" => {
            let arguments = Arguments::read(item, "arguments")?;
            request.push(Role::Assistant, call(fields::word(item, "name")?, arguments)?);
        }
        "custom_tool_call" => {
            let arguments = Arguments::FreeText(fields::text(item, "input")?);
            request.push(Role::Assistant, call(fields::word(item, "name")?, arguments)?);
        }
        "tool_search_call" if item.string("execution") != "server" => {
            let arguments = Arguments::read(item, "arguments")?;
            request.push(Role::Assistant, call(SEARCH_TOOL.into(), arguments)?);
        }
        "function_call_output" | "custom_tool_call_output" => {
            let result = openai::read_result(fields::word(item, "call_id")?, item.get("output"))?;
            request.push(Role::User, result);
        }
        "tool_search_output" => read_search_output(item, request)?,
        "additional_tools" => drop(read_tools(item, None, false, request)?),
        "configuration_update" => {
            fields::forbid(item, "tools", "a change of tools")?;
            read_settings(item, request)?;
        }
        _ => return Err(Refusal::unknown_type(item)),
    }
    Ok(())
}

fn read_search_output<'a>(item: &'a Node<'a>, request: &mut Request<'a>) -> Read<'a> {
    let found = read_tools(item, None, true, request)?;
    let mut content: Vec<Block> =
        found.into_iter().map(|name| Content::ToolReference(name).into()).collect();
    if content.is_empty() {
        content.push(Content::Text(Text::new("No tools were found.")).into());
    }
    let result = ToolResult { call_id: fields::word(item, "call_id")?, content, is_error: false };
    request.push(Role::User, Content::Result(result));
    Ok(())
}

/// Declares the `tools` of `holder`, with namespaces flattened, and returns their names upstream.
fn read_tools<'a>(
    holder: &'a Node<'a>,
    namespace: Option<&str>,
    deferred: bool,
    request: &mut Request<'a>,
) -> Read<'a, Vec<Cow<'a, str>>> {
    let (mut names, tools) = (Vec::new(), fields::list(holder, "tools")?);
    let mut purpose = match namespace {
        Some(name) if name.len() > LONGEST_NAMESPACE => {
            return Err(Refusal::new(holder, "must have a name of at most 256 bytes"));
        }
        Some(_) => fields::optional_text(holder, "description")?.unwrap_or_default(),
        None => Text::default(),
    };
    let repeats = purpose.escaped().len() * tools.len() <= MOST_GROWTH * holder.raw().len();
    for node in tools {
        let mut tool = match &*node.string("type") {
            "function" => openai::read_tool(node, ToolKind::Function, namespace)?,
            "custom" => openai::read_tool(node, ToolKind::FreeText, namespace)?,
            "tool_search" if node.string("execution") == "client" => Tool::read(
                node,
                DeclaredTool::new(ToolKind::Search, None, SEARCH_TOOL),
                "parameters",
            )?,
            "namespace" => {
                names.extend(read_tools(
                    node,
                    Some(&fields::word(node, "name")?),
                    deferred,
                    request,
                )?);
                continue;
            }
            // Codex offers search in this form on every request, whether or not the task needs it.
            "web_search" if node.get("external_web_access").is_some() => {
                request.dropped.note(node);
                continue;
            }
            _ => {
                request.dropped.refuse(Refusal::unknown_type(node))?;
                continue;
            }
        };
        let purpose = if repeats { purpose.clone() } else { std::mem::take(&mut purpose) };
        tool.description = Text::paragraphs([purpose, tool.description]);
        tool.deferred |= deferred;
        names.push(tool.name.clone());
        request.declare(tool, node)?;
    }
    Ok(names)
}
