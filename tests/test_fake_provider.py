"""The fake provider is faithful enough for the official SDKs, and as strict as the real ones."""

import json
import subprocess
import sys
from pathlib import Path

import anthropic
import httpx
import openai
import pytest
from fake_provider import (
    Call,
    CustomCall,
    Drop,
    Event,
    FakeProvider,
    Hang,
    LockStep,
    RedactedThinking,
    Reply,
    Status,
    Text,
    Thinking,
    WebSearch,
)

PATHS = {"chat": "/v1/chat/completions", "messages": "/v1/messages", "responses": "/v1/responses"}
VERSION = {"anthropic-version": "2023-06-01"}
ASK = {"role": "user", "content": "What is the fee?"}
SCHEMA = {"type": "object", "properties": {"q": {"type": "string"}}}
TURN = [Thinking("Search first."), Text("Looking 🔎 수수료"), Call("search", {"q": "fee é"})]
LONG = "The fee is three percent. " * 400
every_surface = pytest.mark.parametrize("surface", PATHS)


@pytest.fixture
def claude(provider):
    return anthropic.Anthropic(base_url=provider.url, api_key="key", max_retries=0)


@pytest.fixture
def gpt(provider):
    return openai.OpenAI(base_url=provider.openai_url, api_key="key", max_retries=0)


def body_for(surface, **fields):
    basic = {
        "chat": {"model": "gpt-5.6", "messages": [ASK]},
        "messages": {"model": "claude-sonnet-5-5", "max_tokens": 2000, "messages": [ASK]},
        "responses": {"model": "gpt-5.6", "input": [ASK]},
    }
    return basic[surface] | fields


def post(provider, surface, timeout=20, **fields):
    body = body_for(surface, **fields)
    return httpx.post(provider.url + PATHS[surface], json=body, headers=VERSION, timeout=timeout)


def open_stream(provider, surface):
    body = body_for(surface, stream=True)
    return httpx.stream("POST", provider.url + PATHS[surface], json=body, headers=VERSION)


def user(*blocks):
    return {"role": "user", "content": list(blocks)}


def assistant(*blocks):
    return {"role": "assistant", "content": list(blocks)}


def text(value, **fields):
    return {"type": "text", "text": value, **fields}


def test_the_anthropic_sdk_accumulates_the_whole_message(provider, claude):
    parts = [RedactedThinking(), WebSearch("fees"), Event("novel", {"type": "novel"}), *TURN]
    provider.script(Reply(*parts, Call("now"), chunk_bytes=3))
    with claude.messages.stream(**body_for("messages")) as stream:
        message = stream.get_final_message()
    whole = anthropic.types.Message.model_validate(provider.requests[0].reply)
    assert message.model_dump(exclude_none=True) == whole.model_dump(exclude_none=True)
    assert [block.type for block in message.content] == [
        *("redacted_thinking", "server_tool_use", "web_search_tool_result"),
        *("thinking", "text", "tool_use", "tool_use"),
    ]
    assert (message.content[5].input, message.stop_reason) == ({"q": "fee é"}, "tool_use")


def test_the_openai_sdk_accumulates_the_whole_completion(provider, gpt):
    provider.script(Reply(*TURN, Call("now"), chunk_bytes=3))
    usage = {"include_usage": True}
    with gpt.chat.completions.stream(**body_for("chat", stream_options=usage)) as stream:
        completion = stream.get_final_completion()
    whole = openai.types.chat.ChatCompletion.model_validate(provider.requests[0].reply)
    choice = completion.choices[0]
    assert (choice.message.content, choice.finish_reason) == ("Looking 🔎 수수료", "tool_calls")
    assert [(call.id, call.function.arguments) for call in choice.message.tool_calls] == [
        (call.id, call.function.arguments) for call in whole.choices[0].message.tool_calls
    ]
    assert completion.usage == whole.usage


def test_the_openai_sdk_follows_a_response_stream(provider, gpt):
    provider.script(Reply(WebSearch("fees"), *TURN, CustomCall("patch", "a\nb"), chunk_bytes=3))
    with gpt.responses.stream(**body_for("responses")) as stream:
        events = list(stream)
        response = stream.get_final_response()
    openai.types.responses.Response.model_validate(provider.requests[0].reply)
    assert [event.sequence_number for event in events] == list(range(len(events)))
    deltas = [event.delta for event in events if event.type == "response.output_text.delta"]
    assert "".join(deltas) == response.output_text == "Looking 🔎 수수료"
    assert (response.output[3].arguments, response.output[4].input) == ('{"q": "fee é"}', "a\nb")


