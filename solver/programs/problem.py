"""The search within one frame. It has three kinds of job.

*Expanding* applies grid operations to the values found so far. *Stacking* takes a value that has the outputs' sizes as
a canvas, and paints rules over it. An unfinished stack is a new value. *Extending* stacks in the extended language.
"""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from solver.grids.jit import kernel
from solver.programs import resizing
from solver.programs.agenda import Agenda, Lane, Solution
from solver.programs.breadths import BREADTHS, EXTENSIONS, GROWTH, GROWTH_BITS
from solver.programs.cell_rules import basic_table
from solver.programs.extended.growth import growth_stacker
from solver.programs.extended.stacking import ExtendedStacker
from solver.programs.families import ranked_families
from solver.programs.frames import Frame
from solver.programs.language import NONE, OPERATIONS, STRAIGHT, Sort, Term
from solver.programs.layers import Breadth, Stack, Stacker
from solver.programs.program import Layers, Program, picture
from solver.programs.scene import Scene
from solver.programs.sizes import Size, SizeOf, size_finder

PICTURES, CANDIDATE_PICTURES, RESIZED_AGAIN = 12, 400, 200
MAX_EXTENDED_CELLS = 20_000  # in all grids
HALVING_BITS = 3.0  # what it is worth in a canvas that half as much is left to explain
STEP_BITS = 2.5  # added to a value's rank with each step
UNFINISHED_BITS, WRONG_CELL_BITS = 20.0, 6.0  # of a program that leaves a few cells wrong
_RESIZES = [
    (one, arguments)
    for one in OPERATIONS.values()
    if one.sort is Sort.RESIZE
    for arguments in itertools.product(*one.choices[:-1])
]
_LOGS = np.arange(1 << 17) * np.log2(np.arange(1 << 17) + 1e-9)


class Value(NamedTuple):
    program: Program
    scene: Scene
    rank: float  # the program's cost, less a part of that of rules which are known to be right

    @property
    def cells(self) -> np.ndarray:
        return np.frombuffer(self.scene.content, np.uint8)

    @property
    def is_painted(self) -> bool:
        return any(isinstance(step, Layers) for step in self.program.steps)

    def fresh_scene(self) -> Scene:
        """To compute on, so that the value stays small."""
        return self.scene.with_backs(self.scene.backs) if self.program.steps else self.scene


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


