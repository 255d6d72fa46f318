"""Guardrails that are made and changed while the server runs."""

import pytest
from admin import applied, new_guardrail, new_key, ok, send, stop
from clients import config, guardrail
from served import MASTER_KEY

SECRET = "cmp_a-secret-for-the-service"


@pytest.fixture
def service(start):
    """An outside compression service, which takes only `SECRET`."""
    return start(key=SECRET)


def test_each_change_applies_to_the_next_request(start_team, provider, database):
    server = start_team(database)
    made = new_guardrail(server, "live", dynamic=False, target_compression_ratio=2)
    path, key = f"/guardrails/{made['guardrail_id']}", new_key(server, guardrails=["live"])
    assert applied(server, key) == "live"
    ok(send(server, "PATCH", path, {"litellm_params": {"target_compression_ratio": 8}}))
    assert applied(server, key) == "live"
    ok(send(server, "PUT", path, {"guardrail": made}))
    assert applied(server, key) == "live"
    half, eighth, half_again = (request.raw for request in provider.requests)
    assert len(eighth) < len(half) / 2 and half_again == half

    def names(route):
        return [it["guardrail_name"] for it in ok(server.get(route))["guardrails"]]

    assert names("/guardrails/list") == ["compression"]
    assert names("/v2/guardrails/list") == ["compression", "live"]
    assert ok(server.get(f"{path}/info"))["guardrail_definition_location"] == "db"
    message = f"Guardrail {made['guardrail_id']} deleted successfully"
    assert ok(send(server, "DELETE", path)) == {"message": message}
    assert applied(server, key) is None and server.get(path).status == 404
    ok(server.post("/key/update", {"key": key, "rpm_limit": 5}))


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        (guardrail("new", dynamic_max_ratio=0), "dynamic_max_ratio"),
        (guardrail("new", dynamc=True), "did you mean dynamic"),
        (guardrail("new", guardrail="presidio"), "cannot run presidio"),
        (guardrail("compression"), "another guardrail has this name"),
        (guardrail("a,b"), "guardrail_name"),
    ],
)
def test_a_bad_guardrail_is_refused_with_its_cause(start_team, entry, cause):
    server = start_team()
    path = f"/guardrails/{new_guardrail(server, 'good')['guardrail_id']}"
    for method, route, status in [("POST", "/guardrails", 400), ("PUT", path, 422)]:
        answer = send(server, method, route, {"guardrail": entry})
        assert answer.status == status and cause in answer.body["detail"]
    assert ok(server.get(path))["guardrail_name"] == "good"


def test_the_config_files_guardrails_are_masked_and_fixed(start_team, service):
    server = start_team(guardrails=[guardrail(api_base=service.url, api_key=SECRET)])
    assert ok(server.get("/guardrails/compression"))["litellm_params"]["api_key"] == "cm****ce"
    assert "config file" in send(server, "DELETE", "/guardrails/compression").body["detail"]


def test_a_secret_is_masked_encrypted_and_kept_through_an_edit(start_team, service, database):
    server = start_team(database)
    made = new_guardrail(server, "remote", api_base=service.url, api_key=SECRET, default_on=True)
    assert made["litellm_params"]["api_key"] == "cm****ce"
    ok(send(server, "PUT", f"/guardrails/{made['guardrail_id']}", {"guardrail": made}))
    assert SECRET not in database.dump() + server.log + str(server.get("/v2/guardrails/list").raw)
    stop(server)
    assert applied(start_team(database), MASTER_KEY) == "remote"


@pytest.mark.parametrize("salt", [{}, {"GERMANE_SALT_KEY": "a-salt-that-stays"}])
def test_secrets_outlive_the_master_key_only_with_a_salt_key(
    start, provider, service, database, salt
):
    settings, env = config(provider, default_on=False), database.env | salt
    server = start(settings, key=MASTER_KEY, env=env)
    made = new_guardrail(server, "remote", api_base=service.url, api_key=SECRET)
    key = new_key(server, guardrails=["remote"])
    stop(server)

    server = start(settings, key="sk-the-next-master-key", env=env)
    path = f"/guardrails/{made['guardrail_id']}"
    if not salt:
        assert applied(server, key) is None and "encrypted" in ok(server.get(path))["problem"]
        assert send(server, "PUT", path, {"guardrail": made}).status == 422
        ok(send(server, "PATCH", path, {"litellm_params": {"api_key": SECRET}}))
    assert applied(server, key) == "remote"
