"""Rules for a new size, read off the demos."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from solver.arc.tasks import MAX_SIDE
from solver.programs.counts import COUNTS
from solver.programs.language import Operation, Term
from solver.programs.program import Program
from solver.programs.scene import Scene

type Shapes = tuple[tuple[int, ...], ...]
SIZES_KEPT = 2


class Side(NamedTuple):
    """(times * the grid's own side, if `own`, * `factor`, if there is one, + plus) / parts"""

    times: int
    own: bool
    factor: Term | str | None  # a count in the input, or another side
    plus: int
    parts: int
    cost: float

    def of(self, shapes: np.ndarray, axis: int, inputs: Scene) -> np.ndarray:
        """For each of (G, 2) shapes; 0 where it is no whole number."""
        base = shapes[:, axis] ** self.own * _factor(self.factor, shapes, axis, inputs)
        sides, rest = np.divmod(self.times * base + self.plus, self.parts)
        return sides * (rest == 0)

    def words(self, name: str) -> str:
        if not self.times:
            return str(self.plus)
        factors = (self.times > 1 and self.times, self.own and f"its {name}", self.factor)
        text = " times ".join(map(str, filter(None, factors)))
        text = f"({text} {'+-'[self.plus < 0]} {abs(self.plus)})" if self.plus else text
        return f"1/{self.parts} of {text}" if self.parts > 1 else text


_ITSELF, _OTHER, _INPUT = "itself", "its other side", "the input's side"
_FACTORS: list[Term | str] = [_ITSELF, _OTHER, _INPUT, *COUNTS]


def _factor(factor: Term | str | None, shapes: np.ndarray, axis: int, inputs: Scene) -> np.ndarray:
    if isinstance(factor, str):
        return inputs.layout[:, 1 + axis] if factor == _INPUT else shapes[:, axis if factor == _ITSELF else 1 - axis]
    return np.ones(len(shapes), np.int64) if factor is None else inputs[factor]


class Size(NamedTuple):
    height: Side
    width: Side

    @property
    def cost(self) -> float:
        return self.height.cost + self.width.cost * (0.2 if self.height == self.width else 1)

    def of(self, scene: Scene) -> list[tuple[int, int]]:
        shapes = np.array(scene.shapes)
        return list(zip(*(side.of(shapes, axis, scene.inputs).tolist() for axis, side in enumerate(self)), strict=True))

    def operations(self) -> Iterator[Operation]:
        return (one for side in self if isinstance(side.factor, Term) for one in side.factor.operations())

    def __str__(self) -> str:
        return f"a size of {self.height.words('height')} by {self.width.words('width')}"


class SizeOf(NamedTuple):
    """That of what another program makes."""

    program: Program

    @property
    def cost(self) -> float:
        return self.program.cost

    def of(self, scene: Scene) -> Sequence[tuple[int, ...]]:
        other = self.program.run(scene.inputs)
        return other.shapes if other else [(0, 0)] * len(scene.grids)

    def operations(self) -> Iterator[Operation]:
        return self.program.operations()

    def __str__(self) -> str:
        return f"the size of another picture (take the input and {self.program})"


def _sides(shapes: np.ndarray, axis: int, wanted: np.ndarray, inputs: Scene) -> Iterator[Side]:
    own, side = int(shapes[0, axis]), int(wanted[0])
    yield Side(0, False, None, side, 1, 3 + 5 * (len(wanted) < 2))
    for times, parts in [(1, 1), *((k, 1) for k in range(2, 7)), *((1, k) for k in range(2, 7))]:
        plus = side * parts - own * times
        usual = plus == 1 - parts or (abs(plus) == times - 1 or abs(plus) == times + 1)
        if abs(plus) <= 6:
            yield Side(
                times, True, None, plus, parts, 1.3 * math.log2(times * parts) + (1.5 if usual else 4) * bool(plus)
            )
    for factor in _FACTORS:
        cost, value = 2.5 if isinstance(factor, str) else factor.cost + 1, int(_factor(factor, shapes, axis, inputs)[0])
        yield Side(1, True, factor, 0, 1, cost)
        for times in (1, 2):
            if abs(plus := side - times * value) <= 2:
                yield Side(times, False, factor, plus, 1, cost + 2 * (times > 1) + 3 * bool(plus))


def size_finder(inputs: Scene, wanted: Shapes) -> Callable[[Shapes], list[Size]]:
    """Gives the cheapest rules that take a scene's shapes to the `wanted` ones, and those of its tests to any."""

    @lru_cache(4096)
    def sizes(shapes: Shapes) -> list[Size]:
        table, goals, found = np.array(shapes), np.array(wanted), []
        for axis in range(2):
            fitting = []
            for side in _sides(table, axis, goals[:, axis], inputs):
                if not side.factor and any(
                    side.times * shape[axis] + side.plus != goal[axis] * side.parts
                    for shape, goal in zip(shapes, wanted, strict=False)
                ):
                    continue
                sides = side.of(table, axis, inputs).tolist()
                if sides[: len(goals)] == goals[:, axis].tolist() and 0 < min(sides) <= max(sides) <= MAX_SIDE:
                    fitting.append(side)
            found.append(fitting)
        by_result: dict[Any, Size] = {}
        for size in sorted((Size(one, other) for one in found[0] for other in found[1]), key=lambda size: size.cost)[
            :8
        ]:
            by_result.setdefault(tuple(side.of(table, axis, inputs).tobytes() for axis, side in enumerate(size)), size)
        return list(by_result.values())[:SIZES_KEPT]

    return sizes
