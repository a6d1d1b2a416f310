"""Answers from a model, turned back from their views."""

import numpy as np
import torch

from solver.arc.tasks import Grid
from solver.grids.examples import Examples
from solver.grids.views import Views, undo_view
from solver.learning.precision import autocast
from solver.models.interface import Model


def predict(
    model: Model, dtype: torch.dtype, questions: Examples, rows: np.ndarray, views: Views
) -> list[tuple[Grid, float]]:
    """The answer to each of `questions[rows]` from its view, and that answer's log-probability."""
    with torch.no_grad(), autocast(model.device, dtype):
        answers = zip(model.predict(questions, rows, views), views.symmetry, views.colours, strict=True)
        return [(undo_view(grid, symmetry, colours), log_prob) for (grid, log_prob), symmetry, colours in answers]
