"""Long conversations: the prefix, the prompt cache and signed reasoning stay intact."""

import base64
import json

import pytest
from clients import DOCUMENT, QUESTION, Chat, Messages, Responses, config, retrieve, user
from fake_provider import Call, FakeProvider, RedactedThinking, Thinking
from samples import report
from served import wait_until

THINKING = {
    Chat: {"reasoning_effort": "medium"},
    Responses: {"reasoning": {"effort": "medium"}},
    Messages: {"thinking": {"type": "adaptive"}},
}
#: Each client with the upstreams that sign their reasoning.
ROUTES = [
    (Chat, "claude"),
    (Responses, "gpt"),
    (Responses, "claude"),
    (Messages, "claude"),
    (Messages, "gpt"),
]
STUBS = "litellm_content_retrieve"


def page(number):
    return report(f"Parcel {number} weighs {number + 40} kilos.", 120, seed=number)


def prompt(request):
    """A request's tools, instructions and entries as a provider reads them."""

    def plain(fields):
        fields.pop("cache_control", None)
        if isinstance(fields.get("content"), str) and "role" in fields:
            fields["content"] = [{"type": "text", "text": fields["content"]}]
        return fields

    body = json.loads(request.raw, object_hook=plain)
    return [body.get("tools"), body.get("system"), *(body.get("messages") or body["input"])]


def changed_prefixes(provider):
    prompts = [prompt(request) for request in provider.requests]
    return [
        n for n in range(1, len(prompts)) if prompts[n][: len(prompts[n - 1])] != prompts[n - 1]
    ]


def take_turn(client, history, number, **params):
    turn = client.ask(history, **params)
    history += turn.entries
    if turn.calls:
        history += client.outputs([(turn.calls[0][0], page(number))])
    else:
        history.append(user(f"And what does parcel {number + 1} weigh?"))


@pytest.mark.parametrize(("kind", "model"), ROUTES)
def test_thirty_turns_survive_retrievals_a_restart_and_two_replicas(
    start, provider, kind, model, stream
):
    replicas = [start(config(provider)), start(config(provider))]
    history, latest = [user("What does parcel 0 weigh?")], None
    for number in range(30):
        if number == 14:
            replicas[0].process.kill()
            replicas[0] = start(config(provider))
        if latest is not None and number % 3 == 0:
            provider.script([Thinking("I need more."), "Looking. ", retrieve(page(latest))])
        if latest is not None and number % 6 == 0:
            provider.script([RedactedThinking(), retrieve(page(0), query="crates"), Call("search")])
        if number % 5 == 4:
            provider.script([Thinking(f"Turn {number}."), "That is all."])
        else:
            provider.script(
                [
                    Thinking(f"Turn {number}."),
                    "Next.",
                    Call("search", {"query": f"parcel {number}"}),
                ]
            )
            latest = number
        client = kind(replicas[number % 2].url, stream=stream, model=model)
        take_turn(client, history, number, **THINKING[kind])

    assert len(provider.requests) == 30 + 9 + 4
    assert not provider.refused
    assert not any(request.dropped_reasoning for request in provider.requests)
    assert changed_prefixes(provider) == []


@pytest.mark.parametrize(("kind", "model"), ROUTES)
def test_reasoning_before_a_hidden_round_stays_valid_when_none_follows(
    gateway, provider, kind, model, stream
):
    client = kind(gateway.url, stream=stream, model=model)
    history = client.search()
    provider.script(
        [Thinking("I need more."), retrieve()], "Eleven days.", [Thinking("Hm."), "Yes."], "Bye."
    )
    for number in range(3):
        take_turn(client, history, number, **THINKING[kind])
    assert not provider.refused


@pytest.mark.parametrize("kind", [Responses, Messages])
def test_reasoning_between_calls_keeps_its_place(gateway, provider, kind, stream):
    client = kind(gateway.url, stream=stream)
    history = client.search()
    first = [
        Thinking("One."),
        retrieve(),
        Call("get_weather"),
        Thinking("Two."),
        "Wait. ",
        retrieve(query="x"),
    ]
    provider.script(first, [Thinking("Three."), "Eleven days."], "Bye.")
    for number in range(2):
        take_turn(client, history, number, **THINKING[kind])
    assert not provider.refused and changed_prefixes(provider) == []


def test_refused_reasoning_is_dropped_once_and_stays_dropped(start, provider, stream):
    history = Messages("").search()
    provider.respond = lambda _: [Thinking("Hm."), "Fine."]
    take_turn(
        Messages(start(config(provider)).url, stream=stream), history, 0, **THINKING[Messages]
    )
    changed = start(config(provider, dynamic=False))
    for number in range(3):
        take_turn(Messages(changed.url, stream=stream), history, number, **THINKING[Messages])
    assert len(provider.refused) == 1
    assert provider.requests[-1].raw.count(b'"signature"') == 2
    wait_until(lambda: changed.metric("germane_reasoning_retries_total") == 1)


