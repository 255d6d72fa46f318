"""The evaluations with a model in the loop: their metrics, their sandbox and their loops."""

import gzip
import http.server
import json
import os
import threading
from urllib.parse import parse_qs, urlsplit

import pytest
from fake_provider import Call, Status

from germane.evaluate import answers, padding, patches, sandbox
from germane.evaluate.__main__ import main
from germane.evaluate.tasks import TASKS

RETRIEVE = "litellm_content_retrieve"
KEY = "sk-evaluation-key"


def diff(path, *hunks):
    body = "".join(f"@@ -{at},3 +{at},3 @@\n before\n-{old}\n+{new}\n" for at, old, new in hunks)
    return f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n{body}"


GOLD = diff("tax.py", (20, "rate = 2", "rate = 3"), (90, "a", "b")) + diff("b.py", (1, "c", "d"))


@pytest.mark.parametrize(
    ("generated", "expected"),
    [
        (GOLD, [1, 1, 1, 1, 1]),
        (f"Here:\n```diff\n{GOLD}```\n- It fixes the rate.\n", [1, 1, 1, 1, 1]),
        (GOLD.replace("\n", "\r\n"), [1, 1, 1, 1, 1]),
        ("Raise the rate.", [0, 0, 0, 0, 0]),
        ("", [0, 0, 0, 0, 0]),
        # The gold hunk ends at line 22.
        (diff("tax.py", (32, "  rate = 2", "rate = 4")), [1, 1 / 2, 0, 1 / 2, 1 / 7]),
        (diff("tax.py", (33, "rate = 2", "")), [1, 1 / 2, 0, 0, 1 / 6]),
        (diff("other.py", (20, "x", "y")), [1, 0, 0, 0, 0]),
        (GOLD + diff("more.py", (1, "x", "y")), [1, 1, 0, 1, 6 / 8]),
    ],
)
def test_patch_metrics_match_figures_worked_out_on_paper(generated, expected):
    names = ["has_diff", "file_overlap", "exact_file_match", "hunk_overlap", "content_similarity"]
    assert patches.score(generated, GOLD) == pytest.approx(dict(zip(names, expected, strict=True)))


def test_new_files_are_told_apart_by_their_new_names():
    new = "--- /dev/null\n+++ b/{}\n@@ -0,0 +1 @@\n+pass\n".format
    assert patches.score(new("a.py"), new("a.py"))["hunk_overlap"] == 1
    assert patches.score(new("a.py"), new("b.py"))["file_overlap"] == 0


@pytest.mark.parametrize(
    ("answer", "accepted", "exact", "f1"),
    [
        ("The “Red Barn”.", ["red barn"], 1, 1),
        ("in the red barn", ["a barn", "red barn"], 0, 0.8),
        ("北京市", ["北京"], 0, 0.8),
        ("A", ["a"], 1, 1),
        ("", ["barn"], 0, 0),
    ],
)
def test_answers_are_compared_by_their_words(answer, accepted, exact, f1):
    assert answers.score(answer, accepted) == pytest.approx({"exact_match": exact, "f1": f1})


def test_generated_code_gets_an_empty_environment_and_a_scratch_folder(tmp_path):
    note = tmp_path / "folder"
    assert sandbox.passes(
        "import os\n"
        "assert not os.environ and os.listdir() == ['program.py']\n"
        f"open({str(note)!r}, 'w').write(os.getcwd())\n"
    )
    assert not os.path.exists(note.read_text())


@pytest.mark.parametrize(
    "program",
    [
        "assert 1 == 2",
        "raise SystemExit(0)",
        "import time; time.sleep(600)",
        "bytearray(2 << 30)",
        "with open('big', 'wb') as file: file.write(bytes(9 << 20))",
        "while True: print('x' * 9999)",
    ],
)
def test_generated_code_fails_when_it_stops_early_or_passes_a_limit(program):
    assert not sandbox.passes(program, seconds=1)


@pytest.fixture
def evaluate(provider, tmp_path, monkeypatch):
    """Runs the command against the fake provider, and returns its status and its report."""
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.chdir(tmp_path)

    def run(*arguments, model="gpt-4.1"):
        base = provider.url if "claude" in model else provider.openai_url
        output = tmp_path / "report.json"
        status = main([*arguments, "--model", model, "--api-base", base, "--output", str(output)])
        assert not provider.refused
        return status, json.loads(output.read_text()) if output.exists() else None

    return run


def problem(name="shop-1"):
    issue = "surcharge_for_pallets charges twice the freight rate"
    files = [message["content"] for message in padding.messages(20)[::2]]
    files.insert(9, "# tax.py\ndef surcharge_for_pallets(freight):\n    return freight * 2\n")
    return {
        "instance_id": name,
        "problem_statement": issue,
        "hints_text": "",
        "text": f"Solve this.\n<issue>\n{issue}\n</issue>\n<code>\n{''.join(files)}</code>\nGo.",
        "patch": f"<patch>\n{GOLD}</patch>",
    }


