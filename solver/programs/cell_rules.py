"""Propose rules over cells: a source of colour with a condition, or a table."""

import re
from collections.abc import Iterator
from functools import cache

import numpy as np

from solver.grids.jit import kernel
from solver.programs import parses
from solver.programs.cell_attributes import CELL_ATTRIBUTES, constant
from solver.programs.conditions import learn
from solver.programs.language import COLOUR_BITS, MAX_NUMBER, NONE, Kind, Sort, Term, operation
from solver.programs.literals import Literals, as_bits
from solver.programs.object_attributes import OBJECT_ATTRIBUTES, OBJECT_PRICES, attribute_table
from solver.programs.prices import Prices
from solver.programs.proposals import Demand, Proposal, unique_rows
from solver.programs.rules import CellRule, TableRule, table_keys
from solver.programs.scene import Scene

RULE_BITS, TABLE_BITS = 2.0, 4.0
ENTRY_BITS, KEPT_ENTRY_BITS, UNSEEN_KEY_BITS = COLOUR_BITS + 1, 1.0, 6.0
PAIRED_ATTRIBUTES, LOOKED_AT_TABLES = 14, 2
LIFTED_PARSES = [parses.regions(), parses.wholes(), parses.colours(), parses.panels()]
_CONSTANTS = Prices(constant.terms)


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


@Scene.shared
def _cell_table(scene: Scene) -> tuple[tuple[Term, ...], np.ndarray]:
    """The parses whose objects are asked too, and (attributes, N) in the order of `_prices`."""
    lifted = tuple(parse for parse in LIFTED_PARSES if scene[parse].count > len(scene.grids))
    missing = np.where(OBJECT_PRICES.kinds == Kind.COLOUR, NONE, 0).astype(np.int16)[:, None]
    parts = [np.array([scene[term] for term in CELL_ATTRIBUTES], np.int16)]
    for objects in map(scene.__getitem__, lifted):
        parts.append(np.hstack([attribute_table(objects), missing]).take(objects.claimant, axis=1))
    return lifted, np.vstack(parts)


class CellRules:
    def __init__(self, scene: Scene, target: np.ndarray, demos: int, pictures: list[Term]) -> None:
        """`target` has the colours wanted in the first cells of `scene`, which are the demos'."""
        self._scene, self._target, known = scene, target, len(target)
        lifted, values = _cell_table(scene)
        prices, parts = _prices(lifted, False), [values]
        if scene.cuts:
            lifted, values = _cell_table(scene.inputs)
            prices, parts = prices + _prices(lifted, True), [*parts, values.take(scene.origins, axis=1)]
        self._attributes = prices = prices + Prices(pictures)
        parts.append(np.array([scene[term] for term in pictures], np.int16).reshape(-1, len(scene.cells)))
        self._values = np.vstack(parts)
        self._literals = Literals(prices, self._values, scene.cells, scene.back, scene.grid, demos)

        by_cost = prices.costs.argsort(kind="stable")
        self._columns = by_cost[unique_rows(self._values[by_cost, :known])]
        self._sources = self._columns[prices.kinds[self._columns] == Kind.COLOUR]
        colours = np.vstack([self._values[self._sources, :known], np.arange(NONE)[:, None].repeat(known, 1)])
        right = colours == target
        self._outcomes = np.stack([as_bits(right), as_bits(~right & (colours != NONE))], axis=1)
        self._pairs = self._table_pairs(len(pictures))
        self.work = 5 + 8e-6 * self._values.size

    def _table_pairs(self, pictures: int) -> np.ndarray:
        """(2, tables): every attribute alone, and with each of the cheapest ones and of the first pictures."""
        seconds = self._columns[:PAIRED_ATTRIBUTES]
        seconds = np.concatenate([[-1], seconds, np.arange(len(self._values) - pictures, len(self._values))[:3]])
        return np.array([np.tile(self._columns, len(seconds)), seconds.repeat(len(self._columns))])

    def propose(self, demand: Demand) -> Iterator[Proposal]:
        costs = self._attributes.after(demand.used)
        options = self._outcomes & np.array([as_bits(demand.wrong), as_bits(demand.open)])
        gains = np.bitwise_count(options[:, 0].view(np.uint64)).sum(1)
        prices = np.column_stack([RULE_BITS + np.append(costs[self._sources], _CONSTANTS.costs), gains + 1e-9])
        choices, work = learn(self._literals, self._literals.costs(costs), options, prices, demand)
        self.work += 0.1 + 5e-7 * work
        for option, literals, cost, gain in choices:
            index = option - len(self._sources)
            source = self._attributes.terms[self._sources[option]] if index < 0 else _CONSTANTS.terms[index]
            yield Proposal(CellRule(source, tuple(self._literals[one] for one in literals)), cost, gain)

    def tables(self, demand: Demand) -> Iterator[Proposal]:
        """Those that put every open cell right."""
        scene, known = self._scene, len(self._target)
        cells = np.append(np.flatnonzero(demand.wrong), np.flatnonzero(demand.open & ~demand.wrong))
        cells = cells[(np.arange(len(cells)) * 0.6180339887 % 1 * 4 + (~demand.wrong[cells]) * 0.5).argsort()]
        costs = np.append(self._attributes.after(demand.used), 0)
        costs = TABLE_BITS + costs[self._pairs].sum(0)
        limits = np.where(self._attributes.kinds == Kind.NUMBER, MAX_NUMBER, 1 << 15)
        work = _price_tables(self._values, limits, self._pairs, cells, self._target, scene.cells, demand.room, costs)
        self.work += 0.3 + 4e-6 * work
        for table in costs.argsort(kind="stable")[:LOOKED_AT_TABLES].tolist():
            if costs[table] < demand.room:
                attributes = tuple(self._attributes.terms[one] for one in self._pairs[:, table] if one >= 0)
                keys = table_keys(scene, attributes)
                entries = dict(
                    zip(keys[:known][demand.wrong].tolist(), self._target[demand.wrong].tolist(), strict=True)
                )
                unseen = np.isin(keys[known:][demand.open_in_tests], keys[cells], invert=True).any()
                rule = TableRule(attributes, tuple(sorted(entries.items())))
                yield Proposal(rule, float(costs[table]) + UNSEEN_KEY_BITS * unseen, demand.wrong.sum())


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
    slots, work = (
        np.zeros((4096, 3), np.int64),
        0,
    )  # the table that last used it, the colours that fit, and if it paints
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
