"""`embedding_model` in the compression service, a guardrail and `compression_interception`."""

import json
import subprocess

import pytest
from admin import info, logged, new_key, ok, refusal
from embedding_cases import EVIDENCE, KEY, QUESTION, handbook
from served import MASTER_KEY, clean_environment, serve

ROUTE = "/api/compress/question-specific/"
ALIAS = {"embedding_model": "vectors"}
OPTIONS = {"dynamic": False, "target_compression_ratio": 20}
PRICE = {"input_cost_per_token": 1e-6, "output_cost_per_token": 0}


def models(provider, **prices):
    def entry(alias, model, base):
        params = {"model": model, "api_base": base, "api_key": KEY, **prices}
        return {"model_name": alias, "litellm_params": params}

    return {
        "model_list": [
            entry("vectors", "openai/small", provider.openai_url),
            entry("chat", "openai/gpt-4.1", provider.openai_url),
            entry("claude", "anthropic/claude-haiku-4-5", provider.url),
        ]
    }


def guardrail(**options):
    params = {"guardrail": "germane", "mode": "pre_call", "default_on": True} | OPTIONS | options
    return {"guardrails": [{"guardrail_name": "compression", "litellm_params": params}]}


def interception(**options):
    params = {"compression_trigger": 3000, "compression_target": 1000} | options
    settings = {
        "callbacks": ["compression_interception"],
        "compression_interception_params": params,
    }
    return {"litellm_settings": settings}


def turn(number, text):
    function = {"name": "search", "arguments": json.dumps({"q": QUESTION})}
    call = {"id": f"call_{number}", "type": "function", "function": function}
    return [
        {"role": "user", "content": QUESTION},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": text},
    ]


def service(**options):
    return {"germane_settings": {"compression_api": options}}


def conversation():
    read = {"role": "assistant", "content": "I have read it."}
    return [*turn(1, handbook(count=150)), read, {"role": "user", "content": QUESTION}]


def forwarded(server, provider, messages):
    answer = server.post("/v1/chat/completions", {"model": "chat", "messages": messages})
    assert answer.status == 200, answer.raw
    return provider.requests[-1].body["messages"]


def test_the_service_scores_with_its_configured_alias(binary, provider, embeddings):
    with serve(binary, models(provider) | service(**ALIAS)) as server:
        # The first is small enough to be compressed on the thread that serves it.
        for text, ratio in [(handbook(count=30), 3), (handbook(), 20)]:
            body = {"context": text, "query": QUESTION, "target_compression_ratio": ratio}
            assert EVIDENCE in server.post(ROUTE, body).body["data"]["compressed_context"]
    assert {request.body["model"] for request in embeddings.requests} == {"small"}
    assert embeddings.requests[0].headers["authorization"] == f"Bearer {KEY}"


def test_a_request_cannot_name_a_model(binary, embeddings):
    named = {"embedding_model": "small", "embedding_model_params": embeddings.params}
    with serve(binary) as server:
        answer = server.post(ROUTE, {"context": handbook(), "query": QUESTION} | named)
    assert answer.status == 200 and not embeddings.requests


@pytest.mark.parametrize("feature", [guardrail, interception])
def test_the_prefix_stays_over_turns_and_a_restart_though_vectors_vary(
    binary, provider, embeddings, tmp_path, feature
):
    def config(folder):
        params = {"vector_cache_dir": str(tmp_path / folder)}
        return models(provider) | feature(**ALIAS, embedding_model_params=params)

    embeddings.noise = 0.02
    first = conversation()
    second = [*first, *turn(2, handbook(500, 20, pets=False))[1:]]
    with serve(binary, config("shared")) as server:
        prefix = forwarded(server, provider, first)
        assert EVIDENCE in json.dumps(prefix) and len(str(prefix)) < len(str(first)) / 3
        assert forwarded(server, provider, second)[: len(prefix)] == prefix
    with serve(binary, config("shared")) as server:
        assert forwarded(server, provider, second)[: len(prefix)] == prefix
    with serve(binary, config("empty")) as server:
        assert forwarded(server, provider, first) != prefix


