"""An anytime search, cheapest first, on all of a task's grids at once.

It takes turns at two kinds of job. *Expanding* applies grid operations to the values found so far. *Stacking* takes a
value that has the outputs' sizes as a canvas, and paints rules over it. An unfinished stack is a new value.
"""

import heapq
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from solver.arc.tasks import Grid, Pair, Task
from solver.grids.jit import kernel
from solver.programs import algebra, cutouts, resizing
from solver.programs.language import NONE, OPERATIONS, Operation, Sort, Term
from solver.programs.layers import Breadth, Stack, Stacker
from solver.programs.parses import PARSES
from solver.programs.program import Layers, Program, picture
from solver.programs.scene import Scene

MAX_BITS, MARGIN_BITS = 160.0, 8.0  # of a program; and by how many it may be longer than the best that fits
MAX_BYTES = 400 << 20  # of the values that are kept
PICTURES, KEPT_STACKERS, KEPT_SOLUTIONS = 12, 2, 8
HALVING_BITS = 4.0  # what it is worth in a canvas that half as much is left to explain
BREADTHS = [
    Breadth(1, 0.8, 2, 0),
    Breadth(2, 0.6, 2, 6),
    Breadth(6, 0.4, 3, 9),
    Breadth(20, 0.25, 6, 9),
    Breadth(80, 0.15, 10, 9),
]
BREADTH_BITS = [0, 3, 9, 15, 22]
_LOGS = np.arange(1 << 18) * np.log2(np.arange(1 << 18) + 1e-9)


class Value(NamedTuple):
    program: Program
    scene: Scene
    rank: float  # the program's cost, less a part of that of rules which are known to be right


class Solution(NamedTuple):
    program: Program
    answers: list[Grid | None]
    fits: bool
    weight: float

    @property
    def bits(self) -> float:
        return self.program.cost


class Family(NamedTuple):
    """Grid operations that are tried together."""

    bits: float  # added to a value's rank, for the place of this job in the queue
    work: float  # of one term, on a thousand cells
    terms: Callable[[Scene], Iterable[Term]]
    keeps_shape: bool


def _listed(*operations: Operation) -> Callable[[Scene], Iterable[Term]]:
    terms = sorted((term for one in operations for term in one.terms), key=lambda term: term.cost)
    return lambda scene: terms


FAMILIES = [
    Family(3, 0.02, _listed(algebra.turn, algebra.commonest_back, algebra.fixed_back), True),
    Family(6, 0.02, _listed(algebra.erase, algebra.erase_extreme, algebra.swap, algebra.denoise), True),
    Family(8, 0.02, _listed(algebra.fall, algebra.fall_past, algebra.continue_lines), True),
    Family(8, 0.5, _listed(algebra.mend, algebra.complete, algebra.regularise, algebra.mend_patch), True),
    Family(2, 0.05, _listed(algebra.trim, algebra.peel, algebra.crop_changes), False),
    Family(
        4,
        0.05,
        _listed(algebra.compress, algebra.squeeze, algebra.join_panels, algebra.summarise_panels, algebra.unit),
        False,
    ),
    *(Family(5 + parse.cost, 0.08, lambda scene, parse=parse: cutouts.crops(scene, parse), False) for parse in PARSES),
    Family(10, 0.2, _listed(cutouts.gather, cutouts.pile), False),
    Family(13, 0.15, _listed(cutouts.line_up), False),
]
_RESIZES = [
    (one, arguments)
    for one in OPERATIONS.values()
    if one.sort is Sort.RESIZE
    for arguments in itertools.product(*one.choices[:-1])
]


