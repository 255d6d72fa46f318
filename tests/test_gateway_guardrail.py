"""What the guardrail compresses and leaves alone, when it runs, and what it reports."""

import json

import germane
import pytest
from clients import (
    DOCUMENT,
    FACT,
    QUESTION,
    RETRIEVE,
    Chat,
    Messages,
    Responses,
    config,
    deployment,
    guardrail,
    hash_of,
    offered,
    retrieve,
    user,
)
from fake_provider import Call, Status
from samples import report, source
from served import wait_until

APPLIED = "x-litellm-applied-guardrails"
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}


def test_the_guides_first_run_works_unchanged(start, provider):
    settings = f"""
model_list:
  - model_name: claude-sonnet-5
    litellm_params:
      model: anthropic/claude-sonnet-5
      api_key: os.environ/ANTHROPIC_API_KEY
      api_base: {provider.url}
guardrails:
  - guardrail_name: compresr-compression
    litellm_params:
      guardrail: compresr
      mode: pre_call
      api_key: os.environ/COMPRESR_API_KEY
      optional_params: {{dynamic: true}}
"""
    gateway = start(settings, env={"ANTHROPIC_API_KEY": "provider-key"})
    provider.api_key = "provider-key"
    provider.script(retrieve(), "Eleven days.")
    opt_in = {"guardrails": ["compresr-compression"]}
    body = {"model": "claude-sonnet-5", "messages": Chat("").search(), **opt_in}
    answer = gateway.post("/v1/chat/completions", body, headers={"Host": f"0.0.0.0:{gateway.port}"})
    assert answer.body["choices"][0]["message"]["content"] == "Eleven days."
    assert answer.headers[APPLIED] == "compresr-compression"
    assert (
        provider.requests[0]
        .tool_outputs[0]
        .endswith(
            f"\n\n[compresr hash={hash_of(DOCUMENT)}: parts of this content were compressed away. "
            "If you need the full original, call the compresr_retrieve tool with this hash.]"
        )
    )
    body = {
        "model": "claude-sonnet-5",
        "max_tokens": 99,
        "messages": [user("Hi")],
        "litellm_metadata": opt_in,
    }
    assert gateway.post("/v1/messages", body).body["content"][0]["text"] == "OK"


@pytest.mark.parametrize("place", [None, "metadata", "litellm_metadata"])
def test_a_request_opts_in_and_our_fields_stay_with_us(start, provider, surface, place):
    gateway, client = start(config(provider, default_on=False)), surface("")
    opt_in = {"guardrails": ["compression"]}
    body = client.body(client.search(), **({place: opt_in} if place else opt_in))
    assert gateway.post(client.path, body).headers[APPLIED] == "compression"
    assert APPLIED not in gateway.post(client.path, client.body(client.search())).headers
    assert [bool(offered(request)) for request in provider.requests] == [True, False]
    assert b"guardrails" not in provider.requests[0].raw

    answer = gateway.post(client.path, client.body(client.search(), guardrails=["typo"]))
    assert answer.status == 400 and "typo" in answer.body["error"]["message"]


@pytest.mark.parametrize("allowed", [False, True])
def test_the_bypass_header_works_only_where_allowed(start, provider, allowed):
    gateway, client = start(config(provider, allow_bypass_header=allowed)), Chat("")
    answer = gateway.post(
        client.path, client.body(client.search()), headers={"X-Compresr-Bypass": "TRUE"}
    )
    [sent] = provider.requests
    assert (sent.tool_outputs == [DOCUMENT], APPLIED not in answer.headers) == (allowed, allowed)
    assert "x-compresr-bypass" not in sent.headers


