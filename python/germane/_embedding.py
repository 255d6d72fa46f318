"""Checks the embedding arguments, and keeps vectors in a caller's cache."""

import base64
import json
from collections.abc import Callable, Mapping, MutableMapping
from typing import Any

_KEY_PREFIX = "germane:embedding:"


class VectorCache:
    """A mapping or a LiteLLM `DualCache`. Its values are JSON objects, as Redis needs there."""

    def __init__(self, cache: Any) -> None:
        self._read: Callable[[str], Any]
        self._write: Callable[[str, object], object]
        if hasattr(cache, "get_cache") and hasattr(cache, "set_cache"):
            self._read, self._write = cache.get_cache, cache.set_cache
        elif isinstance(cache, MutableMapping):
            self._read, self._write = cache.get, cache.__setitem__
        else:
            raise TypeError(
                f"compression_cache must be a dict or a DualCache, not {type(cache).__name__}"
            )

    def get(self, keys: list[str]) -> list[bytes]:
        """Each key's vector, or no bytes."""
        return [_decode(self._read(_KEY_PREFIX + key)) for key in keys]

    def put(self, entries: list[tuple[str, bytes]]) -> None:
        for key, vector in entries:
            self._write(_KEY_PREFIX + key, {"vector": base64.b64encode(vector).decode()})


def read(
    model: object, params: object, cache: object
) -> tuple[str, str, VectorCache | None] | None:
    """The model's name, its parameters as JSON, and its cache; or `None` with no model."""
    if not isinstance(model, str | None):
        raise TypeError(f"embedding_model must be a string, not {type(model).__name__}")
    if not isinstance(params, Mapping | None):
        raise TypeError(f"embedding_model_params must be a mapping, not {type(params).__name__}")
    vectors = None if cache is None else VectorCache(cache)
    try:
        encoded = json.dumps(dict(params or {}), allow_nan=False)
    except (TypeError, ValueError) as error:
        raise TypeError(f"embedding_model_params: {error}") from None
    return None if model is None else (model, encoded, vectors)


def _decode(entry: Any) -> bytes:
    try:
        return base64.b64decode(entry["vector"])
    except (TypeError, KeyError, ValueError):
        return b""
