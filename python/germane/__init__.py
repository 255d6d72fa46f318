"""Cut an LLM's input down to what the question needs, locally and in milliseconds."""

from germane._history import CompressedResult, answer_retrievals, compress
from germane._native import CompressedText, __version__, compress_text, compress_texts

__all__ = [
    "CompressedResult",
    "CompressedText",
    "__version__",
    "answer_retrievals",
    "compress",
    "compress_text",
    "compress_texts",
]
