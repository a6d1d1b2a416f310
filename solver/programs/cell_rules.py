"""Propose rules over cells: a source of colour with a condition, or a table."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, reduce
from operator import add
from typing import NamedTuple

import numpy as np

from solver.grids.jit import kernel
from solver.programs import parses
from solver.programs.cell_attributes import CELL_ATTRIBUTES, constant
from solver.programs.conditions import learn
from solver.programs.language import COLOUR_BITS, MAX_NUMBER, NONE, Kind, Sort, Term, operation
from solver.programs.literals import Literals, as_bits
from solver.programs.object_attributes import OBJECT_ATTRIBUTES, OBJECT_PRICES, attribute_table
from solver.programs.objects import Objects
from solver.programs.prices import Prices
from solver.programs.proposals import Demand, Proposal, unique_rows
from solver.programs.rules import CellRule, Clip, TableRule, table_keys
from solver.programs.scene import Scene
from solver.programs.turning import Turning, images

RULE_BITS, TABLE_BITS, CLIPPED_TABLE_BITS = 2.0, 4.0, 3.0
TURNING_BITS = 0.0, 0.3, 0.8  # little, as the first direction that a turned rule names is then free
ENTRY_BITS, KEPT_ENTRY_BITS, UNSEEN_KEY_BITS = COLOUR_BITS + 1, 1.0, 6.0
PAIRED_ATTRIBUTES, LOOKED_AT_TABLES = 14, 2
LIFTED_PARSES = [parses.regions(), parses.wholes(), parses.colours(), parses.panels()]
_CONSTANTS = Prices(constant.terms)

type Cells = slice | np.ndarray
ALL_CELLS = slice(None)


def _asked_of(parse: str, attribute: str) -> str:
    """An object's attribute, in the words of one of its cells."""
    words, changes = re.subn(r"\bit(s?)\b", lambda it: f"its {parse}" + "'s" * bool(it[1]), attribute, count=1)
    return words if changes else f"{attribute} (for its {parse})"


@operation(Sort.CELL, 0.5, _asked_of, (), (), kind=None)
def of_object(scene: Scene, parse: Term, attribute: Term) -> np.ndarray:
    objects, missing = scene[parse], NONE * (attribute.kind is Kind.COLOUR)
    return np.append(objects[attribute] if objects.count else [], missing).astype(np.int64)[objects.claimant]


@operation(Sort.CELL, 2.2, "{} (where it was in the input)", (), kind=None)
def at_origin(scene: Scene, attribute: Term) -> np.ndarray:
    return np.append(scene.inputs[attribute], NONE * (attribute.kind is Kind.COLOUR))[scene.origins]


@cache
def _prices(lifted: tuple[Term, ...], in_input: bool) -> Prices:
    terms = [*CELL_ATTRIBUTES, *(of_object(parse, one) for parse in lifted for one in OBJECT_ATTRIBUTES)]
    return Prices(list(map(at_origin, terms)) if in_input else terms)


def lifted_values(objects: Objects, attributes: Prices, cells: Cells = ALL_CELLS) -> np.ndarray:
    """(attributes, cells): as `of_object` gives them."""
    missing = np.where(attributes.kinds == Kind.COLOUR, NONE, 0).astype(np.int16)[:, None]
    return np.hstack([attribute_table(objects, attributes), missing]).take(objects.claimant[cells], axis=1)


@Scene.shared
def _cell_table(scene: Scene) -> tuple[tuple[Term, ...], np.ndarray]:
    """The parses whose objects are asked too, and (attributes, N) in the order of `_prices`."""
    lifted = tuple(parse for parse in LIFTED_PARSES if scene[parse].count > len(scene.grids))
    own = np.array([scene[term] for term in CELL_ATTRIBUTES], np.int16)
    return lifted, np.vstack([own, *(lifted_values(scene[parse], OBJECT_PRICES) for parse in lifted)])


class CellTable(NamedTuple):
    parts: list[Prices]
    values: np.ndarray  # (attributes, cells)

    def beside(self, other: "CellTable") -> "CellTable":
        return CellTable(self.parts + other.parts, np.vstack([self.values, other.values]))


