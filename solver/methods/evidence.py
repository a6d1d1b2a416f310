"""What speaks for and against each candidate of a test input, as numbers. A run record holds all that they need."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from solver.arc.submission import Candidate, Origin
from solver.arc.tasks import COLOURS, Grid, Task
from solver.methods.likelihood import Likelihood, surprise
from solver.methods.oddity import oddity
from solver.methods.voting import NETWORK, OWN, SEARCH

HALF_MATURE_VIEWS = 4.0
UNSEEN_SHARE = 0.01  # of the votes, granted to a colour that no view has in a cell
# At which their features are 0.
USUAL_BITS, USUAL_DEMOS, USUAL_CHANGE, USUAL_COLOURS, USUAL_SURPRISE, USUAL_TRUST = 40.0, 3.0, 0.18, 4.0, 20.0, 0.5
BACKING_TRUST = 1 / 16  # below this, another solver's agreement counts for next to nothing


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
    log_change: float = 0.0  # the cells that it had to explain, for each cell of input
    log_colours: float = 0.0  # of the test input, each of which may call for a case that the program lacks
    agreement: float = 0.0  # of the network and a program
    support: float = 0.0  # the network's likelihood of it
    oddity: float = 0.0  # grows with the traits of all the demos that it lacks
    outsider: float = 0.0  # 1 if only other solvers gave it
    log_trust: float = 0.0  # in the most trusted of them
    outsider_support: float = 0.0  # in place of `support`
    backing: float = 0.0  # grows with the trust in each further solver that gave it


def origin_of(candidate: Candidate, method: str) -> Origin | None:
    return next((origin for origin in candidate.origins if origin.method == method), None)


class Evidence:
    """On one test input."""

    def __init__(
        self, task: Task, test: int, candidates: Sequence[Candidate], likelihoods: Sequence[Likelihood] = ()
    ) -> None:
        self._task, self._test = task, test
        votes = [(one.grid, origin) for one in candidates if (origin := origin_of(one, NETWORK))]
        views = votes[0][1].views if votes else 0.0
        self._maturity, self._likelihood = views / (views + HALF_MATURE_VIEWS), likelihoods[test] if likelihoods else ()
        self._marginals: dict[tuple[int, ...], np.ndarray] = {}  # by shape, (cells, colours): shares of the votes
        for grid, origin in () if self._likelihood else votes:
            if grid.shape not in self._marginals:
                self._marginals[grid.shape] = np.zeros((grid.size, COLOURS))
            self._marginals[grid.shape][np.arange(grid.size), grid.ravel()] += origin.weight

    def features(self, candidate: Candidate) -> Features:
        network, program = origin_of(candidate, NETWORK), origin_of(candidate, SEARCH)
        found = {"oddity": math.log1p(oddity(self._task, self._test, candidate.grid))}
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
                "agreement": bool(network),
                **self._for_programs,
            }
        trusts = [origin.weight for origin in candidate.origins if origin.method not in OWN]
        if is_outside := 0 < len(trusts) == len(candidate.origins):
            found |= {"outsider": 1, "log_trust": math.log(max(trusts.pop(0), 1e-6) / USUAL_TRUST)}
        found["backing"] = sum(math.log1p(trust / BACKING_TRUST) for trust in trusts)
        if self._maturity:
            support = self._maturity * math.log((1 + USUAL_SURPRISE) / (1 + self._surprise(candidate.grid)))
            found["outsider_support" if is_outside else "support"] = support
        return Features(**found)

    @cached_property
    def _for_programs(self) -> dict[str, float]:
        demos, question = self._task.demos, self._task.test_inputs[self._test]
        changed = sum(np.count_nonzero(a != b) if a.shape == b.shape else b.size for a, b in demos)
        return {
            "log_demos": math.log(len(demos) / USUAL_DEMOS),
            "log_change": math.log((changed + 1) / sum(demo.input.size for demo in demos) / USUAL_CHANGE),
            "log_colours": math.log(np.count_nonzero(np.bincount(question.ravel())) / USUAL_COLOURS),
        }

    def _surprise(self, grid: Grid) -> float:
        """Minus the grid's log-likelihood. Where the network left none, each cell is drawn from its votes."""
        if self._likelihood:
            return surprise(self._likelihood, grid)
        marginals = self._marginals.get(grid.shape)
        shares = np.zeros(grid.size) if marginals is None else marginals[np.arange(grid.size), grid.ravel()]
        return -float(np.log((np.minimum(shares, 1) + UNSEEN_SHARE) / (1 + UNSEEN_SHARE)).sum())
