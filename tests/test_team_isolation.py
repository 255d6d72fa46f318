"""Virtual keys share the provider's account, and must not reach what it stores for each other."""

import base64
import json

import pytest
from admin import logged, new_key, ok, send, stop
from clients import Chat, Messages, Responses, retrieve, user
from fake_provider import Block, Call, Reply, Thinking, WebSearch
from served import MASTER_KEY, wait_until

FILE = {"type": "document", "source": {"type": "file", "file_id": "theirs"}}
NAMING = [
    (Responses, "conversation", {"conversation": "theirs"}),
    (Responses, "conversation", {"conversation": {"id": "theirs"}}),
    (Responses, "prompt", {"prompt": {"id": "theirs"}}),
    (Responses, "file_id", {"input": [user([{"type": "input_file", "file_id": "theirs"}])]}),
    (
        Responses,
        "vector_store_ids",
        {"tools": [{"type": "file_search", "vector_store_ids": ["theirs"]}]},
    ),
    (Responses, "container", {"tools": [{"type": "code_interpreter", "container": "theirs"}]}),
    (Chat, "file_id", {"messages": [user([{"type": "file", "file": {"file_id": "theirs"}}])]}),
    (Chat, "audio", {"messages": [{"role": "assistant", "audio": {"id": "theirs"}}]}),
    (Messages, "file_id", {"messages": [user([FILE])]}),
    (Messages, "container", {"container": "theirs"}),
    (
        Messages,
        "previous_message_id",
        {"thread": {"type": "continue", "previous_message_id": "theirs"}},
    ),
]


def post(server, key, client, fields, path=None):
    return server.post(path or client.path, client("").body([user("Hi")]) | fields, key=key)


def referring(item):
    return {"input": [user("Hi"), {"type": "item_reference", "id": item}, user("Repeat it.")]}


def test_a_key_names_nothing_stored_unless_the_admin_shares_it(start_team, provider):
    provider.strict = False
    closed = start_team()
    sharing = start_team(germane_settings={"shared_provider_ids": ["the*"]})
    for client, field, fields in NAMING:
        answer = post(closed, new_key(closed), client, fields)
        assert answer.status == 404 and answer.body["error"]["message"].startswith(field)
    assert provider.requests == []
    for client, _, fields in NAMING:
        ok(post(sharing, new_key(sharing), client, fields))
        ok(post(closed, MASTER_KEY, client, fields))


def test_an_item_is_its_keys_alone_on_every_route_and_after_a_restart(
    start_team, provider, database, stream
):
    server = start_team(database)
    owner, other = new_key(server), new_key(server)
    provider.script("PLUM-4471")
    [item] = Responses(server.url, key=owner, stream=stream).ask("Hi", store=True).reply.output
    ok(post(server, owner, Responses, referring(item.id)))
    stop(server)

    server = start_team(database)
    for route in ["", "/input_tokens", "/compact"]:
        assert (
            post(server, other, Responses, referring(item.id), f"/responses{route}").status == 404
        )
    assert len(provider.requests) == 2
    ok(post(server, owner, Responses, referring(item.id)))


@pytest.mark.parametrize("store", [False, True])
def test_an_agents_own_history_is_accepted_by_every_replica(
    start_team, provider, postgres, stream, store
):
    database = postgres.create_database()
    first = start_team(database)
    key = new_key(first, guardrails=["compression"])
    history = Responses("").search()
    for server in first, start_team(database), first, start_team(database):
        client = Responses(server.url, key=key, stream=stream)
        provider.script([Thinking(), retrieve()], [Thinking(), WebSearch("x"), Call("get_weather")])
        turn = client.ask(history, store=store)
        history += turn.entries + client.outputs([(turn.calls[0][0], "Sunny")])
    assert len(provider.requests) == 8 and not provider.refused


