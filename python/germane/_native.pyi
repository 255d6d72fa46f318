from collections.abc import Callable, Iterable, Mapping
from typing import Any, final

__all__ = [
    "CompressedText",
    "EmbeddingError",
    "__version__",
    "compress_history",
    "compress_text",
    "compress_texts",
    "follow_up",
    "run_command",
    "truncate",
]

__version__: str

class EmbeddingError(RuntimeError): ...

@final
class CompressedText:
    def __new__(
        cls, fields: tuple[str, int, int, str, list[tuple[int, int]], str | None]
    ) -> CompressedText: ...
    @property
    def text(self) -> str: ...
    @property
    def original_tokens(self) -> int: ...
    @property
    def compressed_tokens(self) -> int: ...
    @property
    def format(self) -> str: ...
    @property
    def spans(self) -> list[tuple[int, int]]: ...
    @property
    def unchanged(self) -> str | None: ...

def compress_text(
    text: str,
    query: str | None = None,
    *,
    ratio: float | None = None,
    budget: int | None = None,
    min_ratio: float | None = None,
    max_ratio: float | None = None,
    coarse: bool = True,
    markers: bool = True,
    model: str | None = None,
    embedding_model: str | None = None,
    embedding_model_params: Mapping[str, Any] | None = None,
    compression_cache: object | None = None,
) -> CompressedText: ...
def compress_texts(
    texts: Iterable[str],
    query: str | Iterable[str | None] | None = None,
    *,
    ratio: float | None = None,
    budget: int | None = None,
    min_ratio: float | None = None,
    max_ratio: float | None = None,
    coarse: bool = True,
    markers: bool = True,
    model: str | None = None,
    embedding_model: str | None = None,
    embedding_model_params: Mapping[str, Any] | None = None,
    compression_cache: object | None = None,
) -> list[CompressedText]: ...
def compress_history(
    messages: str,
    model: str,
    call_type: str,
    trigger: int,
    target: int | None,
    embedding: dict[str, object],
) -> str: ...
def follow_up(reply: str, call_type: str, find: Callable[[str], str | None]) -> list[str]: ...
def run_command(arguments: list[str]) -> int: ...
def truncate(text: str, ratio: float, model: str) -> tuple[str, float]: ...
