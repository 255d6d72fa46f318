"""What lasts: through a crash, across replicas, and through an outage of the database."""

import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from admin import applied, crash, info, logged, new_guardrail, new_key, ok, refusal, say, stop
from clients import DOCUMENT, QUESTION, Responses, guardrail, hash_of, offered, retrieve, user
from databases import Sqlite
from fake_provider import Call
from served import MASTER_KEY, clean_environment, wait_until
from service_texts import prose, tool_rows


@pytest.fixture
def shared(postgres):
    return postgres.create_database()


@pytest.fixture
def replicas(start_team, shared):
    """Two servers that start at the same moment on an empty database."""
    with ThreadPoolExecutor() as threads:
        return list(threads.map(lambda _: start_team(shared), range(2)))


def run(binary, home, *arguments, **variables):
    env = clean_environment(home, GERMANE_MASTER_KEY=MASTER_KEY, **variables)
    return subprocess.run([binary, *arguments], cwd=home, env=env, capture_output=True, text=True)


def test_the_default_file_is_for_its_owner_alone(start_team):
    server = start_team()
    new_key(server)
    files = list((server.home / ".local/share/germane").iterdir())
    assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o600}


def test_nothing_is_stored_without_a_team(binary, start, tmp_path):
    assert run(binary, tmp_path, "serve", "--check").returncode == 0
    assert run(binary, tmp_path, "run", "--", "true").returncode == 0
    assert list(tmp_path.iterdir()) == []
    server = start()
    assert "master key" in server.post("/key/generate", {}).body["error"]["message"]
    assert [file.name for file in server.home.iterdir()] == ["log"]


def test_an_unusable_database_stops_the_start_without_showing_its_password(
    binary, shared, tmp_path
):
    url = shared.url.replace("@", ":hunter2@") + "_missing"
    result = run(binary, tmp_path, "serve", "--port", "0", DATABASE_URL=url)
    assert result.returncode != 0 and "does not exist" in result.stderr
    assert "hunter2" not in result.stderr


def test_a_database_from_a_later_version_is_refused(binary, start_team, database, tmp_path):
    stop(start_team(database))
    database.sql("UPDATE germane_migrations SET version = 99")
    result = run(binary, tmp_path, "serve", "--port", "0", **database.env)
    assert result.returncode != 0 and "later version" in result.stderr


def test_what_was_acknowledged_survives_a_kill(start_team, database):
    server = start_team(database)
    new_guardrail(server, "live")
    revoked = new_key(server)
    with ThreadPoolExecutor(8) as threads:
        keys = list(threads.map(lambda _: new_key(server, guardrails=["live"]), range(24)))
    ok(server.post("/key/delete", {"keys": [revoked]}))
    crash(server)
    server = start_team(database)
    assert {applied(server, key) for key in keys} == {"live"}
    assert say(server, revoked).status == 401


def test_another_programs_tables_are_left_alone(start_team, shared):
    theirs = {"LiteLLM_VerificationToken", "LiteLLM_SpendLogs", "_sqlx_migrations"}
    for table in theirs:
        shared.sql(f"CREATE TABLE \"{table}\" AS SELECT 'theirs' AS token")
    server = start_team(shared)
    ok(say(server, new_key(server)))
    logged(server, 1)
    assert {table for table in shared.tables() if not table.startswith("germane_")} == theirs
    assert all(shared.sql(f'SELECT * FROM "{table}"') == [("theirs",)] for table in theirs)


def test_a_key_made_on_one_replica_is_used_and_revoked_on_the_other(replicas):
    one, other = replicas
    new_guardrail(one, "live")
    key = new_key(one, guardrails=["live"])
    assert applied(other, key) == "live"
    assert logged(one, 1)[0]["metadata"]["applied_guardrails"] == ["live"]
    ok(other.post("/key/delete", {"keys": [key]}))
    assert say(other, key).status == 401
    wait_until(lambda: one.get("/v1/models", key=key).status == 401)


def test_replicas_share_aliases_and_budgets(replicas):
    one, other = replicas
    with ThreadPoolExecutor() as threads:
        answers = threads.map(lambda it: it.post("/key/generate", {"key_alias": "a"}), replicas * 3)
        assert sorted(answer.status for answer in answers) == [200] + [400] * 5
    key = new_key(one, max_budget=1e-9)
    ok(say(one, key))
    wait_until(lambda: info(other, key)["spend"] > 0)
    assert refusal(say(other, key)) == (422, "budget_exceeded")


