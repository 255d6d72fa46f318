"""A strict fake of OpenAI's and Anthropic's APIs, on loopback.

    def test_a_tool_call(provider):
        provider.script([Thinking("Look it up."), Call("search", {"q": "fees"})], "It is 3%.")
        client = anthropic.Anthropic(base_url=provider.url, api_key="any")
        ...
        assert provider.requests[-1].body["model"] == "claude-sonnet-5"

OpenAI clients take `provider.openai_url`, which ends in `/v1`. The routes are
`/v1/chat/completions`, `/v1/messages`, `/v1/responses`, `/v1/messages/count_tokens`,
`/v1/responses/input_tokens`, `/v1/responses/{id}`, `/v1/models` and `/v1/embeddings`.

Replies
    `provider.script(a, b, ...)` queues one answer per accepted request. When the queue is empty,
    `provider.respond` answers; it starts as the text "OK". An answer is a string, a part, a list
    of parts, a `Reply`, a fault, or a function from the `Request` to one of those. The parts
    (`Text`, `Thinking`, `RedactedThinking`, `Call`, `CustomCall`, `WebSearch`, `Block`, `Event`)
    take the shape of whichever surface was called.

Streams
    `Reply(*parts, delay=0.2)` waits before each event; `chunk_bytes=1` cuts the bytes anywhere,
    inside a character too; `piece_chars` sets the length of a delta. With `gate=LockStep()`
    nothing is sent until the test calls `gate.release()`, which shows liveness without a clock.

Faults
    `Status(429, headers={"retry-after": "7"})`, `Hang()` and `Drop()` replace a reply.
    `Reply(..., die_after=3)`, `hang_after=3` and `error_after=3` break a stream after three
    events, and `gzip=True` compresses the reply.

Strictness
    A request that a provider would refuse gets that provider's 400 and takes nothing from the
    script; `provider.refused` lists those requests. Rules that depend on the model go by its name
    (see `models.py`); a name that is neither `claude-*` nor `gpt-*` gets none of them. Reasoning
    is signed over all that precedes it, on every model. After an edit of that history, Messages
    answers 400, and Responses drops the item and notes it in `request.dropped_reasoning`.

Records
    `provider.requests` holds a `Request` per call: `raw`, `body`, `headers`, `query`, `status`,
    `error`, `reply`, `bill` and the event `disconnected`. `request.tool_outputs` and
    `request.tool_names` read the body on any surface.

Billing
    Usage comes from a simulated prompt cache. `request.bill.input_cost` is in units of one
    uncached input token, and `provider.input_cost` is the sum. A token is four bytes unless
    `FakeProvider(count_tokens=...)` says otherwise. `provider.cache.advance(seconds)` ages the
    cache; nothing else does.

As a program
    `PYTHONPATH=tests python -m fake_provider --port 9000` serves until stopped; see `--help`.
"""

from .billing import Bill
from .request import Request
from .script import (
    Block,
    Call,
    CustomCall,
    Drop,
    Event,
    Hang,
    LockStep,
    RedactedThinking,
    Reply,
    Status,
    Text,
    Thinking,
    WebSearch,
)
from .server import FakeProvider

__all__ = [
    "Bill",
    "Block",
    "Call",
    "CustomCall",
    "Drop",
    "Event",
    "FakeProvider",
    "Hang",
    "LockStep",
    "RedactedThinking",
    "Reply",
    "Request",
    "Status",
    "Text",
    "Thinking",
    "WebSearch",
]
