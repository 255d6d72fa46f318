"""A real LiteLLM proxy, with each of its two guardrails pointed at the service."""

import json
import re

import pytest
from fake_provider import Call, FakeProvider
from served import MASTER_KEY, litellm_proxy, serve
from service_texts import ANSWER, BATCH, QUESTION, called, code, log, prose

PROXY_KEY = "sk-proxy-key-for-tests-4f9c1e7a2b"
ASKED = {"role": "user", "content": QUESTION}


@pytest.fixture(scope="module")
def service(binary):
    with serve(binary, key=MASTER_KEY) as running:
        yield running


@pytest.fixture(scope="module")
def upstream():
    with FakeProvider() as running:
        yield running


@pytest.fixture(scope="module")
def proxy(service, upstream):
    def model(name, api_base):
        params = {"model": name, "api_base": api_base, "api_key": "provider-key"}
        return {"model_name": name.split("/")[1], "litellm_params": params}

    def guardrail(name, kind, **params):
        ours = {"api_base": service.url, "api_key": MASTER_KEY}
        params = {"guardrail": kind, "mode": "pre_call"} | ours | params
        return {"guardrail_name": name, "litellm_params": params}

    config = {
        "model_list": [
            model("openai/gpt-4o", upstream.openai_url),
            model("anthropic/claude-sonnet-5", upstream.url),
        ],
        "guardrails": [
            guardrail("compresr", "compresr"),
            guardrail("code", "compresr", compression_params={"compress_code": True}),
            guardrail("wrong-key", "compresr", api_key="cmp_wrong"),
            guardrail("headroom", "headroom"),
        ],
    }
    with litellm_proxy(config, key=PROXY_KEY) as running:
        yield running


def chat(proxy, guardrail, messages):
    body = {"model": "gpt-4o", "messages": messages, "guardrails": [guardrail]}
    return proxy.post("/v1/chat/completions", body)


def results(request):
    return [row["content"] for row in request.body["messages"] if row["role"] == "tool"]


def retrieve(tool, **arguments):
    """A model that asks for the first original that it is offered."""

    def reply(request):
        digest = re.search(r"hash=([0-9a-f]{24})", json.dumps(request.body["messages"]))[1]
        return Call(tool, {"hash": digest, **arguments})

    return reply


def test_compresr_shortens_a_tool_result_and_the_model_gets_it_back(proxy, upstream):
    upstream.script(retrieve("compresr_retrieve"), "Ten days.")
    answer = chat(proxy, "compresr", [ASKED, *called("search", {"q": "refunds"}, prose())])
    assert answer.body["choices"][0]["message"]["content"] == "Ten days."
    short, original = results(upstream.requests[-1])
    assert ANSWER in short and len(short) < len(prose()) / 3
    assert original == prose()


def test_compresr_sends_a_batch_and_file_reads_arrive_whole(proxy, upstream, service):
    messages = [
        ASKED,
        *called("logs", {"parcel": "P317"}, log(), "c1"),
        *called("shell", {"command": "cat notes.md"}, prose(), "c2"),
        *called("lookup", {"symbol": "step_7"}, code(), "c3"),
    ]
    assert chat(proxy, "compresr", messages).status == 200
    short, *whole = results(upstream.requests[-1])
    assert "P317 left" in short and len(short) < len(log()) / 3
    assert whole == [prose(), code()]
    assert service.metric(f'germane_requests_total{{route="{BATCH}",status="200"}}') == 1

    assert chat(proxy, "code", messages).status == 200
    pruned = results(upstream.requests[-1])[2]
    assert "def step_7(" in pruned and len(pruned) < len(code())


def test_compresr_finds_korean_on_the_messages_api(proxy, upstream):
    text = prose(answer="환불은 14일 이내에만 가능합니다.")
    call = {"type": "tool_use", "id": "t1", "name": "search", "input": {"q": "환불 기간"}}
    result = {"type": "tool_result", "tool_use_id": "t1", "content": text}
    turns = [ASKED, {"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
    body = {"model": "claude-sonnet-5", "max_tokens": 50, "messages": turns}
    answer = proxy.post("/v1/messages", body | {"litellm_metadata": {"guardrails": ["compresr"]}})
    assert answer.status == 200
    sent = json.dumps(upstream.requests[-1].body["messages"], ensure_ascii=False)
    assert "14일" in sent and len(sent) < len(text) / 3


def test_compresr_fails_closed_when_the_service_refuses_its_key(proxy, upstream):
    before = len(upstream.requests)
    assert chat(proxy, "wrong-key", [ASKED, *called("search", {}, prose())]).status == 502
    assert len(upstream.requests) == before


@pytest.mark.parametrize("arguments", [{}, {"query": "parcel P3172"}])
def test_headroom_shortens_an_earlier_result_and_the_model_gets_it_back(proxy, upstream, arguments):
    upstream.script(retrieve("headroom_retrieve", **arguments), "Depot 1.")
    messages = [
        {"role": "user", "content": "Fetch the log."},
        *called("logs", {}, log(5000)),
        {"role": "assistant", "content": "Done."},
        {"role": "user", "content": "Where did P3172 leave from?"},
    ]
    answer = chat(proxy, "headroom", messages)
    assert answer.body["choices"][0]["message"]["content"] == "Depot 1."
    short, fetched = results(upstream.requests[-1])
    assert len(short) < len(log(5000)) * 0.7
    if arguments:
        assert "P3172 left depot 1" in fetched and len(fetched) < len(log(5000)) / 20
    else:
        assert fetched == log(5000)
