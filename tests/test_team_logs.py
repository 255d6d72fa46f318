"""Spend logs, checked against what the provider received and billed."""

import pytest
from admin import info, logged, new_key, ok, say, stop
from clients import DOCUMENT, FACT, Chat, deployment, guardrail, retrieve, user
from fake_provider import Hang, Reply, Status
from samples import source
from served import wait_until

PRICES = {
    "input_cost_per_token": 1e-6,
    "output_cost_per_token": 4e-6,
    "cache_read_input_token_cost": 1e-7,
    "cache_creation_input_token_cost": 2e-6,
}
#: 400 tokens.
LONG_ANSWER = " word" * 400


def cost(bill):
    return bill.uncached * 1e-6 + bill.read * 1e-7 + bill.written * 2e-6 + bill.output * 4e-6


@pytest.fixture
def server(start_team, provider):
    models = [
        deployment("gpt", "openai/gpt-5.2", provider, **PRICES),
        deployment("claude", "anthropic/claude-sonnet-5-5", provider, **PRICES),
        deployment("embedder", "openai/text-embedding-3-small", provider),
        deployment("local", "hosted_vllm/qwen", provider),
    ]
    return start_team(model_list=models, guardrails=[guardrail()])


def test_a_row_counts_every_round_and_may_show_a_loss(server, provider, surface, stream):
    provider.script(retrieve(), "Eleven days.")
    client = surface(server.url, key=new_key(server, user_id="u1"), stream=stream)
    turn = client.ask(client.search())
    [row], bills = logged(server, 1), [request.bill for request in provider.requests]
    metadata, savings = row["metadata"], row["metadata"]["compression_savings"]
    assert [it["input_tokens"] for it in metadata["rounds"]] == [it.input_tokens for it in bills]
    assert row["prompt_tokens"] == sum(bill.input_tokens for bill in bills)
    assert row["completion_tokens"] == turn.output_tokens
    assert metadata["cache_read_tokens"] == sum(bill.read for bill in bills)
    assert row["spend"] == pytest.approx(sum(map(cost, bills)))
    assert (row["status"], row["user"], row["model_group"]) == ("success", "u1", client.model)
    assert (metadata["retrievals"], metadata["usage_estimated"]) == (1, False)
    assert savings["net_saved_tokens"] < 0 and savings["net_saved_spend"] < 0
    wait_until(lambda: server.metric("germane_net_saved_tokens") == savings["net_saved_tokens"])


def test_a_row_says_why_each_text_was_left_alone(server):
    client = Chat(server.url, key=server.key)
    read = client.step(source("cart"), name="Read", arguments={"file_path": "a.py"}, id="call_2")
    client.ask(client.search() + read + client.step("Sunny", name="get_weather", id="call_3"))
    client.ask([user("Hi")])
    idle, busy = (row["metadata"]["guardrail_information"][0] for row in logged(server, 2))
    assert idle["guardrail_response"] == "allow"
    assert [(text["tool"], text["outcome"]) for text in busy["texts"]] == [
        ("search", "compressed"),
        ("Read", "file_read"),
        ("get_weather", "below_min_chars"),
    ]
    result = busy["guardrail_response"]
    assert result["tokens_saved"] == result["tokens_before"] - result["tokens_after"] > 0
    assert (result["messages_compressed"], result["compression_model"]) == (1, "latte_v2")
    assert busy["end_time"] - busy["start_time"] == pytest.approx(busy["duration"], abs=1e-4)


def test_an_unknown_price_is_not_zero(server):
    ok(say(server, server.key, "local"))
    [row] = logged(server, 1)
    assert row["spend"] is None and row["prompt_tokens"] > 0
    assert ok(server.get("/spend/overview"))["series"][0]["unpriced"] == 1


def test_embeddings_are_charged_at_the_listed_price(server):
    key = new_key(server)
    reply = ok(server.post("/v1/embeddings", {"model": "embedder", "input": DOCUMENT}, key=key))
    [row] = logged(server, 1)
    assert (row["call_type"], row["prompt_tokens"]) == (
        "aembedding",
        reply["usage"]["prompt_tokens"],
    )
    assert info(server, key)["spend"] == pytest.approx(row["prompt_tokens"] * 0.02 / 1e6)


def test_a_stream_with_no_usage_is_estimated_and_its_request_unchanged(server, provider):
    provider.script(LONG_ANSWER)
    answer = say(server, server.key, stream=True)
    assert answer.status == 200 and "stream_options" not in provider.requests[0].body
    [row] = logged(server, 1)
    assert row["metadata"]["usage_estimated"] and row["completion_tokens"] == 400
    assert row["prompt_tokens"] > 0 and row["spend"] > 400 * 4e-6


def test_a_stream_that_the_caller_leaves_is_still_charged(server, provider, surface):
    provider.script(Reply(LONG_ANSWER, piece_chars=50, hang_after=30))
    body = surface(server.url).body([user("Hi")], stream=True)
    connection = server.send("POST", surface.path, body)
    with connection.getresponse() as response:
        seen = b""
        while seen.count(b" word") < 200:
            seen += response.readline()
    connection.close()
    [row] = logged(server, 1)
    assert (row["status"], row["metadata"]["error_code"]) == ("failure", "caller_left")
    assert 200 <= row["completion_tokens"] < 400 and row["spend"] > 0


