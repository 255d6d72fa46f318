"""Measures what the gateway adds to a request, beside a LiteLLM proxy and a Headroom proxy.

    python benchmarks/gateway.py CORPUS_FOLDER --binary target/release/germane

Needs Linux and `pip install 'litellm[proxy]' 'headroom-ai[proxy]'`. LiteLLM only forwards.
"""

import contextlib
import json
import re
import resource
import statistics
import time
from pathlib import Path
from typing import Any

import servers
from corpus import Case, cases_of, read_suite
from harness import command_line, report
from servers import Caller, Server

PATH = "/v1/chat/completions"
SUITES = ["wiki-qa", "json", "logs", "search-results", "tables", "transcripts"]
TURNS = 20
OUTPUT_BYTES = 22_500
LONG_REQUESTS = 90
SMALL_REQUESTS = 600
OPEN_STREAMS = 1000
TOOL = {"type": "function", "function": {"name": "search", "parameters": {"type": "object"}}}


def turn(number: int, case: Case) -> list[dict[str, Any]]:
    text, question = case
    function = {"name": "search", "arguments": json.dumps({"query": question})}
    call = {"id": f"call_{number}", "type": "function", "function": function}
    return [
        {"role": "user", "content": question},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": text},
    ]


def request(cases: list[Case], **fields: object) -> bytes:
    messages = [message for number, case in enumerate(cases) for message in turn(number, case)]
    body = {"model": "gpt-4o", "messages": messages, "tools": [TOOL], **fields}
    return json.dumps(body, ensure_ascii=False).encode()


def times(targets: dict[str, Server], bodies: list[bytes], warm_up: int) -> dict[str, list[float]]:
    """The targets take turns in short runs, so that a busy moment does not favour one."""
    measured: dict[str, list[float]] = {name: [] for name in targets}
    step = max(len(bodies) // 6, 1)
    for first in range(0, len(bodies), step):
        for name, server in targets.items():
            caller = Caller(server)
            for body in bodies[first : first + step]:
                measured[name].append(caller.milliseconds(PATH, body))
            time.sleep(0.3)
    return {name: all_times[warm_up:] for name, all_times in measured.items()}


def event_delays(server: Server) -> list[float]:
    delays = []
    for number in range(3):
        for line in Caller(server).send(PATH, request([("", f"Go {number}")], stream=True)):
            if sent := re.search(rb"at (\d+)", line):
                delays.append((time.monotonic_ns() - int(sent[1])) / 1e6)
    return delays


def compare(measure: str, measured: dict[str, list[float]], percentile: int) -> None:
    figures = {
        name: statistics.quantiles(it, n=100)[percentile - 1] for name, it in measured.items()
    }
    direct = figures.pop("direct")
    report(measure, *(f"{figure - direct:.2f}" for figure in figures.values()))


def memory_with_open_streams(binary: Path, upstream: Server, case: Case) -> float:
    with servers.germane(binary, upstream.url) as gateway:
        body = request([(case[0][:8000], "Answer slowly")], stream=True)
        streams = [Caller(gateway).send(PATH, body) for _ in range(OPEN_STREAMS)]
        for stream in streams * 4:
            stream.readline()
        return gateway.memory_mb()


def main() -> None:
    arguments = command_line(__doc__).parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    suites = [read_suite(arguments.corpus / f"{name}.jsonl.gz") for name in SUITES]
    outputs = cases_of(OUTPUT_BYTES, suites, 20)
    outputs = [case for first in range(20) for case in outputs[first::20]]
    long = [request([*outputs[: TURNS - 1], new]) for new in outputs[TURNS - 1 :][:LONG_REQUESTS]]
    small = [request([(outputs[0][0][:400], f"Question {n}?")]) for n in range(SMALL_REQUESTS)]

    with contextlib.ExitStack() as stack:
        upstream = stack.enter_context(servers.instant_provider())
        targets = {
            "direct": upstream,
            "Germane": stack.enter_context(servers.germane(arguments.binary, upstream.url)),
            "LiteLLM": stack.enter_context(servers.litellm(upstream.url)),
            "Headroom": stack.enter_context(servers.headroom(upstream.url)),
        }
        print("| Added, in ms | Germane | LiteLLM | Headroom |\n|---|---:|---:|---:|")
        size = statistics.median(map(len, long)) / 1000
        compare(
            f"{TURNS} turns, {size:.0f} KB, one new output, median", times(targets, long, 3), 50
        )
        measured = times(targets, small, 20)
        compare(f"{len(small[0])} bytes, median", measured, 50)
        compare(f"{len(small[0])} bytes, p99", measured, 99)
        measured = {name: event_delays(server) for name, server in targets.items()}
        compare("A stream's event, median", measured, 50)
        compare("A stream's event, p99", measured, 99)
        memory = memory_with_open_streams(arguments.binary, upstream, outputs[0])
        print(f"\nGermane with {OPEN_STREAMS} open streams: {memory:.0f} MB resident")


if __name__ == "__main__":
    main()
