use crate::json::Node;
use crate::translate::error::Refusal;
use crate::translate::fields::{self, Options, Read};
use crate::translate::names;
use crate::translate::request::{
    Arguments, Block, Call, Content, DeclaredTool, Format, Media, Request, Role, Source, Tool,
    ToolChoice, ToolKind, ToolResult,
};
use crate::translate::seal::Seal;
use crate::translate::text::Text;

const OPTIONS: Options = Options {
    translated: &[
        "model",
        "messages",
        "system",
        "tools",
        "tool_choice",
        "max_tokens",
        "stop_sequences",
        "temperature",
        "top_p",
        "thinking",
        "output_config",
        "output_format",
        "metadata",
        "stream",
        "cache_control",
    ],
    dispensable: &[
        "top_k",
        "service_tier",
        "speed",
        "context_management",
        "diagnostics",
        "safeguards",
        "fallbacks",
        "fallback_credit_token",
        "billing_policy",
        "server_timeout_minutes",
    ],
    stateful: &["thread", "container", "resumption"],
};

/// Claude Code opens its system prompt with a line for Anthropic's accounts. It is not meant for
/// the model, and since it varies it would spoil another provider's prompt cache.
const ATTRIBUTION: &str = "x-anthropic-billing-header:";

pub fn read<'a>(body: &'a Node<'a>, request: &mut Request<'a>) -> Read<'a> {
    OPTIONS.check(body, &request.dropped)?;
    request.read_common_options(body)?;
    request.max_tokens = fields::count(body, "max_tokens")?;
    request.user = body.get("metadata").and_then(|metadata| metadata.get("user_id")?.text());
    request.read_stop(body.get("stop_sequences"))?;
    read_format(body.get("output_format"), request)?;
    read_output_config(body, request)?;
    read_tools(body, request)?;
    read_tool_choice(body, request)?;

    for block in read_content(body.get("system"), Role::System)? {
        if !block.text().is_some_and(|text| text.escaped().starts_with(ATTRIBUTION)) {
            request.push(Role::System, block);
        }
    }
    fields::required(body, "messages")?;
    let messages = fields::list(body, "messages")?;
    messages.iter().try_for_each(|message| read_message(message, request))?;
    if let (Some(turn), Some(last)) = (request.turns.last(), messages.last())
        && turn.role == Role::Assistant
        && !turn.replayable().is_empty()
    {
        return Err(Refusal::no_counterpart(
            last,
            "an assistant message to be continued (prefill)",
        ));
    }
    request.read_thinking(body)
}

fn read_output_config<'a>(holder: &'a Node<'a>, request: &mut Request<'a>) -> Read<'a> {
    let Some(config) = holder.get("output_config") else { return Ok(()) };
    request.read_effort(config.get("effort"))?;
    read_format(config.get("format"), request)
}

fn read_format<'a>(format: Option<&'a Node<'a>>, request: &mut Request<'a>) -> Read<'a> {
    if let Some(node) = format {
        let schema = fields::required(node, "schema")?;
        request.format =
            Some((Format::Schema { schema, name: None, description: None, strict: true }, node));
    }
    Ok(())
}

fn read_tools<'a>(body: &'a Node<'a>, request: &mut Request<'a>) -> Read<'a> {
    for node in fields::list(body, "tools")? {
        if !matches!(&*node.string("type"), "" | "custom") {
            request.dropped.refuse(Refusal::unknown_type(node))?;
            continue;
        }
        let declared = DeclaredTool::new(ToolKind::Function, None, &fields::word(node, "name")?);
        let mut tool = Tool::read(node, declared, "input_schema")?;
        if let Some(examples) = node.get("input_examples") {
            let examples = Text::new(format!("Examples of input: {}", examples.raw()));
            tool.description = Text::paragraphs([tool.description, examples]);
        }
        request.declare(tool, node)?;
    }
    Ok(())
}

fn read_tool_choice<'a>(body: &'a Node<'a>, request: &mut Request<'a>) -> Read<'a> {
    let Some(node) = body.get("tool_choice") else { return Ok(()) };
    let choice = match &*fields::word(node, "type")? {
        "auto" => ToolChoice::Auto,
        "none" => ToolChoice::None,
        "any" => ToolChoice::Required,
        "tool" => ToolChoice::Named(names::flat_name(None, fields::word(node, "name")?)),
        _ => return Err(Refusal::unknown_type(node)),
    };
    request.tool_choice = Some((choice, node));
    request.serial_calls = fields::flag(node, "disable_parallel_tool_use")? == Some(true);
    Ok(())
}

