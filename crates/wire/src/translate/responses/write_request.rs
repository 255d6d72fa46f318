use crate::translate::fields::Read;
use crate::translate::model::Model;
use crate::translate::request::{
    Block, Content, Effort, Request, Role, Source, ToolResult, Turn, joined_text,
};
use crate::translate::seal::Seal;
use crate::translate::value::{Value, object};
use crate::translate::{names, openai};

const MAX_CALL_ID_BYTES: usize = 64;
const MIN_OUTPUT_TOKENS: u64 = 16;

pub fn write<'a>(request: &Request<'a>, model: Model<'a>) -> Read<'a, Value<'a>> {
    let instructions = joined_text(&request.system);
    let mut input = Vec::new();
    for turn in &request.turns {
        match turn.role {
            Role::Assistant => input.extend(turn.replayable().iter().filter_map(assistant_item)),
            Role::User => add_user_turn(turn, &mut input),
            Role::System => input.push(message("developer", &turn.blocks)),
        }
    }
    // `input` may not be empty, so instructions that stand alone go there.
    let stand_alone = input.is_empty();
    if stand_alone {
        input.push(message("developer", &request.system));
    }
    let summarises = model.is_openai_reasoner() && request.shows_reasoning == Some(true);
    let reasoning = object! {
        "effort": openai::effort(request, model).map(Effort::name),
        "summary": summarises.then_some("auto"),
    };
    let text = object! {
        "format": openai::write_format(request, |details| details),
        "verbosity": openai::verbosity(request, model),
    };
    let body = object! {
        "model": model.name,
        "instructions": (!instructions.is_empty() && !stand_alone).then_some(instructions),
        "input": input,
        "max_output_tokens": request.output_limit().map(|limit| limit.max(MIN_OUTPUT_TOKENS)),
        "reasoning": reasoning.unless_hollow(),
        "text": text.unless_hollow(),
        // The client resends its history, and has not agreed to the provider keeping it.
        "store": false,
        "include": model.is_openai_reasoner().then(|| vec!["reasoning.encrypted_content".into()]),
    };
    let tools =
        openai::write_tools(request, |function| object! { "type": "function" }.and(function));
    Ok(body.and(tools).and(openai::write_options(request, model)))
}

/// Items go without their ids, with which each would need the reasoning that it came with.
fn assistant_item<'a>(block: &Block<'a>) -> Option<Value<'a>> {
    Some(match &block.content {
        Content::Text(text) if !text.is_empty() => {
            let content = vec![object! { "type": "output_text", "text": text }];
            object! { "type": "message", "role": "assistant", "content": content }
        }
        Content::Reasoning(text, Seal::Encrypted { id, content }) => {
            let summary =
                (!text.is_empty()).then(|| object! { "type": "summary_text", "text": text });
            object! {
                "type": "reasoning",
                "id": (!id.is_empty()).then(|| id.clone()),
                "summary": Vec::from_iter(summary),
                "encrypted_content": content.clone(),
            }
        }
        Content::Call(call) => object! {
            "type": "function_call",
            "call_id": names::shortened(call.id.clone(), MAX_CALL_ID_BYTES),
            "name": call.name.clone(),
            "arguments": call.arguments.encoded(),
        },
        _ => return None,
    })
}

fn add_user_turn<'a>(turn: &Turn<'a>, input: &mut Vec<Value<'a>>) {
    let (results, said) = turn.blocks.split_at(turn.blocks.partition_point(Block::is_result));
    input.extend(results.iter().filter_map(Block::as_result).map(|result| {
        object! {
            "type": "function_call_output",
            "call_id": names::shortened(result.call_id.clone(), MAX_CALL_ID_BYTES),
            "output": output(result),
        }
    }));
    if !said.is_empty() {
        input.push(message("user", said));
    }
}

fn output<'a>(result: &ToolResult<'a>) -> Value<'a> {
    if !result.content.iter().any(Block::is_media) {
        return openai::result_text(result).into();
    }
    let notice =
        result.is_error.then(|| object! { "type": "input_text", "text": openai::ERROR_NOTICE });
    Value::Array(notice.into_iter().chain(result.content.iter().map(part)).collect())
}

fn message<'a>(role: &'a str, blocks: &[Block<'a>]) -> Value<'a> {
    let content: Vec<_> = blocks.iter().map(part).collect();
    object! { "type": "message", "role": role, "content": content }
}

fn part<'a>(block: &Block<'a>) -> Value<'a> {
    match &block.content {
        Content::Image(image) => object! {
            "type": "input_image",
            "image_url": image.source.to_url(),
            "detail": image.label.as_ref().map_or(Value::from("auto"), Value::from),
        },
        Content::Document(document) => match &document.source {
            Source::Url(url) => object! { "type": "input_file", "file_url": url },
            source => object! {
                "type": "input_file",
                "filename": openai::file_name(document),
                "file_data": source.to_url(),
            },
        },
        _ => object! { "type": "input_text", "text": block.text().unwrap_or_default() },
    }
}
