"""Literals: tests of one attribute, and the items that pass each.

Items are a scene's cells or objects. A set of them is a row of 64-bit words.
"""

import copy
import re
from typing import NamedTuple

import numpy as np

from solver.grids.jit import kernel
from solver.programs.language import COLOUR_BITS, MAX_NUMBER, NONE, Colour, Evaluator, Kind, Term
from solver.programs.prices import Prices

EQUALS, AT_MOST, HAS, IS_BACK, IS_OWN, IS_FIGURE = range(6)
NEGATION_BITS, SHAPE_BITS = 1.0, 6.0
ONE_SIDED_BITS = 6.0  # more for a test that tells nothing apart, times the share of the grids in which that is so
_SLOTS = 64  # different values of an attribute that are told apart
_FACTORS = np.random.default_rng(0).integers(2**62, size=1 << 12) * 2 + 1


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
        found = _tabulate(values, attributes.kinds, own, back, np.zeros(1 << 15, np.int8), bits, facts)
        bits, (attribute, test, value) = bits[:found], facts[:found].T
        in_demos = as_bits(np.arange(count) < known)
        grids = as_bits(grid == np.arange(grid[-1] + 1)[:, None])
        self._sided = ONE_SIDED_BITS * _one_sided(bits, grids)
        extra = _value_bits(attributes.kinds[attribute], test, value) + self._sided
        self._tests, self._all = bits[:, :words], in_demos[:words]
        bits = np.concatenate([self._tests, ~self._tests]) & self._all
        extra = np.concatenate([extra, extra + NEGATION_BITS])
        hashes = (bits ^ bits >> 32 & 0xFFFFFFFF) @ _FACTORS[:words]
        order = (attributes.costs[np.tile(attribute, 2)] + extra).argsort(kind="stable")
        order = order[bits.any(1)[order] & (bits != in_demos[:words]).any(1)[order]]
        kept = order[np.sort(np.unique(hashes[order], return_index=True)[1])]
        self.bits = np.ascontiguousarray(bits[kept].T)  # (words, literals)
        self.attribute, self._extra = attribute[kept % max(found, 1)], extra[kept]
        self._facts, self._kept = facts[:found], kept
        self.views = 1

    def turned(self, images: np.ndarray) -> "Literals":
        """Those whose attributes have all their (views, attributes) `images`. Each word is there in every view."""
        other, taken = copy.copy(self), (images >= 0).all(0)[self.attribute]
        other.views, other.attribute, other._kept = len(images), self.attribute[taken], self._kept[taken]
        negated, row = np.divmod(other._kept, max(len(self._facts), 1))
        keys = self._facts[:, 0] << 20 | self._facts[:, 1] << 16 | self._facts[:, 2]
        wanted, order = images[:, other.attribute] << 20 | keys[row] & 0xFFFFF, keys.argsort()
        rows = order.take(keys[order].searchsorted(wanted, "right") - 1, mode="clip")
        # A bound that no item of a view has as its value holds the same items as the next below it.
        loose = (self._facts[row, 1] == AT_MOST) << 4
        exists = keys[rows] >> loose == wanted >> loose
        bits = (self._tests[rows] * exists[..., None] ^ -negated[:, None]) & self._all
        other.bits = np.ascontiguousarray(bits.transpose(2, 0, 1)).reshape(len(images) * len(self._all), -1)
        sided = np.where(exists, self._sided[rows], ONE_SIDED_BITS).min(0)
        other._extra = self._extra[taken] - self._sided[row] + sided
        return other

    def costs(self, attribute_costs: np.ndarray) -> np.ndarray:
        return attribute_costs[self.attribute] + self._extra

    def passing(self, count: int) -> np.ndarray:
        """(literals, count): whether each of the first items passes."""
        return np.unpackbits(self.bits.T.copy().view(np.uint8), axis=1, count=count, bitorder="little")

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
