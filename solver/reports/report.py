"""The report of a run: a page with its score and every task, or a picture of the solved ones."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from solver.arc.drawing import Strip, draw
from solver.arc.errors import InputError
from solver.arc.scoring import score, solutions_for
from solver.arc.submission import Submission
from solver.arc.tasks import BadTask, Solutions, Task, digit_rows
from solver.reports import charts
from solver.reports.outcomes import Outcome
from solver.reports.pages import Page, demos_data, render
from solver.reports.review import Attempt, Question, Review, pass_at, review
from solver.solving.history import explains
from solver.solving.results import TaskResult

PICTURED_TASKS = 8


def review_all(
    tasks: Sequence[Task | BadTask], submission: Submission, solutions: Solutions, results: Mapping[str, TaskResult]
) -> list[Review]:
    """A result is left out if the submission has other attempts than it gives."""
    fitting = {task_id: result for task_id, result in results.items() if explains(result, submission.get(task_id))}
    return [review(task, submission, solutions, fitting.get(task.id)) for task in tasks if isinstance(task, Task)]


def report(
    tasks: Sequence[Task | BadTask],
    submission: Submission,
    solutions: Solutions | None = None,
    results: Mapping[str, TaskResult] | None = None,
    title: str = "Report",
) -> Page:
    """`results`, such as those of a `Run`, add the votes and the times. Every task given counts in the score."""
    answers = solutions_for(tasks, solutions, "the solutions") if solutions else {}
    reviews = review_all(tasks, submission, answers, results or {})
    counts = Counter(one.outcome for one in reviews)
    return render(
        "report",
        title,
        {"tasks": list(map(_task_data, reviews))},
        score=score(submission, answers) if answers else None,
        expected=_expected_score(reviews),
        whole_set=len(solutions or ()),
        outcomes={outcome: counts[outcome] for outcome in Outcome if counts[outcome]},
        sources=_right_by_source(reviews),
        pass_chart=_pass_chart(pass_at(reviews, len(answers))) if answers else None,
        time=_time_spent(reviews),
        unreadable=[task.error for task in tasks if isinstance(task, BadTask)],
    )


def picture(reviews: Sequence[Review]) -> str:
    """The first few solved tasks, as SVG: two demos, and the test input with the right attempt."""
    strips: list[Strip] = []
    for task, (question, *_), _ in [one for one in reviews if one.outcome is Outcome.SOLVED][:PICTURED_TASKS]:
        attempt = question.given[(question.rank or 1) - 1]
        strips.append((task.id, [*task.captioned_demos()[:4], ("Test input", question.input), ("Its answer", attempt)]))
    if not strips:
        raise InputError("a picture shows solved tasks, and none of these is known to be solved")
    return draw(strips)


def _expected_score(reviews: Sequence[Review]) -> dict[str, float] | None:
    """On the tasks for which the record has a confidence."""
    results = [one.result for one in reviews if one.result and not one.result.lacks_confidence]
    if not any(any(result.candidates) for result in results):
        return None
    return {"score": fmean(result.expected_score for result in results), "tasks": len(results)}


def _pass_chart(scores: Mapping[int, float]) -> dict[str, str]:
    figure, [axes] = charts.panels()
    charts.draw_lines(axes, {"": (list(scores), [100 * x for x in scores.values()])}, "Attempts, k", "pass@k, %", "x")
    axes.set(xticks=list(scores), ylim=(0, 1 + 110 * max(scores.values())))
    return {"src": charts.inline(figure), "alt": ", ".join(f"pass@{k} {share:.1%}" for k, share in scores.items())}


def _right_by_source(reviews: Sequence[Review]) -> dict[str, int]:
    """How many test inputs each set of methods answered rightly."""
    solved = (question for one in reviews for question in one.questions if question.outcome is Outcome.SOLVED)
    right = (question.attempts[(question.rank or 1) - 1].candidate for question in solved)
    methods = (sorted(origin.method for origin in one.origins) for one in right if one and one.origins)
    return dict(Counter(" and ".join(names) + " alone" * (len(names) == 1) for names in methods).most_common())


def _time_spent(reviews: Sequence[Review]) -> dict[str, Any] | None:
    timed = [(one.outcome, one.result) for one in reviews if one.result and one.result.seconds]
    if not timed:
        return None
    work = [(result.seconds, result.predict_seconds, result.search_seconds) for _, result in timed]
    total, predicting, searching = map(sum, zip(*work, strict=True))
    parts = {
        "Training": total - predicting - searching,
        "Predicting": predicting,
        "Searching": searching,
        "All, on solved tasks": sum(result.seconds for outcome, result in timed if outcome is Outcome.SOLVED),
    }
    parts = {name: seconds for name, seconds in parts.items() if seconds > 1e-4 * total}
    return {"total": total, "tasks": len(timed), "parts": parts}


def _task_data(one: Review) -> dict[str, Any]:
    return {
        "id": one.task.id,
        "outcome": one.outcome,
        "missed": one.outcome.is_miss,
        "demos": demos_data(one.task),
        "questions": list(map(_question_data, one.questions)),
        "seconds": one.result.seconds if one.result else 0,
        "work": one.result and _work_in_words(one.result),
    }


def _work_in_words(result: TaskResult) -> str:
    parts = [
        result.seconds and f"{result.seconds:.1f} s",
        result.views and f"{result.steps:,} step{'s' * (result.steps != 1)}",
        result.search_seconds and f"{result.search_seconds:.1f} s of search",
        result.settled and "settled",
        result.error,
    ]
    return ", ".join(part for part in parts if part)


def _question_data(question: Question) -> dict[str, Any]:
    wrong, nearest = question.nearest or (None, None)
    return {
        "input": digit_rows(question.input),
        "attempts": list(map(_attempt_data, question.attempts)),
        "answer": None if question.answer is None else digit_rows(question.answer),
        "wrong": wrong,
        "nearest": nearest,
        "rank": question.rank,
        "outcome": question.outcome,
    }


def _attempt_data(attempt: Attempt) -> dict[str, Any]:
    grid, candidate, is_filler = attempt
    return {
        "grid": None if grid is None else digit_rows(grid),
        "share": candidate and round(candidate.share, 3),
        "confidence": candidate and candidate.confidence,
        "filler": is_filler,
        "origins": [origin._asdict() for origin in candidate.origins] if candidate else [],
    }
