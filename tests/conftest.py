import contextlib
import os
import subprocess
from pathlib import Path

import clients
import databases
import pytest
from embedding_cases import Embeddings
from fake_provider import FakeProvider
from served import MASTER_KEY, serve

# LiteLLM would otherwise fetch its price list when imported.
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def binary():
    """The `germane` program, built from this checkout."""
    subprocess.run(["cargo", "build", "--quiet", "--workspace", "--bins"], cwd=ROOT, check=True)
    return ROOT / "target" / "debug" / "germane"


@pytest.fixture
def provider():
    """A strict fake of OpenAI's and Anthropic's APIs; `fake_provider` says how to script it."""
    with FakeProvider() as running:
        yield running


@pytest.fixture
def start(binary):
    """Starts servers, with the arguments of `served.serve`, that stop when the test ends."""
    with contextlib.ExitStack() as running:
        yield lambda *arguments, **options: running.enter_context(
            serve(binary, *arguments, **options)
        )


@pytest.fixture
def gateway(start, provider):
    """A gateway in front of `provider`, with a guardrail that is always on."""
    return start(clients.config(provider))


@pytest.fixture(params=clients.SURFACES)
def surface(request):
    return request.param


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def stream(request):
    return request.param


@pytest.fixture
def embeddings(provider, monkeypatch):
    """The fake provider's embedding model."""
    return Embeddings(provider, monkeypatch)


@pytest.fixture(scope="session")
def postgres():
    with databases.postgres_server() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    """An empty database of each kind. A server uses it when started with `database.env`."""
    if request.param == "sqlite":
        return databases.Sqlite(tmp_path)
    return request.getfixturevalue("postgres").create_database()


@pytest.fixture
def start_team(start, provider):
    """Starts gateways with a master key and a guardrail that is off unless attached."""

    def started(database=None, **sections):
        config = clients.config(provider, default_on=False) | sections
        return start(config, key=MASTER_KEY, env=database and database.env)

    return started