def test_counting_models_and_embeddings_answer_the_sdks(provider, claude, gpt):
    count = claude.messages.count_tokens(model="claude-sonnet-5-5", messages=[ASK])
    assert count.input_tokens == claude.messages.create(**body_for("messages")).usage.input_tokens
    count = gpt.responses.input_tokens.count(**body_for("responses"))
    assert count.input_tokens == gpt.responses.create(**body_for("responses")).usage.input_tokens
    assert "claude-sonnet-5" in [model.id for model in claude.models.list()]
    assert "gpt-5.6" in [model.id for model in gpt.models.list()]
    texts = ["the late fee", "a late fee", "blue whales"]
    first, near, far = (row.embedding for row in gpt.embeddings.create(model="e", input=texts).data)
    assert sum(map(float.__mul__, first, near)) > sum(map(float.__mul__, first, far))


USE = {"type": "tool_use", "id": "t1", "name": "search", "input": {}}
RESULT = {"type": "tool_result", "tool_use_id": "t1", "content": "3%"}
TOOL = {"name": "search", "input_schema": SCHEMA}
MARK = {"type": "ephemeral"}
CHAT_CALL = {"id": "c1", "type": "function", "function": {"name": "search", "arguments": "{}"}}
CHAT_TOOL = {"type": "function", "function": {"name": "search", "parameters": SCHEMA}}
CALL = {"type": "function_call", "call_id": "c1", "name": "search", "arguments": "{}"}
OUTPUT = {"type": "function_call_output", "call_id": "c1", "output": "3%"}
FOREIGN = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "other"}
REFUSED = [
    ("messages", {"guardrails": ["x"]}, "guardrails: Extra inputs are not permitted"),
    ("messages", {"context_management": {}}, "Extra inputs are not permitted"),
    ("messages", {"max_tokens": None}, "max_tokens: Field required"),
    ("messages", {"messages": [ASK, assistant(USE), ASK]}, "without `tool_result` blocks"),
    ("messages", {"messages": [ASK, assistant(USE), user(text("a"), RESULT)]}, "immediately after"),
    ("messages", {"messages": [user(RESULT)]}, "unexpected `tool_use_id`"),
    ("messages", {"messages": [ASK, *[assistant(USE), user(RESULT)] * 2]}, "ids must be unique"),
    ("messages", {"messages": [user(text(""))]}, "must be non-empty"),
    ("messages", {"messages": [user(text(" \n"))]}, "non-whitespace text"),
    ("messages", {"messages": [user(*[text("a", cache_control=MARK)] * 5)]}, "maximum of 4"),
    ("messages", {"messages": [ASK, assistant(text("It is"))]}, "prefill"),
    ("messages", {"messages": [{"role": "system", "content": "a"}, ASK]}, "must follow a user"),
    ("messages", {"messages": [7]}, "malformed"),
    ("messages", {"tools": [TOOL, TOOL]}, "Tool names must be unique"),
    ("messages", {"tools": [TOOL], "tool_choice": {"type": "any"}}, "not supported"),
    ("messages", {"thinking": {"type": "enabled", "budget_tokens": 1024}}, "not supported"),
    ("messages", {"temperature": 0.2}, "temperature"),
    ("chat", {"guardrails": ["x"]}, "Unknown parameter: 'guardrails'"),
    ("chat", {"messages": [{"role": "assistant", "tool_calls": [CHAT_CALL]}]}, "must be followed"),
    ("chat", {"messages": [{"role": "tool", "tool_call_id": "c", "content": "a"}]}, "a response"),
    ("chat", {"messages": [{"role": "assistant", "content": "a", "tool_calls": []}]}, "empty"),
    ("chat", {"tools": [CHAT_TOOL] * 129}, "array_above_max_length"),
    ("chat", {"tools": [CHAT_TOOL] * 2}, "Duplicate function name"),
    ("chat", {"tools": [CHAT_TOOL], "reasoning_effort": "low"}, "Function tools with reasoning"),
    ("chat", {"tool_choice": "none"}, "only allowed when 'tools' are specified"),
    ("chat", {"stream_options": {"include_usage": True}}, "stream_options"),
    ("chat", {"max_tokens": 5}, "max_completion_tokens"),
    ("responses", {"litellm_metadata": {}}, "Unknown parameter: 'litellm_metadata'"),
    ("responses", {"input": [ASK, CALL]}, "No tool output found for function call"),
    ("responses", {"input": [ASK, OUTPUT]}, "No tool call found for function call output"),
    ("responses", {"input": [ASK, CALL | {"id": "x"}, OUTPUT]}, "begins with 'fc'"),
    ("responses", {"input": [ASK, FOREIGN, CALL, OUTPUT]}, "invalid_encrypted_content"),
    ("responses", {"input": [ASK, FOREIGN, ASK]}, "without its required following item"),
    ("responses", {"previous_response_id": "resp_0"}, "previous_response_not_found"),
    ("responses", {"max_output_tokens": 15}, "max_output_tokens"),
    ("responses", {"tools": [CHAT_TOOL]}, "tools[0].name"),
]


