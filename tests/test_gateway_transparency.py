"""What a client and a provider can rely on, as if no gateway stood between them."""

import json
import socket

import germane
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
    deployment,
    hash_of,
    offered,
    retrieve,
    user,
)
from fake_provider import (
    Call,
    Event,
    FakeProvider,
    RedactedThinking,
    Reply,
    Status,
    Thinking,
    WebSearch,
)
from samples import report, source
from served import wait_until

TIMES_OUT = {"germane_settings": {"compression_timeout": 0.001}}


@pytest.fixture
def passing(start, provider):
    """A gateway with no config, which keeps the client's name for the model."""
    return start(arguments=["--openai-url", provider.openai_url, "--anthropic-url", provider.url])


def tokens(text):
    return germane.compress_text(text, ratio=1).original_tokens


def test_interleaved_conversations_each_keep_their_prefix_across_a_restart(
    start, provider, surface
):
    facts = [FACT, "The ferry to Orrin leaves at noon."]
    questions = [QUESTION, "When does the Orrin ferry leave?"]
    histories = [[], []]
    for turn in range(4):
        if turn % 2 == 0:
            client = surface(start(config(provider)).url)
        for history, question in zip(histories, questions, strict=True):
            shared = report(facts[1], seed=turn) + "\n\n" + report(facts[0], seed=turn + 9)
            history.append(user(f"{question} Try source {turn}."))
            history += client.step(shared, arguments={"query": "more"}, id=f"call_{turn}")
            history += client.ask(history).entries

    for first, fact in enumerate(facts):
        bodies = [request.body for request in provider.requests[first::2]]
        for earlier, later in zip(bodies, bodies[1:], strict=False):
            known = len(earlier[client.field])
            assert later | {client.field: later[client.field][:known]} == earlier
        assert all(fact in text for text in provider.requests[first - 2].tool_outputs)
    assert provider.requests[0].tool_outputs != provider.requests[1].tool_outputs


def test_with_nothing_to_cut_the_bill_grows_only_by_the_tool(passing, provider):
    def converse(url):
        client, history = Messages(url, model="claude-sonnet-5-5"), [user("Fix the totals.")]
        for turn in range(5):
            name = f"file{turn}.py"
            history += client.step(source(name), arguments={"path": name}, id=f"call_{turn}")
            client.ask(history, cache_control={"type": "ephemeral"})

    with FakeProvider() as direct:
        converse(direct.url)
    converse(passing.url)

    tool = provider.requests[0].bill.input_tokens - direct.requests[0].bill.input_tokens
    assert 0 < tool <= len(json.dumps(provider.requests[0].body["tools"][-1])) / 4 + 1
    written_once_and_read_four_times = 1.25 + 4 * 0.1
    assert provider.input_cost - direct.input_cost <= (tool + 1) * written_once_and_read_four_times


def test_a_request_with_nothing_to_cut_goes_out_byte_for_byte(passing, provider, surface):
    provider.strict = False
    client = surface("", model="any")
    body = json.dumps(client.body(client.search("Nothing found. é"), novel="NUMBERS"), indent=3)
    raw = body.replace('"NUMBERS"', "[9007199254740993 , 1.10, 1E2]").encode() + b"\r\n"
    passing.post(client.path, raw, key="k")
    assert provider.requests[0].raw == raw


def test_a_cut_changes_no_byte_outside_its_text_and_the_tools(passing, provider, surface):
    provider.strict = False
    client = surface("", model="any")
    body = client.body(client.search(), tools=[client.tool("search"), "END"], novel="NUMBER")
    template = json.dumps(body, separators=(" ,", ": ")).replace('"NUMBER"', "1.10")
    passing.post(client.path, template.replace(' ,"END"', "").encode(), key="k")

    [sent] = provider.requests
    cut = json.dumps(sent.tool_outputs[0], ensure_ascii=False)
    before, after = template.replace(json.dumps(DOCUMENT), cut).encode().split(b' ,"END"')
    assert offered(sent) and sent.raw.startswith(before) and sent.raw.endswith(after)
    assert json.loads(sent.raw[len(before) + 1 : -len(after)]) == sent.body["tools"][1]


