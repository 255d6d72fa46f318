"""What a test can tell the provider to answer."""

import asyncio
import json
import threading
from collections import defaultdict
from concurrent.futures import Future
from dataclasses import dataclass, field

PATIENCE_SECONDS = 20


@dataclass
class Text:
    """Visible text. `citations` are passed on as they are, on Messages and Responses."""

    text: str
    citations: list | None = None


@dataclass
class Thinking:
    """Reasoning: signed on Messages and Responses, plain `reasoning_content` on Chat."""

    text: str = ""


@dataclass
class RedactedThinking:
    """Signed reasoning with no readable text. Chat leaves it out."""


@dataclass
class Call:
    """A function call. String `arguments` are sent as they are, even if they are not JSON."""

    name: str
    arguments: dict | str = field(default_factory=dict)
    id: str | None = None
    namespace: str | None = None

    @property
    def arguments_text(self):
        if isinstance(self.arguments, str):
            return self.arguments
        return json.dumps(self.arguments, ensure_ascii=False)


@dataclass
class CustomCall:
    """A call of a free-text tool, on Responses and on unstreamed Chat."""

    name: str
    input: str
    id: str | None = None
    namespace: str | None = None


@dataclass
class WebSearch:
    """A search that the provider ran itself. Chat leaves it out."""

    query: str


@dataclass
class Block:
    """A Messages block or a Responses item, sent as it is. Chat leaves it out."""

    value: dict


@dataclass
class Event:
    """A stream event, sent as it is between the parts around it. Whole replies leave it out."""

    name: str | None
    data: dict | str

    def encode(self):
        data = self.data
        if not isinstance(data, str):
            data = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
        name = f"event: {self.name}\n" if self.name else ""
        return f"{name}data: {data}\n\n".encode()


class LockStep:
    """Holds back each event of one stream until the test releases it."""

    def __init__(self):
        self._lock = threading.Lock()
        self._permits = defaultdict(Future)
        self._written = defaultdict(Future)
        self._released = 0
        self._open = False

    def release(self):
        """Lets one event go and returns it once written; None if the stream is over."""
        with self._lock:
            permit, written = self._permits[self._released], self._written[self._released]
            self._released += 1
            if self._open:
                return None
            permit.set_result(None)
        return written.result(PATIENCE_SECONDS)

    def open(self):
        """Lets all the remaining events go."""
        with self._lock:
            self._open = True
            for future in [*self._permits.values(), *self._written.values()]:
                if not future.done():
                    future.set_result(None)

    async def wait_for_turn(self, index):
        with self._lock:
            if self._open:
                return
            permit = self._permits[index]
        await asyncio.shield(asyncio.wrap_future(permit))

    def note_written(self, index, event):
        with self._lock:
            if not self._open:
                self._written[index].set_result(event)


@dataclass(init=False)
class Reply:
    """A successful answer, and how to deliver it."""

    parts: tuple
    #: "length" or "refusal"; by default the parts decide. Other values go out as they are.
    stop: str | None = None
    headers: dict | None = None
    #: Seconds before each event, or before a whole reply.
    delay: float = 0
    piece_chars: int = 8
    chunk_bytes: int | None = None
    gate: LockStep | None = None
    gzip: bool = False
    #: Events sent before the connection is cut. A whole reply is cut in the middle.
    die_after: int | None = None
    #: Events sent before the stream falls silent.
    hang_after: int | None = None
    #: Events sent before the surface's own in-stream error.
    error_after: int | None = None

    def __init__(self, *parts, **options):
        self.parts = tuple(Text(part) if isinstance(part, str) else part for part in parts)
        for name, value in options.items():
            if not hasattr(Reply, name):
                raise TypeError(f"Reply has no option {name!r}")
            setattr(self, name, value)

    def pieces(self, text):
        """`text` as the deltas of a stream."""
        return [text[at : at + self.piece_chars] for at in range(0, len(text), self.piece_chars)]

    @property
    def calls_tools(self):
        return any(isinstance(part, Call | CustomCall) for part in self.parts)


@dataclass
class Status:
    """An HTTP error in the surface's envelope, or with exactly `body`."""

    status: int
    message: str = "The provider failed as scripted."
    headers: dict | None = None
    code: str | None = None
    body: bytes | None = None
    gzip: bool = False


@dataclass
class Hang:
    """No answer at all, until the caller leaves."""


@dataclass
class Drop:
    """The connection closes before any byte of an answer."""


def resolve(answer, request):
    """The `Reply` or fault that a scripted answer stands for."""
    if callable(answer):
        return resolve(answer(request), request)
    if isinstance(answer, Reply | Status | Hang | Drop):
        return answer
    return Reply(*answer) if isinstance(answer, list | tuple) else Reply(answer)
