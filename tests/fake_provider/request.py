"""The record of one call to the provider."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field

from .billing import Bill


@dataclass
class Request:
    number: int
    method: str
    path: str
    query: str
    #: Names match in any case.
    headers: Mapping = field(repr=False)
    #: The body, after any `Content-Encoding` is undone.
    raw: bytes = field(repr=False)
    #: "chat", "responses" or "messages"; None on the other routes.
    surface: str | None = None
    body: dict | None = field(default=None, repr=False)
    status: int | None = None
    #: Why the provider's rules refused the request.
    error: str | None = None
    #: The whole reply, also when it was streamed.
    reply: dict | None = field(default=None, repr=False)
    bill: Bill | None = None
    #: Reasoning that was ignored because the history before it had changed.
    dropped_reasoning: list = field(default_factory=list)
    #: Set if the caller left before the answer was complete; use `.wait(seconds)`.
    disconnected: threading.Event = field(default_factory=threading.Event, repr=False)

    @property
    def streamed(self):
        return bool(self.body and self.body.get("stream"))

    @property
    def tool_names(self):
        """The names in the top-level `tools`, in order."""
        return [tool_name(tool) for tool in self.body.get("tools") or []]

    @property
    def tool_outputs(self):
        """The text of each tool result in the body, in order."""
        if self.surface == "responses":
            items = self.body.get("input")
            items = items if isinstance(items, list) else []
            outputs = [i.get("output") for i in items if i.get("type", "").endswith("call_output")]
        elif self.surface == "chat":
            messages = self.body["messages"]
            outputs = [m.get("content") for m in messages if m["role"] in ("tool", "function")]
        else:
            blocks = [b for m in self.body["messages"] for b in as_blocks(m["content"])]
            outputs = [b.get("content") for b in blocks if b["type"] == "tool_result"]
        return ["\n\n".join(b["text"] for b in as_blocks(o) if "text" in b) for o in outputs]


def tool_name(tool):
    """The name of a tool in any surface's shape; a provider's own tool goes by its type."""
    return (tool.get("function") or tool.get("custom") or tool).get("name", tool.get("type"))


def as_blocks(content):
    """Content as a list of blocks, which is what a string is short for."""
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []
