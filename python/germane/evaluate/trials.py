"""Runs trials one by one, with progress, and resumes from a journal."""

import contextlib
import json
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from germane.evaluate import EvaluationError
from germane.evaluate.endpoint import Usage
from germane.evaluate.web import CallFailed

Record = dict[str, Any]


@dataclass(frozen=True)
class Trial:
    """One problem in one mode."""

    problem: str
    mode: str
    ask: Callable[[Usage], str]
    #: Gives every metric, and 0 for each when the answer is empty.
    score: Callable[[str], dict[str, float]]


def run(trials: Sequence[Trial], settings: dict[str, Any], output: Path) -> list[Record]:
    """One record per trial. Those that the journal beside `output` has are not run again."""
    if not trials:
        raise EvaluationError("there are no problems to run")
    path = output.with_name(f"{output.name}.journal")
    done = _read(path, settings)
    waiting = [trial for trial in trials if (trial.problem, trial.mode) not in done]
    start = time.monotonic()
    with path.open("a", encoding="utf-8") as journal:
        if not done:
            journal.truncate(0)
            journal.write(json.dumps(settings))
        for finished, trial in enumerate(waiting, 1):
            record = done[trial.problem, trial.mode] = _perform(trial)
            # The line break comes first, so that a line torn by a crash spoils no other.
            print("\n" + json.dumps(record), end="", file=journal, flush=True)
            left = (time.monotonic() - start) / finished * (len(waiting) - finished)
            place = f"{len(trials) - len(waiting) + finished}/{len(trials)}"
            outcome = "failed" if record["error"] else "done"
            line = f"[{place}] {trial.problem}, {trial.mode}: {outcome}; {left / 60:.0f} min left"
            print(line, file=sys.stderr)
    return [done[trial.problem, trial.mode] for trial in trials]


def _perform(trial: Trial) -> Record:
    usage, start = Usage(), time.monotonic()
    try:
        answer, error = trial.ask(usage), None
    except CallFailed as failure:
        answer, error = "", str(failure)
    latency = time.monotonic() - start
    return {
        "problem": trial.problem,
        "mode": trial.mode,
        "metrics": trial.score(answer),
        **asdict(usage),
        "latency_seconds": latency,
        "answer": answer,
        "error": error,
    }


def _read(path: Path, settings: dict[str, Any]) -> dict[tuple[str, str], Record]:
    lines = []
    for line in path.read_bytes().splitlines() if path.exists() else []:
        with contextlib.suppress(ValueError):
            lines.append(json.loads(line))
    done = {(it["problem"], it["mode"]): it for it in lines[1:] if not it["error"]}
    if done and (changed := [key for key in settings if lines[0].get(key) != settings[key]]):
        raise EvaluationError(
            f"{path} holds a run with another {' and '.join(changed)}: "
            "delete it, or choose another --output"
        )
    return done