def test_a_bypassed_request_has_its_signatures_unwrapped(start, provider):
    client = Messages(start(config(provider, allow_bypass_header=True)).url)
    history = client.search()
    provider.script(retrieve(), [Thinking("Ah."), "Eleven days."])
    take_turn(client, history, 0, **THINKING[Messages])
    assert "germane1." in json.dumps(history)
    client.ask(history, extra_headers={"x-compresr-bypass": "true"}, **THINKING[Messages])
    assert all(b"germane1." not in request.raw for request in provider.requests)
    assert provider.requests[-1].tool_outputs == [DOCUMENT]


def test_a_stored_signature_of_format_1_puts_its_round_back(gateway, provider):
    call = {
        "type": "tool_use",
        "id": "toolu_9",
        "name": "compresr_retrieve",
        "input": retrieve().arguments,
    }
    cargo = json.dumps({"r": [{"b": [json.dumps(call)], "t": 0, "n": [None]}], "s": 0})
    wrapped = f"germane1.{base64.urlsafe_b64encode(cargo.encode()).decode().rstrip('=')}.c2ln"
    reply = [
        {"type": "thinking", "thinking": "", "signature": wrapped},
        {"type": "text", "text": "Yes."},
    ]
    provider.strict = False
    client = Messages(gateway.url)
    client.ask([*client.search(), {"role": "assistant", "content": reply}, user("Sure?")])
    [sent] = provider.requests
    assert sent.tool_outputs[1] == DOCUMENT
    assert sent.body["messages"][-2]["content"][0]["signature"] == "c2ln"


def with_breakpoint(history):
    *earlier, last = history
    content = last["content"]
    *parts, part = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return [
        *earlier,
        {**last, "content": [*parts, {**part, "cache_control": {"type": "ephemeral"}}]},
    ]


@pytest.mark.parametrize("options", [{}, {"compress_system": True}])
def test_the_bill_at_cache_prices_falls_and_breakpoints_stay(start, provider, options):
    def converse(url, upstream, model):
        client, history = Messages(url, model=model), []
        for number in range(10):
            history += [user(f"What does parcel {number} weigh?")]
            history += client.step(
                page(number), arguments={"query": "parcels"}, id=f"call_{number}"
            )
            history += client.ask(with_breakpoint(history), system=report(seed=77)).entries
            assert "cache_control" in upstream.requests[-1].body["messages"][-1]["content"][-1]
        return upstream.input_cost

    with FakeProvider() as direct:
        full_price = converse(direct.url, direct, "claude-sonnet-5-5")
    assert converse(start(config(provider, **options)).url, provider, "claude") < full_price / 2
    assert changed_prefixes(provider) == []


class TestInterception:
    @pytest.fixture
    def settings(self, provider):
        params = {"compression_trigger": 9000, "compression_target": 3000}
        callback = {
            "callbacks": ["compression_interception"],
            "compression_interception_params": params,
        }
        return {"model_list": config(provider)["model_list"], "litellm_settings": callback}

    def test_a_short_conversation_goes_out_unchanged(self, start, settings, provider, surface):
        client = surface(start(settings).url)
        client.ask(client.search())
        assert provider.requests[0].tool_outputs == [DOCUMENT]
        assert STUBS not in provider.requests[0].tool_names

    def test_a_stub_is_redeemed_out_of_the_clients_sight(
        self, start, settings, provider, surface, stream
    ):
        client = surface(start(settings).url, stream=stream)
        steps = [entry for n in range(7) for entry in client.step(page(n), id=f"call_{n}")]

        def fetch(request):
            tool = request.body["tools"][-1]
            schema = tool.get("input_schema") or tool.get("function", tool)["parameters"]
            return [
                Call(STUBS, {"key": schema["properties"]["key"]["enum"][0]}),
                Call(STUBS, {"key": "no"}),
            ]

        provider.script(fetch, "Done.")
        turn = client.ask([user(QUESTION), *steps])
        assert (turn.text, turn.calls) == ("Done.", [])
        assert provider.requests[-1].tool_outputs[-2:] == [
            page(0),
            "[compressed content key 'no' not found]",
        ]

    @pytest.mark.parametrize("guarded", [False, True])
    def test_history_changes_only_at_a_crossing(self, start, settings, provider, surface, guarded):
        if guarded:
            settings["guardrails"] = config(provider, dynamic=False, target_compression_ratio=0.2)[
                "guardrails"
            ]
        replicas, history = [start(settings), start(settings)], [user(QUESTION)]
        for number in range(16):
            provider.script([Thinking("Hm."), Call("search", {"query": f"parcel {number}"})])
            take_turn(surface(replicas[number % 2].url), history, number, **THINKING[surface])
        assert not provider.refused
        assert 2 <= len(changed_prefixes(provider)) <= 4
        assert max(request.bill.input_tokens for request in provider.requests) < 12_000
