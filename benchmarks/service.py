"""Measures `germane serve` on loopback: start-up, HTTP overhead, scaling, fairness and memory.

    python benchmarks/service.py CORPUS_FOLDER --binary target/release/germane

Needs Linux, `wrk`, and `pip install .` of the same version, which gives the engine's own time.
"""

import contextlib
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import germane
import servers
from corpus import Case, cases_of, read_suite
from harness import command_line, report

ROUTE = "/api/compress/question-specific/"
SUITES = ["wiki-qa", "filings", "transcripts", "logs", "cilogs", "search-results"]
RATIO = 5
STARTS = 9
ROUNDS = 5
HEAVY_CALLERS = 4

# Sends the bodies in a file, one a line, in turn.
WRK_SCRIPT = """
local requests, sent = {}, 0
function init(arguments)
  for body in io.lines(arguments[1]) do
    table.insert(requests, wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body))
  end
end
function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end
function done(summary, latency)
  local e = summary.errors
  print(summary.requests / summary.duration * 1e6, latency:percentile(50) / 1e3,
        latency:percentile(99) / 1e3, e.connect + e.read + e.write + e.status + e.timeout)
end
"""


@dataclass
class Load:
    per_second: float
    median_ms: float
    p99_ms: float


@dataclass
class Service(servers.Server):
    ready_ms: float

    def load(self, cases: list[Case], connections: int, seconds: int) -> Load:
        with tempfile.TemporaryDirectory() as folder:
            script, bodies = Path(folder, "script.lua"), Path(folder, "bodies")
            script.write_text(WRK_SCRIPT)
            bodies.write_text("".join(f"{body(*case)}\n" for case in cases), encoding="utf-8")
            options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=60s", f"-s{script}"]
            output = subprocess.check_output(["wrk", *options, self.url + ROUTE, "--", bodies])
        *figures, failures = map(float, output.splitlines()[-1].split())
        if failures:
            raise SystemExit(f"{failures:.0f} requests failed")
        return Load(*figures)


@contextlib.contextmanager
def serve(binary: Path) -> Iterator[Service]:
    start = time.perf_counter()
    with servers.germane(binary) as server:
        yield Service(server.url, server.pid, (time.perf_counter() - start) * 1000)


def body(text: str, query: str) -> str:
    request = {"context": text, "query": query, "target_compression_ratio": RATIO}
    return json.dumps(request, ensure_ascii=False)


def engine_ms(cases: list[Case], seconds: int) -> float:
    start, calls = time.perf_counter(), 0
    while time.perf_counter() < start + seconds:
        for text, query in cases:
            germane.compress_text(text, query, ratio=RATIO)
        calls += len(cases)
    return (time.perf_counter() - start) / calls * 1000


def start_up(binary: Path) -> None:
    starts = []
    for _ in range(STARTS):
        with serve(binary) as service:
            starts.append((service.ready_ms, service.memory_mb()))
    ready, idle = (statistics.median(column) for column in zip(*starts, strict=True))
    report("From start to a healthy answer", f"{ready:.0f} ms")
    report("Resident when idle", f"{idle:.0f} MB")


def overhead_and_scaling(service: Service, cases: list[Case], seconds: int) -> None:
    """The three measurements take turns, so that a busy moment does not favour one."""
    cores = len(os.sched_getaffinity(0))
    rounds = [
        (
            engine_ms(cases, seconds),
            service.load(cases, 1, seconds).per_second,
            service.load(cases, 4 * cores, seconds).per_second,
        )
        for _ in range(ROUNDS)
    ]
    engine, one, many = (statistics.median(column) for column in zip(*rounds, strict=True))
    report("50 KB text, engine alone", f"{engine:.2f} ms")
    report("50 KB text, over HTTP", f"{1000 / one:.2f} ms ({1000 / one / engine - 1:+.0%})")
    report("50 KB texts a second, 1 connection", f"{one:.0f}")
    report(f"The same, {4 * cores} connections, {cores} cores", f"{many:.0f} ({many / one:.2f}x)")


def under_heavy_load(service: Service, suites: list[list[Case]], seconds: int) -> None:
    heavy, resident = cases_of(8_000_000, suites, 1), []
    with ThreadPoolExecutor() as threads:
        for size in [2_000, 20_000]:
            small, loads = cases_of(size, suites, 8), []
            for _ in range(ROUNDS):
                background = threads.submit(service.load, heavy, HEAVY_CALLERS, seconds + 2)
                time.sleep(1)
                loads.append(service.load(small, 1, seconds))
                resident.append(service.memory_mb())
                background.result()
            median = statistics.median(load.median_ms for load in loads)
            p99 = max(load.p99_ms for load in loads)
            report(
                f"{size // 1000} KB text beside {HEAVY_CALLERS} callers of 8 MB",
                f"median {median:.2f} ms, p99 of the worst round {p99:.1f} ms",
            )
    report("Resident in each of those rounds", ", ".join(f"{mb:.0f}" for mb in resident) + " MB")
    report("Peak resident", f"{service.memory_mb('VmHWM'):.0f} MB")
    time.sleep(5)
    report("Resident 5 s after the load", f"{service.memory_mb():.0f} MB")


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--seconds", type=int, default=2, help="the length of each measurement")
    arguments = parser.parse_args()
    suites = [read_suite(arguments.corpus / f"{name}.jsonl.gz") for name in SUITES]
    print("| Measure | Result |\n|---|---|")
    start_up(arguments.binary)
    with serve(arguments.binary) as service:
        overhead_and_scaling(service, cases_of(50_000, suites, 8), arguments.seconds)
        under_heavy_load(service, suites, arguments.seconds)


if __name__ == "__main__":
    main()
