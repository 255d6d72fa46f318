"""Times `germane.compress_text` beside Headroom's text compressor, in one process on one thread.

    python benchmarks/speed.py CORPUS_FOLDER

Needs `pip install . headroom-ai`. Both are asked for a fifth of each document.
"""

import os
import statistics
import time
from collections.abc import Callable

from corpus import Case, read_suites
from harness import command_line
from servers import OFFLINE

os.environ.update(OFFLINE, RAYON_NUM_THREADS="1")

import germane  # noqa: E402
from headroom.transforms.text_crusher import TextCrusher  # noqa: E402

ROUNDS = 7
RATIO = 5


def seconds(compress: Callable[[str, str], object], cases: list[Case]) -> float:
    start = time.process_time()
    for text, query in cases:
        compress(text, query)
    return time.process_time() - start


def main() -> None:
    suites = read_suites(command_line(__doc__, binary=False).parse_args().corpus)
    crusher = TextCrusher()
    contenders: list[Callable[[str, str], object]] = [
        lambda text, query: germane.compress_text(text, query, ratio=RATIO),
        lambda text, query: crusher.compress(text, query, 1 / RATIO),
    ]
    # Each round visits every suite, so that a round starts with caches filled by other text.
    rounds = [
        {name: [seconds(each, cases) for each in contenders] for name, cases in suites.items()}
        for _ in range(ROUNDS)
    ]
    print("| Suite | Germane, M tokens/s | Headroom, M tokens/s | Times faster |")
    print("|---|---:|---:|---:|")
    rows = []
    for name, cases in suites.items():
        tokens = sum(germane.compress_text(text, ratio=1).original_tokens for text, _ in cases)
        ours, theirs = (
            tokens / 1e6 / statistics.median(times[name][side] for times in rounds)
            for side in (0, 1)
        )
        rows.append((ours, theirs, ours / theirs))
        print(f"| {name} | {ours:.1f} | {theirs:.1f} | {ours / theirs:.2f} |")
    ours, theirs, factor = (statistics.median(column) for column in zip(*rows, strict=True))
    print(f"| median | {ours:.1f} | {theirs:.1f} | {factor:.2f} |")


if __name__ == "__main__":
    main()
