use crate::upstream::{self, Ending, Said, text};
use crate::*;

fn answer(client: Surface, upstream: Surface, said: &[Said], ending: Ending) -> Value {
    let target = Target { received_at: 1234, ..Target::new(usual_model(upstream)) };
    let (_, replies) = attempt(&asking(client, json!({})), client, upstream, &target).unwrap();
    whole(&replies, &upstream::reply(upstream, said, ending))
}

#[test]
fn text_parallel_calls_and_usage_reach_each_client_in_its_own_shape() {
    let said = [text("Wait."), Said::Call("find", json!({"q": "é"})), Said::Call("now", json!({}))];
    let cache = json!({"cached_tokens": 60, "cache_write_tokens": 30});
    for (client, upstream) in directions() {
        let expected = match client {
            Chat => json!({
                "id": "chatcmpl-7", "object": "chat.completion", "created": 1234, "model": "alias",
                "choices": [{"index": 0, "logprobs": null, "finish_reason": "tool_calls", "message": {
                    "role": "assistant", "content": "Wait.", "refusal": null, "tool_calls": [
                        {"id": "c1", "type": "function", "function": {"name": "find", "arguments": "{\"q\":\"é\"}"}},
                        {"id": "c2", "type": "function", "function": {"name": "now", "arguments": "{}"}},
                    ],
                }}],
                "usage": {
                    "prompt_tokens": 100, "prompt_tokens_details": cache, "completion_tokens": 9,
                    "completion_tokens_details": {"reasoning_tokens": 0}, "total_tokens": 109,
                },
            }),
            Responses => json!({
                "id": "resp_7", "object": "response", "created_at": 1234, "model": "alias",
                "status": "completed", "store": false, "tools": [], "tool_choice": "auto",
                "output": [
                    {"id": "msg_7_0", "type": "message", "status": "completed", "role": "assistant",
                     "content": [{"type": "output_text", "text": "Wait.", "annotations": []}]},
                    {"id": "fc_7_1", "type": "function_call", "status": "completed", "call_id": "c1", "name": "find", "arguments": "{\"q\":\"é\"}"},
                    {"id": "fc_7_2", "type": "function_call", "status": "completed", "call_id": "c2", "name": "now", "arguments": "{}"},
                ],
                "usage": {
                    "input_tokens": 100, "input_tokens_details": cache, "output_tokens": 9,
                    "output_tokens_details": {"reasoning_tokens": 0}, "total_tokens": 109,
                },
            }),
            Messages => {
                let mut message = upstream::reply(Messages, &said, Ending::Normal);
                message["model"] = "alias".into();
                message
            }
        };
        let got = answer(client, upstream, &said, Ending::Normal);
        for (field, value) in expected.as_object().unwrap() {
            assert_eq!(&got[field], value, "{field} for {client:?} on {upstream:?}");
        }
    }
}

#[test]
fn stop_reasons_keep_their_meaning() {
    for (ending, on_chat, on_responses, on_messages) in [
        (Ending::Normal, "stop", None, "end_turn"),
        (Ending::Length, "length", Some("max_output_tokens"), "max_tokens"),
        (Ending::Blocked, "content_filter", Some("content_filter"), "refusal"),
    ] {
        for (client, upstream) in directions() {
            let got = answer(client, upstream, &[text("So")], ending);
            match client {
                Chat => assert_eq!(got["choices"][0]["finish_reason"], on_chat),
                Responses => assert_eq!(got["incomplete_details"]["reason"].as_str(), on_responses),
                Messages => assert_eq!(got["stop_reason"], on_messages),
            }
        }
    }
}

#[test]
fn text_is_cut_at_a_stop_string_that_the_upstream_cannot_take() {
    let body = asking(Messages, json!({"stop_sequences": ["</verdict>"]}));
    let (sent, replies) = translated(&body, Messages, Responses);
    assert!(!sent.to_string().contains("verdict"));
    let said = [text("yes</verdict> because"), Said::Call("find", json!({}))];
    let message = whole(&replies, &upstream::reply(Responses, &said, Ending::Length));
    assert_eq!(message["content"], json!([{"type": "text", "text": "yes"}]));
    assert_eq!(
        [&message["stop_reason"], &message["stop_sequence"]],
        ["stop_sequence", "</verdict>"]
    );
}

#[test]
fn a_models_refusal_arrives_as_text_with_its_stop_reason() {
    let refusal = json!({"type": "message", "content": [{"type": "refusal", "refusal": "No."}]});
    for (upstream, reply) in [
        (Chat, json!({"choices": [{"message": {"refusal": "No."}, "finish_reason": "stop"}]})),
        (Responses, json!({"output": [refusal], "status": "completed"})),
    ] {
        let message =
            whole(&translated(&asking(Messages, json!({})), Messages, upstream).1, &reply);
        assert_eq!([&message["content"][0]["text"], &message["stop_reason"]], ["No.", "refusal"]);
    }
}

#[test]
fn broken_arguments_do_not_break_the_reply() {
    let call = json!({"id": "c", "function": {"name": "find", "arguments": "{\"q\": \"cut"}});
    let reply =
        json!({"choices": [{"message": {"tool_calls": [call]}, "finish_reason": "length"}]});
    let got = |client| whole(&translated(&asking(client, json!({})), client, Chat).1, &reply);
    assert_eq!(got(Messages)["content"][0]["input"], json!({"invalid_json": "{\"q\": \"cut"}));
    assert_eq!(got(Responses)["output"][0]["status"], "incomplete");
}

#[test]
fn tokens_are_counted_where_the_upstream_can() {
    let body = asking(Messages, json!({"system": "Be brief."})).to_string();
    let count = |upstream| {
        translate::count_request(body.as_bytes(), Messages, upstream, &Target::new("gpt-5.6"))
    };
    let sent: Value = serde_json::from_slice(&count(Responses).unwrap().unwrap()).unwrap();
    assert_eq!(
        Vec::from_iter(sent.as_object().unwrap().keys()),
        ["model", "instructions", "input"]
    );
    assert_eq!(count(Chat), Ok(None));
    let counted = translate::count_reply(br#"{"input_tokens": 12}"#, Responses).unwrap();
    assert_eq!(counted, br#"{"object":"response.input_tokens","input_tokens":12}"#);
}