def test_only_the_target_the_alias_and_the_tool_differ_upstream(gateway, provider):
    provider.strict = False
    template = (
        '{ "model" :"MODEL",\n '
        '"novel": {"id":9007199254740993, "rate":1.10, "e":"\\u00e9\\ud800"}, '
        '"max_tokens":9,"tools":[ {"name":"search","input_schema":{"required":["title"]}}TOOL ],'
        '"messages":[{"role":"user","content":"Zephyr refunds?"},{"role":"assistant","content":['
        '{"type":"thinking","thinking":"","signature":"c2ln"},'
        '{"type":"tool_use","id":"a","name":"search","input":{"z":1,"a":2}}]},'
        '{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":['
        f'{json.dumps(IMAGE)}, {{"type":"text","text":TEXT}}]}}]}}]}}'
    )

    def filled(model, tool, text):
        return template.replace("MODEL", model).replace("TOOL", tool).replace("TEXT", text).encode()

    gateway.post("/v1/messages", filled("claude", "", json.dumps(DOCUMENT)))
    [sent] = provider.requests
    text = json.dumps(sent.tool_outputs[0], ensure_ascii=False)
    assert sent.raw == filled("claude-sonnet-5-5", "," + json.dumps(sent.body["tools"][1]), text)
    assert len(text) < len(DOCUMENT) / 2


