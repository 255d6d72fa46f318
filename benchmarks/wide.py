"""Times every format through every interface at each size, with peak memory, beside the peers.

    python benchmarks/wide.py CORPUS_FOLDER --binary target/release/germane

Needs Linux, GNU time, and `pip install . headroom-ai litellm`. Each is asked for a fifth of the
text. The CLI's time is that of the whole process; the gateway's includes forwarding.
"""

import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import servers
from corpus import Case, cases_of, read_suites
from gateway import PATH, request
from harness import command_line, milliseconds, report
from service import RATIO, ROUTE, body

os.environ.update(servers.OFFLINE)

import germane  # noqa: E402
import litellm  # noqa: E402
from headroom.transforms.text_crusher import TextCrusher  # noqa: E402

#: Each size with how many different texts of it are timed.
SIZES = {"1 KB": (1_000, 9), "50 KB": (50_000, 9), "1 MB": (1_000_000, 3), "10 MB": (10_000_000, 1)}
FORMATS = {
    "prose": "wiki-qa",
    "other scripts": "multilingual",
    "transcript": "transcripts",
    "JSON": "json",
    "markup": "markup",
    "table": "tables",
    "log": "cilogs",
    "code": "swe",
}
PARAMS = {"guardrail": "germane", "mode": "pre_call", "default_on": True, "compress_code": True}
PARAMS |= {"dynamic": False, "target_compression_ratio": RATIO}
CONFIG = {"guardrails": [{"guardrail_name": "all", "litellm_params": PARAMS}]}


def command(binary: Path, case: Case) -> tuple[float, float]:
    """The CLI's milliseconds and peak megabytes."""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        file.write(case[0])
        file.flush()
        arguments = ["time", "-f%M", binary, "compress", file.name, "-q", case[1], f"-r{RATIO}"]
        start = time.perf_counter()
        done = subprocess.run(
            arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True
        )
        return (time.perf_counter() - start) * 1000, int(done.stderr.split()[-1]) * 1024 / 1e6


def with_litellm(case: Case) -> object:
    messages = [{"role": "user", "content": text} for text in case]
    return litellm.compress(messages, "gpt-4o", "completion", 0, len(case[0]) // 4 // RATIO)


def can_be_cut(case: Case) -> bool:
    """A scrap of a page may have no piece that fits in a fifth of it."""
    try:
        return len(case[0]) > 5000 or bool(germane.compress_text(*case, ratio=RATIO))
    except ValueError:
        return False


def row(binary: Path, server: servers.Server, cases: list[Case]) -> list[float]:
    def measure(case: Case) -> list[float]:
        asked = body(*case).removesuffix("}") + ', "compress_code": true}'
        return [
            *command(binary, case),
            milliseconds(partial(germane.compress_text, *case, ratio=RATIO)),
            caller.milliseconds(ROUTE, asked.encode()),
            caller.milliseconds(PATH, request([case])),
            milliseconds(partial(crusher.compress, *case, 1 / RATIO)),
            milliseconds(partial(with_litellm, case)),
        ]

    cases = list(filter(can_be_cut, cases))
    caller, crusher = servers.Caller(server), TextCrusher()
    return [statistics.median(column) for column in zip(*map(measure, cases), strict=True)]


def growth(binary: Path, suites: dict[str, list[Case]]) -> None:
    print("\n| CLI: ms, and peak MB | 1 MB | 10 MB | 100 MB |\n|---|---:|---:|---:|")
    shapes: dict[str, tuple[str, Callable[[str], str]]] = {
        "prose": ("wiki-qa", str),
        "log": ("logs", str),
        "code": ("swe", str),
        "prose on one line": ("wiki-qa", lambda text: text.replace("\n", " ")),
        "JSON on one line": (
            "logs",
            lambda text: json.dumps(
                [{"n": n, "line": line} for n, line in enumerate(text.splitlines())]
            ),
        ),
        "one word": ("wiki-qa", lambda text: "".join(filter(str.isalpha, text.lower()))),
    }
    for name, (suite, shape) in shapes.items():
        cells = []
        for size in (1_000_000, 10_000_000, 100_000_000):
            [(text, query)] = cases_of(size, [suites[suite]], 1)
            shaped = (shape(text) * 2)[:size]
            cells.append("{:.0f}, {:.0f}".format(*command(binary, (shaped, query))))
        report(name, *cells)


def main() -> None:
    arguments = command_line(__doc__).parse_args()
    suites = read_suites(arguments.corpus)
    print("| Size | Format | CLI | its peak MB | Python | Service | Gateway | Headroom | LiteLLM |")
    print("|---|---|" + "---:|" * 7)
    with (
        servers.instant_provider() as upstream,
        servers.germane(arguments.binary, upstream.url, CONFIG) as server,
    ):
        row(arguments.binary, server, cases_of(5000, [suites["filings"]], 3))
        for label, (size, each) in SIZES.items():
            for name, suite in FORMATS.items():
                figures = row(arguments.binary, server, cases_of(size, [suites[suite]], each))
                cells = (f"{it:.2f}" if it < 10 else f"{it:.0f}" for it in figures)
                report(label, name, *cells)
        print(f"\nThe server's peak: {server.memory_mb('VmHWM'):.0f} MB")
    growth(arguments.binary, suites)


if __name__ == "__main__":
    main()
