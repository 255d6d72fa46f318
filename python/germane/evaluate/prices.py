"""What a model's tokens cost."""

import importlib.util
import json
from dataclasses import dataclass
from pathlib import Path

from germane.evaluate import EvaluationError


@dataclass(frozen=True)
class Prices:
    """US dollars per token."""

    input: float
    output: float


def find(model: str, input_price: float | None, output_price: float | None) -> Prices | None:
    """The prices that were given per million tokens, or else those of an installed LiteLLM."""
    if input_price is not None and output_price is not None:
        return Prices(input_price / 1e6, output_price / 1e6)
    if input_price is not None or output_price is not None:
        raise EvaluationError("--input-price and --output-price go together")
    # Importing LiteLLM would take seconds and fetch a newer list.
    package = importlib.util.find_spec("litellm")
    if package is None or package.origin is None:
        return None
    table = Path(package.origin).with_name("model_prices_and_context_window_backup.json")
    try:
        entry = json.loads(table.read_bytes())[model]
        return Prices(entry["input_cost_per_token"], entry["output_cost_per_token"])
    except (OSError, KeyError, ValueError):
        return None