fn read_message<'a>(message: &'a Node<'a>, request: &mut Request<'a>) -> Read<'a> {
    let role = fields::required(message, "role")?;
    let role = match &*fields::as_word(role)? {
        "user" => Role::User,
        "assistant" => Role::Assistant,
        "system" => Role::System,
        _ => return Err(Refusal::new(role, "must be user, assistant or system")),
    };
    read_output_config(message, request)?;
    for block in read_content(message.get("content"), role)? {
        // A system entry may be there only to change a setting.
        if role != Role::System || block.text().is_some_and(|text| !text.is_empty()) {
            request.push(role, block);
        }
    }
    Ok(())
}

fn read_content<'a>(content: Option<&'a Node<'a>>, role: Role) -> Read<'a, Vec<Block<'a>>> {
    let mut blocks = Vec::new();
    match content {
        Some(list) if list.is_array() => {
            list.items().iter().try_for_each(|block| read_block(block, role, &mut blocks))?;
        }
        Some(text) => blocks.push(Content::Text(fields::as_text(text)?).into()),
        None => {}
    }
    Ok(blocks)
}

fn read_block<'a>(block: &'a Node<'a>, role: Role, blocks: &mut Vec<Block<'a>>) -> Read<'a> {
    let name = |field| Ok(names::flat_name(None, fields::word(block, field)?));
    let content = match (&*fields::word(block, "type")?, role) {
        ("text", _) => Content::Text(fields::text(block, "text")?),
        ("thinking" | "redacted_thinking", Role::Assistant) => {
            let text = fields::optional_text(block, "thinking")?.unwrap_or_default();
            Content::Reasoning(text, Seal::of_block(block))
        }
        ("tool_use", Role::Assistant) => Content::Call(Call {
            id: fields::word(block, "id")?,
            name: name("name")?,
            arguments: Arguments::read(block, "input")?,
        }),
        ("tool_result", Role::User) => {
            fields::forbid(block, "status", "a result that is still running")?;
            Content::Result(ToolResult {
                call_id: fields::word(block, "tool_use_id")?,
                content: read_content(block.get("content"), role)?,
                is_error: fields::flag(block, "is_error")? == Some(true),
            })
        }
        ("tool_reference", Role::User) => Content::ToolReference(name("tool_name")?),
        ("image", Role::User) => Content::Image(read_media(block)?),
        ("document" | "search_result", Role::User) => return read_document(block, blocks),
        _ => return Err(Refusal::unknown_type(block)),
    };
    blocks.push(content.into());
    Ok(())
}

/// A PDF stays a document. Any other, and a search result, becomes text under its headings.
fn read_document<'a>(block: &'a Node<'a>, blocks: &mut Vec<Block<'a>>) -> Read<'a> {
    if let Some(citations) =
        block.get("citations").filter(|c| c.get("enabled").is_some_and(Node::is_true))
    {
        return Err(Refusal::no_counterpart(citations, "citing a source"));
    }
    let source = fields::required(block, "source")?;
    let headings = [block.get("title"), Some(source), block.get("context")];
    let heading = Text::paragraphs(headings.into_iter().flatten().filter_map(Text::of));
    if !heading.is_empty() {
        blocks.push(Content::Text(heading).into());
    }
    match block.get("content").or(source.get("content")) {
        Some(content) => blocks.extend(read_content(Some(content), Role::User)?),
        None if source.string("type") == "text" => {
            blocks.push(Content::Text(fields::text(source, "data")?).into())
        }
        None => blocks.push(Content::Document(read_media(block)?).into()),
    }
    Ok(())
}

fn read_media<'a>(block: &'a Node<'a>) -> Read<'a, Media<'a>> {
    let node = fields::required(block, "source")?;
    let source = match &*node.string("type") {
        "url" => Source::Url(fields::text(node, "url")?),
        "base64" => Source::Base64 {
            media_type: fields::word(node, "media_type")?.into_owned(),
            data: fields::text(node, "data")?,
        },
        _ => return Err(Refusal::unknown_type(node)),
    };
    Ok(Media { source, label: None, node })
}
