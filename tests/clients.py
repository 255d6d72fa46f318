"""The official SDKs behind one interface, so that a test can run on every surface."""

import hashlib
import json
import re
from dataclasses import dataclass

import anthropic
import openai
from fake_provider import Call
from openai.lib.streaming.chat import ChatCompletionStreamState
from samples import report

FACT = "Refunds for the Zephyr plan take eleven days."
QUESTION = "How long do Zephyr refunds take?"
DOCUMENT = report(FACT)
RETRIEVE = "compresr_retrieve"
SCHEMA = {"type": "object", "properties": {"query": {"type": "string"}}}
ERRORS = (openai.APIError, anthropic.APIError)


def hash_of(text):
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def retrieve(text=DOCUMENT, **part):
    return Call(RETRIEVE, {"hash": hash_of(text), **part})


def offered(request):
    """The hashes in the markers of a request to the provider."""
    return re.findall(r"\[compresr hash=(\w{24})", request.raw.decode())


def deployment(alias, model, provider, **params):
    base = provider.url if model.startswith("anthropic/") else provider.openai_url
    params = {"model": model, "api_base": base, "api_key": "provider-key", **params}
    return {"model_name": alias, "litellm_params": params}


def guardrail(name="compression", **params):
    params = {"guardrail": "compresr", "mode": "pre_call", "default_on": True, **params}
    return {"guardrail_name": name, "litellm_params": params}


def config(provider, **params):
    """A model for each API, and one guardrail with these settings."""
    models = [
        deployment("claude", "anthropic/claude-sonnet-5-5", provider),
        deployment("gpt", "openai/gpt-5.2", provider),
        deployment("local", "hosted_vllm/qwen", provider),
    ]
    return {"model_list": models, "guardrails": [guardrail(**params)]}


@dataclass
class Turn:
    reply: object
    text: str
    #: Each call's id, name and arguments.
    calls: list
    #: What an agent appends to its history.
    entries: list
    stop: str
    input_tokens: int
    output_tokens: int


class Client:
    def __init__(self, url, *, stream=False, key="client-key", model=None):
        self.stream, self.model = stream, model or self.model
        self.sdk = self.connect(url, key)
        self.events = []

    def connect(self, url, key):
        return openai.OpenAI(base_url=f"{url}/v1", api_key=key, max_retries=0)

    def search(self, output=DOCUMENT, *, name="search", arguments=None, id="call_1"):
        """A question, a call and its output."""
        return [user(QUESTION), *self.step(output, name=name, arguments=arguments, id=id)]

    def step(self, output, *, name="search", arguments=None, id="call_1"):
        arguments = arguments or {"query": "Zephyr refunds"}
        return [self.call(id, name, arguments), *self.outputs([(id, output)])]

    def ask(self, entries, tools=("search", "get_weather"), **params):
        params = {"model": self.model, self.field: entries, **self.defaults, **params}
        if tools:
            params["tools"] = [self.tool(name) for name in tools]
        return self.read(self.streamed(params) if self.stream else self.api.create(**params))

    def collect(self, stream):
        self.events = []
        self.events.extend(stream)
        return stream

    def body(self, entries, **fields):
        """The JSON of a request, for tests that need its bytes or the response's headers."""
        return {"model": self.model, self.field: entries, **self.defaults, **fields}


def user(content):
    return {"role": "user", "content": content}


