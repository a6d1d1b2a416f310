"""Other solvers of known worth, for a run to judge: one real, and some made up from the answers."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from solver.arc.submission import ATTEMPTS, Attempts, Submission, best_attempts
from solver.arc.tasks import COLOURS, Grid
from solver.methods.evidence import Features
from solver.methods.outsiders import Outsiders
from solver.methods.voting import DEMO, NETWORK, SEARCH, only, pool
from tools.calibrate.fitting import Poll

RIVAL = "rival"
# The share of the questions that each gets right among those that the run does, and among the others.
SKILLS = {"strong": (0.9, 0.5), "middling": (0.5, 0.2), "weak": (0.15, 0.03), "always wrong": (0.0, 0.0)}
SECOND_SHARE = 0.15  # of its right answers are second attempts


class Contest(NamedTuple):
    name: str
    own: list[Poll]
    submission: Submission
    trust: float
    together: list[Poll]


def contests(run: Sequence[Poll], model: Features) -> Iterator[Contest]:
    """The real one is the run's search, without its record, as a rival to its network."""
    rng = np.random.default_rng(0)
    for name, skill in SKILLS.items():
        yield _contest(name, run, {poll.exam.task.id: _made_up(poll, model, skill, rng) for poll in run}, model)
    copies = {exam.task.id: [_attempts(_near(x, rng), _near(x, rng)) for x in exam.answers] for exam, *_ in run}
    yield _contest("near-copies", run, copies, model)
    network, search = ([with_only(poll, [method]) for poll in run] for method in (NETWORK, SEARCH))
    if all(any(any(poll.pooled) for poll in polls) for polls in (network, search)):
        programs = {poll.exam.task.id: list(map(best_attempts, poll.ranked(model)[1])) for poll in search}
        yield _contest("search, to the network", network, programs, model)


def with_only(poll: Poll, methods: Sequence[str]) -> Poll:
    return poll._replace(pooled=[only(candidates, (*methods, DEMO)) for candidates in poll.pooled])


def _contest(name: str, own: Sequence[Poll], submission: Submission, model: Features) -> Contest:
    outsiders = Outsiders([poll.exam.task for poll in own], {RIVAL: submission})
    outsiders.check({poll.exam.task.id: poll.ranked(model)[1] for poll in own})
    votes = (zip(poll.pooled, outsiders.votes(poll.exam.task), strict=True) for poll in own)
    together = [poll._replace(pooled=list(map(pool, tests))) for poll, tests in zip(own, votes, strict=True)]
    return Contest(name, list(own), submission, outsiders.trusts[RIVAL], together)


def _made_up(poll: Poll, model: Features, skill: tuple[float, float], rng: np.random.Generator) -> list[Attempts]:
    """Half its wrong grids are near the answer, and half are mistakes that the run made too."""
    tests = []
    for ranked, answer in zip(poll.ranked(model)[1], poll.exam.answers, strict=True):
        wrong = [one.grid for one in ranked[:6] if not np.array_equal(one.grid, answer)]
        grids = [wrong[rng.integers(len(wrong))] if wrong and rng.random() < 0.5 else _near(answer, rng) for _ in "12"]
        is_hard = not (ranked and np.array_equal(ranked[0].grid, answer))
        if rng.random() < skill[is_hard]:
            grids[rng.random() < SECOND_SHARE] = answer
        tests.append(_attempts(*grids))
    return tests


def _near(answer: Grid, rng: np.random.Generator) -> Grid:
    """With up to three cells in another of its colours, if it has one."""
    grid, colours = answer.copy(), np.unique(answer) if np.ptp(answer) else np.arange(COLOURS)
    for cell in rng.integers(answer.size, size=rng.integers(1, 4)):
        grid.flat[cell] = rng.choice(colours[colours != answer.flat[cell]])
    return grid


def _attempts(*grids: Grid) -> Attempts:
    return {key: grid.tolist() for key, grid in zip(ATTEMPTS, grids, strict=True)}
