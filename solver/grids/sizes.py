"""What a task's demos say about the size of an output, given only the size of its input."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from solver.arc.tasks import MAX_SIDE

UNKNOWN = 0
HEADROOM = 1.34  # an output with no rule may outgrow its input by this much more than any demo did


class Line(NamedTuple):
    """output side = input side along `axis` * numerator / denominator + offset."""

    axis: int
    numerator: int
    denominator: int
    offset: int

    def apply(self, inputs: np.ndarray) -> np.ndarray:
        """(N, 2) input shapes -> (N,) sides, UNKNOWN where the result is no possible side."""
        side, remainder = np.divmod(inputs[:, self.axis] * self.numerator + self.offset, self.denominator)
        return np.where((remainder == 0) & (side >= 1) & (side <= MAX_SIDE), side, UNKNOWN)


@dataclass(frozen=True)
class SizeRule:
    """For height and for width: the lines that fit every demo, likeliest first, and the room to leave if none does."""

    lines: tuple[list[Line], list[Line]]
    growth: np.ndarray  # (2,) output side over input side, at most

    def hints(self, inputs: np.ndarray, choice: int = 0) -> np.ndarray:
        """(N, 2) input shapes -> (N, 2) expected output shapes, by each axis's `choice`-th line or else its last."""
        hints = np.full_like(inputs, UNKNOWN)
        for axis, lines in enumerate(self.lines):
            for line in lines[: choice + 1]:
                sides = line.apply(inputs)
                hints[:, axis] = np.where(sides == UNKNOWN, hints[:, axis], sides)
        return hints

    def frames(self, inputs: np.ndarray, hints: np.ndarray) -> np.ndarray:
        """(N, 2): the rectangles in which the answers are drawn. Each holds its input too."""
        room = np.minimum(np.ceil(inputs * self.growth), MAX_SIDE).astype(np.int64)
        return np.maximum(inputs, np.where(hints == UNKNOWN, room, hints))


def fit_size_rule(shapes: np.ndarray) -> SizeRule:
    """From the demos' (N, 4) shapes: input height and width, output height and width."""
    inputs, outputs = shapes[:, :2], shapes[:, 2:]
    growth = (outputs / inputs).max(axis=0)
    lines = _fit_lines(inputs, outputs[:, 0], axis=0), _fit_lines(inputs, outputs[:, 1], axis=1)
    return SizeRule(lines, np.where(growth > 1, growth * HEADROOM, 1))


def _fit_lines(inputs: np.ndarray, sides: np.ndarray, axis: int) -> list[Line]:
    if np.array_equal(inputs[:, axis], sides):
        return [Line(axis, 1, 1, 0)]
    own, other, side = int(inputs[0, axis]), int(inputs[0, 1 - axis]), int(sides[0])
    ratio, constant = Line(axis, side, own, 0), Line(axis, 0, 1, side)
    # Every candidate passes through the first demo. Halves and thirds may have separators between them.
    slopes = [(1, 1), (1, 2), (1, 3), (1, 4), (2, 1), (3, 1), (4, 1)]
    shifted = [Line(axis, up, down, side * down - own * up) for up, down in slopes]
    candidates = [ratio] if side % own == 0 or own % side == 0 else []
    candidates += [line for line in shifted if line.offset == 1 - line.denominator < 0]
    candidates += [constant, *(line for line in shifted if abs(line.offset) <= 4), ratio]
    candidates += [Line(1 - axis, side, other, 0), shifted[0]]
    return [line for line in dict.fromkeys(candidates) if np.array_equal(line.apply(inputs), sides)]
