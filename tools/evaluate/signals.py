"""How near a task's candidates come to its answers, and how sure a difference between two settings is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from solver.arc.scoring import rank_of, wrong_cells
from solver.arc.submission import Candidate
from solver.arc.tasks import Grid
from solver.solving.results import TaskResult
from tools.evaluate.exams import Exam

SIGNALS = ("pass@2", "pass@1", "1/rank", "share", "right size", "log2 wrong", "surprise", "steps", "seconds")
UNSEEN_SHARE = 0.01  # of the votes, granted to a colour that no candidate has in a cell
RESAMPLES = 10_000


def signals(exam: Exam, result: TaskResult) -> np.ndarray:
    """SIGNALS, each a mean over the unseen questions."""
    questions = zip(result.candidates[exam.unseen], exam.answers[exam.unseen], strict=True)
    return np.append(np.mean([_of_question(*question) for question in questions], 0), [result.steps, result.seconds])


def _of_question(candidates: Sequence[Candidate], answer: Grid) -> list[float]:
    rank = rank_of(answer, [candidate.grid for candidate in candidates]) or np.inf
    sized = [candidate for candidate in candidates if candidate.grid.shape == answer.shape]
    right_size = bool(candidates) and candidates[0].grid.shape == answer.shape
    wrong = wrong_cells(candidates[0].grid, answer) if right_size else answer.size
    support = sum((share * (grid == answer) for grid, share in sized), np.zeros(answer.shape))
    return [
        100 * (rank <= 2),
        100 * (rank == 1),
        100 / rank,
        100 * sum(share for grid, share in sized if np.array_equal(grid, answer)),
        100 * right_size,
        np.log2(1 + wrong),
        np.log2(1 - np.log2((support + UNSEEN_SHARE) / (1 + UNSEEN_SHARE)).sum()),
    ]


class Difference(NamedTuple):
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray


def paired_difference(before: np.ndarray, after: np.ndarray) -> Difference:
    """Of (tasks, signals) arrays, with a 95% bootstrap interval over the tasks."""
    gains = after - before
    resampled = gains[np.random.default_rng(0).integers(len(gains), size=(RESAMPLES, len(gains)))].mean(axis=1)
    return Difference(gains.mean(axis=0), *np.percentile(resampled, [2.5, 97.5], axis=0))