@pytest.mark.parametrize("pieces", [None, 1, 2, 50])
def test_every_shape_of_output_shrinks_alike_and_comes_back(gateway, provider, surface, pieces):
    client, paragraphs = surface(gateway.url), report(FACT, 600).split("\n\n")
    size = -(-len(paragraphs) // (pieces or 1))
    texts = ["\n\n".join(paragraphs[at : at + size]) for at in range(0, len(paragraphs), size)]
    provider.script(
        lambda request: [Call(RETRIEVE, {"hash": it}) for it in offered(request)], "Done."
    )
    client.ask(
        client.search(
            [{"type": client.text_part, "text": t} for t in texts] if pieces else texts[0]
        )
    )
    compressed, *originals = provider.requests[-1].tool_outputs
    assert "\n\n".join(originals) == "\n\n".join(paragraphs)
    assert FACT in compressed and len(compressed) < sum(map(len, originals)) / 2


@pytest.mark.parametrize(
    ("name", "arguments", "output", "reason"),
    [
        ("Read", {"file_path": "a.py"}, source("a.py").replace("    ", "\t"), "file_read"),
        ("open_doc", {"path": "notes.md"}, DOCUMENT, "file_read"),
        ("shell", {"command": "cat notes.md"}, DOCUMENT, "file_read"),
        ("search", {"query": "x"}, source("a.py"), "source_code"),
        ("load_skill", {"name": "refunds"}, DOCUMENT, "instructions"),
        ("mcp__ctx__retrieve", {"hash": "0" * 24}, DOCUMENT, "retrieved"),
        (
            "search",
            {"query": "x"},
            germane.compress_text(DOCUMENT, "x", ratio=2).text,
            "already_compressed",
        ),
        ("search", {"query": "x"}, "짧은 글. " * 80, "below_min_chars"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_what_is_left_alone_arrives_whole_with_a_reason(
    gateway, provider, surface, name, arguments, output, reason
):
    client = surface("")
    answer = gateway.post(
        client.path, client.body(client.search(output, name=name, arguments=arguments))
    )
    assert provider.requests[0].tool_outputs == [output]
    assert provider.requests[0].tool_names == []
    assert answer.headers["x-germane-texts"] == f"{reason}=1"


def test_an_output_that_a_program_reads_stays_exact(gateway, provider):
    provider.strict = False
    client = Responses(gateway.url)
    client.api.create(
        **client.body(client.search(), tools=[client.tool("search") | {"output_schema": {}}])
    )
    client = Messages(gateway.url)
    history = client.search()
    history[1]["content"][0]["caller"] = {"type": "code_execution_20260120", "tool_id": "t"}
    client.ask(history)
    assert [request.tool_outputs for request in provider.requests] == [[DOCUMENT]] * 2


def test_the_query_is_the_call_and_the_question_before_it(gateway, provider, surface):
    client, ferry = surface(gateway.url), "The ferry leaves at nine."
    text = report(FACT) + "\n\n" + report(ferry, seed=1)
    note = "<system-reminder>Mind the ferry.</system-reminder>\nyes"
    history = [user(QUESTION), {"role": "assistant", "content": "Search?"}, user(note)]
    history += client.step(text, arguments={"page": 1})
    client.ask(history)
    client.ask(
        [*history, {"role": "assistant", "content": "Done."}, user("When does the ferry leave?")]
    )
    first, later = (request.tool_outputs[0] for request in provider.requests)
    assert first == later and FACT in first


def test_a_question_after_a_long_paste_is_the_query(gateway, provider):
    client = Chat(gateway.url)
    paste = "lorem ipsum dolor sit amet\n" * 4000
    client.ask([user(paste + QUESTION), *client.step(DOCUMENT, arguments={"page": 1})])
    client.ask([user(QUESTION + "\n" + paste), *client.step(DOCUMENT, arguments={"page": 1})])
    client.ask([user(paste), *client.step(DOCUMENT, arguments={"page": 1})])
    after, before, unasked = (request.tool_outputs[0] for request in provider.requests)
    assert FACT in after and FACT in before and after != unasked


def test_an_output_that_its_call_dwarfs_is_left_alone(gateway, provider):
    client, output = Chat(gateway.url), report(FACT, 20)
    answer = gateway.post(
        client.path, client.body(client.search(output, arguments={"script": output * 17}))
    )
    assert answer.headers["x-germane-texts"] == "not_worth_cutting=1"
    assert provider.requests[0].tool_outputs == [output]


def test_the_memos_stay_within_their_size_and_change_no_byte(start, provider):
    gateway = start(config(provider) | {"germane_settings": {"memo_size_mb": 0.05}})
    client = Chat(gateway.url)
    for seed in [*range(40), 0]:
        client.ask(client.search(report(FACT, seed=seed)))
    assert 0.01 < gateway.metric("germane_memo_bytes") / 2**20 <= 0.05
    assert provider.requests[0].raw == provider.requests[-1].raw


@pytest.mark.parametrize("role", [None, "system", "history", "last_user", "tool_outputs"])
def test_each_role_is_compressed_only_when_it_is_on(start, provider, surface, role):
    options = {"compress_tool_outputs": False} | ({f"compress_{role}": True} if role else {})
    client = surface(start(config(provider, **options)).url)
    texts = {
        name: report(FACT, seed=n) for n, name in enumerate(["system", "history", "tool_outputs"])
    }
    texts["last_user"] = f"{report(FACT, seed=5)}\n\n{QUESTION}"
    history = [user(texts["history"]), *client.step(texts["tool_outputs"])]
    history += [{"role": "assistant", "content": report(seed=9)}, user(texts["last_user"])]
    if surface is Chat:
        client.ask([{"role": "system", "content": texts["system"]}, *history])
    else:
        client.ask(
            history, **{"system" if surface is Messages else "instructions": texts["system"]}
        )
    assert offered(provider.requests[0]) == ([hash_of(texts[role])] if role else [])


@pytest.mark.parametrize(
    ("options", "holds"),
    [
        ({"dynamic": False}, lambda text: 0.45 < len(text) / len(DOCUMENT) < 0.56),
        (
            {"dynamic": False, "target_compression_ratio": 4},
            lambda text: 0.2 < len(text) / len(DOCUMENT) < 0.3,
        ),
        ({"dynamic_max_ratio": 2}, lambda text: len(text) / len(DOCUMENT) > 0.45),
        ({"enable_retrieval": False}, lambda text: "omitted" in text and "compresr" not in text),
        ({"min_chars_to_compress": 99_999}, lambda text: text == DOCUMENT),
        ({"exclude_tools": ["sea*"]}, lambda text: text == DOCUMENT),
        (
            {"compression_params": {"disable_placeholders": True}},
            lambda text: "omitted" not in text,
        ),
    ],
)
def test_an_option_has_its_effect(start, provider, options, holds):
    client = Chat(start(config(provider, optional_params=options)).url)
    client.ask(client.search())
    [sent] = provider.requests
    assert holds(sent.tool_outputs[0])
    assert (RETRIEVE in sent.tool_names) == options.get("enable_retrieval", True)


def test_the_tool_is_last_from_the_first_request_whatever_tool_choice_says(gateway, provider):
    client = Chat(gateway.url)
    client.ask([user("Hello")])
    client.ask([user("Hello")], tools=None)
    client.ask(client.search())
    client.ask(client.search(), tool_choice="none")
    first, bare, auto, none = provider.requests
    assert first.tool_names == ["search", "get_weather", RETRIEVE]
    assert "tools" not in bare.body
    assert none.body == auto.body | {"tool_choice": "none"}


def test_codex_gets_the_tool_among_its_additional_tools(gateway, provider):
    provider.strict = False
    client = Responses(gateway.url)
    item = {"type": "additional_tools", "role": "developer", "tools": [client.tool("search")]}
    client.ask([item, *client.search()], tools=None)
    [sent] = provider.requests
    assert [tool["name"] for tool in sent.body["input"][0]["tools"]] == ["search", RETRIEVE]


def test_nothing_is_cut_where_the_tool_cannot_be_offered(start, provider):
    settings = config(provider)
    settings["model_list"] += [deployment("new", "openai/gpt-5.6", provider)]
    settings["model_list"][2]["model_info"] = {"supports_function_calling": False}
    client = Chat(start(settings).url)
    client.ask(client.search(), [f"tool_{n}" for n in range(128)])
    client.ask(client.search(), None, model="new", reasoning_effort="low")
    client.ask(client.search(), None, model="local")
    provider.script(Status(400, "this model does not support tools"))
    client.ask(client.search(), None)
    del provider.requests[3]
    assert [request.tool_outputs for request in provider.requests] == [[DOCUMENT]] * 4


def test_tokens_are_counted_for_the_request_that_would_be_sent(gateway, provider):
    messages, responses = Messages(gateway.url), Responses(gateway.url)
    for model in ["claude", "gpt", "local"]:
        counts = [
            messages.api.count_tokens(model=model, messages=messages.search()).input_tokens,
            responses.api.input_tokens.count(model=model, input=responses.search()).input_tokens,
        ]
        assert all(300 < count < len(DOCUMENT) / 4 / 3 for count in counts)


def test_shadow_measures_and_changes_nothing(start, provider, surface):
    gateway, client = start(config(provider, shadow=True)), surface("")
    body = client.body(client.search())
    assert APPLIED not in gateway.post(client.path, body).headers
    assert provider.requests[0].body | {"model": client.model} == body
    wait_until(lambda: gateway.metric("germane_shadow_saved_tokens") > 2000)
    assert gateway.metric("germane_net_saved_tokens") == 0


def test_savings_are_net_of_the_tool_and_of_every_round(gateway, provider, surface):
    def tokens(body):
        size = germane.compress(body[client.field], "gpt-4o")["original_tokens"] - 3
        tools = [germane.compress_text(json.dumps(tool)) for tool in body.get("tools", [])]
        return size + sum(tool.original_tokens for tool in tools)

    client, expected = surface(""), 0
    cases = [(client.search(), 0), ([user("Hello")], 0), (client.search(), 2)]
    for number, (entries, rounds) in enumerate(cases, 1):
        provider.requests.clear()
        provider.script(*[retrieve(), retrieve(query="hall")][:rounds])
        body = client.body(entries, tools=[client.tool("search")])
        gateway.post(client.path, body)
        saved = tokens(body) - sum(tokens(request.body) for request in provider.requests)
        assert (saved > 0) == (number == 1)
        expected += saved
        wait_until(lambda n=number: gateway.metric('germane_turns_total{outcome="success"}') == n)
        assert gateway.metric("germane_net_saved_tokens") == expected
    assert f'"net_saved_tokens":{saved}' in gateway.log and "o200k_base" in gateway.log


def test_a_text_that_takes_too_long_goes_on_whole(start, provider):
    gateway = start({**config(provider), "germane_settings": {"compression_timeout": 0.001}})
    client, text = Chat(""), DOCUMENT * 100
    answer = gateway.post(client.path, client.body(client.search(text)))
    assert provider.requests[0].tool_outputs == [text]
    assert (answer.headers["x-germane-texts"], answer.headers[APPLIED]) == ("failed=1", None)


def test_two_guardrails_both_run(start, provider):
    second = guardrail("second", compress_system=True)
    gateway, client = start({**config(provider), "guardrails": [guardrail(), second]}), Chat("")
    system = {"role": "system", "content": report(seed=3)}
    answer = gateway.post(client.path, client.body([system, *client.search()]))
    assert answer.headers[APPLIED] == "compression,second"
    assert len(offered(provider.requests[0])) == 2