@kernel
def _surprise(target: np.ndarray, one: np.ndarray, other: np.ndarray, logs: np.ndarray) -> float:
    """The bits that the target costs given two colours for each of its cells, the table's own included."""
    counts = np.zeros((NONE * NONE, NONE), np.int64)
    for cell in range(len(target)):
        counts[one[cell] * NONE + other[cell], target[cell]] += 1
    bits = 0.0
    for key in range(NONE * NONE):
        total = 0
        for colour in range(NONE):
            if counts[key, colour]:
                total += counts[key, colour]
                bits += (0.5 if colour == key // NONE or colour == key % NONE else 3.0) - logs[counts[key, colour]]
        bits += logs[total]
    return bits


def _cells(scene: Scene) -> np.ndarray:
    return np.frombuffer(scene.content, np.uint8)


class Search:
    def __init__(self, task: Task) -> None:
        self._outputs = [demo.output for demo in task.demos]
        self._inputs = Scene([*(demo.input for demo in task.demos), *task.test_inputs])
        goal = Scene(self._outputs)
        self._shapes, self._content, self._target = goal.shapes, goal.content, goal.cells
        self._sizes = resizing.size_finder(self._inputs, goal.shapes)
        self._same_size = self._has_size(self._inputs)
        self._seen: dict[int, float] = {}
        self._bytes, self._order = 0, itertools.count()
        self._queues: tuple[list[Any], list[Any]] = [], []  # of expanding and of stacking
        self._running: list[Iterator[None] | None] = [None, None]
        self._spent = [0.0, 0.0]
        self._canvases: list[Value] = []
        self._stackers: dict[int, Stacker] = {}
        self._room = [MAX_BITS]
        self._found: dict[Any, Program] = {}
        self._answers: dict[Any, list[Grid]] = {}
        self._found_at = math.inf
        self._add(Value(Program(), self._inputs, 0.0))

    @property
    def work(self) -> float:
        """So far, in units of about a millisecond on one core. It does not depend on the machine."""
        return sum(self._spent)

    @property
    def finished(self) -> bool:
        if not any(self._queues) and not any(self._running):
            return True
        return bool(self._found) and self.work > self._found_at + 2 ** (self._best / 4 + 2)

    @property
    def _best(self) -> float:
        return min((program.cost for program in self._found.values()), default=MAX_BITS)

    def step(self) -> None:
        """A slice of work."""
        ready = [kind for kind in range(2) if self._running[kind] or self._queues[kind]]
        if not ready:
            return
        kind = min(ready, key=lambda kind: self._spent[kind] * (3 if self._same_size and not kind else 1))
        if (job := self._running[kind]) is None:
            _, _, start, *arguments = heapq.heappop(self._queues[kind])
            job = self._running[kind] = start(self, *arguments)
        if next(job, True):
            self._running[kind] = None

    def solutions(self) -> list[Solution]:
        """The cheapest program that fits for each different set of answers, cheapest first."""
        ranked = sorted(self._found.items(), key=lambda item: item[1].cost)[:KEPT_SOLUTIONS]
        return [
            Solution(
                program,
                list(self._answers[key]),
                True,
                1.5 / (1 + 2 ** ((program.cost - 55) / 12)) * 2 ** ((self._best - program.cost) / 4),
            )
            for key, program in ranked
        ]

    def _has_size(self, scene: Scene) -> bool:
        return scene.shapes[: len(self._shapes)] == self._shapes

    def _push(self, kind: int, rank: float, *job: Any) -> None:
        heapq.heappush(self._queues[kind], (rank, next(self._order), *job))

    def _record(self, program: Program, scene: Scene) -> None:
        answers = list(scene.grids[len(self._shapes) :])
        key = tuple((grid.shape, grid.tobytes()) for grid in answers)
        if program.cost < self._best:
            self._found_at = self.work
        if key not in self._found or program.cost < self._found[key].cost:
            self._found[key], self._answers[key] = program, answers

    def _add(self, value: Value) -> None:
        program, scene, rank = value
        key = hash((scene.shapes, scene.backs, scene.content))
        if self._seen.get(key, math.inf) <= program.cost + 1e-6 or self._bytes > MAX_BYTES:
            return
        self._seen[key] = program.cost
        self._bytes += 2 * len(scene.content) + 200 * len(scene.grids) + 1500
        if has_size := self._has_size(scene):
            if scene.content.startswith(self._content):
                self._record(program, scene)
                return
            left = _surprise(self._target, _cells(scene), _cells(scene), _LOGS)
            self._canvases.append(value)
            self._push(1, rank + HALVING_BITS * math.log2(left + 1), Search._stack, value, 0, left)
        elif not (program.steps and isinstance(last := program.steps[-1], Term) and last.operation.sort is Sort.RESIZE):
            self._push(0, rank + 1.5, Search._resize, value)
        self._push(0, rank + 2, Search._expand, value, 0)

    def _expand(self, value: Value, index: int) -> Iterator[None]:
        """Apply the cheapest family that this value has not had, and queue the next."""
        program, scene, rank = value
        has_size = self._has_size(scene)
        ranked = _ranked_families(has_size, self._same_size)
        if index:
            bits, family = ranked[index - 1]
            if program.cost + bits - 4 > self._best + MARGIN_BITS:
                return
            yield from self._apply(
                value, family.terms(scene := scene.bare() if program.steps else scene), scene, family.work
            )
        if index < len(ranked):
            self._push(0, rank + ranked[index][0], Search._expand, value, index + 1)

    def _resize(self, value: Value) -> Iterator[None]:
        self._spent[0] += 0.1
        for size in self._sizes(value.scene.shapes):
            self._push(0, value.rank + size.cost + 1.5, Search._resize_to, value, size)
        yield

    def _resize_to(self, value: Value, size: resizing.Size) -> Iterator[None]:
        terms = [one(*arguments, size) for one, arguments in _RESIZES]
        if tiles := resizing.read_tiles(value.scene, self._outputs):
            terms.append(resizing.mosaic(tiles, size))
        yield from self._apply(value, terms, value.scene, 0.05)

    def _apply(self, value: Value, terms: Iterable[Term], scene: Scene, work: float) -> Iterator[None]:
        work *= 0.5 + len(scene.content) / 2000
        for term in terms:
            made = term.operation.kernel(scene, *term.arguments)
            self._spent[0] += 0.01 if made is None else work
            if made is not None:
                program = value.program.then(term)
                self._add(Value(program, made, value.rank + program.cost - value.program.cost))
                yield

    def _stack(self, value: Value, level: int, left: float) -> Iterator[None]:
        program, _, rank = value
        self._room[0] = min(self._best + MARGIN_BITS, MAX_BITS) - program.cost
        if self._room[0] < 5:
            return
        stacker, before = self._stacker(value, level)
        for stack in stacker.stacks(BREADTHS[level], self._room):
            if stack and not stack.left:
                self._record(program.then(stack.layers), self._painted(stacker, stack))
                self._room[0] = min(self._best + MARGIN_BITS, MAX_BITS) - program.cost
            elif stack and len(stack.rules) <= 3 and stacker.outlook(stack) < 100:
                self._add(Value(program.then(stack.layers), self._painted(stacker, stack), rank + 1 + stack.cost / 4))
            elif not stack:
                self._spent[1] += stacker.work - before
                before = stacker.work
                yield
        if level + 1 < len(BREADTHS):
            rank += BREADTH_BITS[level + 1] + HALVING_BITS * math.log2(left + 1)
            self._push(1, rank, Search._stack, value, level + 1, left)

    def _painted(self, stacker: Stacker, stack: Stack) -> Scene:
        return stacker.canvas.with_cells(np.where(stack.painted == NONE, stacker.canvas.cells, stack.painted))

    def _stacker(self, value: Value, level: int) -> tuple[Stacker, float]:
        """With the work that it has been charged for."""
        if level == 1 and (stacker := self._stackers.get(id(value))):
            return stacker, stacker.work
        canvas, cells = value.scene.bare(), _cells(value.scene)
        others = [other for other in self._canvases[:600] if other.scene.shapes == canvas.shapes and other is not value]
        others = [other for other in others if not any(isinstance(step, Layers) for step in other.program.steps)]
        others.sort(
            key=lambda other: (
                other.rank
                + 2 * HALVING_BITS * math.log2(1 + _surprise(self._target, cells, _cells(other.scene), _LOGS))
            )
        )
        self._spent[1] += 0.006 * len(others)
        pictures = [picture(other.program) for other in others[:PICTURES]]
        for term, other in zip(pictures, others, strict=False):
            canvas[term] = _cells(other.scene).astype(np.int64)
        self._stackers[id(value)] = stacker = Stacker(canvas, self._target, len(self._shapes), pictures)
        if len(self._stackers) > KEPT_STACKERS:
            del self._stackers[next(iter(self._stackers))]
        return stacker, 0.0


@cache
def _ranked_families(has_size: bool, same_size: bool) -> list[tuple[float, Family]]:
    """What changes the size is less promising once the size is right, and what keeps it less so until then."""
    extra = {True: 0 if same_size else 2, False: 7 if same_size else 4 * has_size}
    return sorted(((family.bits + extra[family.keeps_shape], family) for family in FAMILIES), key=lambda item: item[0])


def warm_up() -> None:
    """Compile or load every kernel."""
    grid = np.zeros((7, 7), np.uint8)
    grid[1:3, 1:3], grid[5, 4:6] = 1, 2
    search = Search(Task("warm-up", (Pair(grid, np.roll(grid, 9) + grid // 2),), (grid,)))
    for family in FAMILIES:
        for term in family.terms(search._inputs):
            search._inputs[term]
    for _ in search._stack(search._canvases[0], 1, 0.0):
        pass
