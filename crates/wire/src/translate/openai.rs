//! What OpenAI's two APIs spell alike.

use std::borrow::Cow;
use std::collections::HashSet;

use super::error::Refusal;
use super::failure::Failure;
use super::fields::{self, Read};
use super::model::Model;
use super::reply::Usage;
use super::request::{
    Block, Content, DEFAULT_BREAKPOINT, DeclaredTool, Effort, Format, Media, Request, Role, Source,
    Tool, ToolChoice, ToolKind, ToolResult, joined_text,
};
use super::text::Text;
use super::value::{NULL, Value, object};
use super::{names, schema};
use crate::json::Node;

const MAX_IDENTIFIER_BYTES: usize = 64;

/// Stands before a result that Messages marks with `is_error`.
pub const ERROR_NOTICE: &str = "The tool call failed.";

pub fn read_options<'a>(body: &'a Node<'a>, request: &mut Request<'a>) -> Read<'a> {
    request.read_common_options(body)?;
    request.serial_calls = fields::flag(body, "parallel_tool_calls")? == Some(false);
    let user = body.get("safety_identifier").or(body.get("user"));
    request.user = user.map(fields::as_word).transpose()?;
    request.cache_key = body.get("prompt_cache_key");
    Ok(())
}

pub fn read_role<'a>(message: &'a Node<'a>) -> Read<'a, Role> {
    let role = fields::required(message, "role")?;
    match &*fields::as_word(role)? {
        "system" | "developer" => Ok(Role::System),
        "user" => Ok(Role::User),
        "assistant" => Ok(Role::Assistant),
        _ => Err(Refusal::new(role, "is not a known role")),
    }
}

/// Reads content that is a string or a list of parts. Only users and tools may send media.
pub fn read_content<'a>(content: Option<&'a Node<'a>>, role: Role) -> Read<'a, Vec<Block<'a>>> {
    let Some(content) = content else { return Ok(Vec::new()) };
    if !content.is_array() {
        return Ok(vec![Content::Text(fields::as_text(content)?).into()]);
    }
    let read = |part: &'a Node<'a>| {
        let block = Block { content: read_part(part)?, breakpoint: read_breakpoint(part) };
        if block.is_media() && role != Role::User {
            return Err(Refusal::no_counterpart(part, "media in a message of this role"));
        }
        Ok(block)
    };
    content.items().iter().map(read).collect()
}

fn read_part<'a>(part: &'a Node<'a>) -> Read<'a, Content<'a>> {
    match &*fields::word(part, "type")? {
        "text" | "input_text" | "output_text" => Ok(Content::Text(fields::text(part, "text")?)),
        "refusal" => Ok(Content::Text(fields::text(part, "refusal")?)),
        "image_url" | "input_image" => read_image(part),
        "file" => read_file(fields::required(part, "file")?),
        "input_file" => read_file(part),
        _ => Err(Refusal::unknown_type(part)),
    }
}

fn read_image<'a>(part: &'a Node<'a>) -> Read<'a, Content<'a>> {
    fields::forbid(part, "file_id", "a file id")?;
    let image = fields::required(part, "image_url")?;
    let (url, holder) = match Text::of(image) {
        Some(url) => (url, part),
        None => (fields::text(image, "url")?, image),
    };
    let label = fields::optional_text(holder, "detail")?;
    Ok(Content::Image(Media { source: Source::from_url(url), label, node: part }))
}

fn read_file<'a>(file: &'a Node<'a>) -> Read<'a, Content<'a>> {
    fields::forbid(file, "file_id", "a file id")?;
    let source = match fields::optional_text(file, "file_url")? {
        Some(url) => Source::Url(url),
        None => match Source::from_url(fields::text(file, "file_data")?) {
            Source::Url(data) => Source::Base64 { media_type: "application/pdf".into(), data },
            source => source,
        },
    };
    let label = fields::optional_text(file, "filename")?;
    Ok(Content::Document(Media { source, label, node: file }))
}

/// OpenAI's own mark, or Anthropic's, which LiteLLM lets its clients send.
pub fn read_breakpoint<'a>(holder: &Node<'a>) -> Option<&'a str> {
    let openai = holder.get("prompt_cache_breakpoint").map(|_| DEFAULT_BREAKPOINT);
    holder.get("cache_control").map(Node::raw).or(openai)
}

