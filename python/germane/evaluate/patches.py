"""How close a generated patch is to the gold one. Nothing is applied or run."""

import re
from dataclasses import dataclass, field

_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+\d+(?:,\d+)? @@")
_NEAR_LINES = 10


@dataclass
class _Patch:
    #: For each file, the first and the last line of each hunk in the old file.
    hunks: dict[str, list[tuple[int, int]]] = field(default_factory=dict)
    changed_lines: set[str] = field(default_factory=set)


def score(generated: str, gold: str) -> dict[str, float]:
    ours, theirs = _read(generated), _read(gold)
    shared = ours.hunks.keys() & theirs.hunks.keys()
    near = [
        any(a - _NEAR_LINES <= last and first <= b + _NEAR_LINES for a, b in ours.hunks[file])
        for file in shared
        for first, last in theirs.hunks[file]
    ]
    marks = (r"^@@.*@@", r"^---", r"^\+\+\+")
    return {
        "has_diff": float(all(re.search(mark, generated, re.MULTILINE) for mark in marks)),
        "file_overlap": _share(len(shared), len(theirs.hunks)),
        "exact_file_match": float(bool(shared) and ours.hunks.keys() == theirs.hunks.keys()),
        "hunk_overlap": _share(sum(near), len(near)),
        "content_similarity": _share(
            len(ours.changed_lines & theirs.changed_lines),
            len(ours.changed_lines | theirs.changed_lines),
        ),
    }


def _share(part: int, whole: int) -> float:
    return part / whole if whole else 0.0


def _read(text: str) -> _Patch:
    """A model's line counts are often wrong, so a hunk ends at the first line that is no diff's."""
    patch, lines = _Patch(), text.replace("\r\n", "\n").split("\n")
    hunks: list[tuple[int, int]] = []
    in_hunk = False
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if line.startswith("--- ") and following.startswith("+++ "):
            old, new = _path(line), _path(following)
            hunks = patch.hunks.setdefault(new if old == "/dev/null" else old, [])
            in_hunk = False
        elif line.startswith("@@"):
            in_hunk = True
            if header := _HUNK.match(line):
                first, length = int(header[1]), int(header[2] or 1)
                hunks.append((first, first + max(length, 1) - 1))
        elif in_hunk and line.startswith(("+", "-")):
            patch.changed_lines.add(line[1:].strip())
        elif line[:1] not in ("", " ", "\\"):
            in_hunk = False
    patch.changed_lines.discard("")
    return patch


def _path(header: str) -> str:
    return re.sub(r"^[ab]/", "", header[4:].split("\t")[0].strip())
