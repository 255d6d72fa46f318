"""Patches for the issues of SWE-bench Lite, compared with the real ones."""

import itertools
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from germane.evaluate import flags, patches, rows
from germane.evaluate.endpoint import Endpoint, Usage, user
from germane.evaluate.trials import Trial

DATASET = "princeton-nlp/SWE-bench_Lite_bm25_27K"

_FIELDS = ("instance_id", "problem_statement", "text", "patch")
_MAX_TOKENS = 4096
_SYSTEM = (
    "You fix bugs in open-source projects. You are given an issue and files of its repository. "
    "Reply with a unified diff and nothing else: no explanation and no code fence."
)
_CLOSING = "Now write the diff that resolves the issue."


def add_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--problems", type=flags.count, default=10, help="the first N; default: 10; 0 is all")
    add("--data", type=Path, metavar="FILE", help=f"JSON Lines or Parquet; default: {DATASET}")
    flags.add_budget(parser, 10_000)


def plan(arguments: Namespace, endpoint: Endpoint) -> list[Trial]:
    file = arguments.data
    problems = rows.from_file(file, _FIELDS) if file else rows.from_hub(DATASET, "test", _FIELDS)
    return [
        Trial(
            problem["instance_id"],
            mode,
            partial(_ask, endpoint, problem, mode == "compressed"),
            partial(patches.score, gold=problem["patch"]),
        )
        for problem in itertools.islice(problems, arguments.problems or None)
        for mode in ("baseline", "compressed")
    ]


def _ask(endpoint: Endpoint, problem: rows.Row, compressed: bool, usage: Usage) -> str:
    hints = f"\n\nHints:\n{problem['hints_text']}" if problem.get("hints_text") else ""
    issue = user(f"Issue:\n{problem['problem_statement']}{hints}")
    code, originals = user(_code(problem["text"])), None
    if compressed:
        # With the issue last, it is the query; the closing request says nothing about the bug.
        originals = endpoint.compress(f"{_SYSTEM}\n{_CLOSING}", [code, issue], usage)
        code = originals["messages"][0]
    return endpoint.ask(_SYSTEM, [issue, code, user(_CLOSING)], _MAX_TOKENS, usage, originals)


def _code(text: str) -> str:
    """The published `text` is a whole prompt, with the retrieved files after the issue."""
    _, opening, rest = text.partition("</issue>")[2].partition("<code>\n")
    return rest.rsplit("</code>", 1)[0] if opening else text