def listed_table(scene: Scene, attributes: Prices, cells: Cells = ALL_CELLS) -> CellTable:
    values = np.array([scene[term][cells] for term in attributes.terms], np.int16)
    return CellTable([attributes], values.reshape(len(values), len(scene.cells[cells])))


def basic_table(scene: Scene, pictures: list[Term], cells: Cells = ALL_CELLS) -> CellTable:
    lifted, values = _cell_table(scene)
    table = CellTable([_prices(lifted, False)], values[:, cells])
    if scene.cuts:
        lifted, values = _cell_table(scene.inputs)
        table = table.beside(CellTable([_prices(lifted, True)], values.take(scene.origins[cells], axis=1)))
    return table.beside(listed_table(scene, Prices(pictures), cells))


class Reading(NamedTuple):
    """The tests and sources of colour in all the views of one turning."""

    turning: Turning
    literals: Literals
    sources: np.ndarray
    outcomes: np.ndarray  # (sources and constants, 2, words): where each is right, and where it is wrong


class CellRules:
    def __init__(
        self,
        scene: Scene,
        table: CellTable,
        target: np.ndarray,
        demos: int,
        turnings: Sequence[Turning] = (Turning.AS_IT_IS,),
        cells: Cells = ALL_CELLS,
    ) -> None:
        """`target` has the colours wanted in the first of the table's `cells`, which are the demos'."""
        self._scene, self._cells, self._target, self._values = scene, cells, target, table.values
        self._may_clip = len(turnings) > 1
        self._attributes = prices = reduce(add, table.parts)
        literals = Literals(prices, self._values, scene.cells[cells], scene.back[cells], scene.grid[cells], demos)
        by_cost = prices.costs.argsort(kind="stable")
        self._columns = by_cost[unique_rows(self._values[by_cost, : len(target)])]
        self._readings = [self._reading(turning, literals, table.parts) for turning in turnings]
        self._pairs = self._table_pairs(len(table.parts[-1].terms))
        self.work = 5 + 8e-6 * self._values.size + 4e-6 * sum(one.literals.bits.size for one in self._readings[1:])

    def _reading(self, turning: Turning, literals: Literals, parts: list[Prices]) -> Reading:
        known, sources = len(self._target), self._columns[self._attributes.kinds[self._columns] == Kind.COLOUR]
        views = sources[None]
        if turning:
            turned = images(parts)[turning.turns]
            literals, views = literals.turned(turned), turned[:, sources]
            views = views[:, (views >= 0).all(0)]
            views = views[:, unique_rows(np.sort(views.T))]
        constants = np.broadcast_to(np.arange(NONE, dtype=np.int16)[:, None, None], (NONE, len(views), known))
        colours = np.concatenate([self._values[views.T, :known], constants])
        right = colours == self._target.astype(np.int16)
        outcomes = np.stack([as_bits(right), as_bits(~right & (colours != NONE))], axis=1)
        return Reading(turning, literals, views[0], outcomes.swapaxes(2, 3).reshape(len(colours), 2, -1))

    def _table_pairs(self, pictures: int) -> np.ndarray:
        """(2, tables): every attribute alone, and with each of the cheapest ones and of the first pictures."""
        seconds = self._columns[:PAIRED_ATTRIBUTES]
        seconds = np.concatenate([[-1], seconds, np.arange(len(self._values) - pictures, len(self._values))[:3]])
        return np.array([np.tile(self._columns, len(seconds)), seconds.repeat(len(self._columns))])

    def propose(self, demand: Demand, most_sources: int = 0) -> Iterator[Proposal]:
        costs, masks = self._attributes.after(demand.used), np.array([as_bits(demand.wrong), as_bits(demand.open)])
        for turning, literals, sources, outcomes in self._readings:
            options = outcomes & masks.repeat(literals.views, axis=1)
            anywhere = np.bitwise_or.reduce(options.reshape(len(options), 2, -1, literals.views), axis=3)
            gains, harms = np.bitwise_count(anywhere.view(np.uint64)).sum(2).T
            bits = RULE_BITS + TURNING_BITS[turning] + np.append(costs[sources], _CONSTANTS.costs)
            if 0 < most_sources < len(sources):
                gains = gains * _promising(gains / bits, gains / (gains + harms + 1), most_sources)
            choices, work = learn(
                literals, literals.costs(costs), options, np.column_stack([bits, gains + 1e-9]), demand
            )
            self.work += 0.1 + 5e-7 * work
            for option, tests, cost, gain in choices:
                index = option - len(sources)
                source = self._attributes.terms[sources[option]] if index < 0 else _CONSTANTS.terms[index]
                yield Proposal(CellRule(source, tuple(literals[one] for one in tests), turning), cost, gain)

    def tables(self, demand: Demand) -> Iterator[Proposal]:
        """Those that put every open cell right."""
        scene, known, clip = self._scene, len(self._target), Clip.ANYWHERE
        figure, is_open = scene.figure[self._cells][:known], demand.open
        if self._may_clip and len(sides := np.unique(figure[demand.wrong])) == 1:
            clip, is_open = Clip(1 + sides[0]), is_open & (figure == sides[0])
        cells = np.append(np.flatnonzero(demand.wrong), np.flatnonzero(is_open & ~demand.wrong))
        cells = cells[(np.arange(len(cells)) * 0.6180339887 % 1 * 4 + (~demand.wrong[cells]) * 0.5).argsort()]
        costs = np.append(self._attributes.after(demand.used), 0)
        costs = TABLE_BITS + CLIPPED_TABLE_BITS * bool(clip) + costs[self._pairs].sum(0)
        limits = np.where(self._attributes.kinds == Kind.NUMBER, MAX_NUMBER, 1 << 15)
        canvas = scene.cells[self._cells]
        work = _price_tables(self._values, limits, self._pairs, cells, self._target, canvas, demand.room, costs)
        self.work += 0.3 + 4e-6 * work
        for table in costs.argsort(kind="stable")[:LOOKED_AT_TABLES].tolist():
            if costs[table] < demand.room:
                attributes = tuple(self._attributes.terms[one] for one in self._pairs[:, table] if one >= 0)
                keys = table_keys(scene, attributes)[self._cells]
                entries = dict(
                    zip(keys[:known][demand.wrong].tolist(), self._target[demand.wrong].tolist(), strict=True)
                )
                asked = demand.open_in_tests & (not clip or scene.figure[self._cells][known:] == clip - 1)
                unseen = np.isin(keys[known:][asked], keys[cells], invert=True).any()
                rule = TableRule(attributes, tuple(sorted(entries.items())), clip)
                yield Proposal(rule, float(costs[table]) + UNSEEN_KEY_BITS * unseen, demand.wrong.sum())


