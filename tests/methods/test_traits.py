import numpy as np
import pytest

from solver import Pair
from solver.grids.traits import Expectations


def grid(text):
    return np.array([[int(cell) for cell in row] for row in text.split()], np.uint8)


# Grey (5) is painted red (2), and all else stays.
RECOLOURED = Expectations([Pair(grid("050 001"), grid("020 001")), Pair(grid("5500 0030"), grid("2200 0030"))])


@pytest.mark.parametrize(
    ("answer", "broken"),
    [
        ("0002 4000 0000", []),
        ("0002 4200 0000", ["colours replaced", "keeps the background", "keeps the figures' area"]),
        ("0007 4000 0000", ["colours gained", "colours painted"]),
        ("0002 4000", ["colours painted", "colours replaced", "keeps the background", "keeps the shape"]),
    ],
)
def test_an_answer_breaks_only_what_every_demo_keeps(answer, broken):
    assert RECOLOURED.broken(grid("0005 4000 0000"), grid(answer)) == broken


def test_an_unchanged_input_is_suspect():
    assert "differs from the input" in RECOLOURED.broken(grid("0005 4000"), grid("0005 4000"))


def test_a_trait_that_no_demo_has_is_not_forbidden():
    assert RECOLOURED.broken(grid("050 040 000"), grid("020 040 000")) == []  # square, and its own mirror image


def test_no_demo_breaks_the_expectations_that_it_sets():
    rng = np.random.default_rng(0)
    for _ in range(200):
        grids = [rng.integers(rng.integers(1, 11), size=rng.integers(1, 4, 2), dtype=np.uint8) for _ in range(4)]
        demos = [Pair(*grids[:2]), Pair(*grids[2:])]
        assert [Expectations(demos).broken(*demo) for demo in demos] == [[], []]