@pytest.fixture
def swe_bench(tmp_path):
    rows = "".join(json.dumps(problem(f"shop-{n}")) + "\n" for n in (1, 2))
    (tmp_path / "lite.jsonl.gz").write_bytes(gzip.compress(rows.encode()))
    return "swe-bench", "--data", "lite.jsonl.gz", "--compression-trigger", "1500"


def retrieve(request):
    tool = request.body["tools"][0]
    schema = tool.get("input_schema") or tool["function"]["parameters"]
    return Call(RETRIEVE, {"key": schema["properties"]["key"]["enum"][0]})


@pytest.mark.parametrize("model", ["gpt-4.1", "anthropic/claude-haiku-4-5"])
def test_swe_bench_keeps_what_the_issue_names_and_counts_every_round(
    evaluate, provider, swe_bench, model, capsys
):
    provider.script(GOLD, retrieve, diff("tax.py", (20, "rate = 2", "rate = 3")))
    prices = "--input-price", "2", "--output-price", "10"
    status, report = evaluate(*swe_bench, "--problems", "1", *prices, model=model)

    whole, short, follow_up = provider.requests
    issue, code, closing = (message["content"] for message in short.body["messages"][-3:])
    assert issue.startswith("Issue:") and closing.startswith("Now write")
    assert "return freight * 2" in code and len(short.raw) < len(whole.raw) / 5
    assert follow_up.tool_outputs == [whole.body["messages"][-2]["content"]]
    assert "Solve this." not in follow_up.tool_outputs[0]

    before, after = report["summary"].values()
    assert (status, before["file_overlap"], after["file_overlap"]) == (0, 1, 0.5)
    assert after["calls"] == 2
    # The retrieval brought the whole text back, so this trial cost more than the baseline.
    assert after["prompt_tokens"] > before["prompt_tokens"] * 1.05
    cost = (2 * after["prompt_tokens"] + 10 * after["completion_tokens"]) / 1e6
    assert after["cost_usd"] == pytest.approx(cost) and cost > 0
    table, progress = capsys.readouterr()
    assert ["file_overlap", "1.000", "0.500", "-0.500"] in map(str.split, table.splitlines())
    assert "[2/2] shop-1, compressed" in progress
    assert KEY not in json.dumps(report)


def test_a_model_that_keeps_retrieving_must_answer_after_five_rounds(evaluate, provider, swe_bench):
    provider.script(GOLD, *[retrieve] * 5, GOLD)
    _, report = evaluate(*swe_bench, "--problems", "1")
    assert provider.requests[-1].body["tool_choice"] == "none"
    assert report["summary"]["compressed"]["calls"] == 6
    assert report["summary"]["compressed"]["exact_file_match"] == 1


def test_a_run_resumes_with_only_its_failed_and_missing_trials(evaluate, provider, swe_bench):
    busy = Status(503, headers={"retry-after": "0"})
    provider.script(busy, GOLD, busy, busy)
    status, report = evaluate(*swe_bench, "--problems", "1", "--retries", "1")
    assert status == 1
    assert [(it["has_diff"], it["failed"]) for it in report["summary"].values()] == [(1, 0), (0, 1)]

    with open("report.json.journal", "a") as journal:
        journal.write('\n{"problem": "shop-2", "mo')
    provider.respond = GOLD
    for _ in range(2):
        status, report = evaluate(*swe_bench, "--problems", "2")
        assert (status, len(provider.requests)) == (0, 4 + 3)
    assert [it["has_diff"] for it in report["summary"].values()] == [1, 1]


def test_a_run_with_other_settings_is_not_mixed_in(evaluate, swe_bench, capsys):
    evaluate(*swe_bench)
    assert evaluate(*swe_bench, "--compression-target", "900")[0] == 1
    assert "another compression_target" in capsys.readouterr().err


def test_a_refused_key_stops_the_run_at_once(evaluate, provider, swe_bench, capsys):
    provider.respond = Status(401, "Incorrect API key.")
    assert evaluate(*swe_bench) == (1, None)
    assert len(provider.requests) == 1 and "Incorrect API key." in capsys.readouterr().err


@pytest.mark.parametrize(("content", "message"), [("{", "cannot read"), ("{}", "row 1 of")])
def test_a_bad_data_file_is_named(evaluate, tmp_path, capsys, content, message):
    (tmp_path / "bad.jsonl").write_text(content)
    assert evaluate("swe-bench", "--data", "bad.jsonl") == (1, None)
    assert f"{message} bad.jsonl" in capsys.readouterr().err


