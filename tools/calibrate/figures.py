"""How well ranked candidates score, and how far their confidence can be believed."""

import math
from collections.abc import Sequence

import numpy as np

from solver.arc.scoring import rank_of
from solver.arc.submission import ATTEMPTS, Candidate
from solver.methods import mixing
from tools.evaluate.exams import Exam

COLUMNS = "pass@2", "expected", "pass@1", "log loss", "ECE", "ECE, first", "above 0.9", "right", "settled", "solved"
BINS, SURE = 10, 0.9

type Answered = tuple[Exam, Sequence[Sequence[Candidate]]]  # with each test input's candidates, best first


def calibration_error(confidences: np.ndarray, right: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, in bins of equal width."""
    bins = np.minimum(confidences * BINS, BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidences - right)).sum() / max(len(bins), 1))


def figures(answered: Sequence[Answered]) -> list[str]:
    """COLUMNS. Tasks count equally up to the log loss, then attempts do, and in the last two, tasks again."""
    by_task, attempts, settled = [], [], []
    for exam, tests in answered:
        rows = []
        for ranked, answer in zip(tests, exam.answers, strict=True):
            place, chances = rank_of(answer, [one.grid for one in ranked]), [one.confidence or 0 for one in ranked]
            granted = (place and chances[place - 1]) or 1 - sum(chances)
            tried = chances[: len(ATTEMPTS)]
            rows.append([0 < (place or 0) <= len(ATTEMPTS), sum(tried), place == 1, -math.log(max(granted, 1e-9))])
            attempts += [(chance, place == number, number) for number, chance in enumerate(tried, 1)]
        by_task.append(np.mean(rows, axis=0))
        settled += [by_task[-1][0]] * mixing.is_sure(tests)
    *scores, loss = np.mean(by_task, axis=0)
    confidences, right, numbers = np.array(attempts, float).reshape(-1, 3).T
    errors = (calibration_error(confidences[among], right[among]) for among in (numbers > 0, numbers == 1))
    return [
        *(f"{score:.1%}" for score in scores),
        *(f"{value:.3f}" for value in (loss, *errors)),
        *_count_and_mean(right[confidences > SURE].tolist()),
        *_count_and_mean(settled),
    ]


def _count_and_mean(values: Sequence[float]) -> list[str]:
    return [str(len(values)), f"{np.mean(values):.1%}" if values else ""]
