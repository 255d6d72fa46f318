//! A scripted reply as each kind of upstream would send it, whole and streamed.

use fastrand::Rng;
use germane_wire::sse::Frame;

use crate::*;

#[derive(Debug, Clone)]
pub enum Said {
    Text(String),
    Thinking(String),
    /// Signed reasoning with no text.
    Redacted,
    Call(&'static str, Value),
}

pub fn text(text: &str) -> Said {
    Said::Text(text.into())
}

pub fn thinking(text: &str) -> Said {
    Said::Thinking(text.into())
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Ending {
    Normal,
    Length,
    Blocked,
}

/// Of its 100 input tokens, 60 are read from the cache and 30 written to it.
pub fn reply(upstream: Surface, said: &[Said], ending: Ending) -> Value {
    let calls = said.iter().any(|part| matches!(part, Said::Call(..)));
    let pick = |[end, call, length, blocked]: [&'static str; 4]| match ending {
        Ending::Normal if calls => call,
        Ending::Normal => end,
        Ending::Length => length,
        Ending::Blocked => blocked,
    };
    let cache = json!({"cached_tokens": 60, "cache_write_tokens": 30});
    let parts = said.iter().enumerate();
    match upstream {
        Chat => json!({
            "id": "chatcmpl-7",
            "choices": [{
                "message": chat_message(said),
                "finish_reason": pick(["stop", "tool_calls", "length", "content_filter"]),
            }],
            "usage": {"prompt_tokens": 100, "completion_tokens": 9, "prompt_tokens_details": cache},
        }),
        Responses => json!({
            "id": "resp_7",
            "status": pick(["completed", "completed", "incomplete", "incomplete"]),
            "error": null,
            "incomplete_details": (ending != Ending::Normal)
                .then(|| json!({"reason": pick(["", "", "max_output_tokens", "content_filter"])})),
            "output": parts.map(item).collect::<Value>(),
            "usage": {"input_tokens": 100, "output_tokens": 9, "input_tokens_details": cache},
        }),
        Messages => json!({
            "id": "msg_7",
            "content": parts.map(block).collect::<Value>(),
            "stop_reason": pick(["end_turn", "tool_use", "max_tokens", "refusal"]),
            "usage": {
                "input_tokens": 10, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 30,
                "output_tokens": 9,
            },
        }),
    }
}

fn chat_message(said: &[Said]) -> Value {
    let (mut content, mut reasoning, mut calls) = (String::new(), String::new(), Vec::new());
    for (at, part) in said.iter().enumerate() {
        match part {
            Said::Text(text) => content += text,
            Said::Thinking(text) => reasoning += text,
            Said::Redacted => {}
            Said::Call(name, input) => calls.push(json!({
                "id": format!("c{at}"), "type": "function",
                "function": {"name": name, "arguments": input.to_string()},
            })),
        }
    }
    json!({"role": "assistant", "content": content, "reasoning_content": reasoning, "tool_calls": calls})
}

fn item((at, part): (usize, &Said)) -> Value {
    let reasoning = |summary: Value| json!({"type": "reasoning", "id": format!("rs_{at}"), "summary": summary, "encrypted_content": format!("blob{at}")});
    match part {
        Said::Text(text) => {
            json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]})
        }
        Said::Thinking(text) => reasoning(json!([{"type": "summary_text", "text": text}])),
        Said::Redacted => reasoning(json!([])),
        Said::Call(name, input) => {
            json!({"type": "function_call", "call_id": format!("c{at}"), "name": name, "arguments": input.to_string()})
        }
    }
}

fn block((at, part): (usize, &Said)) -> Value {
    match part {
        Said::Text(text) => json!({"type": "text", "text": text}),
        Said::Thinking(text) => {
            json!({"type": "thinking", "thinking": text, "signature": format!("sig{at}")})
        }
        Said::Redacted => json!({"type": "redacted_thinking", "data": format!("data{at}")}),
        Said::Call(name, input) => {
            json!({"type": "tool_use", "id": format!("c{at}"), "name": name, "input": input})
        }
    }
}

/// A whole reply as a stream, with its texts cut at random.
pub fn stream(upstream: Surface, reply: &Value, rng: &mut Rng) -> Vec<Frame> {
    let events = match upstream {
        Chat => chat_chunks(reply, rng),
        Responses => response_events(reply, rng),
        Messages => message_events(reply, rng),
    };
    let done = (upstream == Chat).then(|| Frame::new(None, "[DONE]"));
    events.iter().map(frame).chain(done).collect()
}

pub fn frame(event: &Value) -> Frame {
    Frame::new(event["type"].as_str(), &event.to_string())
}

fn pieces(text: &Value, rng: &mut Rng) -> Vec<String> {
    let mut rest = text.as_str().unwrap_or_default();
    let next = || {
        let piece = rest.split_at(rest.ceil_char_boundary(rng.usize(1..8)));
        rest = piece.1;
        (!piece.0.is_empty()).then(|| piece.0.to_owned())
    };
    std::iter::from_fn(next).collect()
}

