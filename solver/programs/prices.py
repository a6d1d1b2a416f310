"""What terms cost a program, given those that it has used already."""

from collections.abc import Iterable, Sequence

import numpy as np

from solver.programs.language import Sort, Term

SAME_TERM, SAME_OPERATION = 0.25, 0.6
NOTHING_USED = np.zeros(0, np.int64)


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
        if not len(used):
            return self.costs
        itself, operation = used.take(used.searchsorted(self._keys), mode="clip") == self._keys
        return self.costs * np.where(itself, SAME_TERM, np.where(operation, SAME_OPERATION, 1))


def _keys(term: Term) -> tuple[int, int]:
    """An object's attribute counts as one whether a cell or the object is asked.

    A term that is composed of any others has the same operation only if they have too.
    """
    while term.operation.kind is None and all(one.operation.sort is Sort.PARSE for one in term.arguments[:-1]):
        term = term.arguments[-1]
    return hash(term), term.operation.number if all(term.operation.choices) else hash(tuple(term.operations()))


def mark_used(used: np.ndarray, terms: Iterable[Term]) -> np.ndarray:
    return np.sort(np.append(used, [key for term in terms for key in _keys(term)]))
