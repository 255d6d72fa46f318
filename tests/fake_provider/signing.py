"""Signatures that bind reasoning to the conversation before it.

A signature holds all that is needed to check it, so any instance of the provider can.
"""

import base64
import hashlib
import json
from dataclasses import astuple, dataclass

MAGIC = "fake-provider"


def fingerprint(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Seal:
    """What a signature records."""

    surface: str
    text: str
    prefix: str
    previous: str | None
    follows_reasoning: bool

    def encode(self):
        return base64.b64encode(json.dumps([MAGIC, *astuple(self)]).encode()).decode()

    @classmethod
    def decode(cls, signature, surface):
        """None unless this provider issued `signature` on `surface`."""
        try:
            magic, *fields = json.loads(base64.b64decode(signature, validate=True))
            seal = cls(*fields)
        except (ValueError, TypeError):
            return None
        return seal if magic == MAGIC and seal.surface == surface else None


class History:
    """A conversation read from its start, as far as signatures see it."""

    def __init__(self, surface, preamble):
        self._surface = surface
        self._prefix = fingerprint(preamble)
        self._previous = None
        self._after_reasoning = False

    def add(self, value):
        self._prefix = fingerprint([self._prefix, value])
        self._after_reasoning = False

    def add_reasoning(self, seal):
        self._previous = fingerprint(astuple(seal))
        self._after_reasoning = True

    def sign(self, text):
        """Adds new reasoning and returns its signature."""
        seal = Seal(
            self._surface, fingerprint(text), self._prefix, self._previous, self._after_reasoning
        )
        self.add_reasoning(seal)
        return seal.encode()

    def accepts(self, seal):
        """Whether reasoning may stand here. The oldest may be left out, but none in the middle."""
        oldest_left_out = self._previous is None and not seal.follows_reasoning
        return seal.prefix == self._prefix and (seal.previous == self._previous or oldest_left_out)
