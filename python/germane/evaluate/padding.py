"""Unrelated code that makes a conversation long."""

import itertools

from germane.evaluate.endpoint import Message, user

_AREAS = ("billing", "fleet", "garden", "library", "orchestra", "harbour", "clinic")
_THINGS = ("invoice", "permit", "booking", "shipment", "roster", "voucher")

# About 500 tokens.
_MODULE = '''# {area}_{thing}s.py
"""Keeps the {thing}s of the {area} service."""

import logging
import sqlite3
from dataclasses import dataclass
from datetime import date, timedelta

log = logging.getLogger("{area}.{thing}s")
RETENTION = timedelta(days={days})


@dataclass
class {title}:
    reference: str
    owner: str
    opened: date
    state: str = "draft"


class {title}Store:
    def __init__(self, path):
        self.db = sqlite3.connect(path)
        self.db.execute(
            "CREATE TABLE IF NOT EXISTS {thing} (reference PRIMARY KEY, owner, opened, state)"
        )

    def add(self, {thing}):
        row = ({thing}.reference, {thing}.owner, {thing}.opened.isoformat(), {thing}.state)
        with self.db:
            self.db.execute("INSERT INTO {thing} VALUES (?, ?, ?, ?)", row)
        log.info("stored {thing} %s for %s", {thing}.reference, {thing}.owner)

    def owned_by(self, owner):
        rows = self.db.execute("SELECT * FROM {thing} WHERE owner = ? LIMIT {days}", (owner,))
        return [{title}(ref, who, date.fromisoformat(day), state) for ref, who, day, state in rows]

    def approve(self, reference):
        with self.db:
            changed = self.db.execute(
                "UPDATE {thing} SET state = 'approved' WHERE reference = ? AND state = 'draft'",
                (reference,),
            ).rowcount
        if not changed:
            raise LookupError("no draft {thing} has the reference " + reference)

    def hand_over(self, leaver, successor):
        with self.db:
            self.db.execute("UPDATE {thing} SET owner = ? WHERE owner = ?", (successor, leaver))
        log.info("%s now looks after the {thing}s of %s", successor, leaver)

    def purge(self, today):
        cutoff = (today - RETENTION).isoformat()
        with self.db:
            gone = self.db.execute("DELETE FROM {thing} WHERE opened < ?", (cutoff,)).rowcount
        log.warning("purged %d {thing}s of the {area} service", gone)
        return gone
'''


def messages(pairs: int) -> list[Message]:
    """For each pair, a pasted module and a short reply."""
    padding = []
    for at, area, thing in zip(range(pairs), itertools.cycle(_AREAS), itertools.cycle(_THINGS)):
        module = _MODULE.format(area=area, thing=thing, title=thing.title(), days=30 + at)
        padding += [user(module), {"role": "assistant", "content": "I have read it."}]
    return padding
