"""The examples in the README and the docs run, and their links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from fake_provider import Call
from served import clean_environment

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "ARCHITECTURE.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture
def run(binary, tmp_path):
    def run(*command, **env):
        path = os.pathsep.join([str(binary.parent), os.defpath])
        env = clean_environment(tmp_path, PATH=path, **env)
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    return run


def test_the_readme_shows_the_real_output(run):
    command = blocks(ROOT / "README.md", "sh")[0].replace("cargo run --release --", "germane")
    assert run("sh", "-c", command) == blocks(ROOT / "README.md", "text")[0]


@pytest.mark.parametrize("example", blocks(ROOT / "docs/cli.md", "sh"))
def test_a_command_line_example_runs(run, example):
    assert "INV-20931" in run("sh", "-ec", example)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_examples_run(run, provider, page):
    provider.script(
        Call("litellm_content_retrieve", {"key": "message_0"}), "INV-20931 is there twice."
    )
    script = "\n".join(blocks(ROOT / page, "python"))
    assert "INV-20931" in run(
        sys.executable, "-c", script, OPENAI_BASE_URL=provider.openai_url, OPENAI_API_KEY="k"
    )


def configs():
    found = [(page.name, block) for page in PAGES for block in blocks(page, "yaml")]
    return [
        pytest.param(block, id=name) for name, block in found if "# litellm --config" not in block
    ]


@pytest.mark.parametrize("config", configs())
def test_a_config_is_valid(run, tmp_path, config):
    (tmp_path / "config.yaml").write_text(config)
    values = {"DATABASE_URL": "postgresql://127.0.0.1/germane"}
    names = re.findall(r"os\.environ/(\w+)", config)
    env = {name: values.get(name, "a-long-enough-secret") for name in names}
    assert "valid" in run("germane", "serve", "--config", "config.yaml", "--check", **env)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        anchors = [
            re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
        ]
        assert not anchor or anchor in anchors, f"{path}#{anchor}"