fn chat_chunks(reply: &Value, rng: &mut Rng) -> Vec<Value> {
    let choice = &reply["choices"][0];
    let mut deltas = vec![json!({"role": "assistant", "content": ""})];
    for field in ["reasoning_content", "content"] {
        deltas.extend(
            pieces(&choice["message"][field], rng).iter().map(|piece| json!({field: piece})),
        );
    }
    let mut calls: Vec<Vec<Value>> = Vec::new();
    for (index, call) in items(&choice["message"]["tool_calls"]).iter().enumerate() {
        let head = json!({"index": index, "id": call["id"], "function": {"name": call["function"]["name"]}});
        let rest = pieces(&call["function"]["arguments"], rng).into_iter().rev();
        calls.push(
            rest.map(|piece| json!({"index": index, "function": {"arguments": piece}}))
                .chain([head])
                .collect(),
        );
    }
    // Calls begin in order, but some servers then send their arguments in turns.
    let (interleaves, mut begun) = (rng.bool(), 0);
    while let Some(first) = calls.iter().position(|rest| !rest.is_empty()) {
        let at = if interleaves { rng.usize(first..calls.len().min(begun + 1)) } else { first };
        begun = begun.max(at + 1);
        deltas.extend(calls[at].pop().map(|delta| json!({"tool_calls": [delta]})));
    }
    let choices = deltas.into_iter().map(|delta| json!({"delta": delta, "finish_reason": null}));
    let last = json!({"delta": {}, "finish_reason": choice["finish_reason"]});
    let chunks =
        choices.chain([last]).map(|choice| json!({"id": reply["id"], "choices": [choice]}));
    chunks.chain([json!({"id": reply["id"], "choices": [], "usage": reply["usage"]})]).collect()
}

fn response_events(reply: &Value, rng: &mut Rng) -> Vec<Value> {
    let mut events =
        vec![json!({"type": "response.created", "response": {"id": reply["id"], "error": null}})];
    for (index, item) in items(&reply["output"]).iter().enumerate() {
        let (kind, text) = match item["type"].as_str().unwrap() {
            "message" => ("output_text", &item["content"][0]["text"]),
            "reasoning" => ("reasoning_summary_text", &item["summary"][0]["text"]),
            _ => ("function_call_arguments", &item["arguments"]),
        };
        let begun = json!({"type": item["type"], "call_id": item["call_id"], "name": item["name"], "encrypted_content": "partial"});
        events.push(
            json!({"type": "response.output_item.added", "output_index": index, "item": begun}),
        );
        // Some servers send no deltas at all.
        if rng.u8(..5) > 0 {
            let delta = |piece| json!({"type": format!("response.{kind}.delta"), "output_index": index, "delta": piece});
            events.extend(pieces(text, rng).into_iter().map(delta));
        }
        events.push(
            json!({"type": "response.output_item.done", "output_index": index, "item": item}),
        );
    }
    let name = format!("response.{}", reply["status"].as_str().unwrap());
    events.into_iter().chain([json!({"type": name, "response": reply})]).collect()
}

fn message_events(reply: &Value, rng: &mut Rng) -> Vec<Value> {
    let usage = without("output_tokens", &reply["usage"]);
    let mut events =
        vec![json!({"type": "message_start", "message": {"id": reply["id"], "usage": usage}})];
    for (index, block) in items(&reply["content"]).iter().enumerate() {
        let (kind, field, text) = match block["type"].as_str().unwrap() {
            "tool_use" if block["input"] == json!({}) => {
                ("input_json_delta", "partial_json", json!(""))
            }
            "tool_use" => ("input_json_delta", "partial_json", json!(block["input"].to_string())),
            "text" => ("text_delta", "text", block["text"].clone()),
            _ => ("thinking_delta", "thinking", block["thinking"].clone()),
        };
        let begun = json!({"type": block["type"], "id": block["id"], "name": block["name"], "input": {}, "data": block["data"]});
        events.push(json!({"type": "content_block_start", "index": index, "content_block": begun}));
        let signature = block
            .get("signature")
            .map(|signature| json!({"type": "signature_delta", "signature": signature}));
        let deltas = pieces(&text, rng)
            .into_iter()
            .map(|piece| json!({"type": kind, field: piece}))
            .chain(signature);
        events.extend(
            deltas.map(
                |delta| json!({"type": "content_block_delta", "index": index, "delta": delta}),
            ),
        );
        events.extend([
            json!({"type": "content_block_stop", "index": index}),
            json!({"type": "ping"}),
        ]);
    }
    let ending = json!({"type": "message_delta", "delta": {"stop_reason": reply["stop_reason"]}, "usage": {"output_tokens": 9}});
    events.into_iter().chain([ending, json!({"type": "message_stop"})]).collect()
}
