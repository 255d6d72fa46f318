"""Cut an LLM's input down to what the question needs, locally and in milliseconds."""

from germane._native import (
    CompressedText,
    EmbeddingError,
    __version__,
    compress_text,
    compress_texts,
)

# Importing `typing` and `json` takes ten times as long as all the rest, so it waits for a use.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from germane._history import CompressedResult, answer_retrievals, compress
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'germane' has no attribute {name!r}")
        from germane import _history

        return getattr(_history, name)

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "CompressedResult",
    "CompressedText",
    "EmbeddingError",
    "__version__",
    "answer_retrievals",
    "compress",
    "compress_text",
    "compress_texts",
]
