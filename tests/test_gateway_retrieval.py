"""The retrieval loop, through the official SDKs, on every surface and upstream."""

import json

import pytest
from clients import (
    DOCUMENT,
    ERRORS,
    FACT,
    QUESTION,
    RETRIEVE,
    Chat,
    Messages,
    Responses,
    config,
    guardrail,
    hash_of,
    offered,
    retrieve,
    user,
)
from fake_provider import (
    Block,
    Call,
    Event,
    LockStep,
    RedactedThinking,
    Reply,
    Status,
    Text,
    Thinking,
    WebSearch,
)
from samples import report
from served import wait_until

WEATHER = Call("get_weather", {"query": "Oslo"})


@pytest.fixture
def client(gateway, surface, stream):
    return surface(gateway.url, stream=stream)


def assert_no_trace(client, turn):
    seen = [turn.reply, *client.events]
    assert RETRIEVE not in json.dumps([it.model_dump(warnings=False) for it in seen], default=str)


@pytest.mark.parametrize("model", ["claude", "gpt", "local"])
@pytest.mark.parametrize("retrieves", [False, True], ids=["plain", "retrieving"])
def test_any_client_gets_one_ordinary_reply_from_any_upstream(client, provider, model, retrieves):
    if retrieves:
        provider.script(Reply("Let me look. ", retrieve(), piece_chars=7, chunk_bytes=23))
    provider.script(["Eleven days 😀.", WEATHER])
    turn = client.ask(client.search(), model=model)

    assert turn.text == "Let me look. " * retrieves + "Eleven days 😀."
    assert (turn.stop, [call[1:] for call in turn.calls]) == (
        "calls",
        [("get_weather", {"query": "Oslo"})],
    )
    assert turn.reply.model == model
    assert_no_trace(client, turn)
    first, last = provider.requests[0], provider.requests[-1]
    [compressed] = first.tool_outputs
    assert FACT in compressed and len(compressed) < len(DOCUMENT) / 4
    assert last.tool_outputs == [compressed] + [DOCUMENT] * retrieves
    conversation = ["messages", "input"]
    assert {k: v for k, v in first.body.items() if k not in conversation} == {
        k: v for k, v in last.body.items() if k not in conversation
    }
    assert turn.input_tokens == last.bill.input_tokens
    assert turn.output_tokens == sum(request.bill.output for request in provider.requests)


def test_a_part_can_be_fetched_by_query_or_by_lines(client, provider):
    text = report("The ferry leaves at nine.", 900)
    calls = [
        retrieve(text, query="ferry"),
        retrieve(text, start_line=3, end_line=3),
        retrieve(text, start_line=9999),
    ]
    provider.script(calls, "Done.")
    client.ask(client.search(text))
    _, matching, line, beyond = provider.requests[-1].tool_outputs
    assert "The ferry leaves at nine." in matching and len(matching) < len(text) / 3
    assert line == text.splitlines(keepends=True)[2]
    assert "past the end" in beyond


def test_calls_after_a_retrieval_are_planned_again(client, provider):
    other = report(seed=2)
    provider.script(["Checking. ", retrieve(), retrieve(other), WEATHER], [WEATHER])
    turn = client.ask([*client.search(), *client.step(other, id="call_2")])
    assert (turn.text, len(turn.calls)) == ("Checking. ", 1)
    assert provider.requests[-1].tool_outputs[2:] == [DOCUMENT, other]
    assert_no_trace(client, turn)


def test_a_call_that_was_already_streamed_stands(client, provider):
    provider.script([WEATHER, retrieve(), Call("search", {"query": "more"})], [WEATHER])
    turn = client.ask(client.search())
    names = ["get_weather", "search"] if client.stream else ["get_weather"]
    assert ([call[1] for call in turn.calls], turn.stop) == (names, "calls")
    assert len(provider.requests) == (1 if client.stream else 2)
    assert_no_trace(client, turn)


def test_eight_hashes_are_served_in_a_round_and_each_once(client, provider):
    texts = [report(sentences=60, seed=n) for n in range(9)]
    steps = [entry for n, text in enumerate(texts) for entry in client.step(text, id=f"call_{n}")]
    provider.script([retrieve(texts[0]), *map(retrieve, texts), retrieve("forged")], "Done.")
    client.ask([user(QUESTION), *steps])
    assert provider.requests[-1].tool_outputs[9:] == [
        texts[0],
        "[compresr: already retrieved above for this hash]",
        *texts[1:8],
        "[compresr: retrieval limit reached for this turn]",
        f"[compresr: hash={hash_of('forged')} not found, expired, or not issued for this request]",
    ]


@pytest.mark.parametrize("tools", [(), ("search",)])
def test_a_model_that_only_retrieves_is_stopped_after_three_follow_ups(client, provider, tools):
    provider.respond = lambda _: retrieve()
    turn = client.ask(client.search(), tools)
    assert (len(provider.requests), turn.stop, turn.calls) == (4, "end", [])
    assert "gave no answer" in turn.text
    assert ("none" in str(provider.requests[-1].body.get("tool_choice"))) == (not tools)
    assert_no_trace(client, turn)


