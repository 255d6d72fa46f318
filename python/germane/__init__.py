"""Cut an LLM's input down to what the question needs, locally and in milliseconds."""

from germane._native import CompressedText, __version__, compress_text

__all__ = ["CompressedText", "__version__", "compress_text"]
