use crate::*;

const PNG: &str = "data:image/png;base64,iVBO";
const PDF: &str = "data:application/pdf;base64,JVBE";

fn schema() -> Value {
    json!({"type": "object", "properties": {"q": {"type": "string"}}, "required": ["q"], "additionalProperties": false})
}

/// One and the same request in the spelling of each API.
pub fn conversation(surface: Surface) -> Value {
    let (question, arguments) = ("Which \"fee\"?\n", "{\"q\":\"é\"}");
    match surface {
        Chat => json!({
            "messages": [
                {"role": "system", "content": "Be brief."},
                user(json!([
                    {"type": "text", "text": question},
                    {"type": "image_url", "image_url": {"url": PNG}},
                    {"type": "file", "file": {"filename": "document.pdf", "file_data": PDF}},
                ])),
                {"role": "assistant", "content": "Wait.", "tool_calls": [
                    {"id": "a", "type": "function", "function": {"name": "find", "arguments": arguments}},
                    {"id": "b", "type": "function", "function": {"name": "find", "arguments": "{}"}},
                ]},
                {"role": "tool", "tool_call_id": "a", "content": "3%"},
                {"role": "tool", "tool_call_id": "b", "content": "none"},
                user("And?"),
            ],
            "tools": [{"type": "function", "function": {"name": "find", "description": "Finds.", "parameters": schema(), "strict": true}}],
            "tool_choice": {"type": "function", "function": {"name": "find"}},
            "parallel_tool_calls": false,
            "response_format": {"type": "json_schema", "json_schema": {"name": "response", "schema": schema(), "strict": true}},
            "max_tokens": 500, "temperature": 0.5, "stream": true, "stream_options": {"include_usage": true},
        }),
        Responses => json!({
            "instructions": "Be brief.",
            "input": [
                {"type": "message", "role": "user", "content": [
                    {"type": "input_text", "text": question},
                    {"type": "input_image", "image_url": PNG, "detail": "auto"},
                    {"type": "input_file", "filename": "document.pdf", "file_data": PDF},
                ]},
                {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Wait."}]},
                {"type": "function_call", "call_id": "a", "name": "find", "arguments": arguments},
                {"type": "function_call", "call_id": "b", "name": "find", "arguments": "{}"},
                {"type": "function_call_output", "call_id": "a", "output": "3%"},
                {"type": "function_call_output", "call_id": "b", "output": "none"},
                {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "And?"}]},
            ],
            "tools": [{"type": "function", "name": "find", "description": "Finds.", "parameters": schema(), "strict": true}],
            "tool_choice": {"type": "function", "name": "find"},
            "parallel_tool_calls": false,
            "text": {"format": {"type": "json_schema", "name": "response", "schema": schema(), "strict": true}},
            "max_output_tokens": 500, "temperature": 0.5, "stream": true, "store": false,
        }),
        Messages => json!({
            "system": [{"type": "text", "text": "Be brief."}],
            "messages": [
                user(json!([
                    {"type": "text", "text": question},
                    {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "iVBO"}},
                    {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": "JVBE"}},
                ])),
                {"role": "assistant", "content": [
                    {"type": "text", "text": "Wait."},
                    {"type": "tool_use", "id": "a", "name": "find", "input": {"q": "é"}},
                    {"type": "tool_use", "id": "b", "name": "find", "input": {}},
                ]},
                user(json!([
                    {"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": "3%"}]},
                    {"type": "tool_result", "tool_use_id": "b", "content": [{"type": "text", "text": "none"}]},
                    {"type": "text", "text": "And?"},
                ])),
            ],
            "tools": [{"name": "find", "description": "Finds.", "input_schema": schema(), "strict": true}],
            "tool_choice": {"type": "tool", "name": "find", "disable_parallel_tool_use": true},
            "output_config": {"format": {"type": "json_schema", "schema": schema()}},
            "max_tokens": 500, "temperature": 0.5, "stream": true,
        }),
    }
}

fn sent(client: Surface, upstream: Surface, model: &str, fields: Value) -> Value {
    attempt(&asking(client, fields), client, upstream, &Target::new(model)).unwrap().0
}

fn to_claude(fields: Value) -> Value {
    sent(Chat, Messages, "claude-sonnet-5", fields)
}

fn call(id: &str, arguments: &str) -> Value {
    let function = json!({"name": "find", "arguments": arguments});
    json!({"role": "assistant", "tool_calls": [{"id": id, "type": "function", "function": function}]})
}

fn result(id: &str) -> Value {
    json!({"role": "tool", "tool_call_id": id, "content": "3%"})
}

