import pickle
import subprocess
import sys
import threading
from importlib import resources

import germane
import pytest
from samples import report

FACT = "Refunds for the Zephyr plan take eleven days."
QUESTION = "How long do Zephyr refunds take?"
TEXT = report(FACT)


def test_the_answer_survives_within_the_ratio():
    result = germane.compress_text(TEXT, QUESTION, ratio=20)
    assert FACT in result.text == str(result)
    assert result.compressed_tokens * 20 <= result.original_tokens
    assert (result.format, result.unchanged) == ("prose", None)


@pytest.mark.parametrize("noise", ["😀 한국어 é ", "\ud800 ", "\udc00😀\ud83d "])
def test_spans_index_the_string(noise):
    text = TEXT.replace("hall ", noise)
    result = germane.compress_text(text, QUESTION + noise, budget=200)
    pieces = [text[start:end] for start, end in result.spans]
    assert any(FACT in piece for piece in pieces)
    for piece in pieces:
        assert "".join("\ufffd" if "\ud800" <= c <= "\udfff" else c for c in piece) in result.text


@pytest.mark.parametrize(
    ("arguments", "error", "name"),
    [
        ({"text": b"bytes"}, TypeError, "text"),
        ({"query": 7}, TypeError, "query"),
        ({"ratio": "5"}, TypeError, "ratio"),
        ({"budget": 1.5}, TypeError, "budget"),
        ({"coarse": "no"}, TypeError, "coarse"),
        ({"ratio": 0.5}, ValueError, "ratio"),
        ({"ratio": float("nan")}, ValueError, "ratio"),
        ({"budget": -1}, ValueError, "budget"),
        ({"budget": -(10**30)}, ValueError, "budget"),
        ({"budget": 1}, ValueError, "budget"),
        ({"ratio": 2, "budget": 90}, ValueError, "ratio and budget"),
        ({"min_ratio": 5, "max_ratio": 2}, ValueError, "min_ratio"),
    ],
)
def test_an_error_names_its_argument(arguments, error, name):
    with pytest.raises(error) as raised:
        germane.compress_text(**{"text": TEXT, "query": QUESTION, **arguments})
    assert name in str(raised.value)


def test_a_batch_gives_what_single_calls_give():
    texts = [report(FACT, seed=seed) for seed in range(9)] + [""]
    queries = [QUESTION, None] * 5
    singles = [germane.compress_text(t, q, ratio=5) for t, q in zip(texts, queries, strict=True)]
    assert germane.compress_texts(texts, queries, ratio=5) == singles
    assert germane.compress_texts(iter(texts), QUESTION, ratio=5)[::2] == singles[::2]
    assert germane.compress_texts([]) == []


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"texts": TEXT}, TypeError, "texts must be a list"),
        ({"texts": [TEXT, None]}, TypeError, r"texts\[1\]"),
        ({"texts": [TEXT], "query": ["a", "b"]}, ValueError, "query has 2 items for 1 texts"),
        ({"texts": ["", TEXT], "budget": 1}, ValueError, r"texts\[1\]: a budget"),
    ],
)
def test_a_batch_error_names_the_item(arguments, error, message):
    with pytest.raises(error, match=message):
        germane.compress_texts(**arguments)


@pytest.mark.parametrize(
    "call",
    [
        lambda text: germane.compress_text(text, QUESTION),
        lambda text: germane.compress_texts([text], QUESTION),
        lambda text: germane.compress([{"role": "user", "content": text}], "gpt-4o"),
    ],
)
def test_other_threads_run_meanwhile(call):
    text, go, ran = TEXT * 300, threading.Event(), []
    call(TEXT)
    other = threading.Thread(target=lambda: ran.append(go.wait()))
    other.start()
    interval = sys.getswitchinterval()
    # With no forced switches, the other thread only runs if the call lets go of the lock.
    sys.setswitchinterval(1000)
    try:
        go.set()
        call(text)
        assert ran
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_a_forked_child_can_compress_after_its_parent_did():
    script = (
        "import germane, os, signal\n"
        "text = 'Parcel 7 left the depot at noon.\\n' * 9000\n"
        "first = germane.compress_text(text, 'parcel', ratio=5)\n"
        "if os.fork() == 0:\n"
        "    signal.alarm(30)\n"
        "    os._exit(germane.compress_texts([text], 'parcel', ratio=5) != [first])\n"
        "raise SystemExit(os.wait()[1] != 0)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_package_is_typed_and_its_stub_is_true(tmp_path):
    assert resources.files("germane").joinpath("py.typed").is_file()
    check = [sys.executable, "-m", "mypy.stubtest", "germane._native"]
    subprocess.run(check, cwd=tmp_path, check=True)


def test_the_package_offers_the_command():
    command = [sys.executable, "-m", "germane", "compress", "-q", QUESTION]
    output = subprocess.run(command, input=TEXT, text=True, capture_output=True, check=True)
    assert output.stdout == germane.compress_text(TEXT, QUESTION).text


def test_a_result_can_be_sent_to_another_process():
    text = "".join(f"Parcel {n} left the depot.\n" for n in range(200))
    result = germane.compress_text(text, "parcel 57", ratio=10)
    copy = pickle.loads(pickle.dumps(result))
    assert copy == result and copy.spans == result.spans and "Parcel 57" in copy.text
