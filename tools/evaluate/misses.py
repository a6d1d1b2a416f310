"""Count missed questions by cause."""

from collections import Counter
from collections.abc import Sequence

from solver import TaskResult
from solver.arc.scoring import rank_of
from solver.arc.submission import ATTEMPTS
from solver.methods.confidence import rank
from solver.methods.voting import NETWORK, SEARCH, only
from solver.reports.outcomes import Outcome, judge
from tools.evaluate.exams import Exam


def causes(exams: Sequence[Exam], results: Sequence[TaskResult]) -> Counter[str]:
    """Each task counts once, shared among its unseen questions. The exams must include the demos."""
    counts: Counter[str] = Counter()
    for exam, result in zip(exams, results, strict=True):
        # As if the solver did not look up the answer to a demo that it is asked for.
        own = [only(candidates, (NETWORK, SEARCH)) for candidates in result.candidates]
        ranked = rank(exam.task, own, likelihoods=result.likelihoods)
        questions = [([one.grid for one in test], answer) for test, answer in zip(ranked, exam.answers, strict=True)]
        fitted = all(rank_of(answer, grids) == 1 for grids, answer in questions[exam.unseen.stop :])
        for grids, answer in questions[exam.unseen]:
            outcome = judge(grids[: len(ATTEMPTS)], grids, answer)
            wrong_cells = outcome in (Outcome.NEARLY_RIGHT, Outcome.FAR_OFF)
            cause = ("not generalised" if fitted else "demos not fitted") if wrong_cells else str(outcome)
            counts[cause] += 1 / exam.unseen.stop
    return counts
