"""Routing, credentials, headers and failures."""

import gzip
import json
import socket

import pytest
import zstandard
from clients import (
    DOCUMENT,
    ERRORS,
    Chat,
    Messages,
    Responses,
    config,
    deployment,
    offered,
    retrieve,
    user,
)
from fake_provider import Drop, FakeProvider, Hang, Reply, Status
from served import MASTER_KEY, wait_until


@pytest.fixture
def flags(provider):
    return ["--openai-url", provider.openai_url, "--anthropic-url", provider.url]


def test_exact_aliases_win_over_wildcards(start, provider):
    models = [
        deployment("*", "openai/fallback", provider),
        deployment("w/*", "openai/*", provider),
        deployment("w/fixed", "openai/exact", provider),
    ]
    gateway = start({"model_list": models})
    client = Chat(gateway.url)
    for name in ["w/foo", "w/fixed", "other"]:
        assert client.ask([user("Hi")], model=name).reply.model == name
    assert [request.body["model"] for request in provider.requests] == ["foo", "exact", "fallback"]
    for sdk in [client.sdk, Messages(gateway.url).sdk]:
        assert [model.id for model in sdk.models.list()] == ["*", "w/*", "w/fixed"]


def test_a_conversation_stays_on_one_deployment_of_a_shared_alias(start, provider):
    with FakeProvider(name="other") as other:
        settings = {
            "model_list": [deployment("gpt", "openai/gpt-5.2", it) for it in (provider, other)]
        }
        replicas = [Responses(start(settings).url) for _ in range(2)]
        for number in range(16):
            history = [user(f"Question {number}")]
            first = replicas[0].ask(history, store=True)
            later = replicas[1].ask([*history, *first.entries, user("More")])
            chained = replicas[0].ask("More", previous_response_id=first.reply.id)
            assert len({"other" in turn.reply.id for turn in (first, later, chained)}) == 1
        assert provider.requests and other.requests


def test_an_unlisted_model_goes_nowhere(gateway, provider, surface):
    with pytest.raises(ERRORS, match="no model is named") as raised:
        surface(gateway.url).ask([user("Hi")], model="gpt-4o")
    assert (raised.value.status_code, provider.requests) == (400, [])


def test_with_no_config_it_compresses_and_forwards_the_clients_key(start, provider, flags, surface):
    provider.api_key = "the-users-own"
    gateway = start(arguments=flags)
    client = surface(gateway.url, key="the-users-own", model="any")
    provider.script(retrieve(), "Done.")
    assert client.ask(client.search()).text == "Done."
    assert offered(provider.requests[0])
    listed = "claude-sonnet-5" if surface is Messages else "gpt-4.1"
    assert listed in [model.id for model in client.sdk.models.list()]


def test_other_routes_pass_through(start, gateway, provider, flags):
    for server, model in [(gateway, "gpt"), (start(arguments=flags), "gpt-5.2")]:
        assert Chat(server.url).sdk.embeddings.create(model=model, input="Hi").data[0].embedding
        assert provider.requests[-1].body["model"] == "gpt-5.2"
    assert gateway.get("/v1/files").status == 404
    assert gateway.get("/v1/responses", headers={"Upgrade": "websocket"}).status == 426
    assert gateway.post("/chat/completions", Chat("").body([user("Hi")])).status == 200


def test_a_stored_response_opens_no_other_route_of_the_provider(gateway, provider):
    client = Responses(gateway.url)
    id = client.ask("Hi", store=True).reply.id
    for path in ["../../models", "%2e%2e/%2e%2e/models"]:
        assert gateway.get(f"/v1/responses/{id}/{path}", key="client-key").status == 404
    assert gateway.get(f"/v1/responses/{id}", key="another-key").status == 404
    assert len(provider.requests) == 1


def test_a_gateway_key_never_goes_upstream(start, provider, flags, surface):
    listed, open = start(config(provider), key=MASTER_KEY), start(arguments=flags, key=MASTER_KEY)
    surface(listed.url, key=MASTER_KEY).ask([user("Hi")])
    client = surface("", model="any")
    open.post(client.path, client.body([user("Hi")]), headers={"x-api-key": "the-users-own"})
    with pytest.raises(ERRORS, match="not valid"):
        surface(listed.url, key="wrong").ask([user("Hi")])
    first, second = (str(dict(request.headers)) for request in provider.requests)
    assert "provider-key" in first and "the-users-own" in second
    assert MASTER_KEY not in first + second


@pytest.mark.parametrize("encoding", ["gzip", "zstd"])
def test_http_details_survive(gateway, provider, encoding):
    client = Messages("")
    encode = {"gzip": gzip.compress, "zstd": zstandard.compress}[encoding]
    limits = {"anthropic-ratelimit-tokens-remaining": "9", "request-id": "req_7"}
    provider.script(Reply("Hello.", headers=limits, gzip=True))
    headers = {
        "Content-Encoding": encoding,
        "anthropic-beta": "novel-2027",
        "x-session": "s",
        "x-litellm-tags": "t",
    }
    body = encode(json.dumps(client.body(client.search())).encode())
    answer = gateway.post("/v1/messages?beta=true", body, headers=headers)

    [sent] = provider.requests
    assert (sent.query, sent.headers["anthropic-beta"], sent.headers["x-session"]) == (
        "beta=true",
        "novel-2027",
        "s",
    )
    assert "x-litellm-tags" not in sent.headers and "content-encoding" not in sent.headers
    assert answer.body["content"][0]["text"] == "Hello."
    assert "content-encoding" not in answer.headers
    assert int(answer.headers["content-length"]) == len(answer.raw)
    assert {name: answer.headers[name] for name in limits} == limits


