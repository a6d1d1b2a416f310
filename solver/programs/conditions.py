"""Conditions: tests of attributes, and learning the conjunction that picks good items and no bad one.

Items are a scene's cells or objects. A set of them is a row of 64-bit words.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from solver.grids.jit import kernel
from solver.programs.language import COLOUR_BITS, MAX_NUMBER, NONE, Colour, Evaluator, Kind, Term

EQUALS, AT_MOST, HAS, IS_BACK, IS_OWN, IS_FIGURE = range(6)
MAX_CHOICES = 12
MAX_LITERALS = 4  # in a condition
NEGATION_BITS, SHAPE_BITS = 1.0, 6.0
ONE_SIDED_BITS = 6.0  # more for a test that tells nothing apart, times the share of the grids in which that is so
SAME_TERM, SAME_OPERATION = 0.25, 0.6
USED = 2048  # the length of a record of what a program has used
_numbers: dict[Term, int] = {}
_SLOTS = 64  # different values of an attribute that are told apart
_LOGS = np.log2(np.arange(1 << 17) + 1e-9)
_FACTORS = np.random.default_rng(0).integers(2**62, size=1 << 12) * 2 + 1
_slot_of = np.zeros(1 << 15, np.int64)


class Literal(NamedTuple):
    attribute: Term
    test: int
    value: int
    negated: bool

    def holds(self, items: Evaluator, own: np.ndarray, back: np.ndarray) -> np.ndarray:
        values = items[self.attribute] + 0
        values = np.minimum(values, MAX_NUMBER) if self.attribute.kind is Kind.NUMBER else values
        if self.test == HAS:
            return (values >> self.value & 1) != self.negated
        if self.test == IS_FIGURE:
            return ((values != back) & (values != NONE)) != self.negated
        other = back if self.test == IS_BACK else own if self.test == IS_OWN else self.value
        return (values <= other if self.test == AT_MOST else values == other) != self.negated

    def __str__(self) -> str:
        kind, subject, no = self.attribute.kind, str(self.attribute), "not " * self.negated
        if kind is Kind.FLAG:
            return re.sub(r"\[(.*?)\]", no, subject)
        if self.test == HAS:
            what = "a colour other than the background" if self.value == NONE else Colour(self.value)
            return f"{subject} {'do not ' * self.negated}include {what}"
        if self.test == AT_MOST:
            return f"{subject} is {'more than' if self.negated else 'at most'} {self.value}"
        roles = {IS_BACK: "the background", IS_OWN: "its own", IS_FIGURE: "one other than the background"}
        what = "a certain one from the demos" if kind is Kind.KEY else value_words(kind, self.value)
        return f"{subject} is {no}{roles.get(self.test, what)}"


def value_words(kind: Kind, value: int) -> str:
    return str(Colour(value) if kind is Kind.COLOUR else ["no", "yes"][value] if kind is Kind.FLAG else value)


def as_bits(flags: np.ndarray) -> np.ndarray:
    """Along the last axis."""
    padded = np.zeros((*flags.shape[:-1], -(-flags.shape[-1] // 64) * 64), bool)
    padded[..., : flags.shape[-1]] = flags
    return np.packbits(padded, axis=-1, bitorder="little").view(np.int64)


class Prices:
    """The costs of a list of terms. One costs less once a program has used its operation, and less still itself."""

    def __init__(self, terms: Sequence[Term]) -> None:
        self.terms = list(terms)
        self.kinds = np.array([term.kind for term in terms], np.int64)
        self.costs = np.array([term.cost for term in terms], float)
        self._keys = np.array([_keys(term) for term in terms], np.int64).reshape(-1, 2).T

    def __add__(self, other: "Prices") -> "Prices":
        both = Prices([])
        both.terms, both._keys = self.terms + other.terms, np.hstack([self._keys, other._keys])
        both.kinds, both.costs = np.append(self.kinds, other.kinds), np.append(self.costs, other.costs)
        return both

    def after(self, used: np.ndarray) -> np.ndarray:
        """`used` is as `mark_used` leaves it."""
        return self.costs * np.where(used[self._keys[0]], SAME_TERM, np.where(used[self._keys[1]], SAME_OPERATION, 1))


def _keys(term: Term) -> tuple[int, int]:
    """An object's attribute counts as one whether a cell or the object is asked."""
    while term.operation.kind is None:
        term = term.arguments[-1]
    if term not in _numbers and len(term.arguments) == 1 and not isinstance(term.arguments[0], int | str | Term):
        return USED - 1, term.operation.number  # there is no end to terms that hold programs
    return _numbers.setdefault(term, 512 + len(_numbers)), term.operation.number


