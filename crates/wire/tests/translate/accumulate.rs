//! Builds a whole reply from a client's stream as the SDKs do, and checks its order on the way.

use germane_wire::sse::Frame;

use crate::*;

/// The client's frames for an upstream stream that ends after `frames`.
pub fn relay(replies: &Replies, frames: &[Frame]) -> Vec<Frame> {
    let mut stream = replies.stream();
    let mut relayed: Vec<_> = frames.iter().flat_map(|frame| stream.push(frame)).collect();
    relayed.extend(stream.finish());
    relayed
}

pub fn events(frames: &[Frame]) -> Vec<Value> {
    let with_json = frames.iter().filter(|frame| frame.data().starts_with('{'));
    let read = |frame: &Frame| {
        let event: Value = serde_json::from_str(&frame.data()).unwrap();
        assert_eq!(frame.event(), event["type"].as_str());
        event
    };
    with_json.map(read).filter(|event| event["type"] != "ping").collect()
}

pub fn accumulate(client: Surface, frames: &[Frame]) -> Value {
    let events = events(frames);
    match client {
        Chat => {
            assert_eq!(frames.last().unwrap().data(), "[DONE]");
            completion(&events)
        }
        Responses => response(&events),
        Messages => message(&events),
    }
}

fn append(text: &mut Value, more: &Value) {
    *text = format!("{}{}", text.as_str().unwrap_or_default(), more.as_str().unwrap()).into();
}

/// Adds to a list at the position that the stream states, which must be its end.
fn push_at(list: &mut Value, index: &Value, item: &Value) {
    assert_eq!(index, items(list).len());
    list.as_array_mut().unwrap().push(item.clone());
}

fn last(list: &mut Value) -> &mut Value {
    list.as_array_mut().unwrap().last_mut().unwrap()
}

fn merge(all: &mut Value, delta: &Value) {
    for (name, value) in delta.as_object().unwrap().iter().filter(|(name, _)| *name != "index") {
        match (&mut all[name], value) {
            (known @ Value::String(_), Value::String(_)) => append(known, value),
            (known, Value::Object(_)) => merge(known, value),
            (known, Value::Array(entries)) if entries[0].is_object() => {
                let mut list = items(known).to_vec();
                let index = entries[0]["index"].as_u64().unwrap() as usize;
                list.extend((index == list.len()).then(|| json!({})));
                merge(&mut list[index], &entries[0]);
                *known = list.into();
            }
            (known, _) => *known = value.clone(),
        }
    }
}

fn completion(chunks: &[Value]) -> Value {
    let mut choice =
        json!({"index": 0, "message": {"refusal": null}, "logprobs": null, "finish_reason": null});
    for chunk in chunks {
        assert_eq!(chunk["id"], chunks[0]["id"]);
        for update in items(&chunk["choices"]) {
            assert_eq!(choice["finish_reason"], Value::Null);
            merge(&mut choice["message"], &update["delta"]);
            choice["finish_reason"] = update["finish_reason"].clone();
        }
    }
    let mut whole = chunks.last().unwrap().clone();
    whole["object"] = "chat.completion".into();
    whole["choices"] = json!([choice]);
    whole
}

fn message(events: &[Value]) -> Value {
    let [start, middle @ .., ending, stop] = events else { panic!("too few events") };
    assert_eq!(
        [&start["type"], &ending["type"], &stop["type"]],
        ["message_start", "message_delta", "message_stop"]
    );
    let mut message = start["message"].clone();
    let (mut open, mut input) = (None, Value::Null);
    for event in middle {
        let (content, delta) = (&mut message["content"], &event["delta"]);
        if event["type"] == "content_block_start" {
            assert_eq!(open.replace(&event["index"]), None);
            push_at(content, &event["index"], &event["content_block"]);
            continue;
        }
        assert_eq!(open, Some(&event["index"]));
        match delta["type"].as_str() {
            Some("input_json_delta") => append(&mut input, &delta["partial_json"]),
            Some(kind) => {
                let field = kind.trim_end_matches("_delta");
                append(&mut last(content)[field], &delta[field]);
            }
            None => {
                open = None;
                if let Value::String(json) = input.take() {
                    last(content)["input"] = serde_json::from_str(&json).unwrap_or(json.into());
                }
            }
        }
    }
    assert_eq!(open, None);
    merge(&mut message, &ending["delta"]);
    message["usage"] = ending["usage"].clone();
    message
}

fn response(events: &[Value]) -> Value {
    assert_eq!(each(&events.into(), "sequence_number"), json!(Vec::from_iter(0..events.len())));
    let [created, _, middle @ .., ending] = events else { panic!("too few events") };
    assert_eq!(created["type"], "response.created");
    let mut output = json!([]);
    for event in middle {
        let kind = event["type"].as_str().unwrap().trim_start_matches("response.");
        if kind == "output_item.added" {
            push_at(&mut output, &event["output_index"], &event["item"]);
            continue;
        }
        assert_eq!(event["output_index"], items(&output).len() - 1);
        update_item(last(&mut output), kind, event);
    }
    let response = &ending["response"];
    assert_eq!(ending["type"], format!("response.{}", response["status"].as_str().unwrap()));
    assert_eq!((&response["id"], &response["output"]), (&created["response"]["id"], &output));
    response.clone()
}

fn update_item(item: &mut Value, kind: &str, event: &Value) {
    assert_eq!(event.get("item_id").unwrap_or(&event["item"]["id"]), &item["id"]);
    let (subject, step) = kind.split_once('.').unwrap();
    let (text, field) = match (subject, step) {
        ("content_part", "added") => {
            return push_at(&mut item["content"], &event["content_index"], &event["part"]);
        }
        ("reasoning_summary_part", "added") => {
            return push_at(&mut item["summary"], &event["summary_index"], &event["part"]);
        }
        ("content_part", _) => return assert_eq!(last(&mut item["content"]), &event["part"]),
        ("reasoning_summary_part", _) => {
            return assert_eq!(last(&mut item["summary"]), &event["part"]);
        }
        ("output_item", _) => {
            let streamed = |item| without("status", &without("encrypted_content", item));
            assert_eq!(streamed(item), streamed(&event["item"]));
            return *item = event["item"].clone();
        }
        ("output_text", _) => (&mut last(&mut item["content"])["text"], "text"),
        ("reasoning_summary_text", _) => (&mut last(&mut item["summary"])["text"], "text"),
        ("function_call_arguments", _) => (&mut item["arguments"], "arguments"),
        ("custom_tool_call_input", _) => (&mut item["input"], "input"),
        _ => panic!("unknown event {kind}"),
    };
    if step == "delta" { append(text, &event["delta"]) } else { assert_eq!(text, &event[field]) }
}
