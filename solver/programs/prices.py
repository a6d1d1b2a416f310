"""What terms cost a program, given those that it has used already."""

from collections.abc import Iterable, Sequence

import numpy as np

from solver.programs.language import Term

SAME_TERM, SAME_OPERATION = 0.25, 0.6
USED = 2048  # the length of a record of what a program has used
_numbers: dict[Term, int] = {}


class Prices:
    """The costs of a list of terms. One costs less once a program has used its operation, and less still itself."""

    def __init__(self, terms: Sequence[Term]) -> None:
        self.terms = list(terms)
        self.kinds = np.array([term.kind for term in terms], np.int64)
        self.costs = np.array([term.cost for term in terms], float)
        self._keys = np.array([_keys(term) for term in terms], np.int64).reshape(-1, 2).T

    def __add__(self, other: "Prices") -> "Prices":
        both = Prices([])
        both.terms, both._keys = self.terms + other.terms, np.hstack([self._keys, other._keys])
        both.kinds, both.costs = np.append(self.kinds, other.kinds), np.append(self.costs, other.costs)
        return both

    def after(self, used: np.ndarray) -> np.ndarray:
        """`used` is as `mark_used` leaves it."""
        return self.costs * np.where(used[self._keys[0]], SAME_TERM, np.where(used[self._keys[1]], SAME_OPERATION, 1))


def _keys(term: Term) -> tuple[int, int]:
    """An object's attribute counts as one whether a cell or the object is asked."""
    while term.operation.kind is None:
        term = term.arguments[-1]
    if term not in _numbers and len(term.arguments) == 1 and not isinstance(term.arguments[0], int | str | Term):
        return USED - 1, term.operation.number  # there is no end to terms that hold programs
    return _numbers.setdefault(term, 512 + len(_numbers)), term.operation.number


def mark_used(used: np.ndarray, terms: Iterable[Term]) -> np.ndarray:
    used = used.copy()
    used[[key for term in terms for key in _keys(term)]] = True
    used[-1] = False
    return used
