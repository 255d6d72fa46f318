"""Anthropic's Messages."""

import json

from . import messages_rules
from .billing import Segment
from .errors import Refusal, anthropic_error, require
from .exchange import Exchange
from .messages_rules import THINKING
from .request import as_blocks
from .script import Block, Call, CustomCall, Event, RedactedThinking, Text, Thinking, WebSearch
from .signing import History, Seal, fingerprint


class Messages(Exchange):
    def __init__(self, provider, request):
        super().__init__(provider, request)
        self._history = History("messages", None)
        self._blocks_of_parts = []

    def check(self):
        counting = self.request.path.endswith("count_tokens")
        messages_rules.check(self.body, self.request.headers, self.model, counting=counting)
        self._check_signatures()

    def _loaded_tools(self):
        """A deferred tool enters the prompt where it is referred to, and not at its head."""
        return [tool for tool in self.body.get("tools") or [] if not tool.get("defer_loading")]

    def _check_signatures(self):
        tools = [_bare(tool) for tool in self._loaded_tools()]
        system = [_bare(block) for block in as_blocks(self.body.get("system"))]
        self._history = History("messages", [tools, system])
        for at, message in enumerate(self.body["messages"]):
            for index, block in enumerate(as_blocks(message.get("content"))):
                if block["type"] in THINKING:
                    self._check_thinking(block, f"messages.{at}.content.{index}")
                else:
                    self._history.add([message["role"], _bare(block)])

    def _check_thinking(self, block, path):
        seal = Seal.decode(block.get("signature", block.get("data")), "messages")
        require(seal, f"{path}: Invalid `signature` in `thinking` block")
        require(
            seal.text == fingerprint(block.get("thinking")),
            f"{path}: `thinking` or `redacted_thinking` blocks in the latest assistant message "
            "cannot be modified. These blocks must remain as they were in the original response.",
        )
        if self._history.accepts(seal):
            self._history.add_reasoning(seal)
            return
        binding = (self.body.get("thinking") or {}).get("block_binding") or {}
        require(
            binding.get("prefix_mismatch_behavior") == "drop_block",
            f"{path}: Invalid `signature` in `thinking` block. The block is bound to a different "
            "conversation.",
        )
        self.request.dropped_reasoning.append(path)

    def overflow(self, tokens, window):
        return Refusal(f"prompt is too long: {tokens} tokens > {window} maximum")

    def segments(self):
        body = self.body
        settings = [body.get("tool_choice"), body.get("thinking"), body.get("output_config")]
        preamble = [*self._loaded_tools(), *as_blocks(body.get("system"))]
        segments = [Segment(_bare(block), _lifetime(block)) for block in preamble]
        segments += [
            Segment(_bare(block), _lifetime(block), [message["role"], settings])
            for message in body["messages"]
            for block in as_blocks(message.get("content"))
        ]
        segments[-1].breakpoint = segments[-1].breakpoint or _lifetime(body)
        return segments

    def charge_input(self, scope):
        return self.provider.cache.charge_at_breakpoints(scope, self.model, self.segments())

    def answer(self, reply):
        content = []
        for part in reply.parts:
            blocks = self._blocks(part)
            for block in blocks:
                if block["type"] not in THINKING:
                    self._history.add(["assistant", _bare(block)])
            self._blocks_of_parts.append(blocks)
            content += blocks
        bill = self.charge(content)
        stop = "tool_use" if reply.calls_tools else "end_turn"
        whole = {
            "id": self.new_id("msg_"),
            "type": "message",
            "role": "assistant",
            "model": self.body["model"],
            "content": content,
            "stop_reason": {None: stop, "length": "max_tokens"}.get(reply.stop, reply.stop),
            "stop_sequence": None,
            "usage": {
                "input_tokens": bill.uncached,
                "cache_creation_input_tokens": bill.written + bill.written_1h,
                "cache_read_input_tokens": bill.read,
                "cache_creation": {
                    "ephemeral_5m_input_tokens": bill.written,
                    "ephemeral_1h_input_tokens": bill.written_1h,
                },
                "output_tokens": bill.output,
            },
        }
        if dropped := self.request.dropped_reasoning:
            whole["input_transformations"] = [
                {"type": "thinking_dropped", "path": path, "reason": "prefix_binding_mismatch"}
                for path in dropped
            ]
        return whole

    def _blocks(self, part):
        match part:
            case Text(text, citations):
                cited = {"citations": citations} if citations else {}
                return [{"type": "text", "text": text, **cited}]
            case Thinking(text):
                signature = self._history.sign(text)
                return [{"type": "thinking", "thinking": text, "signature": signature}]
            case RedactedThinking():
                return [{"type": "redacted_thinking", "data": self._history.sign(None)}]
            case Call(name):
                call = {"type": "tool_use", "id": part.id or self.new_id("toolu_"), "name": name}
                return [{**call, "input": _object_or_empty(part.arguments_text)}]
            case WebSearch(query):
                call = {"id": self.new_id("srvtoolu_"), "name": "web_search"}
                hit = {
                    "type": "web_search_result",
                    "title": query,
                    "url": "https://example.com/",
                    "encrypted_content": fingerprint(query),
                }
                return [
                    {"type": "server_tool_use", **call, "input": {"query": query}},
                    {"type": "web_search_tool_result", "tool_use_id": call["id"], "content": [hit]},
                ]
            case Block(value):
                return [value]
            case CustomCall():
                raise TypeError("Messages has no free-text tools: script a Call")
        return []

    def events(self, reply, whole):
        usage = whole["usage"]
        start = {"content": [], "stop_reason": None, "usage": {**usage, "output_tokens": 1}}
        yield _event("message_start", message={**whole, **start})
        yield _event("ping")
        index = 0
        for part, blocks in zip(reply.parts, self._blocks_of_parts, strict=True):
            if isinstance(part, Event):
                yield part
            for block in blocks:
                empty, deltas = _split(block, part, reply)
                yield _event("content_block_start", index=index, content_block=empty)
                yield from (_event("content_block_delta", index=index, delta=d) for d in deltas)
                yield _event("content_block_stop", index=index)
                index += 1
        yield _event(
            "message_delta",
            delta={"stop_reason": whole["stop_reason"], "stop_sequence": None},
            usage={name: count for name, count in usage.items() if name != "cache_creation"},
        )
        yield _event("message_stop")

    def error_event(self, whole, sent):
        return Event("error", anthropic_error(529, "Overloaded"))


