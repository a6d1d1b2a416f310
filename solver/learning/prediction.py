"""Answers from a model."""

import numpy as np
import torch

from solver.grids.examples import Examples
from solver.learning.precision import autocast
from solver.models.interface import Model, Vote


def predict(
    model: Model, dtype: torch.dtype, questions: Examples, rows: np.ndarray, rng: np.random.Generator
) -> list[Vote | None]:
    """The answer to each of `questions[rows]` from a view drawn at random; None where that is no valid grid."""
    with torch.no_grad(), autocast(model.device, dtype):
        return list(model.predict(questions, rows, rng))