@pytest.mark.parametrize("feature", [guardrail, interception])
def test_a_failing_model_fails_the_request_and_the_log_holds_no_text(
    binary, provider, embeddings, feature
):
    embeddings.faults = [400]
    messages = conversation()
    with serve(binary, models(provider) | feature(**ALIAS)) as server:
        answer = server.post("/v1/chat/completions", {"model": "chat", "messages": messages})
        assert answer.status == 502 and "embedding model" in answer.body["error"]["message"]
        assert provider.requests == embeddings.requests
        assert EVIDENCE in json.dumps(forwarded(server, provider, messages))
        assert "answered 400" in server.log and "puppy" not in server.log and KEY not in server.log


@pytest.mark.parametrize(
    ("feature", "path"),
    [
        (guardrail, "/v1/chat/completions"),
        (interception, "/v1/chat/completions"),
        (service, "/v1/compress"),
    ],
)
def test_each_key_pays_once_for_what_is_embedded_for_it(start, provider, embeddings, feature, path):
    server = start(models(provider, **PRICE) | feature(**ALIAS), key=MASTER_KEY)
    body = {"model": "chat", "messages": conversation()}
    for key in new_key(server), new_key(server):
        earlier = len(embeddings.requests)
        ok(server.post(path, body, key=key))
        ok(server.post(path, body, key=key))
        tokens = sum(it.reply["usage"]["prompt_tokens"] for it in embeddings.requests[earlier:])
        [row] = logged(server, 1, "model=vectors", key=key)
        assert (row["call_type"], row["prompt_tokens"]) == ("gateway_embedding", tokens)
        assert info(server, key)["spend"] >= row["spend"] == pytest.approx(tokens * 1e-6)

    sent = len(provider.requests)
    assert server.post(path, body, key=new_key(server, max_budget=0)).status == 422
    assert len(provider.requests) == sent


def test_a_budget_cannot_be_escaped_through_an_embedding_model_with_no_price(start, provider):
    server = start(models(provider) | guardrail(**ALIAS), key=MASTER_KEY)
    body = {"model": "chat", "messages": conversation()}
    answer = server.post("/v1/chat/completions", body, key=new_key(server, max_budget=5))
    assert refusal(answer) == (403, "unknown_price") and provider.requests == []


def test_a_semantic_router_charges_its_caller(start, provider, embeddings):
    router = {
        "model": "auto_router/topics",
        "auto_router_default_model": "claude",
        "auto_router_embedding_model": "vectors",
        "auto_router_config": {"routes": [{"name": "chat", "utterances": ["dogs lobby"]}]},
    }
    config = models(provider, **PRICE)
    config["model_list"].append({"model_name": "smart", "litellm_params": router})
    server = start(config, key=MASTER_KEY)
    key, body = new_key(server), {"model": "smart", "messages": turn(1, "")[:1]}
    assert server.post("/chat/completions", body, key=key).headers["x-germane-routed-to"] == "chat"
    [row], [request] = logged(server, 1, "model=vectors", key=key), embeddings.requests
    assert row["spend"] == pytest.approx(request.reply["usage"]["prompt_tokens"] * 1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"embedding_model": "claude"}, "has no embeddings"),
        ({"embedding_model": "text-embedding-3-small"}, "OPENAI_API_KEY"),
        (ALIAS | {"embedding_model_params": {"batch_size": 0}}, "batch_size: expected"),
        (ALIAS | {"embedding_model_params": {"api_base": "ftp://x"}}, "params.api_base: expected"),
        ({"embeding_model": "vectors"}, "did you mean embedding_model?"),
    ],
)
def test_a_model_that_cannot_work_is_refused_by_the_check(
    binary, provider, tmp_path, options, message
):
    (tmp_path / "config").write_text(json.dumps(models(provider) | guardrail(**options)))
    command = [binary, "serve", "--config", tmp_path / "config", "--check"]
    result = subprocess.run(
        command, env=clean_environment(tmp_path), capture_output=True, text=True
    )
    assert result.returncode == 1 and message in result.stderr
