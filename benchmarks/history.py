"""Runs `germane.compress` beside `litellm.compress` on the `swe` suite, in one process.

    python benchmarks/history.py CORPUS_FOLDER

Needs `pip install . litellm`, and `swe.jsonl.gz` and `judge.py` in the folder. Each file is one
message and the issue comes last.
"""

import os
import runpy
import statistics
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from corpus import read_documents
from harness import command_line, milliseconds, report
from servers import OFFLINE

os.environ.update(OFFLINE)

import germane  # noqa: E402
import litellm  # noqa: E402

MODEL = "gpt-4o"
TRIGGER = 10_000
TARGET = 7_000
ROUNDS = 5

Messages = list[dict[str, str]]
Judge = Callable[[str], bool]


def files(document: dict[str, Any]) -> Messages:
    context = document["context"]
    texts = [f"# {f['path']}\n{context[f['start'] : f['end']]}" for f in document["files"]]
    return [{"role": "user", "content": text} for text in texts]


def conversation(earlier: Messages, issue: str) -> Messages:
    system = {"role": "system", "content": "Fix the issue. Answer with a unified diff."}
    return [system, *earlier, {"role": "user", "content": issue}]


def row(name: str, compress: Callable[..., Any], cases: list[tuple[Messages, Judge]]) -> None:
    def run(messages: Messages) -> Any:
        return compress(messages, MODEL, compression_trigger=TRIGGER)

    kept = lost = over = 0
    for messages, judge in cases:
        result = run(messages)
        contents = [message["content"] for message in result["messages"]]
        kept += judge("\n".join(contents[:-1]))
        whole = {*contents, *result["cache"].values()}
        lost += sum(message["content"] not in whole for message in messages)
        sent = litellm.token_counter(MODEL, messages=result["messages"], tools=result["tools"])
        over += sent > TARGET
    times = [milliseconds(lambda m=m: run(m)) for _ in range(ROUNDS) for m, _ in cases]
    cells = [f"{kept / len(cases):.0%}", f"{lost / len(cases):.1f}", f"{over} of {len(cases)}"]
    report(name, *cells, f"{statistics.median(times):.1f}")


def import_milliseconds() -> float:
    script = "import time; t = time.perf_counter(); import germane; print(time.perf_counter() - t)"
    runs = [float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(9)]
    return statistics.median(runs) * 1000


def main() -> None:
    corpus = command_line(__doc__, binary=False).parse_args().corpus
    judge = runpy.run_path(str(corpus / "judge.py"))
    documents = read_documents(corpus / "swe.jsonl.gz")
    cases = [
        (
            conversation(files(document), question["query"]),
            partial(judge["kept"], question=question),
        )
        for document in documents
        for question in document["questions"]
    ]
    print("| | Fixed lines kept | Files lost per case | Over budget | Median ms |")
    print("|---|---:|---:|---:|---:|")
    row("Germane", germane.compress, cases)
    row("LiteLLM", litellm.compress, cases)

    distinct = list({m["content"]: m for d in documents for m in files(d)}.values())
    long: Messages = []
    tokens = 0
    while tokens < 1_000_000:
        long.append(distinct[len(long)])
        tokens += litellm.token_counter(MODEL, text=long[-1]["content"])
    long = conversation(long, documents[0]["questions"][0]["query"])
    for name, compress in [("Germane", germane.compress), ("LiteLLM", litellm.compress)]:
        times = [milliseconds(lambda c=compress: c(long, MODEL)) for _ in range(ROUNDS)]
        print(
            f"{name}, {tokens:,} tokens in {len(long)} messages: {statistics.median(times):.0f} ms"
        )
    print(f"import germane: {import_milliseconds():.1f} ms")


if __name__ == "__main__":
    main()
