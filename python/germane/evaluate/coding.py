"""Small functions, asked for after much unrelated code, and run against assertions."""

import re
from argparse import ArgumentParser, Namespace
from functools import partial

from germane.evaluate import flags, padding, sandbox
from germane.evaluate.endpoint import Endpoint, Message, Usage, user
from germane.evaluate.tasks import TASKS, Task
from germane.evaluate.trials import Trial

_MAX_TOKENS = 2048
_SYSTEM = "You write Python. Reply with the code alone, and use only the standard library."
_FENCED = re.compile(r"^```[^\n]*\n(.*?)(?:^```|\Z)", re.MULTILINE | re.DOTALL)


def add_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--problems", type=flags.count, default=0, help="the first N tasks; default: all")
    add("--runs", type=flags.positive, default=1, help="how often each task is asked")
    add("--padding-factor", type=flags.count, default=20, help="modules of about 500 tokens")
    flags.add_budget(parser, 2000)


def plan(arguments: Namespace, endpoint: Endpoint) -> list[Trial]:
    earlier = padding.messages(arguments.padding_factor)
    return [
        Trial(
            f"{task.name}#{run}",
            mode,
            partial(_ask, endpoint, earlier, task, mode == "compressed"),
            partial(_score, task),
        )
        for run in range(1, arguments.runs + 1)
        for task in TASKS[: arguments.problems or None]
        for mode in ("baseline", "compressed")
    ]


def _ask(
    endpoint: Endpoint, earlier: list[Message], task: Task, compressed: bool, usage: Usage
) -> str:
    messages = [*earlier, user(f"Write `def {task.signature}`. {task.description}")]
    if compressed:
        messages = endpoint.compress(_SYSTEM, messages, usage)["messages"]
    return endpoint.ask(_SYSTEM, messages, _MAX_TOKENS, usage)


def _score(task: Task, answer: str) -> dict[str, float]:
    blocks = [block for block in _FENCED.findall(answer) if f"def {task.name}" in block]
    checks = "".join(f"assert {check}\n" for check in task.checks)
    program = f"{blocks[-1] if blocks else answer}\n\nf = {task.name}\n{checks}"
    return {"pass_rate": float(sandbox.passes(program))}
