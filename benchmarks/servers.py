"""Starts Germane, its peers and a provider on loopback, each with an empty home and environment."""

import contextlib
import http.client
import json
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from harness import milliseconds

LITELLM_KEY = "sk-benchmark-0123456789abcdef"
OFFLINE = {
    "DO_NOT_TRACK": "1",
    "HEADROOM_OFFLINE": "1",
    "HEADROOM_TELEMETRY": "off",
    "HF_HUB_OFFLINE": "1",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_LOCAL_AUTOROUTER_PRESETS": "True",
    "LITELLM_LOCAL_BLOG_POSTS": "True",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_POLICY_TEMPLATES": "True",
}


@dataclass
class Server:
    url: str
    pid: int

    @property
    def port(self) -> int:
        return urlsplit(self.url).port or 80

    def memory_mb(self, field: str = "VmRSS") -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.split(f"{field}:")[1].split()[0]) * 1024 / 1e6


class Caller:
    """One kept-alive connection."""

    def __init__(self, server: Server, key: str = LITELLM_KEY) -> None:
        self.headers = {"Content-Type": "application/json", "Authorization": f"Bearer {key}"}
        self.connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=600)

    def send(self, path: str, body: bytes | None) -> http.client.HTTPResponse:
        """A POST, or a GET if there is no body."""
        self.connection.request("GET" if body is None else "POST", path, body, self.headers)
        response = self.connection.getresponse()
        if response.status != 200:
            raise SystemExit(f"{path} answered {response.status}: {response.read()[:300]!r}")
        return response

    def milliseconds(self, path: str, body: bytes) -> float:
        return milliseconds(lambda: self.send(path, body).read())


@contextlib.contextmanager
def _running(command: list[str], config: object = None, **env: str) -> Iterator[Server]:
    """Gives the command a free port, and logs to a file as a deployment would."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as home, Path(home, "log").open("w") as log:
        command = [*command, "--port", str(port)]
        if config is not None:
            Path(home, "config.yaml").write_text(json.dumps(config))
            command += ["--config", "config.yaml"]
        env = {"HOME": home, **OFFLINE, **env}
        with subprocess.Popen(command, cwd=home, env=env, stdout=log, stderr=log) as process:
            try:
                while not _listens(port):
                    if process.poll() is not None:
                        raise SystemExit(Path(home, "log").read_text())
                    time.sleep(0.001)
                yield Server(f"http://127.0.0.1:{port}", process.pid)
            finally:
                process.kill()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


Running = contextlib.AbstractContextManager[Server]


def germane(binary: Path, upstream: str | None = None, config: object = None) -> Running:
    flags = ["--openai-url", f"{upstream}/v1", "--anthropic-url", upstream] if upstream else []
    return _running([str(binary.resolve()), "serve", *flags], config)


def instant_provider() -> Running:
    return _running(
        [sys.executable, str(Path(__file__).with_name("instant_provider.py").resolve())]
    )


def litellm(upstream: str) -> Running:
    """A proxy that only forwards."""
    params = {"model": "openai/gpt-4o", "api_base": f"{upstream}/v1", "api_key": "none"}
    config = {"model_list": [{"model_name": "gpt-4o", "litellm_params": params}]}
    command = [_beside_python("litellm"), "--host", "127.0.0.1", "--telemetry", "False"]
    return _running(command, config, LITELLM_MASTER_KEY=LITELLM_KEY)


def headroom(upstream: str) -> Running:
    urls = [
        f"--{name}-api-url={upstream}" for name in ["openai", "anthropic", "gemini", "cloudcode"]
    ]
    flags = ["--host=127.0.0.1", "--no-telemetry", "--no-rate-limit", "--no-cache"]
    return _running([_beside_python("headroom"), "proxy", *flags, *urls], **_vocabulary_folder())


def _beside_python(program: str) -> str:
    return str(Path(sys.executable).with_name(program))


def _vocabulary_folder() -> dict[str, str]:
    """LiteLLM ships tiktoken's files, which Headroom would otherwise download."""
    folders = Path(sys.prefix).glob("lib/*/site-packages/litellm/litellm_core_utils/tokenizers")
    return {"TIKTOKEN_CACHE_DIR": str(next(folders))}
