"""The modes side by side, as a table and as JSON."""

import json
from pathlib import Path
from statistics import fmean, median
from typing import Any

from germane.evaluate.prices import Prices
from germane.evaluate.trials import Record

Figures = dict[str, float | None]


def summarise(records: list[Record], prices: Prices | None) -> dict[str, Figures]:
    """Each mode's figures, which are means over its trials unless they are counts."""
    modes = dict.fromkeys(record["mode"] for record in records)
    return {mode: _figures([r for r in records if r["mode"] == mode], prices) for mode in modes}


def _figures(records: list[Record], prices: Prices | None) -> Figures:
    def mean(name: str) -> float:
        return fmean(record[name] for record in records)

    scores = {name: [r["metrics"][name] for r in records] for name in records[0]["metrics"]}
    passed = {"passed": int(sum(scores["pass_rate"]))} if "pass_rate" in scores else {}
    prompt, completion = mean("prompt_tokens"), mean("completion_tokens")
    return {
        **{name: fmean(values) for name, values in scores.items()},
        **passed,
        "total": len(records),
        "failed": sum(bool(record["error"]) for record in records),
        "calls": mean("calls"),
        "prompt_tokens": prompt,
        "completion_tokens": completion,
        "total_tokens": prompt + completion,
        "cost_usd": prompt * prices.input + completion * prices.output if prices else None,
        "latency_seconds": mean("latency_seconds"),
        "median_latency_seconds": median(record["latency_seconds"] for record in records),
        "compression_ratio": mean("compression_ratio"),
    }


def table(summary: dict[str, Figures]) -> str:
    """A column per mode, and the change if there are just two."""
    columns = list(summary.values())
    rows = [["", *summary, *["change"] * (len(columns) == 2)]]
    for name in columns[0]:
        values = [column[name] for column in columns]
        change = [_change(name, *values)] if len(values) == 2 else []
        rows.append([name, *(_cell(name, value) for value in values), *change])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
        for name, *cells in rows
    )


def _cell(name: str, value: float | None, sign: str = "") -> str:
    if value is None:
        return "-"
    is_whole = isinstance(value, int) or name.endswith("tokens")
    return f"{value:{sign},.{0 if is_whole else 5 if name == 'cost_usd' else 3}f}"


def _change(name: str, before: float | None, after: float | None) -> str:
    if before is None or after is None:
        return "-"
    if before and name.endswith(("tokens", "usd", "seconds")):
        return f"{after / before - 1:+.1%}"
    return _cell(name, after - before, "+")


def write(
    path: Path, settings: dict[str, Any], summary: dict[str, Figures], records: list[Record]
) -> None:
    report = {"settings": settings, "summary": summary, "trials": records}
    path.write_text(json.dumps(report, indent=1) + "\n", encoding="utf-8")