def test_rate_limits_are_divided_among_the_replicas_that_run(replicas):
    one, other = replicas

    def admitted(server):
        key = new_key(server, rpm_limit=4)
        return [server.get("/v1/models", key=key).status for _ in range(5)].count(200)

    wait_until(lambda: admitted(one) == admitted(other) == 2)
    stop(other)
    wait_until(lambda: admitted(one) == 4)


def test_a_chain_and_its_originals_cross_replicas(replicas, provider, shared, stream):
    key = new_key(replicas[0], guardrails=["compression"])
    one, other = (Responses(server.url, key=key, stream=stream) for server in replicas)
    provider.script(Call("search", {"query": "Zephyr refunds"}), "Noted.", retrieve(), "Eleven.")
    first = one.ask([user(QUESTION)], store=True)
    output = other.outputs([(first.calls[0][0], DOCUMENT)])
    second = other.ask(output, store=True, previous_response_id=first.reply.id)
    assert offered(provider.requests[1]) == [hash_of(DOCUMENT)]
    third = one.ask([user("All of it?")], store=True, previous_response_id=second.reply.id)
    assert third.text == "Eleven." and DOCUMENT in provider.requests[-1].tool_outputs
    assert "Zephyr" not in shared.dump()


def test_an_item_made_on_one_replica_can_be_named_on_the_other(replicas, stream):
    key = new_key(replicas[0])
    one, other = (Responses(server.url, key=key, stream=stream) for server in replicas)
    [item] = one.ask("Hi", store=True).reply.output
    assert other.ask([{"type": "item_reference", "id": item.id}, user("Again.")]).text == "OK"


def test_a_shared_original_is_its_keys_alone_and_expires(start_team, replicas, shared):
    one, other = replicas
    key, path = new_key(one), f"/v1/retrieve/{hash_of(prose())}"
    ok(one.post("/v1/compress", tool_rows(prose()), key=key))
    assert other.get(path).status == 404
    assert ok(other.get(path, key=key))["original_content"] == prose()
    shared.sql("UPDATE germane_held SET expires = expires - 901000000")
    assert start_team(shared).get(path, key=key).status == 404
    wait_until(lambda: shared.sql("SELECT * FROM germane_held") == [])


def test_a_chain_survives_a_restart_on_sqlite_without_its_text(start_team, provider, tmp_path):
    database = Sqlite(tmp_path)
    server = start_team(database, guardrails=[guardrail()])
    key = new_key(server)
    client = Responses(server.url, key=key, stream=True)
    provider.script(retrieve(), "Eleven days.")
    first = client.ask(client.search(), store=True)
    stop(server)
    held = database.sql("SELECT substr(id, 1, 7) FROM germane_held")
    assert set(held) == {("outline",), ("issued.",)}

    client = Responses(start_team(database, guardrails=[guardrail()]).url, key=key)
    client.ask([user("Thanks.")], store=True, previous_response_id=first.reply.id)
    # The client holds the first round's id, and the provider must get the last round's.
    assert provider.requests[-1].body["previous_response_id"] != first.reply.id


def test_an_outage_lets_no_unknown_key_in_and_logging_catches_up(start_team, postgres, shared):
    server = start_team(shared)
    strict = start_team(shared, germane_settings={"database_outage_grace": 0.001})
    key = new_key(server)
    ok(strict.get("/v1/models", key=key))
    postgres.stop()
    try:
        assert refusal(say(server, "sk-never-issued-0123456789")) == (503, "no_db_connection")
        assert server.post("/key/generate", {}).status == 503
        assert say(strict, key).status == 503
        for _ in range(5):
            ok(say(server, key))
        wait_until(lambda: server.metric("germane_unwritten_logs") == 5)
    finally:
        postgres.start()
    wait_until(lambda: server.metric("germane_unwritten_logs") == 0)
    wait_until(lambda: say(strict, "sk-never-issued-0123456789").status == 401)
    rows = logged(strict, 5)
    assert info(strict, key)["spend"] == pytest.approx(sum(row["spend"] for row in rows))
