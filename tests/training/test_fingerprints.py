import numpy as np

from solver import Pair
from solver.arc.pairs import PairTable
from solver.training.fingerprints import fingerprints
from tests.helpers import random_grid
from tools.plain.answers import canonical, plain_view


def test_fingerprints_are_equal_exactly_when_pairs_are_equal_up_to_symmetry_and_colour():
    rng = np.random.default_rng(0)
    pairs = [Pair(random_grid(rng, side), random_grid(rng, side)) for side in (2, 3, 9) for _ in range(150)]
    for pair in pairs[::3]:
        colours, symmetry = rng.permutation(10).astype(np.uint8), rng.integers(8)
        pairs.append(Pair(*(colours[plain_view(grid, symmetry)] for grid in pair)))
    hashes, forms = fingerprints(PairTable.from_groups([("t", pairs)])).tolist(), list(map(canonical, pairs))
    assert len(set(hashes)) == len(set(forms)) == len(set(zip(hashes, forms, strict=True))) <= 450
