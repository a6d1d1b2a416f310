"""Why an answer was missed."""

from collections.abc import Sequence
from enum import StrEnum

from solver.arc.scoring import rank_of, wrong_cells
from solver.arc.tasks import Grid

NEAR_SHARE = 0.05  # an attempt with one wrong cell, or this share at most, is nearly right


class Outcome(StrEnum):
    """From the best to the worst."""

    SOLVED = "solved"
    OUTVOTED = "outvoted"
    NEARLY_RIGHT = "nearly right"
    FAR_OFF = "far off"
    WRONG_SIZE = "wrong size"
    UNANSWERED = "unanswered"
    UNSCORED = "unscored"

    @property
    def is_miss(self) -> bool:
        return self not in (Outcome.SOLVED, Outcome.UNSCORED)


def judge(attempts: Sequence[Grid], candidates: Sequence[Grid], answer: Grid | None) -> Outcome:
    if not attempts:
        return Outcome.UNANSWERED
    if answer is None:
        return Outcome.UNSCORED
    wrong = min((wrong_cells(grid, answer) for grid in attempts if grid.shape == answer.shape), default=None)
    if wrong == 0:
        return Outcome.SOLVED
    if rank_of(answer, candidates):
        return Outcome.OUTVOTED
    if wrong is None:
        return Outcome.WRONG_SIZE
    return Outcome.NEARLY_RIGHT if wrong <= max(NEAR_SHARE * answer.size, 1) else Outcome.FAR_OFF


def worst(outcomes: Sequence[Outcome]) -> Outcome:
    return max(outcomes, key=list(Outcome).index, default=Outcome.UNANSWERED)
