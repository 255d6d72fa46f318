"""A text that only a model can rank, and a provider whose model knows one synonym."""

import random

from fake_provider import embeddings
from fake_provider.errors import require

KEY = "sk-embedding-key"
QUESTION = "puppy lobby"
EVIDENCE = "dogs"
ROOMS = ["archive", "canteen", "garage", "lobby", "studio", "workshop"]


def handbook(first=0, count=120, pets=True):
    rules = [
        f"The {ROOMS[n % 6]} in wing {n} is inspected every {n + 3} days, and its report is filed "
        "with the facilities desk."
        for n in range(first, first + count)
    ]
    if pets:
        rules[count * 3 // 5] = (
            "The garage in wing 9 is open to dogs every day, if those dogs are as calm as guide "
            "dogs and stay with their owners."
        )
    return " ".join(rules)


class Embeddings:
    """Takes over the fake provider's embeddings. `faults` are statuses to answer with first."""

    def __init__(self, provider, monkeypatch):
        self.provider, self.faults, self.noise = provider, [], 0
        self._plain, self._random = embeddings.answer, random.Random(1)
        monkeypatch.setattr(embeddings, "answer", self._answer)

    @property
    def params(self):
        return {"api_base": self.provider.openai_url, "api_key": KEY}

    @property
    def requests(self):
        return [it for it in self.provider.requests if it.path == "/v1/embeddings"]

    @property
    def texts(self):
        return [text for request in self.requests for text in request.body["input"]]

    def _answer(self, body, count_tokens):
        if self.faults:
            require(False, f"{KEY} may not embed {body['input'][0]}", status=self.faults.pop(0))
        texts = [text.replace("puppy", "dogs dogs") for text in body["input"]]
        answer = self._plain(body | {"input": texts}, count_tokens)
        for item in answer["data"] if self.noise else []:
            item["embedding"] = [x + self._random.gauss(0, self.noise) for x in item["embedding"]]
        return answer
