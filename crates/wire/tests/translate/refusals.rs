use fastrand::Rng;

use crate::*;

fn part(client: Surface, part: Value) -> Value {
    json!({client.entries_field(): [user("Hi"), user(json!([part]))]})
}

#[test]
fn what_has_no_counterpart_or_is_malformed_is_refused_by_name() {
    let function = |schema: Value| json!([{"type": "function", "function": {"name": "f", "parameters": schema}}]);
    let by_url =
        json!({"type": "document", "source": {"type": "url", "url": "https://example.com/a.pdf"}});
    let cases = [
        (Chat, Messages, json!({"n": 2}), "n"),
        (Chat, Responses, json!({"logprobs": true}), "logprobs"),
        (Chat, Messages, json!({"logit_bias": {"1": 5}}), "logit_bias"),
        (Chat, Messages, json!({"modalities": ["text", "audio"]}), "modalities"),
        (Chat, Messages, json!({"web_search_options": {}}), "web_search_options"),
        (Chat, Messages, json!({"response_format": {"type": "json_object"}}), "response_format"),
        (
            Chat,
            Messages,
            json!({"tools": function(json!({"anyOf": []}))}),
            "tools[0].function.parameters.anyOf",
        ),
        (Chat, Messages, json!({"max_tokens": "many"}), "max_tokens"),
        (Chat, Messages, json!({"messages": null}), "messages"),
        (Chat, Messages, json!({"messages": [{"role": "tool"}]}), "messages[0].tool_call_id"),
        (
            Chat,
            Messages,
            json!({"messages": [{"role": "narrator", "content": "x"}]}),
            "messages[0].role",
        ),
        (Chat, Messages, part(Chat, json!({"type": "input_audio"})), "messages[1].content[0]"),
        (
            Chat,
            Messages,
            part(Chat, json!({"type": "file", "file": {"file_id": "f"}})),
            "messages[1].content[0].file.file_id",
        ),
        (
            Chat,
            Messages,
            part(
                Chat,
                json!({"type": "image_url", "image_url": {"url": "data:image/bmp;base64,AA"}}),
            ),
            "messages[1].content[0]",
        ),
        (Responses, Messages, json!({"previous_response_id": "resp_1"}), "previous_response_id"),
        (Responses, Chat, json!({"background": true}), "background"),
        (Responses, Chat, json!({"tools": [{"type": "web_search"}]}), "tools[0]"),
        (Responses, Chat, json!({"input": [{"id": "msg_1"}]}), "input[0]"),
        (Responses, Messages, json!({"input": [{"type": "compaction"}]}), "input[0]"),
        (Messages, Chat, json!({"guardrails": ["x"]}), "guardrails"),
        (Messages, Chat, json!({"mcp_servers": [{}]}), "mcp_servers"),
        (
            Messages,
            Responses,
            json!({"tools": [{"type": "web_search_20250305", "name": "web_search"}]}),
            "tools[0]",
        ),
        (
            Messages,
            Responses,
            json!({"messages": [user("Hi"), {"role": "assistant", "content": "{"}]}),
            "messages[1]",
        ),
        (
            Messages,
            Responses,
            part(Messages, json!({"type": "document", "citations": {"enabled": true}})),
            "messages[1].content[0].citations",
        ),
        (Messages, Chat, part(Messages, by_url), "messages[1].content[0].source"),
    ];
    for (client, upstream, fields, field) in cases {
        let error =
            attempt(&asking(client, fields), client, upstream, &Target::new(usual_model(upstream)))
                .unwrap_err();
        assert_eq!(error.field(), Some(field));
        assert!(error.to_string().starts_with(&format!("`{field}` ")), "{error}");
    }
}

#[test]
fn a_forced_call_is_refused_only_for_models_that_ban_it() {
    let body = asking(
        Chat,
        json!({"tools": [{"type": "function", "function": {"name": "f"}}], "tool_choice": "required"}),
    );
    let refused = |model| attempt(&body, Chat, Messages, &Target::new(model)).is_err();
    let models = ["claude-sonnet-5", "claude-haiku-5-5", "claude-sonnet-5-5", "claude-fable-5-1"];
    assert_eq!(models.map(refused), [false, false, true, true]);
}

#[test]
fn defaults_and_hints_are_dropped_and_the_hints_reported() {
    let fields = json!({"n": 1, "logprobs": false, "logit_bias": {}, "modalities": ["text"], "seed": 7, "temperature": 0.2});
    let (sent, replies) = translated(&asking(Chat, fields), Chat, Messages);
    assert_eq!(sent, translated(&asking(Chat, json!({})), Chat, Messages).0);
    assert_eq!(replies.dropped(), ["seed", "temperature"]);
}

#[test]
fn drop_params_lets_options_go_but_never_history() {
    let target = Target { drop_params: true, ..Target::new("claude-sonnet-5") };
    let send = |fields| attempt(&asking(Responses, fields), Responses, Messages, &target);
    let (_, replies) = send(json!({"top_logprobs": 2, "tools": [{"type": "web_search"}]})).unwrap();
    assert_eq!(replies.dropped(), ["top_logprobs", "tools[0]"]);
    assert_eq!(send(json!({"conversation": "c"})).unwrap_err().field(), Some("conversation"));
}

#[test]
fn a_body_that_is_no_object_is_refused() {
    for body in [&b""[..], b"[]", b"{\"a\":", b"\xff", &[b'['; 10_000]] {
        let error = translate::request(body, Chat, Messages, &Target::new("m")).unwrap_err();
        assert!(matches!(error, Error::Unreadable(_)));
    }
}

/// Puts a value of another kind somewhere within `value`.
fn damage(value: &mut Value, rng: &mut Rng) {
    let mut members: Vec<_> = match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(fields) => fields.values_mut().collect(),
        _ => Vec::new(),
    };
    if members.is_empty() {
        return;
    }
    let member = members.swap_remove(rng.usize(..members.len()));
    if (member.is_array() || member.is_object()) && rng.u8(..6) > 0 {
        return damage(member, rng);
    }
    let odd = json!([
        null,
        true,
        -1,
        1e300,
        "",
        "\\",
        "data:é\";base64,",
        "germane-seal.1.thinking.1.é",
        [],
        [[]],
        {}
    ]);
    *member = rng.choice(items(&odd)).unwrap().clone();
}

#[test]
fn a_damaged_request_is_refused_by_name_or_becomes_valid_json() {
    let mut refused = 0;
    for (client, upstream) in directions() {
        for seed in 0..400 {
            let rng = &mut Rng::with_seed(seed);
            let mut body =
                if rng.bool() { requests::conversation(client) } else { agents::request(client) };
            (0..rng.u8(1..4)).for_each(|_| damage(&mut body, rng));
            if let Err(error) =
                attempt(&body, client, upstream, &Target::new(usual_model(upstream)))
            {
                assert!(error.field().is_some_and(|field| !field.is_empty()), "{error}");
                refused += 1;
            }
        }
    }
    assert!(refused > 0);
}
