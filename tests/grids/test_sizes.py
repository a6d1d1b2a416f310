import numpy as np
import pytest

from solver.grids.sizes import UNKNOWN, fit_size_rule


@pytest.mark.parametrize(
    ("demos", "test_input", "expected"),
    [
        ([(3, 3, 3, 3), (3, 3, 3, 3)], (7, 9), (7, 9)),
        ([(3, 3, 9, 6), (3, 3, 9, 6)], (4, 5), (12, 10)),
        ([(10, 12, 3, 3), (14, 9, 3, 3)], (20, 20), (3, 3)),
        ([(9, 4, 4, 4), (9, 4, 4, 4)], (13, 5), (6, 5)),  # two halves and a separator
        ([(3, 4, 5, 6), (6, 7, 8, 9)], (10, 2), (12, 4)),
        ([(3, 7, 7, 3), (8, 2, 2, 8), (4, 5, 5, 4)], (6, 9), (9, 6)),
        ([(10, 10, 3, 10), (10, 12, 5, 12)], (10, 8), (UNKNOWN, 8)),
        ([(3, 3, 9, 9), (4, 4, 12, 12)], (11, 10), (UNKNOWN, 30)),  # no grid has 33 rows
    ],
)
def test_the_likeliest_rule(demos, test_input, expected):
    assert tuple(fit_size_rule(np.array(demos)).hints(np.array([test_input]))[0]) == expected


def test_a_second_rule_is_offered_where_the_demos_cannot_tell():
    rule = fit_size_rule(np.array([(6, 6, 3, 3)] * 2))
    assert [rule.hints(np.array([(8, 8)]), choice).tolist() for choice in (0, 1)] == [[[4, 4]], [[3, 3]]]


def test_a_frame_holds_the_input_and_output_of_every_demo():
    rng = np.random.default_rng(0)
    for _ in range(500):
        shapes = rng.integers(1, rng.choice([4, 31]), (rng.integers(1, 4), 4))
        rule, inputs = fit_size_rule(shapes), shapes[:, :2]
        for choice in (0, 1):
            hints = rule.hints(inputs, choice)
            frames = rule.frames(inputs, hints)
            assert ((hints == UNKNOWN) | (hints == shapes[:, 2:])).all()
            assert ((frames >= inputs) & (frames >= shapes[:, 2:]) & (frames <= 30)).all()
