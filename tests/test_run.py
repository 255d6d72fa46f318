"""`germane run`."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from clients import DOCUMENT, retrieve
from served import clean_environment, wait_until

AGENT = """
import sys
from clients import Chat, Messages
import anthropic, openai
for kind, sdk in [(Chat, openai.OpenAI), (Messages, anthropic.Anthropic)]:
    client = kind("", model="any", stream=True)
    client.sdk = sdk(api_key="the-users-own")
    print(client.ask(client.search()).text)
sys.exit(3)
"""
WAITER = "import os, time; print(os.getpid(), flush=True); time.sleep(120)"


@pytest.fixture
def run(binary, tmp_path, provider):
    def run(*command, flags=(), **env):
        upstreams = {"OPENAI_BASE_URL": provider.openai_url, "ANTHROPIC_BASE_URL": provider.url}
        env = clean_environment(tmp_path, PYTHONPATH=str(Path(__file__).parent), **upstreams | env)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(
            [binary, "run", *flags, "--", *command], cwd=tmp_path, env=env, **pipes
        )

    return run


def test_a_program_is_served_and_the_savings_are_printed(run, provider, tmp_path):
    provider.api_key = "the-users-own"
    provider.script("One.", retrieve(start_line=1, end_line=1), "Two.")
    process = run(sys.executable, "-c", AGENT, LITELLM_MASTER_KEY="meant-for-another-program")
    output, said = process.communicate()
    assert (process.returncode, output) == (3, "One.\nTwo.\n")
    assert said.startswith("germane: saved ") and said.endswith("requests: 2, retrievals: 1\n")
    assert int(said.split()[2]) > 3000
    assert list(tmp_path.iterdir()) == []


def test_shadow_only_measures(run, provider):
    _, said = run(sys.executable, "-c", AGENT, flags=["--shadow"]).communicate()
    assert "would have saved" in said
    assert [request.tool_outputs for request in provider.requests] == [[DOCUMENT]] * 2


def test_codex_is_pointed_at_the_gateway_by_an_argument(run, tmp_path):
    codex = tmp_path / "codex"
    codex.write_text(
        f"#!{sys.executable}\nimport json, os, sys\n"
        "print(json.dumps([os.environ['OPENAI_BASE_URL'], *sys.argv[1:]]))"
    )
    codex.chmod(0o755)
    url, *arguments = json.loads(run(codex, "exec", "--help").communicate()[0])
    assert arguments == ["-c", f'openai_base_url="{url}"', "exec", "--help"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_a_signal_is_passed_on(run, number):
    process = run(sys.executable, "-c", WAITER)
    process.stdout.readline()
    process.send_signal(number)
    process.communicate()
    assert process.returncode == 128 + number


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells a child that its parent died")
def test_killing_it_leaves_no_process_behind(run):
    process = run(sys.executable, "-c", WAITER)
    state = Path("/proc", process.stdout.readline().strip(), "stat")
    os.kill(process.pid, signal.SIGKILL)
    process.communicate(timeout=60)
    wait_until(lambda: not state.exists() or state.read_text().split()[2] == "Z")


def test_what_cannot_start_is_named(run):
    process = run("no-such-program")
    assert "cannot run no-such-program" in process.communicate()[1]
    assert process.returncode == 127
    assert "OPENAI_BASE_URL" in run("true", OPENAI_BASE_URL="ftp://127.0.0.1").communicate()[1]
