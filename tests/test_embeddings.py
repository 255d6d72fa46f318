"""`embedding_model` in Python and on the command line."""

import http.server
import itertools
import json
import multiprocessing
import subprocess
import threading

import pytest
from embedding_cases import EVIDENCE, KEY, QUESTION, handbook
from litellm.caching.dual_cache import DualCache
from litellm.caching.in_memory_cache import InMemoryCache
from served import clean_environment

import germane

LOCAL = "sentence-transformers/all-MiniLM-L6-v2"
NUMBERS = itertools.count(100)


def scorer(embeddings, cache=None, **params):
    """Each call's own timeout makes it a model of its own, with nothing in memory."""
    params = embeddings.params | {"timeout": next(NUMBERS)} | params
    return {
        "embedding_model": "openai/small",
        "embedding_model_params": params,
        "compression_cache": cache,
    }


def shorten(text=None, query=QUESTION, **keywords):
    return germane.compress_text(text or handbook(), query, budget=120, **keywords).text


def conversation(*more):
    messages = []
    for n in range(4):
        messages.append({"role": "user", "content": handbook(100 * n, 40, pets=n == 1)})
        messages.append({"role": "assistant", "content": "Noted."})
    return [*messages, *more, {"role": "user", "content": QUESTION}]


def compress(messages, **keywords):
    return germane.compress(messages, "gpt-4o", "completion", 1000, 600, **keywords)


def test_a_providers_model_finds_what_the_ranker_misses(embeddings):
    assert EVIDENCE not in shorten()
    assert EVIDENCE in shorten(**scorer(embeddings, dimensions=512, caching=True))
    (request,) = embeddings.requests
    assert request.headers["authorization"] == f"Bearer {KEY}"
    assert request.body | {"input": None} == {"model": "small", "dimensions": 512, "input": None}
    many = germane.compress_texts([handbook()] * 3, QUESTION, budget=120, **scorer(embeddings))
    assert all(EVIDENCE in result.text for result in many)


def test_history_is_ranked_by_the_model_and_a_later_turn_embeds_only_what_is_new(embeddings):
    keywords = scorer(embeddings)
    assert EVIDENCE not in json.dumps(compress(conversation())["messages"])
    result = compress(conversation(), **keywords)
    assert EVIDENCE in json.dumps(result["messages"]) and result["compressed_tokens"] <= 600
    seen = len(embeddings.texts)
    new = {"role": "user", "content": handbook(900, 10, pets=False)}
    compress(conversation(new, {"role": "assistant", "content": "Noted."}), **keywords)
    assert embeddings.texts[seen:] and all("wing 90" in text for text in embeddings.texts[seen:])


def test_nothing_is_embedded_where_no_ranking_is_needed(embeddings):
    keywords = scorer(embeddings)
    germane.compress(conversation(), "gpt-4o", **keywords)
    germane.compress_text(handbook(), QUESTION, ratio=1, **keywords)
    germane.compress_text(handbook(), ratio=5, **keywords)
    assert not embeddings.requests


def test_requests_stay_within_the_providers_limits(embeddings):
    shorten(handbook(count=4000), QUESTION + " x" * 9000, **scorer(embeddings, batch_size=10**6))
    assert len(embeddings.texts) == len(set(embeddings.texts)) == 4001
    assert max(map(len, embeddings.texts)) <= 8192
    assert all(len("".join(it.body["input"])) <= 300_000 for it in embeddings.requests)


def test_batch_size_and_the_token_cap_bound_what_is_sent(embeddings):
    shorten(**scorer(embeddings, batch_size=8, max_embedded_tokens=500, passage_prefix="p: "))
    assert [len(request.body["input"]) for request in embeddings.requests] == [8, 8, 5]
    assert all(text.startswith("p: The lobby") for text in embeddings.texts[1:])


def test_passing_failures_are_retried(embeddings):
    embeddings.faults = [429, 503]
    assert EVIDENCE in shorten(**scorer(embeddings, batch_size=200))
    assert len(embeddings.requests) == 3


@pytest.mark.parametrize(
    ("faults", "message"),
    [([401], "small: it answered 401.*<key> may not"), ([500, 500], "500.* last of 2 attempts")],
)
def test_a_failure_is_an_error_that_names_its_cause_and_hides_the_key(embeddings, faults, message):
    embeddings.faults = list(faults)
    with pytest.raises(germane.EmbeddingError, match=message) as failure:
        compress(conversation(), **scorer(embeddings, num_retries=1))
    assert len(embeddings.requests) == len(faults) and KEY not in str(failure.value)


