"""Running the service: start-up, access, privacy, load and shutdown."""

import contextlib
import json
import signal
import socket
import subprocess

import pytest
from served import MASTER_KEY, clean_environment, receive, serve, wait_until
from service_texts import ANSWER, BATCH, QUESTION, SINGLE, log, prose, tool_rows

ASKED = {"context": prose(), "query": QUESTION}


@pytest.fixture
def run(binary, tmp_path):
    """Runs a `germane serve` that is expected to exit."""

    def run(*arguments, config=None, **env):
        if config is not None:
            (tmp_path / "config.yaml").write_text(config)
            arguments = [*arguments, "--config", "config.yaml"]
        env = clean_environment(tmp_path, **env)
        command = [binary, "serve", *arguments]
        return subprocess.run(
            command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=60
        )

    return run


def test_check_names_ignored_settings_and_passes(run):
    result = run("--check", config="litellm_settings:\n  set_verbose: true\n")
    assert (result.returncode, result.stdout) == (0, "the settings are valid\n")
    [notice] = result.stderr.splitlines()
    assert "config.yaml: line 2: litellm_settings.set_verbose: ignored" in notice


@pytest.mark.parametrize("mode", ["--check", "--port=0"])
def test_a_mistake_stops_it_with_the_line_and_the_key(run, mode):
    result = run(mode, config="general_settings:\n  master_key: os.environ/UNSET\n")
    assert result.returncode == 1
    assert "config.yaml: line 2: general_settings.master_key" in result.stderr
    assert "UNSET is not set" in result.stderr


def test_only_loopback_is_allowed_without_a_master_key(run):
    for host in ["0.0.0.0", "::", "192.0.2.1"]:
        result = run("--check", "--host", host)
        assert result.returncode == 1 and "without a master key" in result.stderr
    assert run("--check", "--host", "0.0.0.0", LITELLM_MASTER_KEY=MASTER_KEY).returncode == 0
    assert "easy to guess" in run("--check", LITELLM_MASTER_KEY="sk-1234").stderr


def test_a_missing_file_or_a_taken_port_is_named(run):
    assert "cannot read none.yaml" in run("--config", "none.yaml").stderr
    assert "certificate a.pem" in run("--check", "--tls-cert=a.pem", "--tls-key=b.pem").stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"cannot listen on 127.0.0.1:{port}" in run("--port", str(port)).stderr


def test_without_a_key_web_pages_are_turned_away(binary):
    with serve(binary) as service:
        assert service.url.startswith("http://127.0.0.1:")
        for headers, status in [
            ({"Host": "0.0.0.0:4000"}, 200),
            ({"Host": "[::1]:4000"}, 200),
            ({"Host": "localhost:4000", "Origin": "http://localhost:4000"}, 200),
            ({"Host": "localhost.example.com"}, 403),
            ({"Host": "example.com", "Origin": "http://example.com"}, 403),
            ({"Origin": "https://example.com"}, 403),
            ({"Origin": "http://127.0.0.1:1"}, 403),
            ({"Origin": "null"}, 403),
        ]:
            assert service.post(SINGLE, ASKED, headers=headers).status == status, headers


def test_with_a_key_every_route_but_health_needs_it(binary):
    config = {"general_settings": {"master_key": "os.environ/KEY"}}
    with serve(binary, config, env={"KEY": MASTER_KEY}) as service:
        for path, methods in service.get("/openapi.json").body["paths"].items():
            for key in [None, MASTER_KEY[:-1]]:
                answer = receive(service.send(next(iter(methods)).upper(), path, key=key))
                assert answer.status == (200 if path == "/health" else 401), path
        for headers in [
            {"X-API-Key": MASTER_KEY, "Authorization": "Bearer another"},
            {"Authorization": f"bearer {MASTER_KEY}", "Host": "germane.example.com"},
        ]:
            assert service.post(SINGLE, ASKED, headers=headers).status == 200


def test_no_text_or_key_reaches_the_logs_the_metrics_or_the_disk(binary):
    text = prose(answer="The canary sings.")
    with serve(binary, key="cmp_canary-master-key", arguments=["--log-level=debug"]) as service:
        service.post(SINGLE, {"context": text, "query": "canary", "source": "canary"})
        service.post(SINGLE, ASKED | {"coarse": "canary"})
        service.post(SINGLE, ASKED | {"compression_model_name": "canary"})
        service.post(SINGLE, ASKED, key="canary")
        [digest] = service.post("/v1/compress", tool_rows(text)).body["ccr_hashes"]
        service.get(f"/v1/retrieve/{digest}?query=canary")
        service.get("/canary")

        events = [json.loads(line) for line in service.log.splitlines()]
        assert [event["status"] for event in events] == [200, 422, 422, 401, 200, 200, 404]
        assert service.metric('germane_texts_total{outcome="compressed"}') == 2
        assert service.metric(f'germane_requests_total{{route="{SINGLE}",status="422"}}') == 2
        seen = service.log + service.get("/metrics").raw.decode()
        assert "canary" not in seen and digest not in seen
        files = [file for file in service.home.rglob("*") if file.is_file()]
        assert not any(b"canary" in file.read_bytes() for file in files)


def test_heavy_requests_hold_up_no_one_and_stop_when_their_callers_leave(binary):
    texts = [log(200_000), log(200_000).replace("\r\n", " ")] * 2
    with serve(binary, {"germane_settings": {"compression_timeout": 600}}) as service:
        heavy = [service.send("POST", SINGLE, {"context": text, "query": "P7"}) for text in texts]
        assert service.get("/health").status == 200
        assert ANSWER in service.post(SINGLE, ASKED).body["data"]["compressed_context"]
        for connection in heavy:
            assert receive(connection).body["data"]["tokens_saved"] > 0

        done = service.metric('germane_texts_total{outcome="compressed"}')
        rows = [{"context": log(500), "query": "P7", "n": n} for n in range(1400)]
        leaving = service.send("POST", BATCH, {"inputs": rows, "coarse": False})
        wait_until(lambda: service.metric("germane_jobs") == 1)
        leaving.close()
        wait_until(lambda: service.metric("germane_jobs") == 0)
        assert service.metric(f'germane_requests_total{{route="{BATCH}",status="499"}}') == 1
        assert service.metric('germane_texts_total{outcome="compressed"}') == done
        assert service.metric("germane_buffered_bytes") == 0


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_request_under_way_is_answered_before_it_stops(binary, stop):
    body = json.dumps(ASKED).encode()

    def refuses_connections():
        with contextlib.suppress(ConnectionError):
            socket.create_connection(("127.0.0.1", service.port)).close()
            return False
        return True

    with serve(binary) as service:
        upload = service.send("POST", SINGLE, body[:9], headers={"Content-Length": len(body)})
        wait_until(lambda: service.metric("germane_buffered_bytes") == 9)
        service.process.send_signal(stop)
        wait_until(refuses_connections)
        upload.send(body[9:])
        assert ANSWER in receive(upload).body["data"]["compressed_context"]
        assert service.process.wait() == 0


def test_litellms_probes_need_no_key(start):
    service = start(key=MASTER_KEY)
    for path in "/health/liveliness", "/health/liveness":
        assert service.get(path, key=None).body == "I'm alive!"
    assert service.get("/health/readiness", key=None).body["status"] == "healthy"
    assert "/health" not in service.log


def test_the_root_leads_to_the_pages_where_one_can_sign_in(start):
    answer = start(key=MASTER_KEY).get("/", key=None)
    assert (answer.status, answer.headers["location"]) == (307, "/ui")
    assert start().get("/").status == 404