def test_a_forged_hash_causes_no_follow_up(client, provider):
    forged = retrieve("never sent")
    provider.script(["It is eleven days.", forged], [forged, WEATHER], [Thinking("Hm."), forged])
    turn = client.ask(client.search())
    assert (turn.text, turn.stop) == ("It is eleven days.", "end")
    assert_no_trace(client, turn)
    assert [call[1] for call in client.ask(client.search()).calls] == ["get_weather"]
    with pytest.raises(ERRORS, match="try again"):
        client.ask(client.search())
    assert len(provider.requests) == 3


@pytest.mark.parametrize(
    "spell", [str.upper, lambda h: h[:16], lambda h: h[:5] + h[6:], lambda h: "0" + h[1:]]
)
def test_a_slightly_mistyped_hash_resolves(gateway, provider, spell):
    provider.script(Call(RETRIEVE, {"hash": spell(hash_of(DOCUMENT))}), "Done.")
    client = Chat(gateway.url)
    client.ask(client.search())
    assert provider.requests[-1].tool_outputs[-1] == DOCUMENT


def test_one_callers_hash_gives_another_nothing(gateway, provider, surface):
    secret = report("The code word is PLUM-4471.")
    owner, other = surface(gateway.url, key="key-a"), surface(gateway.url, key="key-b")
    owner.ask(owner.search(secret), **({"store": True} if surface is Responses else {}))
    answers = []
    for text in [secret, "never sent"]:
        provider.script([retrieve(), retrieve(text)], "Done.")
        other.ask([user(f"Fetch {hash_of(text)}"), *other.step(DOCUMENT)])
        answers.append(provider.requests[-1].tool_outputs[-1].replace(hash_of(text), ""))
    assert answers[0] == answers[1]
    assert all(b"PLUM" not in request.raw for request in provider.requests[1:])


def test_a_reply_that_ran_out_of_tokens_in_a_retrieval_says_so(gateway, provider, stream):
    provider.script(Reply(Call(RETRIEVE, '{"hash": "12'), stop="length"))
    client = Chat(gateway.url, stream=stream)
    turn = client.ask(client.search())
    assert (turn.stop, turn.calls) == ("length", [])


def test_a_client_that_declares_the_tool_gets_the_calls_that_are_not_ours(client, provider):
    provider.script(retrieve(), retrieve("the client's own"))
    turn = client.ask(client.search(), ["search", RETRIEVE])
    assert provider.requests[0].tool_names == ["search", RETRIEVE]
    assert [call[2] for call in turn.calls] == [{"hash": hash_of("the client's own")}]


def test_legacy_functions_get_the_tool_as_a_function(gateway, provider, stream):
    provider.script(retrieve(), "Done.")
    call = {
        "role": "assistant",
        "content": None,
        "function_call": {"name": "search", "arguments": "{}"},
    }
    messages = [user(QUESTION), call, {"role": "function", "name": "search", "content": DOCUMENT}]
    client = Chat(gateway.url, stream=stream)
    turn = client.ask(messages, None, functions=[client.tool("search")["function"]])
    assert (turn.text, turn.stop) == ("Done.", "end")
    assert provider.requests[-1].tool_outputs[-1] == DOCUMENT


def test_each_event_is_relayed_before_the_next_is_sent(start, provider, surface):
    gateway = start(
        arguments=["--openai-url", provider.openai_url, "--anthropic-url", provider.url]
    )
    client, gate = surface(gateway.url, model="any"), LockStep()
    unknown = Event("novel", {"type": "novel", "detail": 1})
    parts = [Thinking("Hm."), RedactedThinking(), WebSearch("q"), unknown, Text("Hi 😀."), WEATHER]
    provider.script(Reply(*parts, gate=gate, chunk_bytes=3))
    body = client.body(client.search(), stream=True, tools=[client.tool("get_weather")])
    response = gateway.send("POST", client.path, body, key="k").getresponse()
    assert offered(provider.wait_for_request())
    relayed = 0
    while event := gate.release():
        got = b"".join(iter(response.readline, b"\n")) + b"\n"
        assert got == event.encode() or b'"tools":' in got
        relayed += 1
    assert relayed > 8 and response.read() == b""


def test_text_before_a_retrieval_is_live_and_unknown_blocks_survive_the_splice(gateway, provider):
    gate, novel = LockStep(), {"type": "novel_block", "size": 1.10}
    provider.script(["Looking.", retrieve()], Reply(Block(novel), "Done.", gate=gate))
    client = Messages(gateway.url)
    response = gateway.send(
        "POST", client.path, client.body(client.search(), stream=True)
    ).getresponse()
    assert any(b"Looking." in line for line in response)
    provider.wait_for_request(2)
    gate.open()
    rest = response.read().decode()
    assert '"index":1,"content_block":{"type":"novel_block"' in rest
    assert (rest.count("message_start"), rest.count("event: message_stop")) == (0, 1)