/// A tool's result. A breakpoint within it moves onto it, where Anthropic wants it.
pub fn read_result<'a>(
    call_id: Cow<'a, str>,
    content: Option<&'a Node<'a>>,
) -> Read<'a, Block<'a>> {
    let mut content = read_content(content, Role::User)?;
    let breakpoint = content.iter_mut().fold(None, |last, block| block.breakpoint.take().or(last));
    let result = ToolResult { call_id, content, is_error: false };
    Ok(Block { content: Content::Result(result), breakpoint })
}

/// Reads a function or a free-text tool, whose grammar can only be described upstream.
pub fn read_tool<'a>(
    node: &'a Node<'a>,
    kind: ToolKind,
    namespace: Option<&str>,
) -> Read<'a, Tool<'a>> {
    let declared = DeclaredTool::new(kind, namespace, &fields::word(node, "name")?);
    let mut tool = Tool::read(node, declared, "parameters")?;
    let grammar = node.get("format").map(|format| format.get("grammar").unwrap_or(format));
    if let Some(grammar) = grammar.filter(|grammar| grammar.get("definition").is_some()) {
        let lead = format!("The input must follow this {} grammar:", grammar.string("syntax"));
        let definition = fields::text(grammar, "definition")?;
        tool.description = Text::paragraphs([tool.description, Text::new(lead), definition]);
    }
    Ok(tool)
}

/// Reads `tool_choice`, after the tools. Chat nests what Responses writes flat.
pub fn read_tool_choice<'a>(choice: Option<&'a Node<'a>>, request: &mut Request<'a>) -> Read<'a> {
    let Some(node) = choice else { return Ok(()) };
    let flat = |node: &'a Node<'a>| node.get(&node.string("type")).unwrap_or(node);
    let name = |node: &'a Node<'a>| {
        let namespace = node.get("namespace").and_then(Node::text);
        Ok(names::flat_name(namespace.as_deref(), fields::word(flat(node), "name")?))
    };
    let mode = |node: &'a Node<'a>| match &*fields::as_word(node)? {
        "auto" => Ok(ToolChoice::Auto),
        "none" => Ok(ToolChoice::None),
        "required" => Ok(ToolChoice::Required),
        _ => Err(Refusal::new(node, "must be auto, none, required or a tool")),
    };
    let choice = match &*node.string("type") {
        _ if node.is_string() => mode(node)?,
        "" | "function" | "custom" => ToolChoice::Named(name(node)?),
        "allowed_tools" => {
            let allowed = fields::list(flat(node), "tools")?.iter().map(name);
            let allowed: HashSet<_> = allowed.collect::<Read<_>>()?;
            request.tools.retain(|tool| allowed.contains(&tool.name));
            mode(fields::required(flat(node), "mode")?)?
        }
        _ => return Err(Refusal::unknown_type(node)),
    };
    request.tool_choice = Some((choice, node));
    Ok(())
}

pub fn read_format<'a>(format: Option<&'a Node<'a>>, request: &mut Request<'a>) -> Read<'a> {
    let Some(node) = format else { return Ok(()) };
    let details = node.get("json_schema").unwrap_or(node);
    let format = match &*fields::word(node, "type")? {
        "text" => return Ok(()),
        "json_object" => Format::AnyJson,
        "json_schema" => Format::Schema {
            schema: fields::required(details, "schema")?,
            name: fields::optional_text(details, "name")?,
            description: fields::optional_text(details, "description")?,
            strict: fields::flag(details, "strict")?.unwrap_or(false),
        },
        _ => return Err(Refusal::unknown_type(node)),
    };
    request.format = Some((format, node));
    Ok(())
}

/// Sampling and bookkeeping. Servers that only imitate OpenAI may refuse the latter.
pub fn write_options<'a>(request: &Request<'a>, model: Model) -> Value<'a> {
    let sampling = |node| unless(model.refuses_sampling(), node, request);
    let user = request.user.clone().filter(|_| model.is_openai());
    object! {
        "temperature": sampling(request.temperature),
        "top_p": sampling(request.top_p),
        "safety_identifier": user.map(|user| names::shortened(user, MAX_IDENTIFIER_BYTES)),
        "prompt_cache_key": unless(!model.is_openai(), request.cache_key, request),
        "stream": request.stream.then_some(true),
    }
}

pub fn verbosity<'a>(request: &Request<'a>, model: Model) -> Option<&'a Node<'a>> {
    unless(!model.takes_verbosity(), request.verbosity, request)
}

