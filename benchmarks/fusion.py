"""Evidence kept with and without an embedding model.

    python benchmarks/fusion.py CORPUS WORK [MODEL ...] [--suites NAME,...] [--every N]

WORK receives the sampled suites and the vectors, so a second run is quick. Beside the corpus's own
suites there are two with model-labelled questions about its `wiki-qa` documents: `paraphrased`,
which avoids the evidence's words, and `foreign`, in six other languages.
"""

import csv
import json
import subprocess
from pathlib import Path

from corpus import read_documents, suite_files
from harness import command_line, report

REWORDED = Path(__file__).parent / "questions" / "reworded.tsv"
SUITE_CHARACTERS = 640_000


def sample(documents: list[dict]) -> list[dict]:
    """Evenly spaced documents with about `SUITE_CHARACTERS` in all."""
    share = min(1, SUITE_CHARACTERS / sum(len(document["context"]) for document in documents))
    count = round(len(documents) * share)
    return [documents[at * len(documents) // count] for at in range(count)]


def reword(documents: list[dict], column: str) -> list[dict]:
    with REWORDED.open(encoding="utf-8") as rows:
        wording = {row["id"]: row[column] for row in csv.DictReader(rows, delimiter="\t")}

    def questions(document: dict) -> list[dict]:
        return [
            q | {"query": wording[q["id"]]} for q in document["questions"] if q["id"] in wording
        ]

    return [document | {"questions": questions(document)} for document in documents]


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("models", nargs="*")
    parser.add_argument("--suites", type=lambda names: names.split(","))
    parser.add_argument("--every", type=int, default=1, help="take every Nth sampled document")
    arguments = parser.parse_args()

    files = suite_files(arguments.corpus)
    suites = {name: sample(read_documents(file)) for name, file in files.items()}
    wiki = read_documents(files["wiki-qa"])
    suites |= {"paraphrased": reword(wiki, "paraphrase"), "foreign": reword(wiki, "foreign")}
    arguments.work.mkdir(parents=True, exist_ok=True)
    paths = {name: arguments.work / f"{name}.jsonl" for name in arguments.suites or suites}
    for name, path in paths.items():
        documents = suites[name][:: arguments.every]
        path.write_text("".join(json.dumps(document) + "\n" for document in documents))

    def evaluate(*flags: str) -> list[dict]:
        command = [arguments.binary, "eval", "--json", *paths.values(), *flags]
        return json.loads(subprocess.check_output(command))["suites"]

    alone = evaluate()
    for model in arguments.models:
        cache = f"vector_cache_dir={arguments.work / 'vectors'}"
        print(f"\n{model}\n\n| Suite | Questions | 2x | 5x | 10x | 20x | Dynamic | Its ratio |")
        print("|---" * 8 + "|")
        fused = evaluate("--embedding-model", model, "--embedding-param", cache)
        for pair in zip(alone, fused, strict=True):
            figures = [[*s["kept"]["germane"], s["dynamic_kept"], s["dynamic_ratio"]] for s in pair]
            cells = [f"{new:.1f} ({new - old:+.1f})" for old, new in zip(*figures, strict=True)]
            report(pair[0]["name"], pair[0]["questions"], *cells)


if __name__ == "__main__":
    main()
