"""The simulated prompt cache, and the bill that follows from it."""

import hashlib
import json
from dataclasses import dataclass

LOOKBACK_BLOCKS = 20
LIFETIME_SECONDS = {"5m": 300, "30m": 1800, "1h": 3600}


@dataclass(frozen=True)
class Bill:
    """Tokens of one request. The four input counts do not overlap."""

    uncached: int = 0
    read: int = 0
    written: int = 0
    written_1h: int = 0
    output: int = 0
    read_price: float = 0.1

    @property
    def input_tokens(self):
        return self.uncached + self.read + self.written + self.written_1h

    @property
    def input_cost(self):
        """The price of the input, where one uncached token costs 1."""
        return (
            self.uncached + self.read * self.read_price + self.written * 1.25 + self.written_1h * 2
        )


@dataclass
class Segment:
    """One block of a prompt: the smallest unit at which a cached prefix can end."""

    value: object
    #: The lifetime of a breakpoint placed here.
    breakpoint: str | None = None
    #: Settings that invalidate the cache from here on, but cost no tokens.
    settings: object = None


def four_bytes_a_token(text):
    return (len(text.encode(errors="replace")) + 3) // 4


def readable_text(value):
    """What a model reads of a JSON value: no escapes, signatures or image data."""
    if isinstance(value, dict):
        opaque = {"signature", "encrypted_content", "image_url", "file_data"}
        if value.get("type") in ("base64", "redacted_thinking"):
            opaque.add("data")
        return " ".join(f"{k} {readable_text(v)}" for k, v in value.items() if k not in opaque)
    if isinstance(value, list):
        return " ".join(map(readable_text, value))
    return str(value)


class PromptCache:
    def __init__(self, count_tokens):
        self._count_tokens = count_tokens
        self._now = 0
        self._entries = {}

    def advance(self, seconds):
        """Lets time pass, so that entries expire."""
        self._now += seconds

    def tokens(self, value):
        return self._count_tokens(readable_text(value))

    def prompt_tokens(self, segments):
        return sum(self.tokens(segment.value) for segment in segments)

    def charge_at_breakpoints(self, scope, model, segments):
        """Anthropic's cache: written only at breakpoints, each of which looks back a little."""
        keys, sizes = self._prefixes(scope, segments)
        marks = [
            at
            for at, segment in enumerate(segments)
            if segment.breakpoint and sizes[at] >= model.min_cached_tokens
        ]
        reachable = {at for mark in marks for at in range(max(mark - LOOKBACK_BLOCKS, 0), mark + 1)}
        read = covered = self._read(keys, sizes, reachable)
        written = {"5m": 0, "1h": 0}
        for mark in marks:
            lifetime = segments[mark].breakpoint
            written[lifetime] += max(sizes[mark] - covered, 0)
            covered = max(covered, sizes[mark])
            self._write(keys[mark], lifetime)
        return Bill(
            uncached=sizes[-1] - covered,
            read=read,
            written=written["5m"],
            written_1h=written["1h"],
            read_price=model.cache_read_price,
        )

    def charge_automatically(self, scope, model, segments):
        """OpenAI's cache: any long enough prefix of an earlier prompt is a hit."""
        keys, sizes = self._prefixes(scope, segments)
        cacheable = [at for at, size in enumerate(sizes) if size >= model.min_cached_tokens]
        read = self._read(keys, sizes, cacheable)
        charges_for_writes = model.is_gpt((5, 6))
        for at in cacheable:
            self._write(keys[at], "30m" if charges_for_writes else "5m")
        if not charges_for_writes:
            read -= read % 128
        written = sizes[-1] - read if charges_for_writes and cacheable else 0
        return Bill(sizes[-1] - read - written, read, written, read_price=model.cache_read_price)

    def _prefixes(self, scope, segments):
        """The key and the size in tokens of the prompt up to each segment."""
        digest, total = hashlib.sha256(repr(scope).encode()), 0
        keys, sizes = [], []
        for segment in segments:
            digest.update(json.dumps([segment.settings, segment.value]).encode())
            total += self.tokens(segment.value)
            keys.append(digest.digest())
            sizes.append(total)
        return keys, sizes

    def _read(self, keys, sizes, candidates):
        for at in sorted(candidates, reverse=True):
            lifetime, used = self._entries.get(keys[at], (None, 0))
            if lifetime and self._now - used < LIFETIME_SECONDS[lifetime]:
                self._write(keys[at], lifetime)
                return sizes[at]
        return 0

    def _write(self, key, lifetime):
        self._entries[key] = (lifetime, self._now)