@pytest.mark.parametrize("fault", ["hang_after", "die_after"])
def test_what_a_stream_gave_before_it_was_cut_is_its_keys(start_team, provider, fault):
    server = start_team()
    key, events = new_key(server), []
    provider.script(Reply(WebSearch("refunds"), "Eleven days.", **{fault: 9}))
    body = Responses("").body([user("Hi")], stream=True, store=True)
    connection = server.send("POST", Responses.path, body, key=key)
    with connection.getresponse() as response:
        while not events or events[-1]["type"] != "response.output_item.done":
            if (line := response.readline()).startswith(b"data:"):
                events.append(json.loads(line[5:]))
    connection.close()
    logged(server, 1)
    path = f"/v1/responses/{events[0]['response']['id']}"
    wait_until(lambda: server.get(path, key=key).status == 200)
    resent = {"input": [user("Hi"), events[-1]["item"], user("Go on.")]}
    statuses = [post(server, it, Responses, resent).status for it in (key, new_key(server))]
    assert statuses == [200, 404]


def test_a_background_response_is_its_keys_while_it_still_streams(start_team, provider):
    server = start_team()
    key = new_key(server)
    provider.script(Reply("Eleven days.", hang_after=2))
    api = Responses(server.url, key=key).api
    with api.create(model="gpt", input="Hi", background=True, stream=True) as events:
        path = f"/v1/responses/{next(events).response.id}"
        assert [server.get(path, key=it).status for it in (key, new_key(server))] == [200, 404]


def test_an_item_cannot_be_named_as_reasoning_or_inside_a_hidden_round(start_team, provider):
    server = start_team()
    provider.script(Reply(Thinking("PLUM-4471"), "Done."))
    thought, said = Responses(server.url, key=new_key(server)).ask("Hi", store=True).reply.output
    reference = json.dumps({"type": "item_reference", "id": said.id})
    cargo = json.dumps({"r": [{"b": [reference], "t": 0, "n": []}], "s": 0}).encode()
    carrier = f"germane1.{base64.urlsafe_b64encode(cargo).decode().rstrip('=')}."
    for item in [
        {"id": thought.id},
        {"id": thought.id, "encrypted_content": "germane1.."},
        {"id": "rs_germane0", "encrypted_content": carrier},
    ]:
        entries = [user("Hi"), {"type": "reasoning", "summary": [], **item}]
        assert post(server, new_key(server), Responses, {"input": entries}).status == 404
    assert len(provider.requests) == 1


def test_a_file_or_a_thread_that_a_reply_made_is_its_keys_alone(start_team, provider, stream):
    provider.strict = False
    server = start_team()
    owner, other = new_key(server), new_key(server)
    provider.script(Reply(Block({"type": "container_upload", "file_id": "theirs"}), "Done."))
    client = Messages(server.url, key=owner, stream=stream)
    reply = client.ask([user("Hi")], extra_body={"thread": {"type": "create"}}).reply
    thread = {"type": "continue", "previous_message_id": reply.id}
    for fields in [{"thread": thread}, {"messages": [user([FILE])]}]:
        assert [post(server, key, Messages, fields).status for key in (owner, other)] == [200, 404]


@pytest.mark.parametrize("path", ["/v1/responses/{}", "/v1/responses/{}/input_items", "/v1/files"])
def test_an_upstream_that_needs_no_key_is_a_shared_account_too(start, provider, path):
    server = start(key=MASTER_KEY, arguments=["--openai-url", provider.openai_url])
    owner, other = new_key(server), new_key(server)
    id = Responses(server.url, key=owner, model="gpt-5.2").ask("Hi", store=True).reply.id
    assert server.get(path.format(id), key=other).status in (401, 404)
    assert len(provider.requests) == 1
    ok(server.get(f"/v1/responses/{id}", key=owner))
    ok(server.get("/v1/models", key=other))

    own_account = {"x-litellm-api-key": other}
    send(server, "GET", path.format(id), key="a-provider-key", headers=own_account)
    assert provider.requests[-1].path == path.format(id)