/// The paths of the objects that carry a breakpoint.
fn breakpoints(value: &Value, path: &str) -> Vec<String> {
    match value {
        Value::Object(fields) if fields.contains_key("cache_control") => vec![path.to_owned()],
        Value::Object(fields) => {
            fields.iter().flat_map(|(name, v)| breakpoints(v, &format!("{path}/{name}"))).collect()
        }
        _ => (0..)
            .zip(items(value))
            .flat_map(|(at, v)| breakpoints(v, &format!("{path}/{at}")))
            .collect(),
    }
}

#[test]
fn a_conversation_becomes_the_same_one_in_the_upstreams_spelling() {
    for (client, upstream) in directions() {
        let (sent, replies) =
            attempt(&conversation(client), client, upstream, &Target::new("local")).unwrap();
        let compared = ["model", "cache_control", "title"]
            .iter()
            .fold(sent.clone(), |sent, name| without(name, &sent));
        assert_eq!(compared, conversation(upstream), "{client:?} on {upstream:?}");
        assert_eq!((&sent["model"], replies.dropped()), (&json!("local"), &[][..]));
    }
}

#[test]
fn a_longer_conversation_starts_with_the_shorter_ones_translation() {
    for (client, upstream) in directions() {
        let short = conversation(client);
        let mut long = short.clone();
        let more = [
            json!({"role": "assistant", "content": "3%."}),
            user("Why?"),
            json!({"role": "system", "content": "Hurry."}),
        ];
        long[client.entries_field()].as_array_mut().unwrap().extend(more);
        let [short, mut long] = [short, long]
            .map(|body| without("cache_control", &translated(&body, client, upstream).0));
        let entries = long[upstream.entries_field()].as_array_mut().unwrap();
        assert!(entries.last().unwrap().to_string().contains("Hurry."));
        entries.truncate(items(&short[upstream.entries_field()]).len());
        assert_eq!(long.to_string(), short.to_string());
    }
}

