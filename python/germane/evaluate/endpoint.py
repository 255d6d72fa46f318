"""Asks a model through OpenAI's Chat Completions or Anthropic's Messages."""

import os
from argparse import Namespace
from dataclasses import dataclass, field
from typing import Any

from germane import CompressedResult, answer_retrievals, compress
from germane.evaluate import EvaluationError, flags, prices, web

Message = dict[str, Any]

_MOST_RETRIEVAL_ROUNDS = 5
# Anthropic counts these beside `input_tokens`, and OpenAI within `prompt_tokens`.
_ANTHROPIC_INPUTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


@dataclass
class Usage:
    """What a trial has used so far, over all its calls."""

    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    #: The share of the input's tokens that compression removed.
    compression_ratio: float = 0.0


@dataclass(frozen=True)
class Endpoint:
    model: str
    is_anthropic: bool
    url: str
    headers: dict[str, str] = field(repr=False)
    prices: prices.Prices | None
    arguments: Namespace = field(repr=False)

    @classmethod
    def from_flags(cls, arguments: Namespace) -> "Endpoint":
        is_anthropic = arguments.model.startswith(("anthropic/", "claude"))
        vendor = "anthropic" if is_anthropic else "openai"
        model = arguments.model.removeprefix(f"{vendor}/")
        base = arguments.api_base or os.environ.get(f"{vendor.upper()}_BASE_URL")
        key = os.environ.get(f"{vendor.upper()}_API_KEY", "").strip()
        if not base and not key:
            raise EvaluationError(f"set {vendor.upper()}_API_KEY, or pass --api-base")
        if is_anthropic:
            url = (base or "https://api.anthropic.com").rstrip("/") + "/v1/messages"
            headers = {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})
        else:
            url = (base or "https://api.openai.com/v1").rstrip("/") + "/chat/completions"
            headers = {"authorization": f"Bearer {key}"} if key else {}
        known = prices.find(model, arguments.input_price, arguments.output_price)
        return cls(model, is_anthropic, url, headers, known, arguments)

    def compress(self, system: str, messages: list[Message], usage: Usage) -> CompressedResult:
        """Compresses for the last user message. The system prompt counts, and is not returned."""
        result = compress(
            [{"role": "system", "content": system}, *messages],
            self.model,
            "anthropic_messages" if self.is_anthropic else "completion",
            self.arguments.compression_trigger,
            self.arguments.compression_target,
            **flags.embedding(self.arguments),
        )
        usage.compression_ratio = result["compression_ratio"]
        del result["messages"][0]
        return result

    def ask(
        self,
        system: str,
        messages: list[Message],
        max_tokens: int,
        usage: Usage,
        originals: CompressedResult | None = None,
    ) -> str:
        """The model's answer, after it has retrieved what it wants of `originals`."""
        body: dict[str, Any] = {"model": self.model}
        if self.is_anthropic:
            body |= {"system": system, "messages": [*messages], "max_tokens": max_tokens}
        else:
            messages = [{"role": "system", "content": system}, *messages]
            body |= {"messages": messages, "max_completion_tokens": max_tokens}
        if self.arguments.temperature is not None:
            body["temperature"] = self.arguments.temperature
        if originals and originals["tools"]:
            body["tools"] = originals["tools"]
            for _ in range(_MOST_RETRIEVAL_ROUNDS):
                reply, text = self._call(body, usage)
                if not (follow_up := answer_retrievals(originals, reply)):
                    return text
                body["messages"] += follow_up
            body["tool_choice"] = {"type": "none"} if self.is_anthropic else "none"
        return self._call(body, usage)[1]

    def _call(self, body: dict[str, Any], usage: Usage) -> tuple[Message, str]:
        timeout, retries = self.arguments.timeout, self.arguments.retries
        reply = web.fetch(self.url, self.headers, body, timeout=timeout, retries=retries)
        usage.calls += 1
        try:
            counts = reply.get("usage") or {}
            inputs = _ANTHROPIC_INPUTS if self.is_anthropic else ("prompt_tokens",)
            output = "output_tokens" if self.is_anthropic else "completion_tokens"
            usage.prompt_tokens += sum(counts.get(name) or 0 for name in inputs)
            usage.completion_tokens += counts.get(output) or 0
            if self.is_anthropic:
                return reply, "".join(block.get("text", "") for block in reply["content"])
            return reply, reply["choices"][0]["message"].get("content") or ""
        except (AttributeError, LookupError, TypeError):
            raise web.CallFailed("the endpoint's answer is not a model's reply") from None


def user(text: str) -> Message:
    return {"role": "user", "content": text}
