"""Invented texts for the tests."""

SUBJECTS = ["The depot", "Our courier", "The night shift", "A supplier", "Each clerk", "The board"]
VERBS = ["reviews", "records", "collects", "reports", "stores", "weighs", "labels"]
OBJECTS = ["the weekly orders", "all spare crates", "the old ledgers", "paper forms", "new tools"]


def filler(n):
    return f"{SUBJECTS[n % 6]} {VERBS[n % 7]} {OBJECTS[n % 5]} in hall {n} before the doors close."


def report(fact="", sentences=200, seed=0):
    """Prose with one fact in its middle."""
    parts = [filler(seed * 1000 + n) for n in range(sentences)]
    if fact:
        parts.insert(sentences // 2, fact)
    return "\n\n".join(" ".join(parts[at : at + 4]) for at in range(0, len(parts), 4))


def source(name, functions=60, body=None):
    """A Python file under a line with its name. `body` goes into the middle."""
    stem = name.split(".")[0]
    parts = [
        f"def {stem}_step_{n}(order):\n    total = order.{stem}_{n} * {n + 2}\n    return total\n\n"
        for n in range(functions)
    ]
    if body:
        parts.insert(functions // 2, body)
    return f"# {name}\n{''.join(parts)}"