@pytest.mark.parametrize("before", [[], [retrieve()]], ids=["first", "follow-up"])
def test_a_round_that_the_caller_leaves_unanswered_is_charged(server, provider, surface, before):
    provider.script(*before, Hang())
    key, client = new_key(server), surface("")
    connection = server.send("POST", client.path, client.body(client.search()), key=key)
    provider.wait_for_request(len(before) + 1)
    connection.close()
    [row] = logged(server, 1)
    metadata = row["metadata"]
    assert (metadata["error_code"], metadata["usage_estimated"]) == ("caller_left", True)
    assert len(metadata["rounds"]) == len(before) + 1
    unanswered = metadata["rounds"][-1]["input_tokens"]
    assert 0.5 < unanswered / (len(provider.requests[-1].raw) / 4) < 2
    assert row["spend"] >= unanswered * 0.999e-6
    wait_until(lambda: info(server, key)["spend"] == pytest.approx(row["spend"]))


def test_rows_are_filtered_paged_and_summed(start_team, provider, database):
    server = start_team(database)
    ok(server.post("/team/new", {"team_id": "t"}))
    first = new_key(
        server, key_alias="first", user_id="u1", team_id="t", guardrails=["compression"]
    )
    second, client = new_key(server), Chat(server.url, key=first)
    reply = client.ask(client.search()).reply
    provider.script(Status(429))
    assert say(server, first).status == 429
    ok(say(server, second, "claude"))
    assert say(server, second, "no\0such").status == 400
    rows = logged(server, 4)
    assert [row["metadata"]["status_code"] for row in rows] == [400, 200, 429, 200]
    ids, day = [row["litellm_call_id"] for row in rows], rows[-1]["startTime"][:10]

    def found(query, **options):
        listed = ok(server.get(f"/spend/logs?{query}", **options))
        return [ids.index(row["litellm_call_id"]) for row in listed]

    assert found(f"api_key={first}") == found("user_id=u1") == found("team_id=t") == [2, 3]
    assert found(f"request_id={reply.id}") == found(f"request_id={ids[3]}") == [3]
    assert found("outcome=failed") == [0, 2] and found("model=gpt&outcome=compressed") == [3]
    assert found("limit=2") == [0, 1] and found(f"after={ids[1]}") == [2, 3]
    assert found("end_date=2001-01-01") == found("model='%20OR%201=1--%00") == []
    assert found("", key=second) == [0, 1] and found(f"request_id={ids[3]}", key=second) == []
    assert server.get("/spend/logs?start_date=yesterday").status == 400

    dates, spend = f"start_date={day}&end_date=2999-01-01", [row["spend"] for row in rows]
    assert found(f"{dates}&summarize=false") == [0, 1, 2, 3]
    days = ok(server.get(f"/spend/logs?{dates}"))
    assert sum(it["spend"] for it in days) == pytest.approx(sum(spend))
    own = ok(server.get(f"/spend/logs?{dates}", key=first))[0]
    assert own["startTime"] == day and rows[1]["api_key"] not in own
    for figure in own[rows[3]["api_key"]], own["users"]["u1"], own["models"]["gpt"]:
        assert figure == pytest.approx(spend[3])

    saved = rows[3]["metadata"]["compression_savings"]["net_saved_tokens"]
    for by, label in {"key": "first", "team": "t", "model": "gpt", "tool": "search"}.items():
        for days in 1, 30:
            overview = ok(server.get(f"/spend/overview?by={by}&days={days}"))
            totals = {row["label"]: row["net_saved_tokens"] for row in overview["totals"]}
            assert (
                totals[label] == sum(it["net_saved_tokens"] for it in overview["series"]) == saved
            )


@pytest.mark.parametrize("keeps", [False, True])
def test_prompts_are_logged_only_on_request_and_never_in_clear(
    start_team, provider, database, keeps
):
    settings = {"store_prompts_in_spend_logs": keeps}
    server = start_team(database, general_settings=settings, guardrails=[guardrail()])
    client = Chat(server.url, key=server.key)
    reply = client.ask(client.search()).reply
    [row] = logged(server, 1, f"request_id={reply.id}")
    assert (FACT in str(row)) == keeps and "Zephyr" not in database.dump() + server.log
    assert database.sql("SELECT COUNT(prompts) FROM germane_logs") == [(keeps,)]
    assert row.get("upstream_request") == (provider.requests[0].body if keeps else None)


def test_logs_are_flushed_on_shutdown_and_pruned_but_spend_stays(start_team, database):
    server = start_team(database)
    key = new_key(server)
    for _ in range(40):
        ok(say(server, key))
    stop(server)
    assert database.sql("SELECT COUNT(*) FROM germane_logs") == [(40,)]
    database.sql("UPDATE germane_logs SET started = started - 2 * 86400000000")

    server = start_team(database, general_settings={"maximum_spend_logs_retention_period": "1d"})
    ok(say(server, server.key))
    wait_until(lambda: ok(server.get("/spend/logs", key=key)) == [])
    [row] = logged(server, 1)
    assert info(server, key)["spend"] == pytest.approx(40 * row["spend"])


def test_with_logs_off_spend_is_still_counted(start_team):
    server = start_team(general_settings={"disable_spend_logs": True})
    key = new_key(server)
    ok(say(server, key))
    wait_until(lambda: info(server, key)["spend"] > 0)
    assert ok(server.get("/spend/logs")) == []
