"""Rules. Each paints some cells of a scene, and leaves NONE in the others."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from solver.programs.actions import AIMS
from solver.programs.cell_attributes import constant
from solver.programs.language import MAX_NUMBER, NONE, Colour, Kind, Named, Sort, Term
from solver.programs.literals import Literal, value_words
from solver.programs.objects import Objects
from solver.programs.scene import Scene


class Clip(Named):
    ANYWHERE, ON_THE_BACKGROUND_ONLY, ON_COLOURED_CELLS_ONLY = range(3)


def _holds(condition: tuple[Literal, ...], items: Scene | Objects) -> np.ndarray:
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

    def paint(self, scene: Scene) -> np.ndarray:
        return np.where(_holds(self.condition, scene), scene[self.source], NONE)

    def terms(self) -> Iterator[Term]:
        yield from (self.source, *(literal.attribute for literal in self.condition))

    def __str__(self) -> str:
        colour = self.source if self.source.operation is constant else f"with {self.source}"
        return f"Paint each cell {colour}{_where(self.condition)}"


class ObjectRule(NamedTuple):
    parse: Term
    condition: tuple[Literal, ...]
    action: Term
    aim: Term | None
    clip: Clip
    source: Term | int | None  # an attribute of the object, a colour, or None for those that the action carries

    def paint(self, scene: Scene) -> np.ndarray:
        objects, painted = scene[self.parse], np.full(len(scene.cells), NONE)
        if not objects.count:
            return painted
        ends, marks = objects[self.action]
        is_directed = self.aim is not None and self.aim.operation.sort is Sort.DIRECTIONS
        slots = objects[self.aim] if is_directed else 1 << AIMS[self.action.operation].index(self.aim)
        slots = slots * _holds(self.condition, objects)
        taken = (slots >> np.arange((len(ends) - 1) // objects.count)[:, None] & 1).ravel()
        strokes = np.arange(len(taken)).repeat(np.diff(ends))
        drawn = taken[strokes] > 0
        marks, owners = marks[drawn], strokes[drawn] % objects.count
        source = self.source
        colours = marks & 15 if source is None else objects[source][owners] if isinstance(source, Term) else source
        painted[marks >> 4] = colours
        return _clipped(scene, painted, self.clip)

    def terms(self) -> Iterator[Term]:
        parts = self.parse, self.action, self.aim, self.source, *(literal.attribute for literal in self.condition)
        yield from (part for part in parts if isinstance(part, Term))

    def __str__(self) -> str:
        source = self.source
        colour = "" if source is None else f", in {source if isinstance(source, Term) else Colour(source)}"
        deed = str(self.action).replace("@", str(self.aim)) + colour + f", {self.clip}" * bool(self.clip)
        return f"For each {self.parse}{_where(self.condition)}: {deed}"


def table_keys(scene: Scene, attributes: tuple[Term, ...]) -> np.ndarray:
    keys = np.zeros(len(scene.cells), np.int64)
    for term in attributes:
        keys = keys << 16 | (np.minimum(scene[term], MAX_NUMBER) if term.kind is Kind.NUMBER else scene[term])
    return keys


class TableRule(NamedTuple):
    """Looks a cell's colour up by one or two of its attributes."""

    attributes: tuple[Term, ...]
    entries: tuple[tuple[int, int], ...]  # by key, in order

    def paint(self, scene: Scene) -> np.ndarray:
        (known, colours), keys = np.array(self.entries).T, table_keys(scene, self.attributes)
        place = known.searchsorted(keys) % len(known)
        return np.where(known[place] == keys, colours[place], NONE)

    def terms(self) -> Iterator[Term]:
        yield from self.attributes

    def __str__(self) -> str:
        kinds = [term.kind for term in self.attributes]
        subjects = " and ".join(f"{'whether ' * (term.kind is Kind.FLAG)}{term}" for term in self.attributes)
        opening = f"Paint each cell by {subjects.replace('[not ]', '')}"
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
