"""Virtual keys and teams: their shapes, and that each rule is enforced."""

import hashlib
import re

import openai
import pytest
import test_gateway_router as router
from admin import applied, info, logged, new_key, ok, refusal, say, send
from clients import FACT, Chat, Responses, deployment, guardrail, hash_of, user
from compresr import CompressionClient
from served import MASTER_KEY, wait_until
from service_texts import ANSWER, QUESTION, SINGLE, prose, tool_rows


@pytest.fixture
def server(start_team):
    return start_team()


def test_the_roll_out_compresses_for_chosen_keys_alone(
    start_team, provider, database, surface, stream
):
    server = start_team(database)
    fields = {"key_alias": "dev-1", "models": ["gpt", "claude"], "metadata": {"desk": 4}}
    chosen, other = new_key(server, guardrails=["compression"], **fields), new_key(server)
    for key in chosen, other:
        client = surface(server.url, key=key, stream=stream)
        assert client.ask(client.search()).text == "OK"

    cut, whole = provider.requests
    assert FACT in cut.raw.decode() and len(cut.raw) < len(whole.raw) / 2
    assert chosen not in str(cut.headers)
    [row] = logged(server, 1, key=chosen)
    assert row["metadata"]["user_api_key_alias"] == "dev-1"
    [evaluation] = row["metadata"]["guardrail_information"]
    assert evaluation["guardrail_name"] == "compression"
    assert evaluation["guardrail_response"]["tokens_saved"] > 0
    assert logged(server, 1, key=other)[0]["metadata"]["guardrail_information"] == []


def test_a_key_is_made_read_changed_listed_and_deleted(start_team, database):
    server = start_team(database)
    fields = {"key_alias": "a", "guardrails": ["compression"], "duration": "30d", "rpm_limit": 9}
    made = ok(server.post("/key/generate", fields))
    key, token = made["key"], made["token"]
    assert re.fullmatch(r"sk-[\w-]{22}", key) and fields.items() <= made.items()
    assert token == made["token_id"] == hashlib.sha256(key.encode()).hexdigest()
    assert made["key_name"] == f"sk-...{key[-4:]}" and made["expires"] > made["created_at"]
    assert key not in database.dump() and token in database.dump()
    assert info(server, key) == info(server, token) == ok(server.get("/key/info", key=key))["info"]
    assert info(server, key)["metadata"] == {"guardrails": ["compression"]}

    ok(server.post("/key/update", {"key_alias": "a", "guardrails": [], "duration": "-1"}))
    changed = info(server, key)
    assert (changed["guardrails"], changed["expires"], changed["rpm_limit"]) == ([], None, 9)
    new_key(server)
    listed = ok(server.get("/key/list?size=1&page=2"))
    assert listed == {"keys": [token], "total_count": 2, "current_page": 2, "total_pages": 2}

    assert ok(server.post("/key/delete", {"key_aliases": ["a"]})) == {"deleted_keys": ["a"]}
    assert info(server, key)["status"] == "deleted"
    assert refusal(say(server, key)) == (401, "token_not_found_in_db")
    assert server.post("/key/generate", {"key": key}).status == 400
    assert server.get("/key/info?key=sk-never").status == 404
    assert key not in server.log


@pytest.mark.parametrize(
    "fields",
    [
        {"key_alias": "taken"},
        {"key_alias": "a\0b"},
        {"key": "sk-short"},
        {"key": MASTER_KEY},
        {"key_prefix": "x_"},
        {"duration": "soon"},
        {"max_budget": -1},
        {"rpm_limit": 1.5},
        {"models": "gpt"},
        {"team_id": "nobody"},
        {"max_parallel_requests": 2},
    ],
    ids=str,
)
def test_a_bad_field_is_refused_by_name(server, fields):
    new_key(server, key_alias="taken")
    answer = server.post("/key/generate", fields)
    assert (answer.status, [answer.body["error"]["param"]]) == (400, list(fields))
    assert ok(server.get("/key/list"))["total_count"] == 1


def test_only_the_master_key_administers(server):
    key, other = new_key(server), new_key(server)
    routes = """POST /key/generate, POST /key/update, POST /key/delete, POST /key/block,
        POST /key/unblock, GET /key/list, POST /team/new, POST /team/update, POST /team/delete,
        GET /team/info, GET /team/list, POST /guardrails, GET /guardrails/list,
        GET /v2/guardrails/list, GET /guardrails/a, PUT /guardrails/a, PATCH /guardrails/a,
        DELETE /guardrails/a, GET /spend/overview, GET /metrics, POST /ui/session,
        POST /ui/preview"""
    about_another = [f"GET /key/info?key={other}", f"GET /spend/logs?api_key={other}"]
    for route in routes.split(",") + about_another:
        statuses = [send(server, *route.split(), key=it).status for it in (key, "sk-wrong", None)]
        assert statuses == [403, 401, 401], route
    assert say(server, info(server, key)["token"]).status == 401


