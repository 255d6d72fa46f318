"""Shorthands for the management API."""

from clients import Chat, user
from served import receive, wait_until


def ok(answer):
    assert answer.status == 200, answer.raw
    return answer.body


def send(server, method, path, body=None, **options):
    return receive(server.send(method, path, body, **options))


def new_key(server, **fields):
    return ok(server.post("/key/generate", fields))["key"]


def info(server, key):
    return ok(server.get(f"/key/info?key={key}"))["info"]


def new_guardrail(server, name, **params):
    params = {"guardrail": "compresr", "mode": "pre_call", **params}
    body = {"guardrail": {"guardrail_name": name, "litellm_params": params}}
    return ok(server.post("/guardrails", body))


def say(server, key, model="gpt", **fields):
    """A short Chat request."""
    return server.post(Chat.path, {"model": model, "messages": [user("Hi")], **fields}, key=key)


def applied(server, key, **fields):
    """The guardrails that run on a request with a long tool result."""
    client = Chat(server.url)
    answer = server.post(Chat.path, client.body(client.search(), **fields), key=key)
    ok(answer)
    return answer.headers["x-litellm-applied-guardrails"]


def refusal(answer):
    return answer.status, answer.body["error"]["type"]


def logged(server, count, query="", **options):
    """The rows, once there are this many. Each is written after its reply."""
    wait_until(lambda: len(ok(server.get(f"/spend/logs?{query}", **options))) >= count)
    rows = ok(server.get(f"/spend/logs?{query}", **options))
    assert len(rows) == count
    return rows


def stop(server):
    server.process.terminate()
    assert server.process.wait() == 0


def crash(server):
    server.process.kill()
    server.process.wait()