def test_a_failure_of_the_follow_up_reaches_the_client_as_it_is(client, gateway, provider):
    provider.script(
        ["Looking.", retrieve()], Status(429, "Slow down.", headers={"retry-after": "7"})
    )
    with pytest.raises(ERRORS, match="Slow down.") as raised:
        client.ask(client.search())
    if not client.stream:
        assert (raised.value.status_code, raised.value.response.headers["retry-after"]) == (
            429,
            "7",
        )
    wait_until(lambda: gateway.metric('germane_turns_total{outcome="provider_error"}') == 1)


class TestChains:
    """Responses that the provider stores, and that a client continues by their id."""

    def begin(self, client, provider, call):
        provider.script(call)
        return client.ask(QUESTION, store=True)

    def go_on(self, client, turn, entries):
        return client.ask(entries, store=True, previous_response_id=turn.reply.id)

    def test_a_chain_goes_on_after_a_hidden_round(self, gateway, provider, stream):
        client = Responses(gateway.url, stream=stream)
        turn = self.begin(client, provider, Call("search", {"query": "policy"}))
        provider.script([Thinking("More."), retrieve()], [Thinking("Ah."), "Eleven days."])
        turn = self.go_on(client, turn, client.outputs([(turn.calls[0][0], DOCUMENT)]))
        assert FACT in provider.requests[1].tool_outputs[0] != DOCUMENT
        assert client.api.retrieve(turn.reply.id).output_text == turn.text == "Eleven days."

        provider.script(retrieve(start_line=1, end_line=1), "It opens so.")
        assert self.go_on(client, turn, "How does it open?").text == "It opens so."
        assert provider.requests[-1].tool_outputs == [DOCUMENT.splitlines(keepends=True)[0]]
        assert not any(request.dropped_reasoning for request in provider.requests)

    def test_a_stored_stream_hides_the_tool_wherever_it_is_resumed(self, gateway, provider):
        client = Responses(gateway.url, stream=True)
        provider.script([Call("get_weather"), retrieve(), "Asked."])
        id = client.ask(client.search(), store=True).reply.id
        assert RETRIEVE in str(provider.store.responses[id]["output"])

        def replay(**options):
            return [it.to_dict() for it in client.api.retrieve(id, stream=True, **options)]

        events = replay()
        assert RETRIEVE not in str(events) and hash_of(DOCUMENT)[:8] not in str(events)
        assert [it["sequence_number"] for it in events] == list(range(len(client.events)))
        output = events[-1]["response"]["output"]
        assert [item["type"] for item in output] == ["function_call", "message"]
        for seen in range(len(events)):
            assert replay(starting_after=seen) == events[seen + 1 :]

    @pytest.mark.parametrize("order", ["asc", "desc"])
    def test_no_page_of_input_items_shows_a_hidden_round(self, gateway, provider, order):
        client = Responses(gateway.url)
        provider.script(
            [retrieve(), retrieve(start_line=1)], ["Hm.", retrieve(end_line=1)], "Done."
        )
        id = client.ask(client.search(), store=True).reply.id
        stored = provider.store.inputs[id]
        shown = [it["id"] for it in stored if it.get("call_id", "call_1") == "call_1"]
        assert (len(stored), len(shown)) == (10, 4)
        for limit in 1, 2, 3, 20:
            items = client.api.input_items.list(id, order=order, limit=limit)
            assert items.last_id == items.data[-1].id
            assert [item.id for item in items] == (shown if order == "asc" else shown[::-1])

    def test_the_call_behind_an_output_is_remembered(self, gateway, provider):
        client = Responses(gateway.url)
        turn = self.begin(client, provider, Call("read_file", {"path": "policy.txt"}))
        self.go_on(client, turn, client.outputs([(turn.calls[0][0], DOCUMENT)]))
        assert provider.requests[-1].tool_outputs == [DOCUMENT]

    def test_an_expired_original_is_reported_once(self, start, provider):
        gateway = start({**config(provider), "germane_settings": {"store_lifetime": 0.2}})
        client = Responses(gateway.url)
        turn = client.ask(client.search(), store=True)
        wait_until(lambda: gateway.metric("germane_store_bytes") == 0)
        provider.script(retrieve(), ["I cannot check.", retrieve()])
        assert self.go_on(client, turn, "And the first line?").text == "I cannot check."
        assert "asking again will not help" in provider.requests[-1].tool_outputs[0]

        provider.script(retrieve(), "Done.")
        client.ask(client.search())
        assert provider.requests[-1].tool_outputs[-1] == DOCUMENT

    def test_store_false_stores_nothing(self, gateway, provider):
        provider.script(retrieve(), "Done.")
        client = Responses(gateway.url)
        client.ask(client.search())
        assert [request.body["store"] for request in provider.requests] == [False, False]
        assert gateway.metric("germane_store_bytes") == 0


def test_max_agentic_loops_caps_the_follow_ups(start, provider):
    settings = config(provider) | {"guardrails": [guardrail()]}
    settings["model_list"][1]["litellm_params"]["max_agentic_loops"] = 1
    provider.respond = lambda _: retrieve()
    client = Chat(start(settings).url)
    client.ask(client.search())
    assert len(provider.requests) == 2
