"""The conditional logit, fitted by Newton's method."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from solver.arc.scoring import rank_of
from solver.arc.submission import Candidate
from solver.methods.confidence import contenders, probabilities, rank
from solver.methods.evidence import Evidence, Features
from solver.methods.likelihood import Likelihood
from solver.methods.repeats import repeated_demos
from tools.calibrate.figures import Answered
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
    log_change=0.6,
    log_colours=-0.9,
    agreement=2.0,
    support=0.5,
    oddity=-2.0,
    outsider=-0.7,
    log_trust=2.0,
    outsider_support=0.3,
    backing=1.0,
)
PRIOR_WEIGHT = 1.0  # its precision, where each vote on a whole task counts as one observation


class Choice(NamedTuple):
    """Among the candidates of one test input."""

    features: np.ndarray  # (candidates, features)
    right: np.ndarray  # (candidates,): 1 for the answer, if it is there
    weight: float


class Poll(NamedTuple):
    """The vote on one task, before it is ranked."""

    exam: Exam
    pooled: Sequence[Sequence[Candidate]]  # for each test input
    likelihoods: Sequence[Likelihood]

    def ranked(self, model: Features) -> Answered:
        return self.exam, rank(self.exam.task, self.pooled, model, self.likelihoods)

    def choices(self) -> list[Choice]:
        """A demo's answer is looked up, so there is no choice where a test input repeats one."""
        task, answers, choices = self.exam.task, self.exam.answers, []
        for test, (candidates, repeated) in enumerate(zip(self.pooled, repeated_demos(task), strict=True)):
            if (judged := contenders(candidates)[0]) and not repeated:
                evidence = Evidence(task, test, candidates, self.likelihoods)
                right = np.arange(1, len(judged) + 1) == rank_of(answers[test], [one.grid for one in judged])
                features = np.array(list(map(evidence.features, judged)), float)
                choices.append(Choice(features, right.astype(float), 1 / len(answers)))
        return choices


def fit(choices: Sequence[Choice], prior: Features = PRIOR, free: Collection[str] = Features._fields) -> Features:
    """The most probable values of the `free` coefficients. Q choices, C candidates at most, F features."""
    precisions = np.array([PRIOR_WEIGHT if name in free else 1e9 for name in Features._fields])
    width = max(len(choice.right) for choice in choices)
    features, right = np.zeros((len(choices), width, len(prior))), np.zeros((len(choices), width))  # (Q, C, F), (Q, C)
    absent, weights = np.full(right.shape, -np.inf), np.array([choice.weight for choice in choices])
    for index, choice in enumerate(choices):
        used = index, slice(len(choice.right))
        features[used], right[used], absent[used] = choice.features, choice.right, 0

    def loss(coefficients: np.ndarray) -> float:
        logits = features @ coefficients
        surprises = np.logaddexp.reduce(logits + absent, axis=1, initial=0.0) - (logits * right).sum(axis=1)
        return weights @ surprises + precisions / 2 @ (coefficients - prior) ** 2

    coefficients, step = np.array(prior), np.ones(len(prior))
    while np.abs(step).max() > 1e-5:
        chances = probabilities(features @ coefficients + absent)
        means, flat = np.einsum("qc,qcf->qf", chances, features), features.reshape(-1, len(prior))
        gradient = (weights[:, None] * (chances - right)).ravel() @ flat + precisions * (coefficients - prior)
        curvature = (flat.T * (weights[:, None] * chances).ravel()) @ flat - (means.T * weights) @ means
        step, before = np.linalg.solve(curvature + np.diag(precisions), gradient), loss(coefficients)
        while loss(coefficients - step) > before:
            step /= 2
        coefficients -= step
    return Features(*coefficients.round(3).tolist())