@pytest.mark.parametrize("status", [400, 429, 529])
def test_a_providers_error_passes_through(gateway, provider, surface, stream, status):
    client, said = surface(""), b'{"error": {"message": "as the provider words it"}}'
    provider.script(
        Status(status, body=said, headers={"retry-after": "7", "x-should-retry": "true"})
    )
    answer = gateway.post(client.path, client.body(client.search(), stream=stream))
    assert (answer.status, answer.raw, answer.headers["retry-after"]) == (status, said, "7")
    wait_until(lambda: gateway.metric('germane_turns_total{outcome="provider_error"}') == 1)


@pytest.mark.parametrize("model", ["claude", "gpt"])
@pytest.mark.parametrize(
    "fault",
    [Drop(), Reply("A long answer.", die_after=3), Reply("A long answer.", error_after=3)],
    ids=["drop", "cut", "error"],
)
def test_a_broken_stream_raises_and_counts_as_a_failure(gateway, provider, surface, model, fault):
    provider.script(fault)
    client = surface(gateway.url, stream=True, model=model)
    with pytest.raises((*ERRORS, RuntimeError)):
        client.ask(client.search())
    wait_until(lambda: '"message":"turn"' in gateway.log)
    assert '"status":502' in gateway.log
    assert gateway.metric('germane_turns_total{outcome="success"}') == 0


def test_an_upstream_that_is_down_or_silent_is_named(start, provider):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        down = deployment(
            "down", "openai/x", provider, api_base=f"http://127.0.0.1:{closed.getsockname()[1]}"
        )
        gateway = start(
            {"model_list": [down, deployment("slow", "openai/x", provider, timeout=0.2)]}
        )
        provider.script(Hang())
        answers = [
            gateway.post(Chat.path, {"model": name, "messages": [user("Hi")]})
            for name in ("down", "slow")
        ]
    assert [answer.status for answer in answers] == [502, 504]
    assert "cannot be reached" in answers[0].body["error"]["message"]


@pytest.mark.parametrize(
    "fault", [Hang(), Reply("A long answer.", hang_after=3)], ids=["waiting", "streaming"]
)
def test_a_client_that_leaves_cancels_the_upstream_call(gateway, provider, surface, fault):
    provider.script(fault)
    client = surface("")
    connection = gateway.send("POST", client.path, client.body(client.search(), stream=True))
    request = provider.wait_for_request()
    connection.close()
    assert request.disconnected.wait(60)
    wait_until(lambda: gateway.metric('germane_turns_total{outcome="caller_left"}') == 1)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"model": "gpt", "messages": [}', "invalid JSON at byte 30"),
        (b"[]", "expected a JSON object"),
        (b'{"a": "\xff"}', "utf-8"),
        (b'{"a":' + b"[" * 9999, "nested deeper"),
        (b'{"model": "gpt", "guardrails": [7]}', "guardrails must be a list of names"),
    ],
)
def test_a_bad_body_gets_a_400_in_the_surfaces_envelope(gateway, surface, body, cause):
    answer = gateway.post(surface.path, body)
    assert (answer.status, answer.body["error"]["type"]) == (400, "invalid_request_error")
    assert cause in answer.body["error"]["message"]


def test_a_server_that_has_only_chat_is_found_out(start, provider, surface):
    provider.script(*[Status(404, body=b"Not Found")] * (surface is not Chat))
    client = surface(
        start({"model_list": [deployment("m", "openai/qwen", provider)]}).url, model="m"
    )
    assert [client.ask([user("Hi")]).text for _ in range(2)] == ["OK", "OK"]
    assert [request.surface for request in provider.requests[-2:]] == ["chat", "chat"]


def test_what_cannot_be_translated_is_refused_by_name_or_dropped_on_request(start, provider):
    body = Chat("").body([user("Hi")], model="claude", logprobs=True)
    answer = start(config(provider)).post(Chat.path, body)
    assert (answer.status, answer.body["error"]["param"]) == (400, "logprobs")
    answer = start({**config(provider), "litellm_settings": {"drop_params": True}}).post(
        Chat.path, body
    )
    assert (answer.status, answer.headers["x-germane-dropped-params"]) == (200, "logprobs")


def test_prompts_and_keys_stay_out_of_logs_metrics_and_files(start, provider, surface):
    gateway = start(config(provider), arguments=["--log-level", "debug"])
    client = surface(gateway.url, key="CANARY-key")
    provider.script(retrieve(DOCUMENT + "CANARY"), "CANARY", Status(400, "CANARY"))
    history = client.search(DOCUMENT + "CANARY", name="CANARY")
    client.ask(history)
    with pytest.raises(ERRORS):
        client.ask(history)
    wait_until(lambda: gateway.log.count('"message":"turn"') == 2)
    assert "CANARY" not in gateway.log + gateway.get("/metrics").raw.decode()
    assert sorted(file.name for file in gateway.home.iterdir()) == ["config.yaml", "log"]
