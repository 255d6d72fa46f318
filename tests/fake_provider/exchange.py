"""What the three surfaces have in common."""

from dataclasses import replace

from .billing import Bill
from .errors import Refusal
from .models import Model


class Exchange:
    """One request on one surface, and the making of its reply.

    A surface supplies `check()`, which raises `Refusal`; `segments()`, the prompt as the cache
    sees it; `answer(reply)`, the whole reply; `events(reply, whole)`, the same as a stream; and
    `error_event(whole, sent)`, a failure in mid-stream.
    """

    def __init__(self, provider, request):
        self.provider = provider
        self.request = request
        self.body = request.body
        self.model = Model.named(str(self.body.get("model")))
        self._ids = 0

    def new_id(self, prefix):
        self._ids += 1
        return f"{prefix}{self.provider.name}{self.request.number:04}x{self._ids}"

    def prompt_tokens(self):
        return self.provider.cache.prompt_tokens(self.segments())

    def check_fits(self):
        tokens, window = self.prompt_tokens(), self.provider.context_window
        if tokens > window and self.body.get("truncation") != "auto":
            raise self.overflow(tokens, window)

    def overflow(self, tokens, window):
        return Refusal(
            f"This model's maximum context length is {window} tokens. "
            f"However, your messages resulted in {tokens} tokens.",
            code="context_length_exceeded",
        )

    def charge_input(self, scope):
        return self.provider.cache.charge_automatically(scope, self.model, self.segments())

    def charge(self, output):
        if self.provider.strict:
            bill = self.charge_input((self.request.surface, self.body["model"]))
        else:
            bill = Bill(uncached=len(self.request.raw) // 4)
        self.request.bill = replace(bill, output=self.provider.cache.tokens(output))
        return self.request.bill
