"""A guardrail with `api_base` compresses through an outside service."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from clients import DOCUMENT, FACT, QUESTION, Chat, config, retrieve, user
from samples import report, source
from served import MASTER_KEY


@pytest.fixture
def service():
    """A service that records its calls and gives `service.answer`, or stays silent on `None`."""
    done = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.calls.append((self.path, self.headers["X-API-Key"], body))
            if server.answer is None:
                return done.wait()
            status, reply = server.answer(body)
            reply = json.dumps(reply).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        done.set()
        server.shutdown()


def test_a_second_germane_compresses_and_the_first_retrieves(start, provider, surface, stream):
    other = start(key=MASTER_KEY)
    client = surface(
        start(config(provider, api_base=other.url, api_key=MASTER_KEY)).url, stream=stream
    )
    provider.script(retrieve(), "Done.")
    client.ask([*client.search(), *client.step(report(seed=2), id="call_2")])
    compressed, _, original = provider.requests[-1].tool_outputs
    assert FACT in compressed != original == DOCUMENT
    assert other.metric('germane_texts_total{outcome="compressed"}') == 2


def test_the_service_gets_each_text_once_with_its_call_and_the_options(start, provider, service):
    def answer(body):
        rows = [
            {"compressed_context": f"cut {len(service.calls)}"} for _ in body.get("inputs", [0])
        ]
        return 200, {"data": {"results": rows} if "inputs" in body else rows[0]}

    service.answer = answer
    params = {"compression_params": {"novel": 1, "query": "no"}, "dynamic_min_ratio": 2}
    client = Chat(start(config(provider, api_base=service.url, api_key="cmp_k", **params)).url)
    history = client.search()
    client.ask(history)
    history += client.step(source("a.py"), id="code")
    history += [
        e for n in range(101) for e in client.step(report(sentences=20, seed=n), id=f"c{n}")
    ]
    history += client.step(report(seed=500), id="last")
    client.ask(history)

    assert service.calls[0] == (
        "/api/compress/question-specific/",
        "cmp_k",
        {
            "context": DOCUMENT,
            "query": 'search: {"query": "Zephyr refunds"}',
            "compression_model_name": "latte_v2",
            "target_compression_ratio": 0.5,
            "coarse": True,
            "dynamic": True,
            "dynamic_min_ratio": 2,
            "novel": 1,
            "source": "integration:germane",
        },
    )
    assert sorted(len(body["inputs"]) for *_, body in service.calls[1:]) == [2, 100]
    assert provider.requests[1].tool_outputs[:2] == [
        provider.requests[0].tool_outputs[0],
        source("a.py"),
    ]


@pytest.mark.parametrize(
    "text", [None, "", DOCUMENT, DOCUMENT * 2], ids=["none", "empty", "same", "longer"]
)
def test_an_answer_that_saves_nothing_changes_nothing(start, provider, service, text):
    service.answer = lambda _: (200, {"data": {"compressed_context": text}})
    client = Chat(start(config(provider, api_base=service.url)).url)
    client.ask(client.search())
    assert provider.requests[0].tool_outputs == [DOCUMENT]


FAILURES = {
    "status": lambda _: (500, {"error": "shard 9 is down"}),
    "echo": lambda body: (422, {"input": body["context"]}),
    "body": lambda _: (200, {"data": []}),
    "silence": None,
}


@pytest.mark.parametrize("failure", FAILURES)
def test_fail_closed_gives_a_generic_502(start, provider, service, surface, failure):
    service.answer = FAILURES[failure]
    gateway, client = (
        start(config(provider, api_base=service.url, timeout=0.3 if failure == "silence" else 60)),
        surface(""),
    )
    answer = gateway.post(client.path, client.body(client.search()))
    error = answer.body["error"]
    assert (answer.status, provider.requests) == (502, [])
    assert error["type"] == (
        "api_error" if client.path == "/v1/messages" else "internal_server_error"
    )
    assert error["provider_specific_fields"]["guardrail_name"] == "compression"
    assert b"shard" not in answer.raw
    assert ("shard 9 is down" in gateway.log) == (failure == "status")
    assert "depot" not in gateway.log


def test_fail_open_forwards_the_request_whole(start, provider, service):
    service.answer = FAILURES["status"]
    gateway = start(config(provider, api_base=service.url, unreachable_fallback="fail_open"))
    client = Chat("")
    answer = gateway.post(client.path, client.body(client.search()))
    assert (answer.status, provider.requests[0].tool_outputs) == (200, [DOCUMENT])
    assert "x-litellm-applied-guardrails" not in answer.headers
    assert gateway.post(client.path, client.body([user(QUESTION)])).status == 200
    assert len(service.calls) == 1