def test_the_sdk_assembles_the_same_message_as_it_does_directly(passing, provider, surface):
    parts = [Thinking("Hm."), RedactedThinking(), WebSearch("q"), "Hi 😀.", Call("get_weather")]

    def assembled(url, upstream):
        upstream.script(Reply(*parts, chunk_bytes=3))
        client = surface(url, stream=True, model="any")
        turn = client.ask(client.search())
        return without_signatures(turn.entries), turn.stop, turn.output_tokens

    def without_signatures(value):
        """They cover the request, which the gateway has shortened."""
        if isinstance(value, dict):
            signed = ("signature", "data", "encrypted_content")
            return {k: bool(v) if k in signed else without_signatures(v) for k, v in value.items()}
        return [without_signatures(it) for it in value] if isinstance(value, list) else value

    with FakeProvider() as direct:
        assert assembled(passing.url, provider) == assembled(direct.url, direct)
    assert offered(provider.requests[0])


def test_a_search_with_context_lines_arrives_whole(gateway, provider, surface):
    lines = source("cart.py", 100).replace("    ", "\t").splitlines()
    hits = "".join(
        "cart.py{0}{1}{0}{2}\n".format(":" if "total =" in line else "-", number, line)
        for number, line in enumerate(lines, 1)
    )
    client, arguments = surface(gateway.url), {"command": "grep -rn -C2 'total =' ."}
    client.ask(client.search(hits, name="shell", arguments=arguments))
    assert provider.requests[0].tool_outputs == [hits]


def test_an_output_after_signed_reasoning_is_cut_like_any_other(gateway, provider, surface):
    client, history = surface(gateway.url), [user(QUESTION)]
    client.ask(client.search())
    provider.script([Thinking("Look it up."), Call("search", {"query": "Zephyr refunds"})])
    thinking = {
        Chat: {},
        Messages: {"thinking": {"type": "adaptive"}},
        Responses: {"reasoning": {"effort": "low"}, "include": ["reasoning.encrypted_content"]},
    }[surface]
    turn = client.ask(history, **thinking)
    client.ask(
        [*history, *turn.entries, *client.outputs([(turn.calls[0][0], DOCUMENT)])], **thinking
    )

    plain, _, reasoned = provider.requests
    assert offered(reasoned) and reasoned.tool_outputs == plain.tool_outputs
    assert not provider.refused and not reasoned.dropped_reasoning


@pytest.mark.parametrize(
    "options", [{}, {"dynamic": False}, {"dynamic": False, "target_compression_ratio": 0.05}]
)
def test_a_text_with_its_note_is_never_longer_than_it_was(start, provider, options):
    client = Chat(start(config(provider, **options)).url)
    texts = [report(FACT, sentences) for sentences in [*range(6, 30, 2), 60, 200]]
    steps = [entry for n, text in enumerate(texts) for entry in client.step(text, id=f"call_{n}")]
    client.ask([user(QUESTION), *steps])

    [sent] = provider.requests
    assert offered(sent)
    for text, output in zip(texts, sent.tool_outputs, strict=True):
        assert output == text or tokens(output) < tokens(text)


def test_a_cut_text_says_that_it_is_a_view_and_how_to_get_the_rest(gateway, provider):
    client = Chat(gateway.url)
    client.ask(client.search())
    [text] = provider.requests[0].tool_outputs
    note = text.splitlines()[-1]
    assert "omitted from this view]" in text
    assert note[0] + note[-1] == "[]" and RETRIEVE in note and hash_of(DOCUMENT) in note


def test_a_hash_from_the_first_turn_resolves_with_nothing_stored(start, provider, surface):
    client = surface(start(config(provider)).url)
    history = client.search()
    history += [*client.ask(history).entries, user("And the rest?")]

    client = surface(start(config(provider, max_bytes_per_call=1)).url)
    provider.script(retrieve(), "Done.")
    client.ask(history)
    assert provider.requests[-1].tool_outputs[-1] == DOCUMENT


def test_what_a_client_retrieved_stays_whole_on_later_turns(gateway, provider, surface):
    client = surface(gateway.url)
    history = client.search(name="mcp__ctx__retrieve", arguments={"hash": hash_of(DOCUMENT)})
    for turn in range(2, 4):
        history += [*client.ask(history).entries, user(f"What happens in hall {turn}?")]
        history += client.step(report(seed=turn), id=f"call_{turn}")
    client.ask(history)
    assert [request.tool_outputs[0] for request in provider.requests] == [DOCUMENT] * 3
    assert len(offered(provider.requests[-1])) == 2


