"""History compression, with the signature and the result of `litellm.compress()`."""

import json
import sys
from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any, TypedDict

from germane import _native


class _Counts(TypedDict):
    messages: list[Any]
    original_tokens: int
    compressed_tokens: int
    compression_ratio: float
    cache: dict[str, str]
    tools: list[dict[str, Any]]


class CompressedResult(_Counts, total=False):
    """What `compress` returns. The two reasons are present only when they apply."""

    compression_skipped_reason: str
    target_missed_reason: str


def compress(
    messages: Sequence[Any],
    model: str,
    call_type: str | Enum = "completion",
    compression_trigger: int = 200_000,
    compression_target: int | None = None,
    embedding_model: str | None = None,
    embedding_model_params: Mapping[str, Any] | None = None,
    compression_cache: object | None = None,
) -> CompressedResult:
    """Shrink a conversation of more than `compression_trigger` tokens to `compression_target`.

    The target defaults to 70% of the trigger and covers the stubs and the retrieval tool.
    `model` selects the vocabulary, and `call_type` the shape: "completion", "anthropic_messages"
    or "responses". Send the result's `messages` and `tools` to the model; its `cache` holds the
    whole text of every message that was cut.

    `embedding_model` also ranks by meaning: a Hugging Face name or a folder runs locally, and any
    other name goes to an OpenAI-compatible provider, with `embedding_model_params`. Vectors are
    kept in memory, and in `compression_cache` if that is a mapping or a LiteLLM `DualCache`.
    """
    if not isinstance(messages, list | tuple):
        raise TypeError(f"messages must be a list, not {type(messages).__name__}")
    embedding = {
        "embedding_model": embedding_model,
        "embedding_model_params": embedding_model_params,
        "compression_cache": compression_cache,
    }
    result: CompressedResult = json.loads(
        _native.compress_history(
            _to_json("messages", messages),
            _text("model", model),
            _text("call_type", call_type.value if isinstance(call_type, Enum) else call_type),
            _tokens("compression_trigger", compression_trigger),
            None
            if compression_target is None
            else _tokens("compression_target", compression_target),
            embedding,
        )
    )
    result["messages"] = [messages[m] if isinstance(m, int) else m for m in result["messages"]]
    result["cache"] = {
        key: _plain(messages[text])["content"] if isinstance(text, int) else text
        for key, text in result["cache"].items()
    }
    return result


def answer_retrievals(result: CompressedResult, response: object) -> list[dict[str, Any]]:
    """The messages to append before asking the model again, or `[]` if it retrieved nothing.

    `response` is what an SDK or LiteLLM returned, or the assistant's message in it. Calls of other
    tools in the same turn are left out, for the model to make again once it has read the texts.
    """
    if not isinstance(result, Mapping) or not {"tools", "cache"} <= result.keys():
        raise TypeError("result must be what germane.compress returned")
    reply = _to_json("response", response)
    if not reply.startswith("{"):
        raise TypeError(f"response must be a response or a message, not {type(response).__name__}")
    if not result["tools"]:
        return []
    tool, cache = result["tools"][0], result["cache"]
    if "function" in tool:
        call_type = "completion"
    else:
        call_type = "anthropic_messages" if "input_schema" in tool else "responses"
    messages = _native.follow_up(
        reply, call_type, lambda key: json.dumps(cache[key]) if key in cache else None
    )
    return [json.loads(message) for message in messages]


def _to_json(name: str, value: object) -> str:
    try:
        return json.dumps(value, default=_plain, allow_nan=False)
    except TypeError as error:
        raise TypeError(f"{name}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{name}: {error}") from None


def _plain(value: Any) -> Any:
    """An SDK's object as its provider would get it."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True, exclude_none=True, warnings=False)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"{type(value).__name__} is neither JSON data nor an SDK's object")


def _text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a string, not {type(value).__name__}")
    return value


def _tokens(name: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise TypeError(f"{name} must be a number of tokens, not {type(value).__name__}")
    if not value >= 0:
        raise ValueError(f"{name} {value} is out of range: expected 0 or more tokens")
    return int(min(value, sys.maxsize))
