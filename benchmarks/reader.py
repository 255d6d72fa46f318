"""Serves a small extractive reader as a chat model, for `python -m germane.evaluate qa`.

    pip install torch transformers
    python benchmarks/reader.py [--port 8100] [--model NAME]

A long document is read in overlapping windows, and the best span of any window is the answer.
The weights are quantised to 8 bits, for speed on a CPU.
"""

import argparse
import json
import re
from http.server import BaseHTTPRequestHandler, HTTPServer

import torch
from transformers import AutoModelForQuestionAnswering, AutoTokenizer

PROMPT = re.compile(r"<document>\n(.*)\n</document>\n\nQuestion: (.*)", re.DOTALL)
WINDOW_TOKENS = 384
OVERLAP_TOKENS = 48
ANSWER_TOKENS = 30


class Reader:
    def __init__(self, name: str) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        model = AutoModelForQuestionAnswering.from_pretrained(name).eval()
        self.model = torch.ao.quantization.quantize_dynamic(model, {torch.nn.Linear}, torch.qint8)

    @torch.inference_mode()
    def answer(self, document: str, question: str) -> tuple[str, int]:
        """The answer, and the document's size in the reader's tokens."""
        text = self.tokenizer(
            document, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        ids, offsets = text["input_ids"], text["offset_mapping"]
        asked = self.tokenizer(question, truncation=True, max_length=64)["input_ids"]
        room, spans = WINDOW_TOKENS - len(asked) - 1, []
        for first in range(0, max(len(ids) - OVERLAP_TOKENS, 1), room - OVERLAP_TOKENS):
            window = ids[first : first + room]
            logits = self.model(torch.tensor([asked + window + [self.tokenizer.sep_token_id]]))
            starts = logits.start_logits[0, len(asked) : -1]
            ends = logits.end_logits[0, len(asked) : -1]
            allowed = torch.ones(len(window), len(window)).triu().tril(ANSWER_TOKENS - 1).bool()
            scores = (starts[:, None] + ends).masked_fill(~allowed, -torch.inf)
            start, end = divmod(int(scores.argmax()), len(window))
            spans.append((float(scores.max()), offsets[first + start][0], offsets[first + end][1]))
        _, start, end = max(spans)
        return document[start:end], len(ids)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8100)
    parser.add_argument("--model", default="distilbert/distilbert-base-cased-distilled-squad")
    arguments = parser.parse_args()
    reader = Reader(arguments.model)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            answer, tokens = reader.answer(
                *PROMPT.match(request["messages"][-1]["content"]).groups()
            )
            choice = {"message": {"role": "assistant", "content": answer}}
            reply = {"choices": [choice], "usage": {"prompt_tokens": tokens}}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

    HTTPServer(("127.0.0.1", arguments.port), Handler).serve_forever()


if __name__ == "__main__":
    main()