pub fn effort(request: &Request, model: Model) -> Option<Effort> {
    let (effort, node) = request.effort?;
    let nearest = model.nearest_effort(effort);
    unless(nearest.is_none(), Some(node), request).and(nearest)
}

fn unless<'a>(
    refused: bool,
    node: Option<&'a Node<'a>>,
    request: &Request<'a>,
) -> Option<&'a Node<'a>> {
    request.dropped.note(node.filter(|_| refused));
    node.filter(|_| !refused)
}

/// `tools` and the options that may only come with them. `wrap` gives a function the API's shape.
pub fn write_tools<'a>(request: &Request<'a>, wrap: fn(Value<'a>) -> Value<'a>) -> Value<'a> {
    let write = |tool: &Tool<'a>| {
        let strict = tool.is_strict(schema::openai_can_enforce, &request.dropped);
        wrap(tool.heading().and(object! { "parameters": tool.parameters(), "strict": strict }))
    };
    let tools: Vec<_> = request.loaded_tools().map(write).collect();
    if tools.is_empty() {
        return object! {};
    }
    let choice = request.tool_choice.as_ref().map(|(choice, _)| match choice {
        ToolChoice::Auto => "auto".into(),
        ToolChoice::None => "none".into(),
        ToolChoice::Required => "required".into(),
        ToolChoice::Named(name) => wrap(object! { "name": name.clone() }),
    });
    let parallel = request.serial_calls.then_some(false);
    object! { "tools": tools, "tool_choice": choice, "parallel_tool_calls": parallel }
}

/// The output format. `wrap` gives a schema's details the API's shape.
pub fn write_format<'a>(
    request: &Request<'a>,
    wrap: fn(Value<'a>) -> Value<'a>,
) -> Option<Value<'a>> {
    Some(match &request.format.as_ref()?.0 {
        Format::AnyJson => object! { "type": "json_object" },
        Format::Schema { schema, name, description, strict } => {
            let details = object! {
                "name": name.clone().unwrap_or(Text::new("response")),
                "description": description.as_ref(),
                "schema": *schema,
                "strict": *strict && schema::openai_can_enforce(schema),
            };
            object! { "type": "json_schema" }.and(wrap(details))
        }
    })
}

/// The words of a result.
pub fn result_text<'a>(result: &ToolResult<'a>) -> Text<'a> {
    let notice = result.is_error.then(|| Text::new(ERROR_NOTICE));
    Text::paragraphs(notice.into_iter().chain([joined_text(&result.content)]))
}

/// OpenAI tells a file's format by its name, which for Anthropic is only a title.
pub fn file_name<'a>(document: &Media<'a>) -> Text<'a> {
    let is_pdf = matches!(&document.source, Source::Base64 { media_type, .. } if media_type == "application/pdf");
    let name = document.label.clone().unwrap_or(Text::new("document"));
    if is_pdf && !name.escaped().to_ascii_lowercase().ends_with(".pdf") {
        return Text::concat([&name, &Text::new(".pdf")]);
    }
    name
}

/// The names of the input count, its details, the output count and its details.
pub struct UsageFields(pub [&'static str; 4]);

impl UsageFields {
    pub fn read(&self, usage: &Node) -> Usage {
        let [input, input_details, output, output_details] = self.0;
        let detail = |details, name| usage.get(details).and_then(|details| details.number(name));
        Usage {
            input: usage.number(input).unwrap_or(0),
            cache_read: detail(input_details, "cached_tokens").unwrap_or(0),
            cache_write: detail(input_details, "cache_write_tokens").unwrap_or(0),
            output: usage.number(output).unwrap_or(0),
            reasoning: detail(output_details, "reasoning_tokens").unwrap_or(0),
        }
    }

    pub fn write(&self, usage: &Usage) -> Value<'static> {
        let [input, input_details, output, output_details] = self.0;
        object! {
            input: usage.input,
            input_details: object! { "cached_tokens": usage.cache_read, "cache_write_tokens": usage.cache_write },
            output: usage.output,
            output_details: object! { "reasoning_tokens": usage.reasoning },
            "total_tokens": usage.total(),
        }
    }
}

pub fn write_failure(failure: &Failure) -> Value<'_> {
    let error = object! {
        "message": &failure.message,
        "type": failure.openai_type(),
        "param": NULL,
        "code": Value::or_null(failure.openai_code()),
    };
    object! { "error": error }
}
