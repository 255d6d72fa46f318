//! Requests in the shapes that coding agents send: Claude Code, Codex, and a plain loop on Chat.

use crate::upstream::{self, Ending, Said};
use crate::*;

pub fn request(client: Surface) -> Value {
    let schema = json!({"type": "object", "properties": {"q": {"type": "string"}}});
    let mark = json!({"type": "ephemeral"});
    let thinking = json!({"type": "thinking", "thinking": "", "signature": "sig"});
    let function = |name: &str| json!({"type": "function", "name": name, "strict": false, "parameters": schema});
    match client {
        Chat => json!({
            "model": "alias", "thinking": {"type": "enabled", "budget_tokens": 2000},
            "messages": [
                {"role": "user", "name": "ann", "content": "Hi", "cache_control": mark},
                {"role": "assistant", "content": "é, yes", "thinking_blocks": [thinking, {"follows": [2, "call"], "data": "d"}]},
                user("Go on."),
            ],
        }),
        Messages => json!({
            "model": "alias", "max_tokens": 32_000, "stream": true,
            "system": [
                {"type": "text", "text": "x-anthropic-billing-header: cc_version=1"},
                {"type": "text", "text": "You edit code.", "cache_control": mark},
            ],
            "messages": [
                user("Fix it."),
                {"role": "system", "content": "It is Monday.", "output_config": {"effort": "low"}},
                {"role": "assistant", "content": [thinking, {"type": "tool_use", "id": "a", "name": "Search", "input": {}}]},
                user(json!([{"type": "tool_result", "tool_use_id": "a", "content": [{"type": "tool_reference", "tool_name": "Found"}]}])),
                {"role": "system", "content": []},
            ],
            "tools": [
                {"name": "Search", "input_schema": schema},
                {"name": "Found", "input_schema": schema, "defer_loading": true},
                {"name": "Unused", "input_schema": schema, "defer_loading": true},
            ],
            "metadata": {"user_id": json!({"device_id": "7".repeat(64)}).to_string()},
            "thinking": {"type": "adaptive", "display": "omitted"},
            "context_management": {"edits": [{"type": "clear_thinking_20251015", "keep": "all"}]},
            "output_config": {"effort": "high"},
        }),
        Responses => json!({
            "model": "alias", "stream": true, "store": false, "tool_choice": "auto", "parallel_tool_calls": true,
            "input": [
                {"type": "additional_tools", "role": "developer", "tools": [
                    {"type": "namespace", "name": "functions", "description": "", "tools": [
                        {"type": "custom", "name": "exec", "format": {"type": "grammar", "syntax": "lark", "definition": "start: /.+/"}},
                    ]},
                    {"type": "namespace", "name": "team", "description": "Other agents.", "tools": [function("spawn")]},
                ]},
                {"type": "message", "role": "developer", "content": [{"type": "input_text", "text": "You edit code."}]},
                user("Fix it."),
                {"type": "reasoning", "id": "rs_1", "summary": [], "content": null, "encrypted_content": "blob"},
                {"type": "custom_tool_call", "call_id": "a", "name": "exec", "input": "say(\"hi\")"},
                {"type": "custom_tool_call_output", "call_id": "a", "output": [{"type": "input_text", "text": "hi"}]},
                {"type": "tool_search_call", "call_id": "b", "execution": "client", "arguments": {"q": "goals"}},
                {"type": "tool_search_output", "call_id": "b", "execution": "client", "tools": [
                    {"type": "namespace", "name": "goals", "description": "Goals.", "tools": [function("get")]},
                ]},
                {"type": "function_call", "call_id": "c", "namespace": "goals", "name": "get", "arguments": "{}"},
                {"type": "function_call_output", "call_id": "c", "output": "none"},
            ],
            "tools": [
                {"type": "tool_search", "execution": "client", "description": "Finds tools.", "parameters": schema},
                {"type": "web_search", "external_web_access": false},
            ],
            "reasoning": {"effort": "low", "context": "all_turns"}, "include": ["reasoning.encrypted_content"],
            "prompt_cache_key": "thread", "text": {"verbosity": "low"}, "client_metadata": {"turn_id": "1"},
        }),
    }
}

