"""The flags that the evaluations share."""

import json
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any

from germane import __version__

# These leave a finished trial's result as it is, so a run may be resumed with other values.
_INCIDENTAL = {
    "api_base",
    "input_price",
    "output",
    "output_price",
    "problems",
    "retries",
    "runs",
    "timeout",
}
_SECRET_PARAMS = {"api_key", "extra_headers"}


def add_shared(parser: ArgumentParser, output: str) -> None:
    add = parser.add_argument
    add("--model", default="gpt-4o-mini", help="anthropic/NAME and claude-* use the Messages API")
    add("--api-base", metavar="URL", help="default: OPENAI_BASE_URL or ANTHROPIC_BASE_URL")
    add("--temperature", type=_temperature, default=0.0, help="default: 0; `none` sends none")
    add("--timeout", type=positive, default=600, metavar="SECONDS", help="for each call")
    add("--retries", type=count, default=3, help="for each call that fails in passing")
    add("--input-price", type=float, metavar="USD", help="per million tokens")
    add("--output-price", type=float, metavar="USD", help="per million tokens")
    add("--embedding-model", metavar="NAME", help="also rank by meaning")
    add("--embedding-param", type=_param, action="append", default=[], metavar="KEY=VALUE")
    add("--output", type=Path, default=Path(output), metavar="FILE", help=f"default: {output}")


def add_budget(parser: ArgumentParser, trigger: int) -> None:
    add = parser.add_argument
    add("--compression-trigger", type=count, default=trigger, help=f"default: {trigger} tokens")
    add("--compression-target", type=count, help="default: 70%% of the trigger")


def embedding(arguments: Namespace) -> dict[str, Any]:
    """The keywords that select the scorer in `compress` and `compress_text`."""
    params = dict(arguments.embedding_param)
    return {"embedding_model": arguments.embedding_model, "embedding_model_params": params}


def settings(arguments: Namespace) -> dict[str, Any]:
    """What the results depend on, as JSON data with no secret in it."""
    stated = {key: value for key, value in vars(arguments).items() if key not in _INCIDENTAL}
    params = {key: value for key, value in stated["embedding_param"] if key not in _SECRET_PARAMS}
    stated |= {"embedding_param": params, "version": __version__}
    return dict(json.loads(json.dumps(stated, default=str)))


def count(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError("expected a whole number, 0 or more")
    return int(text)


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise ArgumentTypeError("expected a whole number above 0")
    return int(text)


def _temperature(text: str) -> float | None:
    return None if text == "none" else float(text)


def _param(text: str) -> tuple[str, object]:
    key, separator, value = text.partition("=")
    if not separator:
        raise ArgumentTypeError("expected KEY=VALUE")
    try:
        return key, json.loads(value)
    except ValueError:
        return key, value
