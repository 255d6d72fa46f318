"""Starts `germane serve`, or a LiteLLM proxy, on loopback with a clean environment."""

import contextlib
import http.client
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

PATIENCE_SECONDS = 120
MASTER_KEY = "cmp_master-key-for-tests"


def clean_environment(home, **variables):
    """No keys, proxies or user files, and nothing that reports home."""
    return {
        "PATH": os.defpath,
        "HOME": str(home),
        "DO_NOT_TRACK": "1",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
        "LITELLM_LOCAL_AUTOROUTER_PRESETS": "True",
        "LITELLM_LOCAL_BLOG_POSTS": "True",
        "LITELLM_LOCAL_POLICY_TEMPLATES": "True",
        **variables,
    }


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    raw: bytes

    @property
    def body(self):
        return json.loads(self.raw)


@dataclass
class Served:
    """A running server. `key` is sent as a bearer token unless a call gives its own."""

    url: str
    process: subprocess.Popen
    home: Path
    key: str | None = None

    @property
    def port(self):
        return urlsplit(self.url).port

    @property
    def log(self):
        return (self.home / "log").read_text()

    def send(self, method, path, body=None, *, headers=None, key=...):
        """Sends a request and returns its connection. A dict or a list is sent as JSON."""
        key = self.key if key is ... else key
        standard = {"Content-Type": "application/json"}
        if key:
            standard["Authorization"] = f"Bearer {key}"
        if isinstance(body, dict | list):
            body = json.dumps(body).encode()
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_SECONDS)
        connection.request(method, path, body, standard | (headers or {}))
        return connection

    def get(self, path, **options):
        return receive(self.send("GET", path, **options))

    def post(self, path, body, **options):
        return receive(self.send("POST", path, body, **options))

    def metric(self, series):
        """The value of a series such as `germane_texts_total{outcome="compressed"}`, or 0."""
        lines = self.get("/metrics").raw.decode().splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(f"{series} "))


def receive(connection):
    with contextlib.closing(connection):
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read())


@contextlib.contextmanager
def serve(binary, config=None, *, arguments=(), env=None, key=None):
    """Runs `germane serve` on a free port. `config` is YAML or a dict; `key` is the master key."""
    env = (env or {}) | ({"GERMANE_MASTER_KEY": key} if key else {})
    command = [binary, "serve", "--port", "0", *arguments]
    with _running(command, config, env, subprocess.PIPE) as (process, home):
        ready = process.stdout.readline()
        assert "listening on" in ready, (home / "log").read_text()
        served = Served(ready.split()[-1], process, home, key)
        yield served
        assert '"message":"panic"' not in served.log


@contextlib.contextmanager
def litellm_proxy(config, *, key):
    """Runs the real LiteLLM proxy. Every address in `config` must be on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    program = Path(sys.executable).with_name("litellm")
    command = [program, "--host", "127.0.0.1", "--port", str(port), "--telemetry", "False"]
    with _running(command, config, {"LITELLM_MASTER_KEY": key}, None) as (process, home):
        proxy = Served(f"http://127.0.0.1:{port}", process, home, key)

        def ready():
            assert process.poll() is None, proxy.log
            with contextlib.suppress(ConnectionError):
                return proxy.get("/health/liveliness").status == 200

        wait_until(ready)
        yield proxy


@contextlib.contextmanager
def _running(command, config, env, stdout):
    with tempfile.TemporaryDirectory() as folder, open(Path(folder, "log"), "w") as log:
        home = Path(folder)
        if config is not None:
            text = config if isinstance(config, str) else json.dumps(config, indent=1)
            (home / "config.yaml").write_text(text)
            command = [*command, "--config", "config.yaml"]
        env = clean_environment(home, **env)
        with subprocess.Popen(
            command, cwd=home, env=env, stdout=stdout or log, stderr=log, text=True
        ) as process:
            try:
                yield process, home
            finally:
                process.send_signal(signal.SIGTERM)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(10)
                process.kill()
