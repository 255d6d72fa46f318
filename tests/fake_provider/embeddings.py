"""OpenAI's embeddings: hashed bags of words, so that texts which share words are close."""

import base64
import math
import re
import struct
import zlib

from openai.types import EmbeddingCreateParams

from . import rules
from .errors import require


def answer(body, count_tokens):
    rules.check_openai_fields(body, rules.fields_of(EmbeddingCreateParams))
    rules.check_openai_required(body, ["model", "input"])
    texts = [body["input"]] if isinstance(body["input"], str) else body["input"]
    require(texts and all(texts), "Invalid 'input': it cannot be empty.", param="input")
    rules.check_openai_length(texts, 2048, "input")
    data = []
    for index, text in enumerate(texts):
        vector = _embed(text, body.get("dimensions") or 256)
        if body.get("encoding_format") == "base64":
            vector = base64.b64encode(struct.pack(f"<{len(vector)}f", *vector)).decode()
        data.append({"object": "embedding", "index": index, "embedding": vector})
    tokens = sum(map(count_tokens, texts))
    usage = {"prompt_tokens": tokens, "total_tokens": tokens}
    return {"object": "list", "data": data, "model": body["model"], "usage": usage}


def _embed(text, dimensions):
    vector = [0.0] * dimensions
    for word in re.findall(r"\w+", text.lower()) or [text]:
        vector[zlib.crc32(word.encode()) % dimensions] += 1
    length = math.hypot(*vector)
    return [value / length for value in vector]
