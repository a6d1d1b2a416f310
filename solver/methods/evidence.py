"""What speaks for and against each candidate of a test input, as numbers. A run record holds all that they need."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from solver.arc.submission import Candidate, Origin
from solver.arc.tasks import COLOURS, Grid, Task
from solver.grids.traits import Expectations
from solver.methods.voting import NETWORK, SEARCH

HALF_MATURE_VIEWS = 4.0
UNSEEN_SHARE = 0.01  # of the votes, granted to a colour that no view has in a cell
USUAL_BITS, USUAL_DEMOS, USUAL_SURPRISE = 40.0, 3.0, 20.0  # at which their features are 0


class Features(NamedTuple):
    """Of one grid. Those of a method that did not give it are 0."""

    network: float = 0.0  # 1 if the network gave it
    log_share: float = 0.0  # of the network's votes
    unanimity: float = 0.0  # grows steeply as that share nears 1
    log_maturity: float = 0.0
    program: float = 0.0  # 1 if a program gave it
    fits: float = 0.0
    log_bits: float = 0.0
    log_program_share: float = 0.0  # falls with the bits by which other programs are shorter
    log_demos: float = 0.0  # that a program had to explain
    agreement: float = 0.0  # of the network and a program
    support: float = 0.0  # of the network's votes for its cells, whoever gave it
    oddity: float = 0.0  # grows with the traits of all the demos that it lacks


def origin_of(candidate: Candidate, method: str) -> Origin | None:
    return next((origin for origin in candidate.origins if origin.method == method), None)


class Evidence:
    """On one test input."""

    def __init__(self, task: Task, expectations: Expectations, test: int, candidates: Sequence[Candidate]) -> None:
        self._expectations, self._question = expectations, task.test_inputs[test]
        votes = [(one.grid, origin) for one in candidates if (origin := origin_of(one, NETWORK))]
        views = votes[0][1].views if votes else 0.0
        self._maturity, self._demos = views / (views + HALF_MATURE_VIEWS), len(task.demos)
        self._marginals: dict[tuple[int, ...], np.ndarray] = {}  # by shape, (cells, colours): shares of the votes
        for grid, origin in votes:
            if grid.shape not in self._marginals:
                self._marginals[grid.shape] = np.zeros((grid.size, COLOURS))
            self._marginals[grid.shape][np.arange(grid.size), grid.ravel()] += origin.weight

    def features(self, candidate: Candidate) -> Features:
        network, program = origin_of(candidate, NETWORK), origin_of(candidate, SEARCH)
        found = {"oddity": math.log1p(len(self._expectations.broken(self._question, candidate.grid)))}
        if network:
            found |= {
                "network": 1,
                "log_share": math.log(max(network.weight, 1e-6)),
                "unanimity": -math.log(1.1 - min(network.weight, 1)),
                "log_maturity": math.log(max(self._maturity, 1e-3)),
            }
        if program:
            found |= {
                "program": 1,
                "fits": program.fits,
                "log_bits": math.log((program.bits + 5) / (USUAL_BITS + 5)),
                "log_program_share": math.log(max(program.weight, 1e-6)),
                "log_demos": math.log(self._demos / USUAL_DEMOS),
                "agreement": bool(network),
            }
        if self._marginals:
            # The more another solver is trusted, the less the network's opinion of its grid counts.
            say = self._maturity * (1 if network or program else 1 - candidate.origins[0].weight)
            found["support"] = say * math.log((1 + USUAL_SURPRISE) / (1 + self._surprise(candidate.grid)))
        return Features(**found)

    def _surprise(self, grid: Grid) -> float:
        """Minus the log-likelihood of the grid, if each cell is drawn from the network's votes for that cell."""
        marginals = self._marginals.get(grid.shape)
        shares = np.zeros(grid.size) if marginals is None else marginals[np.arange(grid.size), grid.ravel()]
        return -float(np.log((np.minimum(shares, 1) + UNSEEN_SHARE) / (1 + UNSEEN_SHARE)).sum())
