"""The methods together, with a search and a network that only pretend, on a clock of their own."""

from types import SimpleNamespace

import numpy as np
import pytest

from solver import Candidate, Origin, Pair, Task
from solver.methods import ensemble, mixing
from solver.methods.ensemble import run_methods
from solver.methods.interface import Allowance, Assignment, Findings, Method, Reach, Watcher, Work
from solver.methods.search import SearchMethod
from solver.methods.voting import credited, vote
from solver.programs import REVISION

SLICE_SECONDS = 0.01
GRID = np.array([[1, 2, 3]], np.uint8)
TASK = Task("t", (Pair(GRID + 3, GRID[:, [1, 0, 2]] + 3), Pair(GRID + 6, GRID[:, ::-1] + 6)), (GRID,))
ONE, TWO, THREE = GRID[:, ::-1], GRID[:, [1, 0, 2]], GRID[:, [2, 0, 1]]  # all are like the demos

pytestmark = pytest.mark.usefixtures("fixed_vote")


def solution(grid, bits, words="Turn it."):
    return SimpleNamespace(answers=[grid], bits=bits, fits=True, program=SimpleNamespace(describe=lambda: [words]))


@pytest.fixture
def solve(monkeypatch):
    """Gives each task's findings. The network claims a second for each second that it is allowed."""
    now = [0.0]
    monkeypatch.setattr(ensemble.time, "monotonic", lambda: now[0])

    def run(allowance, solutions=(), votes=(), needs=np.inf, tasks=1, network=True, watcher=None, reached=()):
        class Search:
            def __init__(self, task):
                self.work, self.finished = 0.0, False

            def step(self):
                now[0], self.work = now[0] + SLICE_SECONDS, self.work + 1000 * SLICE_SECONDS
                self.finished = self.work >= 1000 * needs

            def solutions(self):
                return list(solutions)

        class Network(Method):
            name = "network"

            def propose(self, assignment, watcher):
                candidates = credited(vote([grid for grid, _ in votes], [n for _, n in votes]), self.name, 50)
                return [Findings([candidates], Work(1, 1, (assignment.allowance.seconds or 0) / tasks))] * tasks

        methods = [SearchMethod(Search), *[Network()] * network]
        return run_methods(methods, Assignment([TASK] * tasks, allowance, reached=reached), watcher or Watcher())

    return run


@pytest.mark.parametrize("tasks", [1, 3])
@pytest.mark.parametrize(
    ("seconds", "needs", "network", "searching", "training"),
    [
        (1, 99, True, 1, 0),
        (1.6, 99, True, 1.6, 0),
        (20, 99, True, 6.4, 13.6),
        (1, 0.1, True, 0.1, 0),
        (2, 0.1, True, 0.1, 1.9),
        (9, 99, False, 9, 0),
    ],
)
def test_the_search_goes_first_and_the_network_gets_the_rest(
    solve, tasks, seconds, needs, network, searching, training
):
    for _, work, *_ in solve(Allowance(seconds * tasks), needs=needs, tasks=tasks, network=network):
        assert (work.search_seconds, work.seconds - work.search_seconds) == pytest.approx(
            (searching, training), abs=0.03
        )
        assert bool(work.steps) == bool(training)


@pytest.mark.parametrize("steps", [0, 7])
def test_steps_give_each_task_a_fixed_amount_of_search_with_a_beat_for_each_slice(solve, steps):
    watcher, beats = Watcher(), []
    watcher.beat = lambda: beats.append(None)
    found = solve(Allowance(steps=2 * steps), tasks=2, watcher=watcher)
    assert [one.work.search_work for one in found] == [steps * mixing.WORK_PER_STEP] * 2
    assert len(beats) == sum(one.work.search_work for one in found) / (1000 * SLICE_SECONDS)


@pytest.mark.parametrize(
    ("allowance", "reach", "searches"),
    [
        (Allowance(20), Reach(REVISION, False, 6000, 6), False),
        (Allowance(60), Reach(REVISION, False, 4000, 4), True),
        (Allowance(60), Reach(REVISION, True, 100, 0.1), False),
        (Allowance(20), Reach(REVISION - 1, True, 4000, 4), True),
        (Allowance(steps=10), Reach(REVISION, False, 100, 9), False),
        (Allowance(steps=20), Reach(REVISION, False, 100, 9), True),
    ],
)
def test_a_search_that_would_only_repeat_itself_leaves_its_time_to_the_network(solve, allowance, reach, searches):
    [found] = solve(allowance, reached=[reach])
    assert found.work.seconds == pytest.approx(allowance.seconds or found.work.search_seconds)
    assert (found.reach.work > reach.work or reach.revision < found.reach.revision) == searches
    assert bool(found.work.search_work) == searches


def test_the_networks_votes_choose_among_programs_and_each_candidate_says_who_gave_it(solve):
    solutions = [solution(ONE, 30, "Best."), solution(TWO, 34), solution(ONE, 35, "Longer."), solution(None, 36)]
    [([ranked], *_)] = solve(Allowance(steps=1), solutions, [(THREE, 1), (TWO, 3)])
    assert ranked[0].grid.tolist() == TWO.tolist()
    assert {str(one.grid): one.origins for one in ranked} == {
        str(TWO): (Origin("network", 0.75, views=50), Origin("search", 1 / 3, ("Turn it.",), True, 34)),
        str(ONE): (Origin("search", 2 / 3, ("Best.",), True, 30),),
        str(THREE): (Origin("network", 0.25, views=50),),
    }


def test_a_program_whose_grid_is_unlike_the_demos_counts_for_less(solve):
    [([[first, _]], *_)] = solve(Allowance(steps=1), [solution(GRID, 30), solution(ONE, 30)])
    assert first.grid.tolist() == ONE.tolist()


@pytest.mark.parametrize(("bits", "may_settle", "trains"), [(8, True, False), (8, False, True), (90, True, True)])
def test_a_very_short_program_saves_the_networks_time(solve, monkeypatch, bits, may_settle, trains):
    monkeypatch.setattr(mixing, "SETTLED_CONFIDENCE", 0.7)  # these demos are too few for more
    [(_, work, *_)] = solve(Allowance(20, may_settle=may_settle), [solution(ONE, bits)], needs=0.1)
    assert bool(work.steps) == trains


@pytest.mark.parametrize(("share", "bits", "settles"), [(0.9, 10, True), (0.05, 10, False), (0.9, 120, False)])
def test_neither_a_weak_leader_nor_a_long_program_settles_a_task(solve, share, bits, settles):
    [([programs], *_)] = solve(Allowance(steps=1), [solution(ONE, bits)], network=False)
    assert mixing.agrees(Candidate(ONE, share), programs) == settles