#[test]
fn claude_code_is_served_from_openai() {
    let (sent, replies) = translated(&request(Messages), Messages, Responses);
    assert_eq!(sent["instructions"], "You edit code.");
    assert_eq!(each(&sent["input"], "role"), json!(["user", "developer", null, null]));
    assert_eq!(sent["input"][3]["output"], "The tool Found can now be called.");
    assert_eq!(each(&sent["tools"], "name"), json!(["Search", "Found"]));
    assert_eq!((&sent["reasoning"], &sent["store"]), (&json!({"effort": "low"}), &json!(false)));
    assert_eq!(sent["safety_identifier"].as_str().unwrap().len(), 64);
    assert_eq!(replies.dropped(), ["context_management"]);
}

#[test]
fn an_open_model_gets_one_system_message_and_no_role_twice() {
    let (sent, _) = translated(&request(Messages), Messages, Chat);
    assert_eq!(each(&sent["messages"], "role"), json!(["system", "user", "assistant", "tool"]));
    assert_eq!(sent["messages"][1]["content"], "Fix it.\n\nIt is Monday.");
}

#[test]
fn codex_is_served_from_anthropic() {
    let (sent, replies) = translated(&request(Responses), Responses, Messages);
    let (tools, content) = (&sent["tools"], each(&sent["messages"], "content"));
    assert_eq!(each(tools, "name"), json!(["tool_search", "exec", "team__spawn", "goals__get"]));
    assert_eq!(each(tools, "defer_loading"), json!([null, null, null, true]));
    assert_eq!(tools[1]["description"], "The input must follow this lark grammar:\n\nstart: /.+/");
    assert_eq!(tools[2]["description"], "Other agents.");
    assert_eq!(
        content[1],
        json!([{"type": "tool_use", "id": "a", "name": "exec", "input": {"input": "say(\"hi\")"}}])
    );
    assert_eq!(
        content[4][0]["content"],
        json!([{"type": "tool_reference", "tool_name": "goals__get"}])
    );
    assert_eq!(content[5][0]["name"], "goals__get");
    assert_eq!(replies.dropped(), ["client_metadata", "tools[1]", "text.verbosity"]);
}

#[test]
fn codex_gets_its_calls_back_in_the_kinds_it_declared() {
    let said = [
        Said::Call("exec", json!({"input": "say(\"é\")\n"})),
        Said::Call("team__spawn", json!({})),
        Said::Call("tool_search", json!({"q": "more"})),
    ];
    for upstream in [Chat, Messages] {
        let (_, replies) = translated(&request(Responses), Responses, upstream);
        let output = &whole(&replies, &upstream::reply(upstream, &said, Ending::Normal))["output"];
        assert_eq!(
            each(output, "type"),
            json!(["custom_tool_call", "function_call", "tool_search_call"])
        );
        assert_eq!(each(output, "name"), json!(["exec", "spawn", null]));
        assert_eq!(each(output, "namespace"), json!(["functions", "team", null]));
        assert_eq!(
            (&output[0]["input"], &output[2]["arguments"]),
            (&json!("say(\"é\")\n"), &json!({"q": "more"}))
        );
    }
}

#[test]
fn long_tool_names_that_differ_at_the_end_stay_apart_and_come_back() {
    let names = ["a", "b"].map(|end| format!("mcp__{}.{end}", "x".repeat(70)));
    let tools = json!(names.each_ref().map(|name| json!({"name": name})));
    let (sent, replies) =
        translated(&asking(Messages, json!({"tools": tools})), Messages, Responses);
    for (tool, name) in items(&sent["tools"]).iter().zip(&names) {
        assert_eq!(tool["name"].as_str().unwrap().len(), 64);
        let call =
            json!({"type": "function_call", "call_id": "c", "name": tool["name"], "arguments": ""});
        assert_eq!(&whole(&replies, &json!({"output": [call]}))["content"][0]["name"], name);
    }
    assert_eq!(items(&sent["tools"]).len(), 2);
}

#[test]
fn a_named_speaker_stays_named() {
    let (sent, _) = translated(&request(Chat), Chat, Messages);
    assert_eq!(each(&sent["messages"][0]["content"], "text"), json!(["ann:", "Hi"]));
}

#[test]
fn flattening_a_namespace_does_not_multiply_the_request() {
    let tools: Value =
        (0..500).map(|n| json!({"type": "function", "name": format!("t{n}")})).collect();
    let description = "Sells fruit. ".repeat(2000);
    let shop =
        json!({"type": "namespace", "name": "shop", "description": description, "tools": tools});
    let body = asking(Responses, json!({"tools": [shop]}));
    let sent = translated(&body, Responses, Messages).0;
    assert_eq!(sent["tools"][0]["description"], description);
    assert!(sent.to_string().len() < 2 * body.to_string().len());
}
