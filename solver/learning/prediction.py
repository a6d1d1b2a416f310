"""Answers from a model."""

from collections.abc import Callable

import numpy as np
import torch

from solver.learning.precision import autocast
from solver.models.examples import Examples
from solver.models.interface import Model, Vote


def predict(
    model: Model,
    dtype: torch.dtype,
    questions: Examples,
    rows: np.ndarray,
    rng: np.random.Generator,
    beat: Callable[[], None] = lambda: None,
) -> list[Vote | None]:
    """The answer to each of `questions[rows]` from a view drawn at random; None where that is no valid grid.

    `beat` is called after each.
    """
    votes = []
    with torch.no_grad(), autocast(model.device, dtype):
        for vote in model.predict(questions, rows, rng):
            votes.append(vote)
            beat()
    return votes
