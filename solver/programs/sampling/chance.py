"""Weighted choices."""

from collections.abc import Mapping, Sequence
from functools import cache
from random import Random

from solver.programs.language import Term


class Misfit(Exception):
    """What was drawn makes no good task of these grids."""


def weighted[Option](rng: Random, weights: Mapping[Option, float]) -> Option:
    if not any(weights.values()):
        raise Misfit
    return rng.choices(list(weights), list(weights.values()))[0]


@cache
def bits(term: Term) -> float:
    return term.cost


def cheap(rng: Random, terms: Sequence[Term], steepness: float = 1.0) -> Term:
    """At a steepness of 1, each bit of its cost halves a term's odds."""
    return weighted(rng, {term: 2 ** (-steepness * bits(term)) for term in terms})
