"""One method's votes on one test input: from every view, snapshot and run, or from every program."""

from collections.abc import Sequence

from solver.arc.submission import Candidate
from solver.arc.tasks import Grid, Pair
from solver.grids.traits import Expectations
from solver.methods.voting import vote

SETTLED_SHARE, SETTLED_WEIGHT = 0.95, 10.0  # of the leading grid; of all votes


class Tally:
    def __init__(self, demos: Sequence[Pair], question: Grid) -> None:
        self._expectations, self._question = Expectations(demos), question
        self._grids: list[Grid] = []
        self._weights: list[float] = []

    def add(self, grid: Grid, weight: float, discount: float) -> None:
        """The weight is multiplied by `discount` for each trait of all the demos that `grid` lacks."""
        self._grids.append(grid)
        self._weights.append(weight * discount ** len(self._expectations.broken(self._question, grid)))

    @property
    def weight(self) -> float:
        return sum(self._weights)

    def candidates(self) -> list[Candidate]:
        return vote(self._grids, self._weights)

    def is_settled(self) -> bool:
        """Enough votes agree on a grid that is like the demos."""
        if self.weight < SETTLED_WEIGHT:
            return False
        leader = self.candidates()[0]
        return leader.share >= SETTLED_SHARE and not self._expectations.broken(self._question, leader.grid)