def test_a_blocked_or_expired_key_is_refused_until_that_is_lifted(server, provider):
    key = new_key(server)
    ok(server.post("/key/block", {"key": key}))
    assert say(server, key).status == 401 and info(server, key)["status"] == "revoked"
    ok(server.post("/key/unblock", {"key": key}))
    ok(server.post("/key/update", {"key": key, "duration": "1s"}))
    wait_until(lambda: info(server, key)["status"] == "expired")
    assert refusal(say(server, key)) == (401, "expired_key")
    assert provider.requests == []
    ok(server.post("/key/update", {"key": key, "duration": None}))
    ok(say(server, key))


def test_a_key_reaches_only_its_models_on_every_route(server, provider):
    key = new_key(server, models=["loc*"])
    for path in [Chat.path, Responses.path, "/v1/responses/input_tokens", "/v1/embeddings"]:
        answer = server.post(path, {"model": "gpt", "messages": [], "input": "Hi"}, key=key)
        assert refusal(answer) == (403, "key_model_access_denied")
    messages = server.post("/v1/messages", {"model": "claude", "messages": []}, key=key)
    assert refusal(messages) == (403, "permission_error")
    assert provider.requests == []
    ok(say(server, key, "local"))
    assert [model["id"] for model in ok(server.get("/v1/models", key=key))["data"]] == ["local"]


def test_a_second_model_field_carries_no_other_model_upstream(start_team, provider):
    server = start_team(model_list=[deployment("gpt-5.2", "openai/gpt-5.2", provider)])
    body = b'{"model": "dear", "model": "gpt-5.2", "messages": [{"role": "user", "content": "Hi"}]}'
    ok(server.post(Chat.path, body, key=new_key(server, models=["gpt-5.2"])))
    assert b"dear" not in provider.requests[0].raw


def test_a_budget_stops_a_key_until_it_is_raised(server, provider):
    key = new_key(server, max_budget=1e-9)
    ok(say(server, key))
    [row] = logged(server, 1)
    assert info(server, key)["spend"] == pytest.approx(row["spend"]) and row["spend"] > 0
    assert refusal(say(server, key)) == (422, "budget_exceeded")
    embedding = server.post("/v1/embeddings", {"model": "gpt", "input": "Hi"}, key=key)
    assert refusal(embedding) == (422, "budget_exceeded")
    assert len(provider.requests) == 1
    ok(server.post("/key/update", {"key": key, "max_budget": 1}))
    ok(say(server, key))


def test_a_budget_renews_with_its_period(server):
    key = new_key(server, max_budget=1e-9, budget_duration="1s")
    ok(say(server, key))
    assert logged(server, 1)[0]["spend"] > 0
    wait_until(lambda: info(server, key)["spend"] == 0)
    ok(say(server, key))


def test_a_budget_cannot_be_escaped_through_a_model_with_no_price(server, provider):
    answer = say(server, new_key(server, max_budget=5), "local")
    assert refusal(answer) == (403, "unknown_price") and provider.requests == []


def test_rate_limits_say_when_to_come_back(server):
    key = new_key(server, rpm_limit=2)
    answers = [say(server, key) for _ in range(3)]
    assert [answer.status for answer in answers] == [200, 200, 429]
    assert 0 < int(answers[2].headers["Retry-After"]) <= 60
    assert server.post(SINGLE, {"context": "a", "query": "b"}, key=key).status == 429
    ok(server.get("/key/info", key=key))

    key = new_key(server, tpm_limit=1)
    ok(say(server, key))
    logged(server, 1, key=key)
    with pytest.raises(openai.RateLimitError, match="tpm_limit"):
        Chat(server.url, key=key).ask([user("Hi")])


def test_a_teams_rules_hold_for_all_its_keys(start_team, database):
    server = start_team(database)
    rules = {"models": ["gpt"], "guardrails": ["compression"], "max_budget": 1e-9}
    team = ok(server.post("/team/new", {"team_alias": "search", **rules}))["team_id"]
    first, second = new_key(server, team_id=team), new_key(server, team_id=team)
    assert applied(server, first) == "compression"
    [row] = logged(server, 1, f"team_id={team}")
    assert refusal(say(server, second)) == (422, "budget_exceeded")
    assert refusal(say(server, second, "claude")) == (403, "team_model_access_denied")
    read = ok(server.get(f"/team/info?team_id={team}"))
    assert read["team_info"]["spend"] == pytest.approx(row["spend"]) and len(read["keys"]) == 2

    def update(**fields):
        ok(server.post("/team/update", {"team_id": team, **fields}))

    update(max_budget=None, blocked=True)
    assert say(server, second).status == 401
    update(blocked=False, rpm_limit=4)
    assert [say(server, key).status for key in (second, first)] == [200, 429]
    assert ok(server.post("/team/delete", {"team_ids": [team]})) == {"deleted_teams": [team]}
    assert say(server, first).status == 401 and ok(server.get("/team/list")) == []
    assert ok(server.post("/team/new", {"team_id": team}))["spend"] == 0
    assert say(server, first).status == 401