@pytest.mark.parametrize(("surface", "fields", "wording"), REFUSED)
def test_what_a_provider_refuses_is_refused_and_spares_the_script(
    provider, surface, fields, wording
):
    provider.script("scripted")
    refusal = post(provider, surface, **fields)
    assert refusal.status_code == 400
    assert wording in refusal.text
    assert "scripted" in post(provider, surface).text
    assert provider.refused == provider.requests[:1]


@every_surface
def test_a_wrong_key_and_an_overlong_prompt_are_refused(surface):
    with FakeProvider(api_key="secret") as provider:
        assert post(provider, surface).status_code == 401
    with FakeProvider(context_window=3) as provider:
        wording = "prompt is too long" if surface == "messages" else "context_length_exceeded"
        assert wording in post(provider, surface).text


def thinking_conversation(provider, turns):
    provider.respond = TURN
    messages = [ASK]
    for _ in range(turns):
        content = post(provider, "messages", messages=messages).json()["content"]
        messages += [assistant(*content), user(RESULT | {"tool_use_id": content[-1]["id"]})]
    return messages


def test_thinking_is_bound_to_all_that_precedes_it(provider):
    messages = thinking_conversation(provider, 2)
    messages[2]["content"][0]["cache_control"] = MARK
    assert post(provider, "messages", messages=messages).status_code == 200
    assert (
        "messages.1.content.0" in post(provider, "messages", messages=messages, tools=[TOOL]).text
    )
    messages[2]["content"][0]["content"] = "4%"
    refusal = post(provider, "messages", messages=messages).json()["error"]["message"]
    assert refusal.startswith("messages.3.content.0")
    assert "bound to a different conversation" in refusal
    messages[1]["content"][0]["thinking"] = "Edited."
    assert "cannot be modified" in post(provider, "messages", messages=messages).text


@pytest.mark.parametrize(("left_out", "status"), [([1], 200), ([5], 200), ([3], 400)])
def test_only_the_oldest_or_newest_thinking_may_be_left_out(provider, left_out, status):
    messages = thinking_conversation(provider, 3)
    for at in left_out:
        del messages[at]["content"][0]
    assert post(provider, "messages", messages=messages).status_code == status


def test_responses_drops_reasoning_whose_history_changed(provider, gpt):
    provider.script(TURN)
    output = gpt.responses.create(**body_for("responses", store=False)).output
    answered = [*output, OUTPUT | {"call_id": output[-1].call_id}]
    assert not gpt.responses.create(model="gpt-5.6", input=[ASK, *answered]).input_transformations
    edited = gpt.responses.create(model="gpt-5.6", input=[ASK | {"content": "Hm?"}, *answered])
    assert [change.id for change in edited.input_transformations] == [output[0].id]
    assert provider.requests[-1].dropped_reasoning == [output[0].id]
    with pytest.raises(openai.BadRequestError, match="without its required 'reasoning' item"):
        gpt.responses.create(model="gpt-5.6", input=[ASK, *answered[1:]])


def test_a_stored_response_passes_on_its_open_calls(provider, gpt):
    provider.script(TURN, lambda request: f"Got {request.tool_outputs[0]}")
    first = gpt.responses.create(**body_for("responses"))
    assert gpt.responses.retrieve(first.id).output == first.output
    chained = {"model": "gpt-5.6", "previous_response_id": first.id}
    with pytest.raises(openai.BadRequestError, match="No tool output found"):
        gpt.responses.create(**chained, input="And?")
    output = OUTPUT | {"call_id": first.output[-1].call_id}
    second = gpt.responses.create(**chained, input=[output], store=False)
    assert (second.output_text, second.input_transformations) == ("Got 3%", None)
    assert post(provider, "responses", previous_response_id=second.id).status_code == 400