def test_the_published_rows_are_fetched_page_by_page(evaluate, monkeypatch):
    offsets = []

    class Rows(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            query = parse_qs(urlsplit(self.path).query)
            offsets.append(first := int(query["offset"][0]))
            numbers = range(first, first + int(query["length"][0]))
            rows = [{"row": problem(f"shop-{n}"), "truncated_cells": []} for n in numbers]
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"rows": rows, "num_rows_total": 300}).encode())

    with http.server.HTTPServer(("127.0.0.1", 0), Rows) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_DATASETS_SERVER", f"http://127.0.0.1:{server.server_port}")
        _, report = evaluate("swe-bench", "--problems", "6")
        server.shutdown()
    assert offsets == [0, 5]
    assert [it["problem"] for it in report["trials"][::2]] == [f"shop-{n}" for n in range(6)]


SOLUTIONS = r"""
import itertools, re
def collapse_ranges(numbers):
    runs = itertools.groupby(enumerate(sorted(set(numbers))), lambda pair: pair[1] - pair[0])
    runs = [[n for _, n in run] for _, run in runs]
    return ",".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
def parse_duration(text):
    units = {"d": 86400, "h": 3600, "m": 60, "s": 1}
    return sum(int(n) * units[unit] for n, unit in re.findall(r"(\d+)(\D)", text))
def split_bill(cents, people):
    return [cents // people + (at < cents % people) for at in range(people)]
def column_label(number):
    return column_label((number - 1) // 26) + chr(65 + (number - 1) % 26) if number else ""
def rooms_needed(meetings):
    return max((sum(a <= start < b for a, b in meetings) for start, _ in meetings), default=0)
def dotted_keys(settings):
    flat = {}
    for key, value in settings.items():
        inner = dotted_keys(value).items() if isinstance(value, dict) else None
        flat |= {key: value} if inner is None else {f"{key}.{k}": v for k, v in inner}
    return flat
def newest_version(versions):
    return max(versions, key=lambda version: [int(part) for part in version.split(".")])
def fill_gaps(readings):
    filled = itertools.accumulate(readings, lambda last, new: last if new is None else new)
    return [value for value in filled if value is not None]
def shorten_middle(text, width):
    end = len(text) - (width - 1) // 2
    return text if len(text) <= width else f"{text[: width // 2]}~{text[end:]}"
def competition_ranks(scores):
    return [1 + sum(other > score for other in scores) for score in scores]
def unique_names(names):
    counts = [names[: at + 1].count(name) for at, name in enumerate(names)]
    return [name if n == 1 else f"{name} ({n})" for name, n in zip(names, counts)]
def deepest_drop(prices):
    return max([0] + [a - b for a, b in itertools.combinations(prices, 2)])
"""


def test_every_coding_task_passes_a_solution_and_fails_a_wrong_one(evaluate, provider):
    wrong = "".join(f"def {task.name}(*arguments): return arguments[0]\n" for task in TASKS)
    provider.script(*[wrong, f"Sure:\n```python{SOLUTIONS}```\nDone."] * len(TASKS))
    _, report = evaluate("coding")
    before, after = report["summary"].values()
    assert (before["passed"], after["passed"], after["total"], after["pass_rate"]) == (0, 12, 12, 1)
    assert after["prompt_tokens"] < before["prompt_tokens"] / 4 and after["compression_ratio"] > 0.8
    whole, short = provider.requests[:2]
    assert whole.body["messages"][-1] == short.body["messages"][-1] and not short.tool_names


def test_coding_repeats_its_runs_and_can_score_with_embeddings(evaluate, provider):
    scorer = "--embedding-model", "small", "--embedding-param", f"api_base={provider.openai_url}"
    secret = "--embedding-param", f"api_key={KEY}"
    _, report = evaluate(
        "coding", "--problems", "1", "--runs", "2", *scorer, *secret, model="claude-haiku-4-5"
    )
    assert report["summary"]["compressed"]["total"] == 2
    assert "/v1/embeddings" in {request.path for request in provider.requests}
    assert KEY not in json.dumps(report)


def test_a_reader_answers_from_compressed_text_but_not_from_truncated(evaluate, provider, tmp_path):
    sentences = [f"Shelf {n} holds crates of spare parts for line {n % 7}." for n in range(200)]
    sentences[100] = "The forklift key hangs behind the green locker."
    questions = [
        {"query": "Where does the forklift key hang?", "needles": ["behind the green locker"]},
        {"query": "Describe the shelves.", "needles": [], "evidence": [sentences[0]]},
    ]
    suite = {"context": " ".join(sentences), "questions": questions}
    (tmp_path / "depot.jsonl").write_text(json.dumps(suite))
    provider.respond = lambda request: "Behind a green locker." if b"green" in request.raw else "?"
    _, report = evaluate("qa", "depot.jsonl", "--ratios", "1,5")
    summary = report["summary"]
    scores = {mode: (it["total"], it["exact_match"]) for mode, it in summary.items()}
    assert scores == {"baseline": (1, 1), "germane 5x": (1, 1), "truncated 5x": (1, 0)}
    assert all(
        0.8 <= summary[f"{it} 5x"]["compression_ratio"] < 0.85 for it in ("germane", "truncated")
    )
