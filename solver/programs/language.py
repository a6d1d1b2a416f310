"""What the language is made of. Each operation is declared once, with its name, kernel, cost and wording."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from solver.arc.tasks import COLOURS

NONE = COLOURS  # in place of a colour: off the grid, undefined, or left unpainted
COLOUR_BITS = 3.0  # the cost of naming one
MAX_NUMBER = 63  # attributes count no further


# With a {} for each argument, or a function of their words. A flag's has its negation in square brackets.
type Wording = str | Callable[..., str]


class Kind(IntEnum):
    """The type of an attribute, which decides how a condition may test it."""

    FLAG = 0
    NUMBER = 1
    COLOUR = 2
    COLOURS = 3  # a set: a bit for each colour, and bit NONE for any but the background
    KEY = 4  # a hash below 2**15, which can only be equal or not


class Sort(Enum):
    """What an operation takes and gives."""

    FRAME = auto()  # the inputs -> a way to redraw a task and to draw its answers back, or None
    GRID = auto()  # a scene -> a scene, or None where it does not apply
    RESIZE = auto()  # a scene and the shapes wanted -> a scene or None
    COUNT = auto()  # a scene -> a number for each grid
    CELL = auto()  # a scene -> an attribute of each cell
    PLACE = auto()  # a scene -> another cell for each, or -1
    PARSE = auto()  # a scene -> objects
    OBJECT = auto()  # objects -> an attribute of each
    PARTNER = auto()  # objects -> another of them for each, or -1
    DIRECTIONS = auto()  # objects -> a bit for each direction that each takes
    OFFSET = auto()  # objects -> (2, n): how far down and how far right each goes
    ACTION = auto()  # objects -> strokes


@dataclass(frozen=True, eq=False)
class Operation:
    name: str
    sort: Sort
    kernel: Callable[..., Any]
    cost: float  # in bits, its arguments aside
    wording: Wording
    kind: Kind | None  # of an attribute; None for that of its last argument
    number: int  # among all operations
    choices: Sequence[Sequence[Any]]  # for each argument, unless they are read off the demos

    def __call__(self, *arguments: Any) -> "Term":
        return Term(self, arguments)

    @cached_property
    def terms(self) -> list["Term"]:
        return [Term(self, arguments) for arguments in product(*self.choices)]

    def __repr__(self) -> str:
        return self.name


class Term(NamedTuple):
    """An operation with its arguments, which may be terms themselves."""

    operation: Operation
    arguments: tuple[Any, ...] = ()

    @property
    def kind(self) -> Kind:
        return self.arguments[-1].kind if self.operation.kind is None else self.operation.kind

    @property
    def cost(self) -> float:
        """An argument with no cost of its own costs its place among the choices."""
        choices = self.operation.choices or [()] * len(self.arguments)
        bits = 0.0
        for argument, among in zip(self.arguments, choices, strict=True):
            own = getattr(argument, "cost", None)
            bits += math.log2(len(among) or 2**COLOUR_BITS) if own is None else own
        return self.operation.cost + bits

    def operations(self) -> Iterator[Operation]:
        yield self.operation
        for argument in self.arguments:
            if hasattr(argument, "operations"):
                yield from argument.operations()

    def __str__(self) -> str:
        wording = self.operation.wording
        return (wording.format if isinstance(wording, str) else wording)(*map(str, self.arguments))


OPERATIONS: dict[str, Operation] = {}


def operation(
    sort: Sort, cost: float, wording: Wording, *choices: Iterable[Any], kind: Kind | None = Kind.NUMBER
) -> Callable[[Callable[..., Any]], Operation]:
    """Declares the decorated function as the kernel of an operation of the same name."""

    def declare(kernel: Callable[..., Any]) -> Operation:
        name = f"{sort.name.lower()}.{kernel.__name__}"
        among = [tuple(each) for each in choices]
        OPERATIONS[name] = Operation(name, sort, kernel, cost, wording, kind, len(OPERATIONS), among)
        return OPERATIONS[name]

    return declare


def terms_of(sort: Sort) -> list[Term]:
    """Of the operations declared so far, but for those whose arguments are read off the demos."""
    return [term for one in OPERATIONS.values() if one.sort is sort for term in one.terms]


class Evaluator:
    """Something that terms apply to. Each is computed once."""

    def __init__(self) -> None:
        self._values: dict[Any, Any] = {}

    @staticmethod
    def shared[Result](function: Callable[..., Result]) -> Callable[..., Result]:
        """For a step that several operations have in common, so that it too is computed once."""

        def cached(evaluator: "Evaluator", *arguments: Any) -> Result:
            if (function, arguments) not in evaluator._values:
                evaluator._values[function, arguments] = function(evaluator, *arguments)
            return evaluator._values[function, arguments]

        return cached

    def __getitem__(self, term: Term | Operation) -> Any:
        term = term() if isinstance(term, Operation) else term
        if (value := self._values.get(term, self)) is self:
            value = self._values[term] = term.operation.kernel(self, *term.arguments)
        return value

    def forget(self, terms: Iterable[Term] | None = None) -> None:
        """Some terms, or all. What is computed may point back here, and would wait for the collector of cycles."""
        for term in list(self._values) if terms is None else terms:
            self._values.pop(term, None)

    def __setitem__(self, term: Term, value: Any) -> None:
        self._values[term] = value


class Named(IntEnum):
    """An argument that reads as its name."""

    def __str__(self) -> str:
        return self.name.lower().replace("_", " ")


class Colour(Named):
    BLACK, BLUE, RED, GREEN, YELLOW, GREY, MAGENTA, ORANGE, AZURE, MAROON, NONE = range(11)


class Direction(Named):
    UP, UP_RIGHT, RIGHT, DOWN_RIGHT, DOWN, DOWN_LEFT, LEFT, UP_LEFT = range(8)


class Line(Named):
    """Line k runs in the directions k and k + 4."""

    COLUMN, RISING_DIAGONAL, ROW, FALLING_DIAGONAL = range(4)


class Turn(Named):
    """The symmetries, numbered as in `solver.grids.views`."""

    UNTURNED, UPSIDE_DOWN, MIRRORED, TURNED_HALF_ROUND = range(4)
    TRANSPOSED, TURNED_LEFT, TURNED_RIGHT, TRANSPOSED_THE_OTHER_WAY = range(4, 8)


class End(Named):
    GREATEST, LEAST = range(2)


COLOURS_BY_NAME = tuple(Colour)[:NONE]
STRAIGHT = tuple(Direction)[::2]
AXES = (Line.COLUMN, Line.ROW)
TURNS = tuple(Turn)[1:]
DOWNS, RIGHTS = np.array([-1, -1, 0, 1, 1, 1, 0, -1]), np.array([0, 1, 1, 1, 0, -1, -1, -1])  # by direction