class Problem:
    def __init__(self, agenda: Agenda, inputs: Scene, outputs: Scene, frame: tuple[Term, Frame] | None = None) -> None:
        """`inputs` has the demos' and then the tests'. Both it and `outputs` are within the frame already."""
        self._agenda, self._inputs, self._outputs, self._frame = agenda, inputs, outputs, frame
        self._goal = outputs.cells, len(outputs.grids)
        self._frame_bits = frame[0].cost if frame else 0.0
        self._sizes = size_finder(inputs, outputs.shapes)
        self._began_with_size = self._has_size(inputs)
        self._borrowed_size: SizeOf | None = None
        self._seen: dict[int, float] = {}
        self._canvases: list[Value] = []
        self._unsized: list[Value] = []
        self._stacker: tuple[Value, Stacker] | None = None  # the last
        self._add(Value(Program(), inputs, self._frame_bits + STEP_BITS * bool(frame)))

    def _has_size(self, scene: Scene) -> bool:
        return scene.shapes[: len(self._outputs.grids)] == self._outputs.shapes

    def _release(self, scene: Scene) -> None:
        if scene is not self._inputs:
            scene.forget()

    def _room(self, value: Value) -> float:
        return self._agenda.limit - self._frame_bits - value.program.cost

    def _doubt(self, value: Value, other: Value) -> float:
        return HALVING_BITS * math.log2(1 + _surprise(self._outputs.cells, value.cells, other.cells, _LOGS))

    def _record(self, program: Program, scene: Scene | None, wrong_cells: int = 0) -> None:
        if self._frame and scene:
            scene = self._frame[1].leave(scene.grids)
            program = Program(program.steps, program.cost + self._frame_bits, self._frame[0])
        if scene:
            bits = program.cost + UNFINISHED_BITS * bool(wrong_cells) + WRONG_CELL_BITS * wrong_cells
            self._agenda.record(Solution(program, scene.grids[len(self._outputs.grids) :], bits, not wrong_cells))

    def _add(self, value: Value) -> None:
        (program, scene, rank), agenda = value, self._agenda
        key = hash((scene.shapes, scene.backs, scene.content))
        if self._seen.get(key, math.inf) <= program.cost + 1e-6:
            return
        if (has_size := self._has_size(scene)) and scene.content.startswith(self._outputs.content):
            self._record(program, scene)
            return
        if agenda.free_bytes < 0:
            return
        self._seen[key] = program.cost
        agenda.free_bytes -= 2 * len(scene.content) + 600 * len(scene.grids) + 2000
        if not has_size:
            self._unsized += [value] * (len(self._unsized) < RESIZED_AGAIN)
            agenda.push(Lane.EXPANDING, rank, self._resize, value)
        else:
            self._canvases += [value] * (len(self._canvases) < CANDIDATE_PICTURES and not value.is_painted)
            agenda.push(Lane.STACKING, rank + (doubt := self._doubt(value, value)), self._stack, value, 0)
            if len(scene.content) <= MAX_EXTENDED_CELLS:
                agenda.push(Lane.EXTENDING, rank + doubt + program.cost / 2, self._extend, value, 0)
                agenda.push(Lane.EXTENDING, rank + doubt + program.cost + GROWTH_BITS, self._grow, value)
            if not (self._borrowed_size or self._began_with_size or self._sizes(self._inputs.shapes)):
                self._borrowed_size = size = SizeOf(program)
                for other in self._unsized:
                    agenda.push(Lane.EXPANDING, other.rank + size.cost / 2, self._resize_to, other, size)
        agenda.push(Lane.EXPANDING, rank + 2, self._expand, value, 0)

    def _expand(self, value: Value, index: int) -> Iterator[float]:
        """Apply one family, and queue the next."""
        families = ranked_families(self._has_size(value.scene), self._began_with_size)
        if index:
            family, scene = families[index - 1], value.fresh_scene()
            if family.bits - 4 > self._room(value):
                return
            yield family.start_work
            yield from self._apply(value, family.terms(scene, self._outputs), scene, family.work)
            self._release(scene)
        if index < len(families):
            self._agenda.push(Lane.EXPANDING, value.rank + families[index].bits, self._expand, value, index + 1)

    def _resize(self, value: Value) -> Iterator[float]:
        for size in self._sizes(value.scene.shapes):
            self._agenda.push(Lane.EXPANDING, value.rank + size.cost + 1, self._resize_to, value, size)
        if borrowed := self._borrowed_size:
            self._agenda.push(Lane.EXPANDING, value.rank + borrowed.cost / 2, self._resize_to, value, borrowed)
        yield 0.15

    def _resize_to(self, value: Value, size: Size | SizeOf) -> Iterator[float]:
        terms = [one(*arguments, size) for one, arguments in _RESIZES]
        if tiles := resizing.read_tiles(value.scene, self._outputs.grids):
            terms.append(resizing.mosaic(tiles, size))
        yield from self._apply(value, terms, value.fresh_scene(), 0.1)

    def _apply(self, value: Value, terms: Iterable[Term], scene: Scene, work: float) -> Iterator[float]:
        work *= 0.6 + len(scene.content) / 2500
        for term in terms:
            if (made := term.operation.kernel(scene, *term.arguments)) is not None:
                program = value.program.then(term)
                self._add(Value(program, made, value.rank + STEP_BITS + program.cost - value.program.cost))
            yield work if made else 0.02

    def _stack(self, value: Value, level: int) -> Iterator[float]:
        if self._room(value) < 5:
            return
        if level == 1 and self._stacker and self._stacker[0] is value:
            stacker = self._stacker[1]
        else:
            if self._stacker:
                self._release(self._stacker[1].canvas)
            canvas = value.fresh_scene()
            self._stacker = (
                value,
                (stacker := Stacker(canvas, *self._goal, basic_table(canvas, self._pictures(value, canvas)))),
            )
        yield from self._paint(value, stacker, BREADTHS[level][1])
        if level + 1 < len(BREADTHS):
            rank = value.rank + BREADTHS[level + 1][0] + self._doubt(value, value)
            self._agenda.push(Lane.STACKING, rank, self._stack, value, level + 1)

    def _extend(self, value: Value, level: int) -> Iterator[float]:
        if self._room(value) < 10:
            return
        canvas, (_, breadth, screen) = value.scene.with_backs(value.scene.backs), EXTENSIONS[level]
        stacker = ExtendedStacker(canvas, *self._goal, self._pictures(value, canvas), screen)
        yield from self._paint(value, stacker, breadth)
        for layers in () if level else stacker.underlays():
            [scene] = layers.drafts(canvas)
            self._add(Value(value.program.then(layers), scene, value.rank + STEP_BITS + layers.cost / 4))
        canvas.forget()
        if level + 1 < len(EXTENSIONS):
            rank = value.rank + EXTENSIONS[level + 1][0] + self._doubt(value, value) + value.program.cost / 2
            self._agenda.push(Lane.EXTENDING, rank, self._extend, value, level + 1)

    def _grow(self, value: Value) -> Iterator[float]:
        canvas = value.scene.with_backs(value.scene.backs)
        for way in STRAIGHT if self._room(value) >= 10 else ():
            stacker = growth_stacker(canvas, *self._goal, way)
            for stack in stacker.stacks(GROWTH, lambda: self._room(value)):
                if stack is None:
                    yield stacker.take_work()
                elif not stack.left:
                    *_, scene = stack.layers.drafts(canvas)
                    self._add(Value(value.program.then(stack.layers), scene, value.rank + STEP_BITS + stack.cost))
                    yield 1.5 * len(stack.rules)
        canvas.forget()

    def _paint(self, value: Value, stacker: Stacker, breadth: Breadth) -> Iterator[float]:
        for stack in stacker.stacks(breadth, lambda: self._room(value)):
            if stack is None:
                yield stacker.take_work()
            else:
                self._use(value, stacker.canvas, stack)

    def _use(self, value: Value, canvas: Scene, stack: Stack) -> None:
        program = value.program.then(stack.layers)
        scene = canvas.with_cells(np.where(stack.painted == NONE, canvas.cells, stack.painted))
        if not stack.left or (stack.left * WRONG_CELL_BITS < self._room(value) and stack.outlook < 1.5 * stack.cost):
            self._record(program, scene, stack.left)
        if stack.left and len(stack.rules) <= 3 and stack.outlook < 100:
            self._add(Value(program, scene, value.rank + STEP_BITS + stack.cost / 4))

    def _pictures(self, value: Value, canvas: Scene) -> list[Term]:
        others = [other for other in self._canvases if other.scene.shapes == canvas.shapes and other is not value]
        others.sort(key=lambda other: other.rank + 2.5 * self._doubt(value, other))
        pictures = [picture(other.program) for other in others[:PICTURES]]
        for term, other in zip(pictures, others, strict=False):
            canvas[term] = other.cells.astype(np.int64)
        return pictures