def test_the_environments_key_goes_only_to_the_environments_address(embeddings, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-own")
    monkeypatch.setenv("OPENAI_BASE_URL", embeddings.provider.openai_url)
    shorten(embedding_model="text-embedding-3-small")
    assert embeddings.requests[-1].headers["authorization"] == "Bearer sk-own"
    with pytest.raises(germane.EmbeddingError, match="401"):
        shorten(**scorer(embeddings, api_key=None))
    assert "authorization" not in embeddings.requests[-1].headers


@pytest.mark.parametrize("make", [dict, lambda: DualCache(InMemoryCache(max_size_in_memory=999))])
def test_a_cache_replaces_the_provider_and_pins_its_first_answer(embeddings, make):
    cache, embeddings.noise = make(), 0.05
    first = compress(conversation(), **scorer(embeddings, cache))
    calls = len(embeddings.requests)
    assert compress(conversation(), **scorer(embeddings, cache)) == first
    assert len(embeddings.requests) == calls
    assert compress(conversation(), **scorer(embeddings)) != first


def test_a_cache_holds_no_text_tells_models_apart_and_survives_damage(embeddings):
    cache = {}
    expected = shorten(**scorer(embeddings, cache))
    entries, sent = len(cache), len(embeddings.texts)
    assert "facilities" not in json.dumps(cache)
    cache.update(zip(cache, ["junk", {"vector": "AAAAAA=="}], strict=False))
    assert shorten(**scorer(embeddings, cache)) == expected
    assert len(embeddings.texts) == sent + 2
    shorten(**scorer(embeddings, cache, dimensions=64))
    assert len(cache) == 2 * entries


def test_a_cache_that_fails_is_named(embeddings):
    class Broken(dict):
        def get(self, key):
            raise OSError("the disk is gone")

    with pytest.raises(germane.EmbeddingError, match="vector cache failed.*the disk is gone"):
        shorten(**scorer(embeddings, Broken()))


def with_local_model(first):
    return shorten(handbook(first, 30), "May I bring my puppy?", embedding_model=LOCAL)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_local_model_works_also_after_a_fork():
    assert EVIDENCE in with_local_model(0)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(with_local_model, [500]).get(120) == with_local_model(500)


@pytest.fixture
def command(binary, tmp_path):
    def run(*arguments, **env):
        env = clean_environment(tmp_path, **env)
        return subprocess.run(
            [binary, *arguments], cwd=tmp_path, env=env, capture_output=True, text=True
        )

    return run


def test_each_command_takes_the_model_and_a_folder_keeps_its_vectors(command, embeddings, tmp_path):
    question = {"query": QUESTION, "needles": ["guide dogs"]}
    (tmp_path / "text").write_text(handbook())
    (tmp_path / "chat").write_text(json.dumps(conversation()))
    (tmp_path / "s.jsonl").write_text(json.dumps({"context": handbook(), "questions": [question]}))
    params = embeddings.params | {"vector_cache_dir": "vectors"}
    flags = ["--embedding-model=small", *(f"--embedding-param={k}={v}" for k, v in params.items())]

    cut = ["compress", "text", "-q", QUESTION, "--budget", "120", *flags]
    assert command(*cut).stdout == shorten(**scorer(embeddings))
    calls = len(embeddings.requests)
    assert "+ The garage in wing 9 is open to dogs" in command(*cut, "--explain").stdout
    report = json.loads(command("eval", "s.jsonl", "--ratios", "20", "--json", *flags).stdout)
    assert report["mean"]["kept"]["germane"] == [100] and len(embeddings.requests) == calls
    history = json.loads(command("history", "chat", "--target", "600", *flags).stdout)
    assert EVIDENCE in json.dumps(history["messages"])


def test_a_failed_download_is_explained_and_leaves_no_model_behind(command, tmp_path):
    paths = []

    class Hub(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            paths.append(self.path)
            self.send_response(404 if "/absent/" in self.path else 200)
            self.send_header("content-length", "0" if "/absent/" in self.path else "100")
            self.end_headers()

    (tmp_path / "text").write_text(handbook())
    with http.server.HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()

        def fetch(name, **env):
            address = f"http://127.0.0.1:{hub.server_port}"
            return command(
                "compress", "text", "--embedding-model", name, HF_ENDPOINT=address, **env
            )

        assert "HF_HUB_OFFLINE is set" in fetch("acme/cut", HF_HUB_OFFLINE="1").stderr and not paths
        assert "cannot download acme/cut: modules.json" in fetch("acme/cut").stderr
        assert paths == ["/acme/cut/resolve/main/modules.json"] * 3
        assert "there is no such model" in fetch("acme/absent").stderr
        hub.shutdown()
    assert not list(tmp_path.glob(".cache/germane/models/acme/*/*"))
