"""Reads a data set's rows from a file or from Hugging Face."""

import gzip
import importlib
import itertools
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from germane.evaluate import EvaluationError, web

Row = dict[str, Any]

_DATASETS_SERVER = "https://datasets-server.huggingface.co"
# The server cuts the cells of an answer that grows too large.
_PAGE_ROWS = 5


def from_file(path: Path, fields: tuple[str, ...]) -> list[Row]:
    """Reads Parquet, a JSON list or JSON Lines, gzipped or not. Each row must have `fields`."""
    try:
        rows = _parquet(path) if path.suffix == ".parquet" else _json(path)
    except (OSError, ValueError, EOFError) as error:
        raise EvaluationError(f"cannot read {path}: {error}") from None
    return [require(row, fields, f"row {at} of {path}") for at, row in enumerate(rows, 1)]


def from_hub(dataset: str, split: str, fields: tuple[str, ...]) -> Iterator[Row]:
    server = os.environ.get("HF_DATASETS_SERVER") or _DATASETS_SERVER
    advice = "download its Parquet file and pass --data"
    for offset in itertools.count(0, _PAGE_ROWS):
        query = {"dataset": dataset, "config": "default", "split": split}
        url = f"{server}/rows?{urlencode(query)}&offset={offset}&length={_PAGE_ROWS}"
        try:
            page = web.fetch(url, {}, timeout=120, retries=3)
        except (web.CallFailed, EvaluationError) as error:
            raise EvaluationError(f"cannot fetch {dataset} ({error}): {advice}") from None
        for entry in page["rows"]:
            if entry.get("truncated_cells"):
                raise EvaluationError(f"Hugging Face cut a row of {dataset} short: {advice}")
            yield require(entry["row"], fields, f"a row of {dataset}")
        if offset + _PAGE_ROWS >= page["num_rows_total"]:
            return


def require(row: object, fields: tuple[str, ...], name: str) -> Row:
    if not isinstance(row, dict) or any(row.get(field) is None for field in fields):
        raise EvaluationError(f"{name}: expected an object with {', '.join(fields)}")
    return row


def _json(path: Path) -> list[object]:
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    if data.lstrip().startswith(b"["):
        return list(json.loads(data))
    return [json.loads(line) for line in data.splitlines() if line.strip()]


def _parquet(path: Path) -> list[object]:
    try:
        parquet = importlib.import_module("pyarrow.parquet")
    except ImportError:
        raise EvaluationError(f"reading {path} needs pyarrow: pip install pyarrow") from None
    return list(parquet.read_table(path).to_pylist())
