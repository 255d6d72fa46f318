"""What depends on the model, judged from its name."""

import re
from dataclasses import dataclass

LISTED = ["claude-sonnet-5", "claude-sonnet-5-5", "claude-haiku-4-5", "gpt-4.1", "gpt-5.6"]


@dataclass(frozen=True)
class Model:
    #: "opus", "sonnet", "haiku", "fable", "mythos", "gpt", or "" for any other model.
    line: str
    version: tuple

    @classmethod
    def named(cls, name):
        found = re.match(r"(?:claude-([a-z]+)|(gpt))-(\d)(?:[-.](\d)(?!\d))?", name)
        if not found:
            return cls("", (0, 0))
        return cls(found[1] or found[2], (int(found[3]), int(found[4] or 0)))

    def is_claude(self, since=(0, 0), until=(99, 0)):
        return self.line not in ("", "gpt") and since <= self.version <= until

    def is_gpt(self, since=(0, 0)):
        return self.line == "gpt" and self.version >= since

    @property
    def bans_forced_tools(self):
        since = (5, 1) if self.line in ("fable", "mythos") else (5, 5)
        return self.line != "haiku" and self.is_claude(since)

    @property
    def always_thinks(self):
        return self.line in ("fable", "mythos") or self.bans_forced_tools

    @property
    def min_cached_tokens(self):
        if self.line in ("fable", "mythos") or self.is_claude((5, 5)):
            return 512
        if self.line == "opus":
            return {(4, 5): 4096, (4, 6): 4096, (4, 7): 2048, (4, 8): 1024}.get(self.version, 512)
        return 4096 if self.line == "haiku" else 1024

    @property
    def cache_read_price(self):
        if self.line == "fable" and self.version >= (5, 1):
            return 0.025
        if self.line in ("opus", "sonnet") and self.version >= (5, 5):
            return 0.05
        if self.line == "gpt":
            return {(4, 0): 0.5, (4, 1): 0.25}.get(self.version, 0.1)
        return 0.1