def mark_used(used: np.ndarray, terms: Iterable[Term]) -> np.ndarray:
    used = used.copy()
    used[[key for term in terms for key in _keys(term)]] = True
    used[-1] = False
    return used


class Literals:
    """Every test of the attributes that tells some of the demos' items apart; of equal ones, the cheapest."""

    def __init__(
        self, attributes: Prices, values: np.ndarray, own: np.ndarray, back: np.ndarray, grid: np.ndarray, demos: int
    ) -> None:
        """`values` is (attributes, items). The items' `grid` is a demo's if it is below `demos`."""
        known = int(grid.searchsorted(demos))
        self.attributes = attributes
        count, words = values.shape[1], -(-known // 64)
        room = len(values) * 24 + 4 * _SLOTS
        bits, facts = np.empty((room, -(-count // 64)), np.int64), np.empty((room, 3), np.int64)
        found = _tabulate(values, attributes.kinds, own, back, _slot_of, bits, facts)
        bits, (attribute, test, value) = bits[:found], facts[:found].T
        in_demos = as_bits(np.arange(count) < known)
        grids = as_bits(grid == np.arange(grid[-1] + 1)[:, None])
        extra = _value_bits(attributes.kinds[attribute], test, value) + ONE_SIDED_BITS * _one_sided(bits, grids)
        bits = np.concatenate([bits[:, :words], ~bits[:, :words]]) & in_demos[:words]
        extra = np.concatenate([extra, extra + NEGATION_BITS])
        hashes = (bits ^ bits >> 32 & 0xFFFFFFFF) @ _FACTORS[:words]
        order = (attributes.costs[np.tile(attribute, 2)] + extra).argsort(kind="stable")
        order = order[bits.any(1)[order] & (bits != in_demos[:words]).any(1)[order]]
        kept = order[np.sort(np.unique(hashes[order], return_index=True)[1])]
        self.bits = np.ascontiguousarray(bits[kept].T)  # (words, literals)
        self.attribute, self._extra = attribute[kept % max(found, 1)], extra[kept]
        self._facts, self._kept = facts[:found], kept

    def costs(self, attribute_costs: np.ndarray) -> np.ndarray:
        return attribute_costs[self.attribute] + self._extra

    def __getitem__(self, index: int) -> Literal:
        negated, row = divmod(int(self._kept[index]), len(self._facts))
        attribute, test, value = self._facts[row].tolist()
        return Literal(self.attributes.terms[attribute], test, value, bool(negated))


def _value_bits(kinds: np.ndarray, tests: np.ndarray, values: np.ndarray) -> np.ndarray:
    by_number = 1 + 1.3 * np.log2(values + 1) + 0.7 * (tests == AT_MOST)
    by_colour = np.where(tests >= IS_BACK, 1 + (tests - IS_BACK) / 2, np.where(values == NONE, 1.5, COLOUR_BITS))
    return np.choose(kinds, [0.5, by_number, by_colour, by_colour, SHAPE_BITS])


@kernel
def _one_sided(bits: np.ndarray, grids: np.ndarray) -> np.ndarray:
    """The share of the sets `grids` that each set of `bits` holds all or none of."""
    shares = np.zeros(len(bits))
    for literal in range(len(bits)):
        for grid in range(len(grids)):
            inside = outside = 0
            for word in range(bits.shape[1]):
                inside |= grids[grid, word] & bits[literal, word]
                outside |= grids[grid, word] & ~bits[literal, word]
            shares[literal] += (inside == 0 or outside == 0) / len(grids)
    return shares


@kernel
def _tabulate(
    values: np.ndarray,
    kinds: np.ndarray,
    own: np.ndarray,
    back: np.ndarray,
    slot_of: np.ndarray,
    bits: np.ndarray,
    facts: np.ndarray,
) -> int:
    """Write each test's items and its attribute, test and value, and return how many there are."""
    count, words = 0, bits.shape[1]
    sets, seen = np.zeros((_SLOTS + 4, words), np.int64), np.zeros(_SLOTS + 1, np.int64)
    for attribute in range(len(values)):
        kind, slots = kinds[attribute], 0
        if count + 2 * _SLOTS + 4 > len(bits):
            break
        for slot in range(_SLOTS + 4):
            for word in range(words):
                sets[slot, word] = 0
        limit = MAX_NUMBER if kind == Kind.NUMBER.value else 1 << 15
        for item in range(values.shape[1]):
            value, word, bit = min(int(values[attribute, item]), limit), item >> 6, 1 << (item & 63)
            if not slot_of[value] and slots < _SLOTS:
                slots += 1
                slot_of[value], seen[slots] = slots, value
            sets[slot_of[value], word] |= bit
            if kind == Kind.COLOUR.value:
                sets[_SLOTS + 1, word] |= bit * (value == back[item])
                sets[_SLOTS + 2, word] |= bit * (value == own[item])
                sets[_SLOTS + 3, word] |= bit * (value != back[item] and value != NONE)
        for test in range(6):
            choices = 0
            if test == EQUALS:
                choices = 1 if kind == Kind.FLAG.value else 0 if kind == Kind.COLOURS.value else slots
            elif test == AT_MOST:
                choices = slots * (kind == Kind.NUMBER.value)
            elif test == HAS:
                choices = (NONE + 1) * (kind == Kind.COLOURS.value)
            else:
                choices = 1 * (kind == Kind.COLOUR.value)
            for choice in range(choices):
                value = 1 if kind == Kind.FLAG.value else choice if test >= HAS else seen[choice + 1]
                if kind == Kind.NUMBER.value and value > 30:
                    continue
                for word in range(words):
                    bits[count, word] = sets[_SLOTS + test - HAS, word] if test > HAS else 0
                taken = test > HAS
                for slot in range(1, (slots + 1) * (test <= HAS)):
                    if (
                        seen[slot] == value
                        if test == EQUALS
                        else seen[slot] <= value
                        if test == AT_MOST
                        else seen[slot] >> value & 1
                    ):
                        taken = True
                        for word in range(words):
                            bits[count, word] |= sets[slot, word]
                facts[count, 0], facts[count, 1], facts[count, 2] = attribute, test, value
                count += taken
        for slot in range(1, slots + 1):
            slot_of[seen[slot]] = 0
    return count


@intrinsic
def popcount(_: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@dataclass(kw_only=True)
class Bar:
    """How good a rule must be, and how hard its condition is looked for."""

    floor: float  # the gain for each of its bits; this rises as good rules are found
    slack: float  # to this share of the best
    beam: int


class Choice(NamedTuple):
    """One of the options given to `learn`, with its condition."""

    option: int
    literals: list[int]
    cost: float  # the option's and the condition's
    gain: float


def learn(
    literals: Literals, costs: np.ndarray, options: np.ndarray, prices: np.ndarray, bar: Bar
) -> tuple[list[Choice], int]:
    """For each option, the condition with the most gain for a bit, if that is above a floor; and the words read.

    `options` is (options, 2, words), good and bad items, and `prices` (options, 2), the cost and the whole gain.
    """
    order = (prices[:, 0] / prices[:, 1]).argsort(kind="stable")
    chosen, results = np.zeros((len(options), MAX_LITERALS + 1), np.int64), np.zeros((len(options), 2))
    work = _learn(literals.bits, costs, options, prices, order, bar.floor, bar.slack, bar.beam, _LOGS, chosen, results)
    found = np.flatnonzero(results[:, 1])
    ratios = results[found, 1] / results[found, 0]
    bar.floor = max(bar.floor, bar.slack * ratios.max(initial=0))
    found = found[ratios >= bar.floor][(-ratios[ratios >= bar.floor]).argsort(kind="stable")[:MAX_CHOICES]].tolist()
    return [Choice(one, chosen[one, 1 : 1 + chosen[one, 0]].tolist(), *results[one].tolist()) for one in found], work


@kernel
def _learn(
    bits: np.ndarray,
    costs: np.ndarray,
    options: np.ndarray,
    prices: np.ndarray,
    order: np.ndarray,
    floor: float,
    slack: float,
    beam: int,
    logs: np.ndarray,
    chosen: np.ndarray,
    results: np.ndarray,
) -> int:
    """A beam search that adds the literals with the most information gain (Quinlan's FOIL) for their cost."""
    words, count = bits.shape
    counts = np.zeros((2, count), np.int64)
    # For each depth and place in the beam: its literals, and then how many good and bad items they leave.
    nodes = np.zeros((MAX_LITERALS + 1, beam, MAX_LITERALS + 2), np.int64)
    spent, merits = np.zeros((MAX_LITERALS + 1, beam)), np.zeros((MAX_LITERALS + 1, beam))
    work, cheapest = 0, 30.0
    for literal in range(count):
        cheapest = min(cheapest, costs[literal])
    for option in order:
        cost, gain, goods, bads = prices[option, 0], prices[option, 1], 0, 0
        if gain <= floor * cost:
            break
        for word in range(words):
            goods, bads = goods + popcount(options[option, 0, word]), bads + popcount(options[option, 1, word])
        if not bads:
            results[option, 0], results[option, 1], floor = cost, gain, max(floor, slack * gain / cost)
            continue
        best = floor / gain * goods  # in good items for a bit
        for depth in range(MAX_LITERALS + 1):
            for place in range(beam):
                merits[depth, place] = 0
        merits[0, 0], spent[0, 0], nodes[0, 0, -2], nodes[0, 0, -1] = 1, cost, goods, bads
        for depth in range(MAX_LITERALS):
            for place in range(beam):
                cost, good, bad = spent[depth, place], nodes[depth, place, -2], nodes[depth, place, -1]
                if merits[depth, place] <= 0 or good <= best * (cost + cheapest):
                    continue
                for side in range(2):
                    for literal in range(count):
                        counts[side, literal] = 0
                    for word in range(words):
                        left = options[option, side, word]
                        for earlier in range(depth):
                            left &= bits[word, nodes[depth, place, earlier]]
                        if left:
                            work += count
                            for literal in range(count):
                                counts[side, literal] += popcount(bits[word, literal] & left)
                work += 6 * count
                purity, weakest = logs[good] - logs[good + bad], 0
                for other in range(beam):
                    weakest = other if merits[depth + 1, other] < merits[depth + 1, weakest] else weakest
                for literal in range(count):
                    kept, wrong, total = counts[0, literal], counts[1, literal], cost + costs[literal]
                    if kept <= best * total or wrong == bad:
                        continue
                    if not wrong:
                        best, results[option, 0], results[option, 1] = kept / total, total, gain * kept / goods
                        chosen[option, 0], chosen[option, depth + 1] = depth + 1, literal
                        for earlier in range(depth):
                            chosen[option, earlier + 1] = nodes[depth, place, earlier]
                        continue
                    merit = kept * (logs[kept] - logs[kept + wrong] - logs[goods] + logs[goods + bads]) / total
                    if merit <= merits[depth + 1, weakest] or kept <= best * (total + cheapest):
                        continue
                    if logs[kept] - logs[kept + wrong] <= purity:
                        continue
                    target = weakest
                    for other in range(beam):
                        if nodes[depth + 1, other, -2] == kept and nodes[depth + 1, other, -1] == wrong:
                            target = other if merits[depth + 1, other] > 0 else target
                    if merit > merits[depth + 1, target]:
                        for earlier in range(depth):
                            nodes[depth + 1, target, earlier] = nodes[depth, place, earlier]
                        nodes[depth + 1, target, depth] = literal
                        nodes[depth + 1, target, -2], nodes[depth + 1, target, -1] = kept, wrong
                        merits[depth + 1, target], spent[depth + 1, target] = merit, total
                    for other in range(beam):
                        weakest = other if merits[depth + 1, other] < merits[depth + 1, weakest] else weakest
        if results[option, 1]:
            floor = max(floor, slack * results[option, 1] / results[option, 0])
    return work