#[test]
fn strings_and_numbers_keep_their_spelling() {
    let (text, schema) = (
        r#""\ud83d \u00e9\/""#,
        r#"{"type":"object","properties":{},"default":1.10,"x":9007199254740993}"#,
    );
    let tool = format!(r#"{{"type":"function","function":{{"name":"f","parameters":{schema}}}}}"#);
    let body = format!(r#"{{"messages":[{{"role":"user","content":{text}}}],"tools":[{tool}]}}"#);
    for upstream in [Responses, Messages] {
        let (sent, _) =
            translate::request(body.as_bytes(), Chat, upstream, &Target::new("m")).unwrap();
        let sent = String::from_utf8(sent).unwrap();
        assert!(sent.contains(text) && sent.contains(schema), "{sent}");
    }
}

#[test]
fn anthropic_is_asked_to_cache_the_preamble_and_the_last_two_turns() {
    let (sent, _) = translated(&conversation(Chat), Chat, Messages);
    assert_eq!(
        breakpoints(&sent, ""),
        ["/tools/0", "/system/0", "/messages/0/content/2", "/messages/2/content/2"]
    );
}

#[test]
fn a_clients_own_breakpoints_stay_where_they_are() {
    let hour = json!({"type": "ephemeral", "ttl": "1h"});
    let parts = json!([{"type": "text", "text": "A book.", "cache_control": hour}, {"type": "text", "text": "Who?"}]);
    let sent = to_claude(json!({"messages": [user(parts)]}));
    assert_eq!(breakpoints(&sent, ""), ["/messages/0/content/0"]);
    assert_eq!(sent["messages"][0]["content"][0]["cache_control"], hour);

    let marked =
        json!({"type": "text", "text": "a", "prompt_cache_breakpoint": {"mode": "explicit"}});
    let output = json!({"role": "tool", "tool_call_id": "a", "content": [marked]});
    let sent = to_claude(json!({"messages": [user(vec![marked; 5]), call("a", ""), output]}));
    let kept = [
        "/messages/0/content/2",
        "/messages/0/content/3",
        "/messages/0/content/4",
        "/messages/2/content/0",
    ];
    assert_eq!(breakpoints(&sent, ""), kept);
}

#[test]
fn what_anthropic_would_refuse_is_mended() {
    let messages = json!([
        user(" \n\u{a0}\u{b}"), {"role": "assistant", "content": ""}, call("find:0", ""), result("find:0"),
        call("find:0", "{\"q\": "), {"role": "developer", "content": "Hurry."}, result("find:0"),
    ]);
    let sent = to_claude(json!({"messages": messages}));
    let content = each(&sent["messages"], "content");
    assert_eq!(
        each(&sent["messages"], "role"),
        json!(["user", "assistant", "user", "assistant", "user"])
    );
    assert_eq!(each(&content[0], "text"), json!(["(empty message)"]));
    assert_eq!(
        [&content[1][0]["input"], &content[3][0]["input"]],
        [&json!({}), &json!({"invalid_json": "{\"q\": "})]
    );
    assert_eq!(each(&content[4], "type"), json!(["tool_result", "text"]));
    let ids = [1, 3].map(|at| content[at][0]["id"].as_str().unwrap());
    assert_eq!([&content[2][0]["tool_use_id"], &content[4][0]["tool_use_id"]], ids);
    assert!(ids[0] != ids[1] && ids.iter().all(|id| id.starts_with("find_0_")));
}

#[test]
fn legacy_function_calls_are_paired_by_position() {
    let called = json!({"role": "assistant", "function_call": {"name": "find", "arguments": "{}"}});
    let messages =
        json!([user("Hi"), called, {"role": "function", "name": "find", "content": null}]);
    let sent = to_claude(
        json!({"messages": messages, "functions": [{"name": "find"}], "function_call": {"name": "find"}}),
    );
    assert_eq!(
        [
            &sent["messages"][1]["content"][0]["id"],
            &sent["messages"][2]["content"][0]["tool_use_id"]
        ],
        ["call_1"; 2]
    );
    assert_eq!(sent["tools"][0]["input_schema"], json!({"type": "object", "properties": {}}));
    assert_eq!(
        sent["tool_choice"],
        json!({"type": "tool", "name": "find", "disable_parallel_tool_use": true})
    );
}

#[test]
fn a_result_keeps_its_image_and_its_failure() {
    let image =
        json!({"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}});
    let id = "x".repeat(70);
    let messages = json!({"messages": [
        user("Hi"),
        {"role": "assistant", "content": [{"type": "tool_use", "id": id, "name": "shoot", "input": {}}]},
        user(json!([{"type": "tool_result", "tool_use_id": id, "is_error": true, "content": [image]}])),
    ]});
    let chat = &sent(Messages, Chat, "m", messages.clone())["messages"];
    assert_eq!(chat[2]["tool_call_id"], chat[1]["tool_calls"][0]["id"]);
    assert_eq!(chat[2]["tool_call_id"].as_str().unwrap().len(), 40);
    assert!(chat[2]["content"].as_str().unwrap().starts_with("The tool call failed."));
    assert_eq!(
        chat[3],
        user(json!([{"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}]))
    );
    let output = &sent(Messages, Responses, "m", messages)["input"][2]["output"];
    assert_eq!(each(output, "type"), json!(["input_text", "input_image"]));
}

#[test]
fn text_documents_and_search_results_become_text() {
    let blocks = json!([
        {"type": "document", "title": "Terms", "source": {"type": "text", "media_type": "text/plain", "data": "3%"}},
        {"type": "search_result", "title": "Fees", "source": "wiki", "content": [{"type": "text", "text": "4%"}]},
    ]);
    let sent = sent(Messages, Chat, "m", json!({"messages": [user(blocks)]}));
    assert_eq!(sent["messages"], json!([user("Terms\n\n3%\n\nFees\n\nwiki\n\n4%")]));
}

#[test]
fn tool_choices_keep_their_meaning() {
    let tools =
        json!(["a", "b"].map(|name| json!({"type": "function", "function": {"name": name}})));
    let choose = |choice: Value| to_claude(json!({"tools": tools, "tool_choice": choice}));
    for (choice, expected) in [
        ("auto", Value::Null),
        ("none", json!({"type": "none"})),
        ("required", json!({"type": "any"})),
    ] {
        assert_eq!(choose(choice.into())["tool_choice"], expected);
    }
    let narrowed = choose(
        json!({"type": "allowed_tools", "allowed_tools": {"mode": "required", "tools": [tools[1]]}}),
    );
    assert_eq!(
        (each(&narrowed["tools"], "name"), &narrowed["tool_choice"]["type"]),
        (json!(["b"]), &json!("any"))
    );
    let alone = sent(
        Messages,
        Chat,
        "m",
        json!({"tool_choice": {"type": "auto", "disable_parallel_tool_use": true}}),
    );
    assert_eq!(alone, sent(Messages, Chat, "m", json!({})));
}

#[test]
fn strictness_is_asked_for_only_where_it_can_be_enforced() {
    let tool = |name: String, schema: Value| json!({"type": "function", "function": {"name": name, "parameters": schema, "strict": true}});
    let mut bounded = schema();
    bounded["properties"]["q"]["maxLength"] = 9.into();
    let tools: Value = [tool("bounded".into(), bounded)]
        .into_iter()
        .chain((0..21).map(|n| tool(format!("t{n}"), schema())))
        .collect();
    let (to_claude, replies) = translated(&asking(Chat, json!({"tools": tools})), Chat, Messages);
    assert_eq!(replies.dropped(), ["tools[0].function.strict", "tools[21].function.strict"]);
    assert_eq!(items(&to_claude["tools"]).iter().filter(|tool| tool["strict"] == true).count(), 20);

    let tools =
        json!([{"name": "f", "input_schema": without("required", &schema()), "strict": true}]);
    assert_eq!(
        sent(Messages, Responses, "gpt-5.6", json!({"tools": tools}))["tools"][0]["strict"],
        false
    );
}

#[test]
fn an_output_schema_is_closed_for_anthropic() {
    let nested = json!({"type": "object", "properties": {"rows": {"type": "array", "items": schema()}}, "additionalProperties": false});
    let format = json!({"type": "json_schema", "json_schema": {"name": "n", "schema": without("additionalProperties", &nested)}});
    assert_eq!(
        to_claude(json!({"response_format": format}))["output_config"]["format"]["schema"],
        nested
    );
}

#[test]
fn effort_becomes_the_thinking_that_each_claude_takes() {
    let adaptive = json!({"type": "adaptive", "display": "summarized"});
    for (model, effort, max_tokens, thinking, expected_effort) in [
        ("claude-sonnet-5", "minimal", 100, adaptive.clone(), json!("low")),
        ("claude-sonnet-5", "none", 100, json!({"type": "disabled"}), Value::Null),
        ("claude-opus-5-5", "none", 100, adaptive, json!("low")),
        ("claude-sonnet-4-6", "xhigh", 100, json!({"type": "adaptive"}), json!("high")),
        (
            "claude-haiku-4-5",
            "high",
            6000,
            json!({"type": "enabled", "budget_tokens": 3000}),
            Value::Null,
        ),
        ("claude-haiku-4-5", "high", 1000, Value::Null, Value::Null),
    ] {
        let sent = sent(
            Chat,
            Messages,
            model,
            json!({"reasoning_effort": effort, "max_tokens": max_tokens}),
        );
        assert_eq!(
            (&sent["thinking"], &sent["output_config"]["effort"]),
            (&thinking, &expected_effort),
            "{model}"
        );
    }
}

#[test]
fn thinking_becomes_the_effort_that_each_openai_model_takes() {
    let thinking = json!({"thinking": {"type": "enabled", "budget_tokens": 20_000}, "max_tokens": 1, "temperature": 0});
    let reasoner = sent(Messages, Responses, "gpt-5.6", thinking.clone());
    assert_eq!(reasoner["reasoning"], json!({"effort": "high", "summary": "auto"}));
    assert_eq!((&reasoner["max_output_tokens"], reasoner.get("temperature")), (&json!(16), None));
    let plain = sent(Messages, Chat, "gpt-4.1", thinking);
    assert_eq!(
        (plain.get("reasoning_effort"), &plain["temperature"], &plain["max_completion_tokens"]),
        (None, &json!(0), &json!(1))
    );
    let with_tools = json!({"output_config": {"effort": "max"}, "tools": [{"name": "f"}]});
    assert_eq!(sent(Messages, Chat, "gpt-5.1", with_tools.clone())["reasoning_effort"], "high");
    assert_eq!(sent(Messages, Chat, "gpt-5.6", with_tools)["reasoning_effort"], "none");
}

#[test]
fn limits_and_sampling_fit_the_model() {
    let old = sent(
        Chat,
        Messages,
        "claude-haiku-4-5",
        json!({"temperature": 1.7, "top_p": 0.9, "stop": "END", "user": "u1"}),
    );
    assert_eq!(
        (&old["temperature"], old.get("top_p"), &old["max_tokens"]),
        (&json!(1), None, &json!(32_000))
    );
    assert_eq!(
        (&old["stop_sequences"], &old["metadata"]),
        (&json!(["END"]), &json!({"user_id": "u1"}))
    );
    let small = Target { max_output_tokens: Some(800), ..Target::new("m") };
    for fields in [json!({}), json!({"max_tokens": 9000})] {
        assert_eq!(
            attempt(&asking(Chat, fields), Chat, Messages, &small).unwrap().0["max_tokens"],
            800
        );
    }
}
