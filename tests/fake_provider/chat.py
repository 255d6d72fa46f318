"""OpenAI's Chat Completions."""

from . import chat_rules
from .billing import Segment
from .errors import openai_error
from .exchange import Exchange
from .script import Call, CustomCall, Event, Text, Thinking

CACHE_SETTINGS = ("parallel_tool_calls", "response_format", "reasoning_effort", "verbosity")


class Chat(Exchange):
    def check(self):
        chat_rules.check(self.body, self.model)

    def segments(self):
        tools = self.body.get("tools") or self.body.get("functions") or []
        settings = [self.body.get(name) for name in CACHE_SETTINGS]
        return [Segment(tools, settings=settings), *map(Segment, self.body["messages"])]

    def answer(self, reply):
        message = self._message(reply)
        bill = self.charge(message)
        finish = "stop"
        if reply.calls_tools:
            finish = "function_call" if "function_call" in message else "tool_calls"
        finish = {None: finish, "refusal": "content_filter"}.get(reply.stop, reply.stop)
        return {
            "id": self.new_id("chatcmpl-"),
            "object": "chat.completion",
            "created": 1_800_000_000,
            "model": self.body["model"],
            "choices": [
                {"index": at, "message": message, "logprobs": None, "finish_reason": finish}
                for at in range(self.body.get("n") or 1)
            ],
            "usage": {
                "prompt_tokens": bill.input_tokens,
                "completion_tokens": bill.output,
                "total_tokens": bill.input_tokens + bill.output,
                "prompt_tokens_details": {
                    "cached_tokens": bill.read,
                    "cache_write_tokens": bill.written,
                },
            },
        }

    def _message(self, reply):
        message = {"role": "assistant", "content": None, "refusal": None}
        for part in reply.parts:
            match part:
                case Text(text):
                    message["content"] = (message["content"] or "") + text
                case Thinking(text):
                    message["reasoning_content"] = message.get("reasoning_content", "") + text
                case Call(name) if self.body.get("functions"):
                    message["function_call"] = {"name": name, "arguments": part.arguments_text}
                case Call(name):
                    function = {"name": name, "arguments": part.arguments_text}
                    self._add_call(message, part, "function", function)
                case CustomCall(name, text):
                    self._add_call(message, part, "custom", {"name": name, "input": text})
        return message

    def _add_call(self, message, part, kind, inner):
        call = {"id": part.id or self.new_id("call_"), "type": kind, kind: inner}
        message.setdefault("tool_calls", []).append(call)

    def events(self, reply, whole):
        head = {name: whole[name] for name in ("id", "object", "created", "model")}
        head["object"] = "chat.completion.chunk"
        with_usage = (self.body.get("stream_options") or {}).get("include_usage")
        tail = {"usage": None} if with_usage else {}

        def chunk(choice, delta, finish=None):
            entry = {"index": choice["index"], "delta": delta, "finish_reason": finish}
            return Event(None, {**head, "choices": [entry], **tail})

        for choice in whole["choices"]:
            for delta in _deltas(reply, choice["message"]):
                yield delta if isinstance(delta, Event) else chunk(choice, delta)
            yield chunk(choice, {}, choice["finish_reason"])
        if with_usage:
            yield Event(None, {**head, "choices": [], "usage": whole["usage"]})
        yield Event(None, "[DONE]")

    def error_event(self, whole, sent):
        return Event(None, openai_error(500, "The server had an error processing your request."))


def _deltas(reply, message):
    yield {"role": "assistant", "content": None if message["content"] is None else ""}
    calls = enumerate(message.get("tool_calls", []))
    for part in reply.parts:
        match part:
            case Event():
                yield part
            case Text(text):
                yield from ({"content": piece} for piece in reply.pieces(text))
            case Thinking(text):
                yield from ({"reasoning_content": piece} for piece in reply.pieces(text))
            case Call(name) if "function_call" in message:
                yield {"function_call": {"name": name, "arguments": ""}}
                for piece in reply.pieces(part.arguments_text):
                    yield {"function_call": {"arguments": piece}}
            case Call() | CustomCall():
                index, call = next(calls)
                kind = call["type"]
                key = "arguments" if kind == "function" else "input"
                yield {"tool_calls": [{"index": index, **call, kind: {**call[kind], key: ""}}]}
                for piece in reply.pieces(call[kind][key]):
                    yield {"tool_calls": [{"index": index, kind: {key: piece}}]}
