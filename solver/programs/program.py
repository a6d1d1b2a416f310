"""Programs: steps that change the whole grid, and layers of rules."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from solver.arc.tasks import Grid
from solver.programs.language import NONE, Kind, Operation, Sort, Term, operation
from solver.programs.rules import Rule
from solver.programs.scene import Scene

AGAIN_BITS = 2.0  # more for layers that are painted over the result of others
MAX_ROUNDS = 90  # of layers that read their own result


class Shift(NamedTuple):
    down: int
    right: int

    @property
    def cost(self) -> float:
        return 0.7 * (abs(self.down) + abs(self.right))

    def __str__(self) -> str:
        ways = (self.down, "down" if self.down > 0 else "up"), (self.right, "right" if self.right > 0 else "left")
        return " and ".join(f"{abs(steps)} {way}" for steps, way in ways if steps)


@operation(Sort.CELL, 5, "the colour that ends up {}", (), kind=Kind.COLOUR)
def grown(scene: Scene, shift: Shift) -> np.ndarray:
    """At first, that of the canvas. `Layers` then puts its own result in."""
    return scene.at(scene.row + shift.down, scene.col + shift.right)


def _growing(terms: Iterable[Any]) -> Iterator[Term]:
    for term in terms:
        if isinstance(term, Term):
            yield from [term] if term.operation is grown else _growing(term.arguments)


class Layers(NamedTuple):
    """Rules that all read the same scene. The first is painted on top."""

    rules: tuple[Rule, ...]
    cost: float

    def drafts(self, scene: Scene) -> Iterator[Scene]:
        """After each rule, from the lowest."""
        if reads := [term for rule in self.rules for term in _growing(rule.terms())]:
            scene = scene.with_backs(scene.backs)
            self._grow(scene, reads)
        yield from self._drafts(scene)

    def _grow(self, scene: Scene, reads: list[Term]) -> None:
        """Paint again and again, until the scene has what the rules read of their own result."""
        last = scene
        for _ in range(MAX_ROUNDS):
            *_, result = self._drafts(scene)
            if result.content == last.content:
                break
            last = result
            for rule in self.rules:
                scene.forget(term for term in rule.terms() if any(_growing([term])))
            for term in reads:
                scene[term] = result[term]

    def _drafts(self, scene: Scene) -> Iterator[Scene]:
        cells = scene.cells
        for rule in reversed(self.rules):
            painted = rule.paint(scene)
            cells = np.where(painted == NONE, cells, painted)
            yield scene.with_cells(cells)

    def operations(self) -> Iterator[Operation]:
        return (one for rule in self.rules for term in rule.terms() for one in term.operations())


class Program(NamedTuple):
    steps: tuple[Term | Layers, ...] = ()
    cost: float = 0.0  # its description length, in bits
    frame: Term | None = None  # within which the steps are taken

    def then(self, step: Term | Layers) -> "Program":
        again = isinstance(step, Layers) and any(isinstance(earlier, Layers) for earlier in self.steps)
        return Program((*self.steps, step), self.cost + step.cost + AGAIN_BITS * again)

    def scenes(self, scene: Scene) -> Iterator[Scene]:
        """After each step and each rule. It ends early at one that does not apply."""
        if self.frame:
            if frame := scene[self.frame]:
                inner = [first := frame.enter(scene.grids), *Program(self.steps).scenes(first)]
                yield from inner
                if len(inner) > Program(self.steps).length and (last := frame.leave(inner[-1].grids)):
                    yield last
            return
        for step in self.steps:
            if isinstance(step, Layers):
                yield from (drafts := list(step.drafts(scene)))
                scene = drafts[-1]
            elif (following := scene[step]) is None:
                return
            else:
                yield (scene := following)

    @property
    def length(self) -> int:
        return sum(len(step.rules) if isinstance(step, Layers) else 1 for step in self.steps) + 2 * bool(self.frame)

    def run(self, scene: Scene) -> Scene | None:
        scenes = [scene, *self.scenes(scene)]
        return scenes[-1] if len(scenes) > self.length else None

    def trace(self, grid: Grid) -> list[Grid]:
        """The grid after each line of `describe`."""
        return [scene.grids[0] for scene in self.scenes(Scene([grid]))] if self.length else [grid]

    def describe(self) -> list[str]:
        lines = []
        for step in filter(None, (self.frame, *self.steps)):
            if isinstance(step, Layers):
                lowest, *others = map(str, reversed(step.rules))
                lines += [lowest, *(f"Over that, from the same grid, {text[0].lower()}{text[1:]}" for text in others)]
            else:
                lines.append(str(step)[0].upper() + str(step)[1:])
        return [f"{line}." for line in lines + ["Undo the first step"] * bool(self.frame)] or [
            "Leave the input as it is."
        ]

    def operations(self) -> Iterator[Operation]:
        return (one for step in filter(None, (self.frame, *self.steps)) for one in step.operations())

    def __str__(self) -> str:
        return ", then ".join(line[0].lower() + line[1:-1] for line in self.describe())


@operation(Sort.CELL, 2, "its colour in another picture (take the input and {})", (), kind=Kind.COLOUR)
def picture(scene: Scene, program: Program) -> np.ndarray:
    other = program.run(scene.inputs)
    return other.cells if other and other.shapes == scene.shapes else np.full(len(scene.cells), NONE)
