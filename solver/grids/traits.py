"""What all of a task's demos have in common in size and colour, and how far an answer departs from that."""

from collections.abc import Sequence

import numpy as np

from solver.arc.tasks import COLOURS, Grid, Pair


def traits(question: Grid, answer: Grid) -> dict[str, object]:
    """A trait that is false says nothing: demos that are not symmetric do not forbid a symmetric answer."""
    before, after = _counts(question), _counts(answer)
    had, has, back = before > 0, after > 0, before.argmax()
    found: dict[str, object] = {
        "shape": answer.shape,
        "colours": has.tobytes(),
        "colours gained": (has & ~had).tobytes(),
        "colours lost": (had & ~has).tobytes(),
        "number of colours": int(has.sum()),
        "change in that number": int(has.sum() - had.sum()),
    }
    facts = {
        "differs from the input": not np.array_equal(question, answer),
        "is not blank": has.sum() > 1,
        "is square": answer.shape[0] == answer.shape[1],
        "keeps the shape": answer.shape == question.shape,
        "keeps each colour's count": np.array_equal(before, after),
        "keeps the figures' area": question.size - before[back] == answer.size - after[back],
        "mirrors across": np.array_equal(answer, answer[:, ::-1]),
        "mirrors down": np.array_equal(answer, answer[::-1]),
    }
    if answer.shape == question.shape:
        changed = question != answer
        replaced, painted = _counts(question[changed]), _counts(answer[changed])
        found |= {"colours replaced": (replaced > 0).tobytes(), "colours painted": (painted > 0).tobytes()}
        facts |= {"keeps the background": not replaced[back], "keeps the figures": replaced[back] == replaced.sum()}
    return found | {name: True for name, holds in facts.items() if holds}


def _counts(cells: np.ndarray) -> np.ndarray:
    return np.bincount(cells.ravel(), minlength=COLOURS)


class Expectations:
    """The traits that every demo has."""

    def __init__(self, demos: Sequence[Pair]) -> None:
        self._shared = set.intersection(*(set(traits(*demo).items()) for demo in demos))

    def broken(self, question: Grid, answer: Grid) -> list[str]:
        return sorted(name for name, _ in self._shared - traits(question, answer).items())
