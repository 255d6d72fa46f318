"""Evaluation with a model in the loop: `python -m germane.evaluate --help`."""


class EvaluationError(Exception):
    """Something that stops the whole run, and that the user can put right."""
