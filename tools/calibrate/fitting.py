"""The conditional logit, fitted by Newton's method."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from solver.arc.scoring import rank_of
from solver.arc.submission import Candidate
from solver.grids.traits import Expectations
from solver.methods.confidence import contenders, probabilities
from solver.methods.evidence import Evidence, Features
from tools.evaluate.exams import Exam

# Fifty tasks cannot tell every effect apart, so each coefficient is drawn towards a plausible value.
PRIOR = Features(
    network=-0.5,
    log_share=0.8,
    unanimity=1.0,
    log_maturity=1.0,
    program=-2.5,
    fits=2.5,
    log_bits=-3.5,
    log_program_share=0.5,
    log_demos=1.0,
    agreement=2.0,
    support=0.5,
    oddity=-2.0,
)
PRIOR_WEIGHT = 1.0  # its precision, where each vote on a whole task counts as one observation


class Choice(NamedTuple):
    """Among the candidates of one test input."""

    features: np.ndarray  # (candidates, features)
    right: np.ndarray  # (candidates,): 1 for the answer, if it is there
    weight: float

    @classmethod
    def all_of(cls, exam: Exam, pooled: Sequence[Sequence[Candidate]]) -> list[Self]:
        expectations, choices = Expectations(exam.task.demos), []
        for test, (candidates, answer) in enumerate(zip(pooled, exam.answers, strict=True)):
            evidence, (judged, _) = Evidence(exam.task, expectations, test, candidates), contenders(candidates)
            if judged:
                right = np.arange(1, len(judged) + 1) == rank_of(answer, [one.grid for one in judged])
                features = np.array(list(map(evidence.features, judged)), float)
                choices.append(cls(features, right.astype(float), 1 / len(exam.answers)))
        return choices


def fit(choices: Sequence[Choice], prior: Features = PRIOR, prior_weight: float = PRIOR_WEIGHT) -> Features:
    """The most probable coefficients. Q choices, C candidates at most, F features."""
    width = max(len(choice.right) for choice in choices)
    features, right = np.zeros((len(choices), width, len(prior))), np.zeros((len(choices), width))  # (Q, C, F), (Q, C)
    absent, weights = np.full(right.shape, -np.inf), np.array([choice.weight for choice in choices])
    for index, choice in enumerate(choices):
        used = index, slice(len(choice.right))
        features[used], right[used], absent[used] = choice.features, choice.right, 0

    def loss(coefficients: np.ndarray) -> float:
        logits = features @ coefficients
        surprises = np.logaddexp.reduce(logits + absent, axis=1, initial=0.0) - (logits * right).sum(axis=1)
        return weights @ surprises + prior_weight / 2 * np.sum((coefficients - prior) ** 2)

    coefficients, step = np.array(prior), np.ones(len(prior))
    while np.abs(step).max() > 1e-5:
        chances = probabilities(features @ coefficients + absent)
        means, flat = np.einsum("qc,qcf->qf", chances, features), features.reshape(-1, len(prior))
        gradient = (weights[:, None] * (chances - right)).ravel() @ flat + prior_weight * (coefficients - prior)
        curvature = (flat.T * (weights[:, None] * chances).ravel()) @ flat - (means.T * weights) @ means
        step, before = np.linalg.solve(curvature + prior_weight * np.eye(len(prior)), gradient), loss(coefficients)
        while loss(coefficients - step) > before:
            step /= 2
        coefficients -= step
    return Features(*coefficients.round(3).tolist())
