"""What speaks for and against each candidate of a test input, as numbers. A run record holds all that they need."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from solver.arc.submission import Candidate, Origin
from solver.arc.tasks import Grid, Task
from solver.grids.traits import Expectations
from solver.methods.voting import NETWORK, SEARCH

HALF_MATURE_VIEWS = 4.0
UNSEEN_SHARE = 0.01  # of the votes, granted to a colour that no view has in a cell
USUAL_BITS, USUAL_CELLS, USUAL_SURPRISE = 40.0, 300.0, 20.0  # at which their features are 0


class Features(NamedTuple):
    """Of one grid. Those of a method that did not give it are 0."""

    network: float = 0.0  # 1 if the network gave it
    log_share: float = 0.0  # of the network's votes
    share: float = 0.0
    log_maturity: float = 0.0
    program: float = 0.0  # 1 if a program gave it
    fits: float = 0.0
    log_bits: float = 0.0
    gap: float = 0.0  # to the shortest program, in tens of bits
    log_cells: float = 0.0  # of the demos' outputs, which a program had to explain
    agreement: float = 0.0  # of the network and a program
    support: float = 0.0  # of the network's votes for its cells, if it is not only the network's
    oddity: float = 0.0  # grows with the traits of all the demos that it lacks


def origin_of(candidate: Candidate, method: str) -> Origin | None:
    return next((origin for origin in candidate.origins if origin.method == method), None)


class Evidence:
    """On one test input."""

    def __init__(self, task: Task, expectations: Expectations, test: int, candidates: Sequence[Candidate]) -> None:
        self._expectations, self._question = expectations, task.test_inputs[test]
        self._votes = [(one.grid, origin) for one in candidates if (origin := origin_of(one, NETWORK))]
        views = self._votes[0][1].views if self._votes else 0.0
        self._maturity = views / (views + HALF_MATURE_VIEWS)
        self._least_bits = min((origin.bits for one in candidates if (origin := origin_of(one, SEARCH))), default=0.0)
        self._cells = sum(demo.output.size for demo in task.demos)

    def features(self, candidate: Candidate) -> Features:
        network, program = origin_of(candidate, NETWORK), origin_of(candidate, SEARCH)
        found = {"oddity": math.log1p(len(self._expectations.broken(self._question, candidate.grid)))}
        if network:
            found |= {
                "network": 1,
                "log_share": math.log(max(network.weight, 1e-6)),
                "share": network.weight,
                "log_maturity": math.log(max(self._maturity, 1e-3)),
            }
        if program:
            found |= {
                "program": 1,
                "fits": program.fits,
                "log_bits": math.log((program.bits + 5) / (USUAL_BITS + 5)),
                "gap": (program.bits - self._least_bits) / 10,
                "log_cells": math.log(self._cells / USUAL_CELLS),
                "agreement": bool(network),
            }
        if self._votes and (program or not network):
            # The more another solver is trusted, the less the network's opinion of its grid counts.
            say = self._maturity * (1 if program else 1 - candidate.origins[0].weight)
            found["support"] = say * math.log((1 + USUAL_SURPRISE) / (1 + self._surprise(candidate.grid)))
        return Features(**found)

    def _surprise(self, grid: Grid) -> float:
        """Minus the log-likelihood of the grid, if each cell is drawn from the network's votes for that cell."""
        sized = [(other, origin.weight) for other, origin in self._votes if other.shape == grid.shape]
        same = np.array([other for other, _ in sized]).reshape(len(sized), grid.size) == grid.ravel()
        marginals = np.einsum("v,vc->c", np.array([weight for _, weight in sized]), same)
        return -float(np.log((np.minimum(marginals, 1) + UNSEEN_SHARE) / (1 + UNSEEN_SHARE)).sum())
