import numpy as np
import pytest

from solver import Pair
from solver.methods.tally import Tally

QUESTION = np.array([[1, 2, 3]], np.uint8)
LIKE, UNLIKE = QUESTION[:, ::-1], QUESTION  # the demo, whose output differs from its input


def tally_of(*votes, discount=0.3):
    tally = Tally([Pair(np.array([[4, 5]], np.uint8), np.array([[5, 4]], np.uint8)), Pair(LIKE, QUESTION)], QUESTION)
    for grid, weight in votes:
        tally.add(grid, weight, discount)
    return tally


@pytest.mark.parametrize(("discount", "first"), [(0.3, LIKE), (1.0, UNLIKE)])
def test_a_grid_that_is_unlike_the_demos_needs_more_votes(discount, first):
    leader, _ = tally_of((UNLIKE, 2), (LIKE, 1), discount=discount).candidates()
    assert np.array_equal(leader.grid, first)


@pytest.mark.parametrize(
    ("votes", "settled"),
    [([(LIKE, 10)], True), ([(LIKE, 9)], False), ([(LIKE, 10), (UNLIKE, 10)], False), ([(UNLIKE, 1e6)], False)],
)
def test_it_takes_enough_votes_for_one_grid_like_the_demos_to_settle(votes, settled):
    assert tally_of(*votes).is_settled() == settled
