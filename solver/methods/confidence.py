"""Rank a test input's candidates by their probability of being right.

The model is a conditional logit over the candidates and "none of them". `python -m tools.calibrate` fits it.
"""

import json
import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from solver.arc.submission import Candidate
from solver.arc.tasks import Task
from solver.methods.evidence import Evidence, Features, origin_of
from solver.methods.likelihood import Likelihood
from solver.methods.voting import DEMO, NETWORK

COEFFICIENTS = Path(__file__).with_name("confidence.json")
CONTENDERS = 10  # of the grids that the network alone gave; the rest count among "none of them"
DEMO_LOGIT = 30.0  # of the output of a demo that has this very input


@cache
def shipped_coefficients() -> Features:
    return Features(**json.loads(COEFFICIENTS.read_bytes()))


def contenders(pooled: Sequence[Candidate]) -> tuple[list[Candidate], list[Candidate]]:
    """Those that are judged, and the rest."""
    rest = [one for one in pooled if all(origin.method == NETWORK for origin in one.origins)][CONTENDERS:]
    left_out = set(rest)
    return [one for one in pooled if one not in left_out], rest


def probabilities(logits: np.ndarray) -> np.ndarray:
    """Along the last axis, beside "none of them", whose logit is 0."""
    return np.exp(logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True, initial=0.0))


def rank(
    task: Task,
    pooled: Sequence[Sequence[Candidate]],
    model: Features | None = None,
    likelihoods: Sequence[Likelihood] = (),
) -> list[list[Candidate]]:
    """Each test input's pooled candidates with their confidence, best first. The network alone keeps its order."""
    coefficients, ranked = model or shipped_coefficients(), []
    for test, candidates in enumerate(pooled):
        evidence, (judged, rest) = Evidence(task, test, candidates, likelihoods), contenders(candidates)
        logits = [math.sumprod(evidence.features(one), coefficients) + _demo_logit(one) for one in judged]
        chances = probabilities(np.array(logits)).tolist()
        order = list(range(len(judged)))
        if any(origin.method != NETWORK for one in judged for origin in one.origins):
            order.sort(key=lambda index: -logits[index])
        rated = [*((judged[index], chances[index]) for index in order), *((one, 0.0) for one in rest)]
        ranked.append([Candidate(one.grid, one.share, one.origins, chance) for one, chance in rated])
    return ranked


def _demo_logit(candidate: Candidate) -> float:
    return DEMO_LOGIT + math.log(demo.weight) if (demo := origin_of(candidate, DEMO)) else 0.0