def _promising(yields: np.ndarray, purities: np.ndarray, count: int) -> np.ndarray:
    """Whether each option is a constant, among those with the most gain for a bit, or so once its harm is weighed."""
    chosen = np.arange(len(yields)) >= len(yields) - NONE
    for merits in (yields, yields * purities):
        chosen[np.where(chosen, 0, -merits).argsort(kind="stable")[: count // 2]] = True
    return chosen


@kernel
def _price_tables(
    values: np.ndarray,
    limits: np.ndarray,
    pairs: np.ndarray,
    cells: np.ndarray,
    target: np.ndarray,
    canvas: np.ndarray,
    room: float,
    costs: np.ndarray,
) -> int:
    """Add the cost of its entries to each table's, or `room` if none can fit. Gives the cells read."""
    # For each key: the table that last used it, the colours that fit, and whether it paints.
    slots, work = np.zeros((4096, 3), np.int64), 0
    for table in range(pairs.shape[1]):
        first, second = pairs[0, table], pairs[1, table]
        for cell in cells:
            work += 1
            key = min(np.int64(values[first, cell]), limits[first])
            if second >= 0:
                key = key * 67 + min(np.int64(values[second, cell]), limits[second])
            key, changes = key % 4093, target[cell] != canvas[cell]
            if slots[key, 0] != table + 1:
                slots[key, 0], slots[key, 1], slots[key, 2] = table + 1, -1, 0
                costs[table] += KEPT_ENTRY_BITS
            slots[key, 1] &= 1 << target[cell] | (not changes) << NONE
            if changes and not slots[key, 2]:
                slots[key, 2] = 1
                costs[table] += ENTRY_BITS - KEPT_ENTRY_BITS
            if not slots[key, 1] or costs[table] >= room:
                costs[table] += room
                break
    return work
