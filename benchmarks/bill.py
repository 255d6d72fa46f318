"""Compares an agent's input bill through the gateway with going direct, at cache prices.

    PYTHONPATH=tests python benchmarks/bill.py CORPUS_FOLDER --binary target/release/germane

Needs `pip install . --group test`. The strict fake provider bills: a cache read costs 0.1 and a
write 1.25. Thinking is on, so a retrieved original stays in the history for good.
"""

import contextlib
import functools
import itertools
import random
import re
from pathlib import Path
from typing import Any

import anthropic
import germane
import servers
from corpus import read_documents
from fake_provider import Call, FakeProvider, Thinking
from harness import command_line, report

RESEARCH = [
    "filings",
    "json",
    "logs",
    "markup",
    "multihop",
    "search-results",
    "tables",
    "transcripts",
    "wiki-qa",
]
CONVERSATIONS = 5
TURNS = 12
NAMES = ["search", "Read", "Bash"]
TOOLS = [{"name": name, "input_schema": {"type": "object"}} for name in NAMES]
BREAKPOINT = {"type": "ephemeral"}

#: What the user asks, the call that the model makes, and its output.
Step = tuple[str, Call, str]


@functools.cache
def count_tokens(text: str) -> int:
    return germane.compress_text(text, ratio=1).original_tokens


def research_steps(corpus: Path, pick: random.Random) -> list[Step]:
    suites = [read_documents(corpus / f"{name}.jsonl.gz") for name in RESEARCH]
    documents = [
        pick.choice(suite)
        for suite, _ in zip(itertools.cycle(suites), range(CONVERSATIONS * TURNS))
    ]
    asked = [(pick.choice(it["questions"])["query"], it["context"]) for it in documents]
    return [(question, Call("search", {"query": question}), text) for question, text in asked]


def coding_steps(corpus: Path, pick: random.Random) -> list[Step]:
    """Three reads of a file to each run of a build."""
    issues, logs = (read_documents(corpus / f"{name}.jsonl.gz") for name in ["swe", "cilogs"])
    steps = []
    for issue, log in zip(pick.sample(issues, CONVERSATIONS * TURNS // 4), itertools.cycle(logs)):
        for file in pick.choices(issue["files"], k=3):
            source = issue["context"][file["start"] : file["end"]]
            steps.append(("Fix the failure.", Call("Read", {"file_path": file["path"]}), source))
        steps.append(
            ("Why does the build fail?", Call("Bash", {"command": "make test"}), log["context"])
        )
    return steps


def bill(binary: Path | None, steps: list[Step], rate: float) -> float:
    """`rate` is the share of compressed outputs that the model fetches whole."""
    due = 0.5

    def answer(request: Any) -> list[Any]:
        nonlocal due
        if offered := re.search(r"compresr hash=(\w+)", request.tool_outputs[-1]):
            due += rate
            if due >= 1:
                due -= 1
                return [
                    Thinking("I need all of it."),
                    Call("compresr_retrieve", {"hash": offered[1]}),
                ]
        return provider.respond

    with FakeProvider(count_tokens=count_tokens, context_window=10**7) as provider:
        provider.respond = [Thinking("Found it."), "Here is the answer."]
        with (
            servers.germane(binary, provider.url)
            if binary
            else contextlib.nullcontext(provider) as base
        ):
            client = anthropic.Anthropic(base_url=base.url, api_key="any")
            ask = functools.partial(
                client.messages.create,
                model="claude-sonnet-5",
                max_tokens=2000,
                thinking={"type": "adaptive"},
                tools=TOOLS,
                cache_control=BREAKPOINT,
            )
            for first in range(0, len(steps), TURNS):
                history: list[Any] = []
                for question, call, output in steps[first : first + TURNS]:
                    provider.script([Thinking("Look it up."), call], answer)
                    history.append({"role": "user", "content": question})
                    content = ask(messages=history).content
                    result = {
                        "type": "tool_result",
                        "tool_use_id": content[-1].id,
                        "content": output,
                    }
                    history += [
                        {"role": "assistant", "content": content},
                        {"role": "user", "content": [result]},
                    ]
                    history.append({"role": "assistant", "content": ask(messages=history).content})
        assert not provider.refused
        return provider.input_cost


def main() -> None:
    arguments = command_line(__doc__).parse_args()
    print("| Share of the direct bill | No retrieval | 5% | 20% |\n|---|---:|---:|---:|")
    for name, make in [("Research agent", research_steps), ("Coding agent", coding_steps)]:
        steps = make(arguments.corpus, random.Random(0))
        direct = bill(None, steps, 0)
        shares = [bill(arguments.binary, steps, rate) / direct for rate in (0, 0.05, 0.2)]
        report(name, *(f"{share:.0%}" for share in shares))


if __name__ == "__main__":
    main()