def test_key_team_and_request_guardrails_are_united(start_team):
    names = ["always", "of-key", "of-team", "of-request"]
    server = start_team(guardrails=[guardrail(name, default_on=name == "always") for name in names])
    ok(server.post("/team/new", {"team_id": "t", "guardrails": ["of-team"]}))
    key = new_key(server, team_id="t", guardrails=["of-key"])
    assert applied(server, key, guardrails=["of-request"]) == ",".join(names)
    opt_out = {"metadata": {"disable_global_guardrails": True}}
    assert applied(server, MASTER_KEY, **opt_out) == "always"
    assert applied(server, new_key(server, **opt_out)) is None
    assert server.post("/key/generate", {"guardrails": ["unheard-of"]}).status == 400


def test_a_routers_own_guardrail_suppresses_those_of_key_team_and_request(start_team, provider):
    server = start_team(**router.settings(provider, model="B"))
    ok(server.post("/team/new", {"team_id": "t", "guardrails": ["G"]}))
    key = new_key(server, team_id="t", guardrails=["A"])
    assert applied(server, key, model="smart", guardrails=["A"]) == "B"
    assert applied(server, key, model="small") == "G,A"


def test_a_classifier_is_logged_and_called_only_for_keys_that_may_use_it(start_team, provider):
    server = start_team(**router.settings(provider, router.LLM))
    provider.respond = '{"tier": "COMPLEX"}'
    key = new_key(server, models=["smart", "judge"])
    ok(say(server, key, "smart"))
    rows = {row["call_type"]: row for row in logged(server, 2, key=key)}
    assert rows["router_classifier"]["prompt_tokens"] == provider.requests[0].bill.input_tokens
    assert rows["acompletion"]["metadata"]["routing_decision"]["alias"] == "large"
    ok(say(server, new_key(server, models=["smart"]), "smart"))
    assert [request.body["model"] for request in provider.requests] == ["judge", "large", "small"]


def test_a_classifier_is_charged_to_its_caller(start_team, provider):
    settings = router.settings(provider, router.LLM)
    [judge] = (it for it in settings["model_list"] if it["model_name"] == "judge")
    judge["litellm_params"] |= {"input_cost_per_token": 0.001, "output_cost_per_token": 0}
    server = start_team(**settings)
    key = new_key(server)
    ok(say(server, key, "smart"))
    logged(server, 2, key=key)
    cost = provider.requests[0].bill.input_tokens * 0.001
    assert info(server, key)["spend"] == pytest.approx(cost)


def test_a_cmp_key_serves_the_compresr_sdk(server):
    client = CompressionClient(api_key=new_key(server, key_prefix="cmp_"), base_url=server.url)
    result = client.compress(context=prose(), query=QUESTION, compression_model_name="latte_v1")
    assert ANSWER in result.data.compressed_context and result.data.tokens_saved > 0


def test_one_key_cannot_reach_anothers_text(server, provider):
    owner, other = new_key(server), new_key(server)
    ok(server.post("/v1/compress", tool_rows(prose()), key=owner))
    path = f"/v1/retrieve/{hash_of(prose())}"
    assert [server.get(path, key=key).status for key in (owner, other)] == [200, 404]

    first = ok(server.post(Responses.path, {"model": "gpt", "input": "PLUM-4471"}, key=owner))
    follow_up = {"model": "gpt", "input": "Repeat it.", "previous_response_id": first["id"]}
    assert server.post(Responses.path, follow_up, key=other).status == 404
    assert len(provider.requests) == 1
    ok(server.post(Responses.path, follow_up, key=owner))


def test_a_limited_key_cannot_use_a_route_that_is_not_metered(start, provider):
    config = {"model_list": [deployment("gpt", "openai/gpt-5.2", provider)]}
    server = start(config, key=MASTER_KEY, arguments=["--openai-url", provider.openai_url])
    answer = server.post("/v1/batches", {}, key=new_key(server, models=["gpt"]))
    background = {"model": "gpt", "input": "Hi", "background": True}
    later = server.post(Responses.path, background, key=new_key(server, max_budget=5))
    assert answer.status == later.status == 403 and provider.requests == []