def _event(name, **fields):
    return Event(name, {"type": name, **fields})


def _split(block, part, reply):
    """A block as it starts, and the deltas that complete it."""

    def deltas(kind, key, text):
        return [{"type": kind, key: piece} for piece in reply.pieces(text)]

    match block["type"]:
        case "text":
            cited = [{"type": "citations_delta", "citation": c} for c in block.get("citations", [])]
            return {"type": "text", "text": ""}, cited + deltas("text_delta", "text", block["text"])
        case "thinking":
            thoughts = deltas("thinking_delta", "thinking", block["thinking"])
            signature = {"type": "signature_delta", "signature": block["signature"]}
            return {**block, "thinking": "", "signature": ""}, [*thoughts, signature]
        case "tool_use" | "server_tool_use":
            text = part.arguments_text if isinstance(part, Call) else json.dumps(block["input"])
            # A call without arguments streams one empty delta, and never "{}".
            pieces = ["", *reply.pieces("" if text == "{}" else text)]
            inputs = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
            return {**block, "input": {}}, inputs
    return block, []


def _object_or_empty(text):
    try:
        return json.loads(text)
    except ValueError:
        return {}


def _bare(block):
    """A block without what neither signatures nor the cache compare."""
    bare = {k: v for k, v in block.items() if k != "cache_control" and v is not None}
    if bare.get("type") == "tool_result":
        bare["content"] = [_bare(inner) for inner in as_blocks(bare.get("content"))]
    return bare


def _lifetime(holder):
    inner = as_blocks(holder.get("content")) if holder.get("type") == "tool_result" else []
    marks = [each["cache_control"] for each in [holder, *inner] if each.get("cache_control")]
    return marks[0].get("ttl", "5m") if marks else None
