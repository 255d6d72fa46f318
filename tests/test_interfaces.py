"""What holds alike for the command, the library, the service and the gateway."""

import socket
import subprocess
import sys

import germane
import pytest
from clients import DOCUMENT, FACT, QUESTION, Chat, config
from samples import report
from served import clean_environment
from service_texts import SINGLE

CLAUSES = report(FACT).replace(
    " before the doors close.", ", and the night porter then locks the gate, as the rules demand."
)


def compress(binary, home, text, *flags, **env):
    done = subprocess.run(
        [binary, "compress", "-q", QUESTION, *flags],
        input=text,
        env=clean_environment(home, **env),
        cwd=home,
        capture_output=True,
        text=True,
        check=True,
    )
    return done.stdout


@pytest.mark.parametrize(
    ("flags", "keywords", "fields"),
    [
        (["--ratio", "4"], {"ratio": 4}, {"dynamic": False, "target_compression_ratio": 4}),
        (["--min-ratio", "20"], {"min_ratio": 20}, {"dynamic_min_ratio": 20}),
        (["--max-ratio", "2"], {"max_ratio": 2}, {"dynamic_max_ratio": 2}),
        (["--fine"], {"coarse": False}, {"coarse": False}),
        (["--no-markers"], {"markers": False}, {"disable_placeholders": True}),
    ],
    ids=["ratio", "floor", "ceiling", "fine", "markers"],
)
def test_an_option_gives_the_same_text_as_a_flag_a_keyword_and_a_field(
    binary, start, tmp_path, flags, keywords, fields
):
    expected = germane.compress_text(CLAUSES, QUESTION, **keywords).text
    assert expected != germane.compress_text(CLAUSES, QUESTION).text
    assert compress(binary, tmp_path, CLAUSES, *flags) == expected
    answer = start().post(SINGLE, {"context": CLAUSES, "query": QUESTION, "dynamic": True} | fields)
    assert answer.body["data"]["compressed_context"] == expected


def test_the_command_and_the_library_offer_no_retrieval(binary, tmp_path):
    for text in compress(binary, tmp_path, DOCUMENT), germane.compress_text(DOCUMENT).text:
        assert "omitted" in text
        assert "hash" not in text and "retriev" not in text


def test_a_first_run_downloads_nothing_and_writes_nothing(binary, start, provider, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        url = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        env = {"HTTP_PROXY": url, "HTTPS_PROXY": url, "HF_ENDPOINT": url, "NO_PROXY": "127.0.0.1"}
        for model in ["gpt-4o", "gpt-4", "claude-sonnet-5"]:
            assert FACT in compress(binary, tmp_path, DOCUMENT, "--model", model, **env)
        gateway = start(config(provider), env=env)
        client = Chat(gateway.url)
        client.ask(client.search())
        assert "omitted" in provider.requests[0].tool_outputs[0]

        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()
    assert list(tmp_path.iterdir()) == []
    assert sorted(file.name for file in gateway.home.iterdir()) == ["config.yaml", "log"]


def test_an_agents_settings_are_untouched_by_runs_that_are_killed(binary, provider, tmp_path):
    settings = {
        tmp_path / ".codex" / "config.toml": b'model_provider = "mine" # as it was\r\n',
        tmp_path / ".claude" / "settings.json": b'{"env": {"EDITOR":  "ed"}}',
    }
    for file, content in settings.items():
        file.parent.mkdir()
        file.write_bytes(content)
    agent = "import sys; print('ready', flush=True); sys.stdin.read()"
    programs = [tmp_path / name for name in ("codex", "claude")]
    for program in programs:
        settings[program] = f'#!/bin/sh\nexec "{sys.executable}" -c "{agent}"\n'.encode()
        program.write_bytes(settings[program])
        program.chmod(0o700)

    urls = {"OPENAI_BASE_URL": provider.openai_url, "ANTHROPIC_BASE_URL": provider.url}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    for program in programs * 2:
        env = clean_environment(tmp_path, **urls)
        with subprocess.Popen(
            [binary, "run", "--", program], cwd=tmp_path, env=env, **pipes
        ) as run:
            assert run.stdout.readline() == b"ready\n"
            run.kill()
    assert {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()} == settings
