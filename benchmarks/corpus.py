"""Texts for the benchmarks, from a folder of suites."""

import gzip
import json
from pathlib import Path
from typing import Any

#: A text and a question about it.
Case = tuple[str, str]


def read_documents(path: Path) -> list[dict[str, Any]]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def read_suite(path: Path) -> list[Case]:
    """Each document once, with its first question, so that no cache sees a text twice in a row."""
    return [(it["context"], it["questions"][0]["query"]) for it in read_documents(path)]


def suite_files(folder: Path) -> dict[str, Path]:
    files = sorted(file for file in folder.glob("*.jsonl.gz") if ".refs." not in file.name)
    return {file.name.split(".")[0]: file for file in files}


def read_suites(folder: Path) -> dict[str, list[Case]]:
    return {name: read_suite(file) for name, file in suite_files(folder).items()}


def cases_of(size: int, suites: list[list[Case]], each: int) -> list[Case]:
    """Texts of `size` bytes, each a suite's documents run together from a different one."""
    cases = []
    for suite in suites:
        for first in range(min(each, len(suite))):
            text, at = bytearray(), first
            while len(text) < size:
                text += suite[at % len(suite)][0].encode() + b"\n"
                at += 1
            cases.append((text[:size].decode(errors="ignore"), suite[first][1]))
    return cases
