"""The command line, the clock and the table rows that the benchmarks share."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path


def command_line(
    description: str | None, *, corpus: bool = True, binary: bool = True
) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    if corpus:
        parser.add_argument("corpus", type=Path, help="a folder of .jsonl.gz suites")
    if binary:
        parser.add_argument("--binary", type=Path, default=Path("target/release/germane"))
    return parser


def milliseconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return (time.perf_counter() - start) * 1000


def report(*cells: object) -> None:
    """Prints a row of a Markdown table."""
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
