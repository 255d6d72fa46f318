"""The auto router, and the compression of each of its hops."""

import json
import re

import pytest
from clients import DOCUMENT, Chat, deployment, guardrail, user
from fake_provider import Call, Hang, Status
from served import wait_until

TIERS = {"SIMPLE": "small", "MEDIUM": ["small"], "COMPLEX": "large", "REASONING": "deep"}
LLM = {"classifier_type": "llm", "classifier_llm_config": {"model": "judge", "timeout_ms": 60_000}}


def settings(provider, classifier=None, **hops):
    router = {
        "model": "auto_router/complexity_router",
        "complexity_router_default_model": "spare",
        "complexity_router_config": {"tiers": TIERS, **(classifier or {})},
        **{f"auto_router_{hop}_compression": name for hop, name in hops.items()},
    }
    models = [
        deployment(name, f"openai/{name}", provider)
        for name in ["small", "large", "spare", "judge"]
    ]
    models += [
        deployment("deep", "anthropic/deep", provider),
        {"model_name": "smart", "litellm_params": router},
    ]
    guardrails = [
        guardrail(name, default_on=name == "G", dynamic=False, target_compression_ratio=ratio)
        for name, ratio in [("G", 2), ("A", 3), ("B", 5)]
    ]
    return {"model_list": models, "guardrails": guardrails}


@pytest.mark.parametrize(
    ("question", "model"),
    [
        ("Hi! What is the capital of Peru?", "small"),
        ("Refactor this Python function so that the database cache is thread safe.", "large"),
        ("Think through the trade-offs step by step and prove which protocol is safer.", "deep"),
    ],
)
def test_the_heuristic_picks_a_tier_with_no_call(start, provider, surface, stream, question, model):
    client = surface(start(settings(provider)).url, model="smart", stream=stream)
    assert client.ask([user(question)]).reply.model == "smart"
    assert [request.body["model"] for request in provider.requests] == [model]


@pytest.mark.parametrize(
    ("answer", "model", "cause"),
    [
        ('{"tier": "COMPLEX"}', "large", "llm"),
        ('Not SIMPLE:\n```json\n{"tier": "reasoning"}\n```', "deep", "llm"),
        ("I cannot say.", "spare", "classifier_failed"),
        (Status(500), "spare", "classifier_failed"),
        (Hang(), "spare", "classifier_timed_out"),
    ],
)
def test_the_classifier_decides_or_the_default_model_serves(start, provider, answer, model, cause):
    hurried = {**LLM, "classifier_llm_config": {"model": "judge", "timeout_ms": 1000}}
    gateway = start(settings(provider, hurried if isinstance(answer, Hang) else LLM))
    provider.script(answer)
    reply = gateway.post(Chat.path, {"model": "smart", "messages": [user("Where is Lima?")]})
    assert [request.body["model"] for request in provider.requests] == ["judge", model]
    assert reply.headers["x-germane-routed-to"] == model
    wait_until(lambda: f'"routed_by":"{cause}"' in gateway.log)


def test_a_tool_loop_stays_on_the_model_that_began_it(start, provider, surface):
    client = surface(start(settings(provider, LLM)).url, model="smart")
    provider.script('{"tier": "COMPLEX"}', Call("search"), "Done.", '{"tier": "SIMPLE"}')
    history = [user("Where is Lima?")]
    turn = client.ask(history)
    history += [*turn.entries, *client.outputs([(turn.calls[0][0], "In Peru.")])]
    client.ask([*history, *client.ask(history).entries, user("And Oslo?")])
    assert [r.body["model"] for r in provider.requests] == [
        "judge",
        "large",
        "large",
        "judge",
        "small",
    ]


@pytest.mark.parametrize(
    ("hops", "classifier_ratio", "model_ratio"),
    [
        ({}, 2, 2),
        ({"routing": "A"}, 3, 1),
        ({"routing": "A", "model": "none"}, 3, 1),
        ({"model": "B"}, 5, 5),
        ({"routing": "", "model": "B"}, 5, 5),
        ({"routing": "none", "model": "B"}, 1, 5),
        ({"routing": "A", "model": "A"}, 3, 3),
        ({"routing": "A", "model": "B"}, 15, 5),
        ({"routing": "None", "model": "NONE"}, 1, 1),
        ({"routing": "absent", "model": "absent"}, 1, 1),
    ],
    ids=str,
)
def test_each_hop_sees_what_the_table_says(start, provider, hops, classifier_ratio, model_ratio):
    def ratio(text):
        return len(DOCUMENT) / len(re.sub(r"\[compresr hash=.*", "", text))

    gateway, client = start(settings(provider, LLM, **hops)), Chat("", model="smart")
    provider.script('{"tier": "SIMPLE"}')
    answer = gateway.post(client.path, client.body(client.search(), guardrails=["G"]))
    classifier, model = provider.requests
    shown = classifier.body["messages"][-1]["content"].split("[tool]\n")[1]
    assert ratio(shown) == pytest.approx(classifier_ratio, rel=0.3)
    assert ratio(model.tool_outputs[0]) == pytest.approx(model_ratio, rel=0.2)
    assert "tools" not in classifier.body
    assert ("compresr" in json.dumps(model.body)) == (model_ratio > 1)
    assert ("x-litellm-applied-guardrails" in answer.headers) == (model_ratio > 1)
    wait_until(lambda: gateway.metric('germane_turns_total{outcome="success"}') == 1)
    assert (gateway.metric("germane_net_saved_tokens") > 0) == (model_ratio > 1)


@pytest.mark.parametrize(
    ("hops", "calls"),
    [({}, 1), ({"routing": "A", "model": "A"}, 1), ({"routing": "A", "model": "B"}, 2)],
)
def test_hops_that_share_a_guardrail_share_its_call(start, provider, hops, calls):
    service, routed = start(), settings(provider, LLM, **hops)
    for entry in routed["guardrails"]:
        entry["litellm_params"]["api_base"] = service.url
    client = Chat(start(routed).url, model="smart")
    client.ask(client.search())
    series = 'germane_requests_total{route="/api/compress/question-specific/",status="200"}'
    wait_until(lambda: service.metric(series) == calls)
