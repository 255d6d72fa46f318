"""Local vectors beside those of sentence-transformers, and their speed beside onnxruntime's.

    pip install sentence-transformers onnxruntime
    cargo build --release -p germane-semantic --example embed
    python benchmarks/embeddings.py CORPUS target/release/examples/embed

Times are process CPU time on one thread, the median of three interleaved runs.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import onnxruntime
from corpus import read_documents
from huggingface_hub import hf_hub_download
from sentence_transformers import SentenceTransformer

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENGLISH_EXPORT = "Xenova/all-MiniLM-L6-v2"


def passages(corpus: Path, suite: str, count: int) -> list[str]:
    """Pieces of 160 characters, drawn from the suite's documents in turn."""
    documents = [it["context"] for it in read_documents(corpus / f"{suite}.jsonl.gz")]
    pieces = (documents[at % len(documents)][160 * at : 160 * at + 160] for at in range(count))
    return list(dict.fromkeys(" ".join(piece.split()) for piece in pieces if piece.strip()))


def embed(program: str, model: str, texts: list[str]) -> tuple[np.ndarray, float]:
    """Germane's vectors, and the time with the model's loading."""

    def used() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    lines, start = "".join(f"{text}\n" for text in texts).encode(), used()
    one_thread = os.environ | {"RAYON_NUM_THREADS": "1"}
    output = subprocess.check_output([program, model], input=lines, env=one_thread)
    return np.array(json.loads(output)), used() - start


def agreement(program: str, model: str, texts: list[str]) -> None:
    theirs = SentenceTransformer(model, device="cpu").encode(texts, normalize_embeddings=True)
    ours, loading = embed(program, model, texts)[0], embed(program, model, [])[1]
    error, cosine = abs(ours - theirs).max(), (ours * theirs).sum(axis=1).min()
    print(f"{model}: loads in {loading:.2f} s; {len(texts)} texts")
    print(f"  largest difference {error:.1e}, lowest cosine {cosine:.6f}")


def speed(program: str, texts: list[str]) -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    export = hf_hub_download(ENGLISH_EXPORT, "onnx/model.onnx")
    session = onnxruntime.InferenceSession(export, options)
    tokenizers = {name: SentenceTransformer(name).tokenizer for name in (ENGLISH, MULTILINGUAL)}

    def germane(model: str) -> float:
        return embed(program, model, texts)[1] - embed(program, model, [])[1]

    def onnx(size: int) -> float:
        ordered, start = sorted(texts, key=len), time.process_time()
        for at in range(0, len(texts), size):
            batch = tokenizers[ENGLISH](ordered[at : at + size], padding=True, return_tensors="np")
            session.run(None, dict(batch))
        return time.process_time() - start

    engines = {
        ("Germane", ENGLISH): lambda: germane(ENGLISH),
        ("onnxruntime, one text at a time", ENGLISH): lambda: onnx(1),
        ("onnxruntime, batches of 32", ENGLISH): lambda: onnx(32),
        ("Germane", MULTILINGUAL): lambda: germane(MULTILINGUAL),
    }
    rounds = [[run() for run in engines.values()] for _ in range(3)]
    for (engine, model), times in zip(engines, zip(*rounds, strict=True), strict=True):
        tokens = sum(map(len, tokenizers[model](texts)["input_ids"]))
        print(f"{model}, {engine}: {tokens / statistics.median(times):,.0f} tokens/s")


def main() -> None:
    corpus, program = Path(sys.argv[1]), sys.argv[2]
    suites = {"multilingual": 44, "wiki-qa": 10, "logs": 10, "json": 10, "swe": 10}
    mixed = [text for suite, count in suites.items() for text in passages(corpus, suite, count)]
    for model in (ENGLISH, MULTILINGUAL):
        agreement(program, model, mixed)
    speed(program, passages(corpus, "wiki-qa", 96))


if __name__ == "__main__":
    main()