class Chat(Client):
    model, field, path, defaults, text_part = "gpt", "messages", "/v1/chat/completions", {}, "text"
    api = property(lambda self: self.sdk.chat.completions)

    def tool(self, name):
        return {"type": "function", "function": {"name": name, "parameters": SCHEMA}}

    def call(self, id, name, arguments):
        function = {"name": name, "arguments": json.dumps(arguments)}
        return {
            "role": "assistant",
            "tool_calls": [{"id": id, "type": "function", "function": function}],
        }

    def outputs(self, outputs):
        return [{"role": "tool", "tool_call_id": id, "content": text} for id, text in outputs]

    def streamed(self, params):
        state = ChatCompletionStreamState()
        self.collect(self.api.create(**params, stream=True, stream_options={"include_usage": True}))
        for chunk in self.events:
            state.handle_chunk(chunk)
        return state.current_completion_snapshot

    def read(self, reply):
        [choice] = reply.choices
        message = choice.message
        assert message.role == "assistant"
        calls = [
            (c.id, c.function.name, json.loads(c.function.arguments))
            for c in message.tool_calls or []
        ]
        entry = {"role": "assistant", "content": message.content}
        if calls:
            entry["tool_calls"] = [self.call(*call)["tool_calls"][0] for call in calls]
        if blocks := getattr(message, "thinking_blocks", None):
            entry["thinking_blocks"] = blocks
        stop = {"stop": "end", "tool_calls": "calls"}.get(
            choice.finish_reason, choice.finish_reason
        )
        usage = reply.usage
        assert usage.total_tokens == usage.prompt_tokens + usage.completion_tokens
        return Turn(
            reply,
            message.content or "",
            calls,
            [entry],
            stop,
            usage.prompt_tokens,
            usage.completion_tokens,
        )


class Responses(Client):
    model, field, path, text_part = "gpt", "input", "/v1/responses", "input_text"
    defaults = {"store": False}
    api = property(lambda self: self.sdk.responses)

    def tool(self, name):
        return {"type": "function", "name": name, "parameters": SCHEMA, "strict": False}

    def call(self, id, name, arguments):
        return {
            "type": "function_call",
            "call_id": id,
            "name": name,
            "arguments": json.dumps(arguments),
        }

    def outputs(self, outputs):
        return [
            {"type": "function_call_output", "call_id": id, "output": text} for id, text in outputs
        ]

    def streamed(self, params):
        with self.api.stream(**params) as stream:
            reply = self.collect(stream).get_final_response()
        assert [event.sequence_number for event in self.events] == list(range(len(self.events)))
        done = [event.item for event in self.events if event.type == "response.output_item.done"]
        assert [item.id for item in done] == [item.id for item in reply.output]
        return reply.model_copy(update={"output": done})

    def read(self, reply):
        calls = [item for item in reply.output if item.type == "function_call"]
        calls = [(call.call_id, call.name, json.loads(call.arguments)) for call in calls]
        entries = [item.model_dump(exclude_none=True, warnings=False) for item in reply.output]
        stop = reply.status if reply.status != "completed" else "calls" if calls else "end"
        usage = reply.usage
        assert usage.total_tokens == usage.input_tokens + usage.output_tokens
        return Turn(
            reply, reply.output_text, calls, entries, stop, usage.input_tokens, usage.output_tokens
        )


class Messages(Client):
    model, field, path, text_part = "claude", "messages", "/v1/messages", "text"
    defaults = {"max_tokens": 2000}
    api = property(lambda self: self.sdk.messages)

    def connect(self, url, key):
        return anthropic.Anthropic(base_url=url, api_key=key, max_retries=0)

    def tool(self, name):
        return {"name": name, "input_schema": SCHEMA}

    def call(self, id, name, arguments):
        return {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": id, "name": name, "input": arguments}],
        }

    def outputs(self, outputs):
        return [
            user(
                [
                    {"type": "tool_result", "tool_use_id": id, "content": text}
                    for id, text in outputs
                ]
            )
        ]

    def streamed(self, params):
        with self.api.stream(**params) as stream:
            return self.collect(stream).get_final_message()

    def read(self, reply):
        text = "".join(block.text for block in reply.content if block.type == "text")
        calls = [(b.id, b.name, b.input) for b in reply.content if b.type == "tool_use"]
        content = [block.model_dump(exclude_none=True, warnings=False) for block in reply.content]
        stop = {"end_turn": "end", "tool_use": "calls"}.get(reply.stop_reason, reply.stop_reason)
        usage = reply.usage
        cached = (usage.cache_read_input_tokens or 0) + (usage.cache_creation_input_tokens or 0)
        entries = [{"role": "assistant", "content": content}]
        return Turn(
            reply, text, calls, entries, stop, usage.input_tokens + cached, usage.output_tokens
        )


SURFACES = [Chat, Responses, Messages]
