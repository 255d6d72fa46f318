import os
import subprocess
from pathlib import Path

import pytest
from embedding_cases import Embeddings
from fake_provider import FakeProvider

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
def embeddings(provider, monkeypatch):
    """The fake provider's embedding model."""
    return Embeddings(provider, monkeypatch)
