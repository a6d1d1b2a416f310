"""Rules. Each paints some cells of a scene, and leaves NONE in the others."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from solver.programs.actions import AIMS, paint
from solver.programs.cell_attributes import constant
from solver.programs.language import MAX_NUMBER, NONE, Colour, Kind, Named, Sort, Term, operation
from solver.programs.literals import Literal, value_words
from solver.programs.object_attributes import background
from solver.programs.objects import Objects
from solver.programs.scene import Scene
from solver.programs.turning import Turning, turned_term


class Clip(Named):
    ANYWHERE, ON_THE_BACKGROUND_ONLY, ON_COLOURED_CELLS_ONLY = range(3)


def holds(condition: tuple[Literal, ...], items: Scene | Objects) -> np.ndarray:
    own = items.cells if isinstance(items, Scene) else items.colour
    holding = np.ones(len(own), bool)
    for literal in condition:
        holding &= literal.holds(items, own, items.back)
    return holding


def _where(condition: tuple[Literal, ...]) -> str:
    return f" where {' and '.join(map(str, condition))}" if condition else ""


def _clipped(scene: Scene, painted: np.ndarray, clip: Clip) -> np.ndarray:
    return np.where(scene.figure == (clip is Clip.ON_THE_BACKGROUND_ONLY), NONE, painted) if clip else painted


class CellRule(NamedTuple):
    source: Term
    condition: tuple[Literal, ...]
    turning: Turning = Turning.AS_IT_IS

    def paint(self, scene: Scene) -> np.ndarray:
        painted = np.where(holds(self.condition, scene), scene[self.source], NONE)
        for turn in self.turning.turns[1:]:
            condition = tuple(one._replace(attribute=turned_term(one.attribute, turn)) for one in self.condition)
            painted = np.where(
                painted == NONE, CellRule(turned_term(self.source, turn), condition).paint(scene), painted
            )
        return painted

    def terms(self) -> Iterator[Term]:
        yield from (self.source, *(literal.attribute for literal in self.condition))

    def __str__(self) -> str:
        colour = self.source if self.source.operation is constant else f"with {self.source}"
        return f"Paint each cell {colour}{_where(self.condition)}" + f", and the same {self.turning}" * bool(
            self.turning
        )


def _slots(objects: Objects, action: Term, aim: Term | None) -> np.ndarray:
    """(slots, n): which of an action's strokes each object takes."""
    is_directed = aim is not None and aim.operation.sort is Sort.DIRECTIONS
    slots = objects[aim] if aim and is_directed else np.full(objects.count, 1 << AIMS[action.operation].index(aim))
    return slots >> np.arange((len(objects[action].ends) - 1) // objects.count)[:, None] & 1 > 0


@operation(
    Sort.OBJECT, 0, lambda action, aim: f"it is [not ]possible to {action.replace('@', aim)}", (), (), kind=Kind.FLAG
)
def acts(objects: Objects, action: Term, aim: Term | None) -> np.ndarray:
    """It may lack the partner, or the direction."""
    return (_slots(objects, action, aim) & (np.diff(objects[action].ends) > 0).reshape(-1, objects.count)).any(0)


class ObjectRule(NamedTuple):
    parse: Term
    condition: tuple[Literal, ...]
    action: Term
    aim: Term | None
    clip: Clip
    source: Term | int | None  # an attribute of the object, a colour, or None for those that the action carries

    def marks(self, scene: Scene) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The cell, the colour and the object of each, before they are clipped."""
        objects, source = scene[self.parse], self.source
        if not objects.count:
            return objects.first, objects.first, objects.first
        ends, marks = objects[self.action]
        taken = (_slots(objects, self.action, self.aim) & holds(self.condition, objects)).ravel()
        drawn = taken.repeat(lengths := np.diff(ends))
        marks, owners = marks[drawn], (np.flatnonzero(taken) % objects.count).repeat(lengths[taken])
        if source is None:
            return marks >> 4, marks & 15, owners
        return marks >> 4, objects[source][owners] if isinstance(source, Term) else np.full(len(marks), source), owners

    def paint(self, scene: Scene) -> np.ndarray:
        (cells, colours, _), painted = self.marks(scene), np.full(len(scene.cells), NONE)
        painted[cells] = colours
        return _clipped(scene, painted, self.clip)

    def terms(self) -> Iterator[Term]:
        parts = self.parse, self.action, self.aim, self.source, *(literal.attribute for literal in self.condition)
        yield from (part for part in parts if isinstance(part, Term))

    def __str__(self) -> str:
        source = self.source
        colour = "" if source is None else f", in {source if isinstance(source, Term) else Colour(source)}"
        deed = str(self.action).replace("@", str(self.aim)) + colour + f", {self.clip}" * bool(self.clip)
        return f"For each {self.parse}{_where(self.condition)}: {deed}"


def eraser(parse: Term, condition: tuple[Literal, ...]) -> ObjectRule:
    return ObjectRule(parse, condition, paint(), None, Clip.ANYWHERE, background())


def table_keys(scene: Scene, attributes: tuple[Term, ...]) -> np.ndarray:
    keys = np.zeros(len(scene.cells), np.int64)
    for term in attributes:
        keys = keys << 16 | (np.minimum(scene[term], MAX_NUMBER) if term.kind is Kind.NUMBER else scene[term])
    return keys


class TableRule(NamedTuple):
    """Looks a cell's colour up by one or two of its attributes."""

    attributes: tuple[Term, ...]
    entries: tuple[tuple[int, int], ...]  # by key, in order
    clip: Clip = Clip.ANYWHERE

    def paint(self, scene: Scene) -> np.ndarray:
        (known, colours), keys = np.array(self.entries).T, table_keys(scene, self.attributes)
        place = known.searchsorted(keys) % len(known)
        return _clipped(scene, np.where(known[place] == keys, colours[place], NONE), self.clip)

    def terms(self) -> Iterator[Term]:
        yield from self.attributes

    def __str__(self) -> str:
        kinds = [term.kind for term in self.attributes]
        subjects = " and ".join(f"{'whether ' * (term.kind is Kind.FLAG)}{term}" for term in self.attributes)
        opening = f"Paint each cell by {subjects.replace('[not ]', '')}" + f", {self.clip}" * bool(self.clip)
        if len(self.entries) > NONE or {Kind.KEY, Kind.COLOURS} & set(kinds):
            return f"{opening}, with a table of {len(self.entries)} cases from the demos"
        cases = []
        for key, colour in self.entries:
            values = divmod(key, 1 << 16)[-len(kinds) :]
            cases.append(f"{' and '.join(map(value_words, kinds, values))} gives {Colour(colour)}")
        return f"{opening}: {', '.join(cases)}"


OWN_COLOUR = NONE + 1  # in a motif


class MotifRule(NamedTuple):
    """Draws a pattern from the demos about the centre of each object, chosen by one of its attributes."""

    parse: Term
    attribute: Term | None
    clip: Clip
    motifs: tuple[tuple[int, tuple[tuple[int, int, int], ...]], ...]  # by value: down, right and colour of each cell

    def paint(self, scene: Scene) -> np.ndarray:
        objects, painted = scene[self.parse], np.full(len(scene.cells) + 1, NONE)
        for value, motif in self.motifs if objects.count else ():
            chosen = np.flatnonzero(objects[self.attribute] == value) if self.attribute else np.arange(objects.count)
            down, right, colours = np.array(motif).T
            own = objects.colour[chosen, None]
            painted[objects.cells_about(chosen, down, right)] = np.where(colours == OWN_COLOUR, own, colours)
        return _clipped(scene, painted[:-1], self.clip)

    def terms(self) -> Iterator[Term]:
        yield from filter(None, (self.parse, self.attribute))

    def __str__(self) -> str:
        choice = f", chosen by {self.attribute}" if self.attribute else ""
        return f"For each {self.parse}: draw the demos' pattern around it{choice}" + f", {self.clip}" * bool(self.clip)


type Rule = CellRule | ObjectRule | TableRule | MotifRule