def test_anthropics_cache_needs_a_breakpoint_an_equal_prefix_and_a_live_entry(provider):
    def usage(*blocks):
        counts = post(provider, "messages", messages=[user(*blocks)]).json()["usage"]
        return counts["cache_creation_input_tokens"], counts["cache_read_input_tokens"]

    assert usage(text(LONG)) == usage(text("short", cache_control=MARK)) == (0, 0)
    size, _ = usage(text(LONG, cache_control=MARK))
    assert provider.requests[-1].bill.input_cost == size * 1.25 > 0
    more = text("More.", cache_control=MARK)
    assert usage(text(LONG), more)[1] == size
    assert provider.requests[-1].bill.input_cost < size / 10
    assert usage(text("x" + LONG), more)[1] == 0
    assert usage(text(LONG), *[text("filler")] * 25, more)[1] == 0
    provider.cache.advance(301)
    assert usage(text(LONG), more)[1] == 0


def test_openais_cache_is_automatic_and_counted_within_the_input(gpt):
    history = [{"role": "user", "content": LONG}]
    first = gpt.chat.completions.create(model="gpt-5.6", messages=history).usage
    second = gpt.chat.completions.create(model="gpt-5.6", messages=[*history, ASK]).usage
    assert first.prompt_tokens_details.cached_tokens == 0
    assert second.prompt_tokens_details.cached_tokens == first.prompt_tokens < second.prompt_tokens


@every_surface
def test_in_lock_step_each_event_arrives_before_the_next_is_sent(provider, surface):
    gate = LockStep()
    provider.script(Reply(*TURN, gate=gate))
    with open_stream(provider, surface) as response:
        chunks, count = response.iter_raw(), 0
        while event := gate.release():
            assert next(chunks) == event.encode()
            count += 1
        assert (list(chunks), count > 8) == ([], True)
    assert not provider.requests[0].disconnected.is_set()


@every_surface
def test_a_caller_that_leaves_is_noticed(provider, surface):
    provider.script(Reply(*TURN, hang_after=2), Hang())
    with open_stream(provider, surface) as response:
        next(response.iter_raw())
    with pytest.raises(httpx.ReadTimeout):
        post(provider, surface, timeout=httpx.Timeout(20, read=0.05))
    assert provider.wait_for_request(1).disconnected.wait(20)
    assert provider.wait_for_request(2).disconnected.wait(20)


@every_surface
@pytest.mark.parametrize("stream", [False, True])
def test_faults_reach_the_caller(provider, surface, stream):
    limited = Status(429, headers={"retry-after": "7"})
    provider.script(limited, Reply("zipped", gzip=True), Reply(*TURN, die_after=3), Drop())
    response = post(provider, surface, stream=stream)
    assert (response.status_code, response.headers["retry-after"]) == (429, "7")
    response = post(provider, surface, stream=stream)
    assert (response.headers["content-encoding"], "zipped" in response.text) == ("gzip", True)
    for _ in range(2):
        with pytest.raises(httpx.RemoteProtocolError):
            post(provider, surface, stream=stream)
    assert not any(request.disconnected.is_set() for request in provider.requests)


def test_an_error_in_mid_stream_is_each_surfaces_own(provider, claude, gpt):
    provider.respond = Reply(*TURN, error_after=3)
    with pytest.raises(anthropic.APIStatusError, match="Overloaded"):
        list(claude.messages.create(**body_for("messages", stream=True)))
    with pytest.raises(openai.APIError, match="had an error"):
        list(gpt.chat.completions.create(**body_for("chat", stream=True)))
    *_, last = gpt.responses.create(**body_for("responses", stream=True))
    assert (last.type, last.response.error.code) == ("response.failed", "server_error")


def test_a_request_is_recorded_as_it_came(provider):
    raw = json.dumps(body_for("messages"), indent=3).encode()
    httpx.post(f"{provider.url}/v1/messages?beta=true", content=raw, headers=VERSION | {"X-A": "b"})
    request = provider.requests[0]
    assert (request.raw, request.query, request.headers["x-a"]) == (raw, "beta=true", "b")
    assert (request.body, request.status) == (body_for("messages"), 200)


def test_it_runs_as_a_program():
    command = [sys.executable, "-m", "fake_provider", "--text", "Hello", "--lenient"]
    with subprocess.Popen(command, cwd=Path(__file__).parent, stdout=subprocess.PIPE) as program:
        try:
            url = program.stdout.readline().decode().strip()
            for surface, path in PATHS.items():
                assert "Hello" in httpx.post(url + path, json=body_for(surface)).text
        finally:
            program.terminate()
