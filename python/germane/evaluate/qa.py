"""Questions about documents: whole, compressed and truncated."""

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

from germane import _native, compress_text
from germane.evaluate import answers, flags, rows
from germane.evaluate.endpoint import Endpoint, Usage, user
from germane.evaluate.trials import Trial

#: Turns a text and a question into a shorter text and the share of tokens removed.
Shorten = Callable[[str, str], tuple[str, float]]

_MAX_TOKENS = 1024
_SYSTEM = "Answer from the document, with the shortest phrase of it that will do and nothing else."


def add_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", type=Path, nargs="+", help="suites in the format of `germane eval`")
    add("--ratios", type=_ratios, default=[2.0, 5.0, 10.0], help="default: 2,5,10")
    add("--problems", type=flags.count, default=0, help="N questions per file; default: all")


def plan(arguments: Namespace, endpoint: Endpoint) -> list[Trial]:
    modes: dict[str, Shorten] = {"baseline": lambda text, _: (text, 0.0)}
    modes |= {f"germane {n:g}x": partial(_compress, arguments, n) for n in arguments.ratios}
    modes |= {f"truncated {n:g}x": partial(_truncate, arguments, n) for n in arguments.ratios}
    return [
        Trial(
            name,
            mode,
            partial(_ask, endpoint, shorten, context, query),
            partial(answers.score, accepted=accepted),
        )
        for file in arguments.files
        for name, context, query, accepted in _questions(file)[: arguments.problems or None]
        for mode, shorten in modes.items()
    ]


def _questions(file: Path) -> list[tuple[str, str, str, list[str]]]:
    """Those with short answers: each document's first, then each one's second, and so on."""
    questions = []
    for number, document in enumerate(rows.from_file(file, ("context", "questions")), 1):
        for turn, question in enumerate(document["questions"], 1):
            name = f"{file}:{number}:{turn}"
            rows.require(question, ("query",), name)
            # An answer needs all the needles, but any one of `answers` will do.
            accepted = question.get("answers") or [" ".join(question.get("needles") or [])]
            if any(accepted):
                questions.append((turn, (name, document["context"], question["query"], accepted)))
    return [question for _, question in sorted(questions, key=lambda entry: entry[0])]


def _ask(endpoint: Endpoint, shorten: Shorten, context: str, query: str, usage: Usage) -> str:
    text, usage.compression_ratio = shorten(context, query)
    prompt = f"<document>\n{text}\n</document>\n\nQuestion: {query}"
    return endpoint.ask(_SYSTEM, [user(prompt)], _MAX_TOKENS, usage)


def _compress(arguments: Namespace, ratio: float, text: str, query: str) -> tuple[str, float]:
    scorer = flags.embedding(arguments)
    result = compress_text(text, query, ratio=ratio, model=arguments.model, **scorer)
    return result.text, 1 - result.compressed_tokens / max(result.original_tokens, 1)


def _truncate(arguments: Namespace, ratio: float, text: str, _: str) -> tuple[str, float]:
    return _native.truncate(text, ratio, arguments.model)


def _ratios(text: str) -> list[float]:
    ratios = [float(ratio) for ratio in text.split(",")]
    if not all(1 <= ratio < math.inf for ratio in ratios):
        raise ArgumentTypeError("expected numbers of 1 or more, such as 2,5,10")
    return [ratio for ratio in ratios if ratio > 1]
