"""Exact match and F1 of a short answer, as SQuAD defines them, for any script."""

import re
import unicodedata
from collections import Counter

_ARTICLES = {"a", "an", "the"}
# Thai, kana and Han have no spaces, and count by character.
_UNSPACED = re.compile("([\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff])")


def score(answer: str, accepted: list[str]) -> dict[str, float]:
    """The best score against any accepted answer."""
    ours, golds = _words(answer), [_words(gold) for gold in accepted]
    if not ours:
        return {"exact_match": 0.0, "f1": 0.0}
    f1 = (2 * (Counter(ours) & Counter(gold)).total() / (len(ours) + len(gold)) for gold in golds)
    return {"exact_match": float(ours in golds), "f1": max(f1)}


def _words(text: str) -> list[str]:
    bare = "".join(c for c in text.casefold() if unicodedata.category(c)[0] not in "PS")
    words = _UNSPACED.sub(r" \1 ", bare).split()
    return [word for word in words if word not in _ARTICLES] or words