def test_a_text_that_failed_open_is_not_given_to_another_key(start, provider, surface):
    def fetched(text):
        provider.script([retrieve(), retrieve(text)], "Done.")
        other.ask([user(f"Fetch {hash_of(text)}"), *other.step(DOCUMENT)])
        return provider.requests[-1].tool_outputs[-1].replace(hash_of(text), "")

    with FakeProvider() as service:
        settings = config(provider)
        failing = config(provider, api_base=service.url, unreachable_fallback="fail_open")
        [outside] = failing["guardrails"]
        outside["litellm_params"]["default_on"] = False
        settings["guardrails"][0]["litellm_params"]["exclude_tools"] = ["vault"]
        settings["guardrails"].append(outside | {"guardrail_name": "outside"})
        gateway = start(settings)
        owner, other = surface(gateway.url, key="key-a"), surface(gateway.url, key="key-b")
        secret = report("The code word is PLUM-4471.")
        stored = {"store": True} if surface is Responses else {}
        opt_in = {"guardrails": ["outside"]}
        owner.ask(owner.search(secret, name="vault"), extra_body=opt_in, **stored)
        assert service.requests and provider.requests[0].tool_outputs == [secret]

    assert fetched(secret) == fetched("never sent")
    assert all(b"PLUM" not in request.raw for request in provider.requests[1:])


def test_a_request_that_falls_back_reports_no_saving(start, provider):
    gateway, client = start(config(provider) | TIMES_OUT), Chat("")
    answer = gateway.post(client.path, client.body(client.search(DOCUMENT * 100)))
    assert answer.headers["x-germane-texts"] == "failed=1"
    wait_until(lambda: gateway.metric("germane_client_tokens_total") > 0)
    assert gateway.metric("germane_net_saved_tokens") == 0


def test_a_refused_connection_counts_as_a_failure(start, provider, stream):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        base = f"http://127.0.0.1:{closed.getsockname()[1]}"
        gateway = start({"model_list": [deployment("gpt", "openai/x", provider, api_base=base)]})
        with pytest.raises(ERRORS, match="cannot be reached"):
            Chat(gateway.url, stream=stream).ask([user("Hi")])
    wait_until(lambda: '"message":"turn"' in gateway.log)
    assert '"status":502' in gateway.log
    assert gateway.metric('germane_turns_total{outcome="success"}') == 0


@pytest.mark.parametrize("status", [301, 307, 308])
def test_neither_we_nor_the_client_follow_an_upstreams_redirect(gateway, provider, surface, status):
    client = surface(gateway.url)
    with FakeProvider() as elsewhere:
        provider.script(Status(status, headers={"location": elsewhere.url + client.path}))
        with pytest.raises(ERRORS, match=f"redirect .{status}") as raised:
            client.ask(client.search())
        assert raised.value.status_code == 502 and "location" not in raised.value.response.headers
        assert not elsewhere.requests and elsewhere.url in gateway.log


@pytest.mark.parametrize("model", ["gpt", "claude", "local"])
def test_no_error_of_an_upstream_discloses_its_key(gateway, provider, surface, stream, model):
    said = "Refused provider-key."
    refusal = Status(401, said, headers={"www-authenticate": said})
    error = {"type": "error", "error": {"type": "api_error", "message": said}}
    scripts = [[refusal], [retrieve(), refusal], [Status(401, body=said.encode())]]
    scripts += [[Reply("Well", Event("error", error))]] if stream else []
    client = surface("", model=model)
    for script in scripts:
        provider.script(*script)
        answer = gateway.post(client.path, client.body(client.search(), stream=stream))
        assert b"provider-key" not in answer.raw + answer.headers.as_bytes()
        assert b"Refused [redacted]." in answer.raw
    assert "provider-key" not in gateway.log


def test_the_key_is_hidden_on_other_routes_but_a_reply_keeps_its_words(gateway, provider, stream):
    provider.script(Reply("A provider-key is a key.", piece_chars=100))
    assert Chat(gateway.url, stream=stream).ask([user("Hi")]).text == "A provider-key is a key."
    id = Responses(gateway.url).ask("Hi", store=True).reply.id
    provider.api_key = "another"
    body = {"model": "gpt", "input": "Hi"}
    for answer in [
        gateway.get(f"/v1/responses/{id}", key="client-key"),
        gateway.get(f"/v1/responses/{id}/input_items", key="client-key"),
        gateway.post("/v1/embeddings", body),
        gateway.post("/v1/responses/compact", body),
        gateway.post("/v1/responses/input_tokens", body),
    ]:
        assert answer.status == 401 and b"provided: [redacted]" in answer.raw
