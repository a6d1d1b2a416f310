"""Report how well runs are ranked and calibrated, or with --fit, fit the vote to them. See docs/ensembles.md."""

import argparse
import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from solver import InputError, TaskResult, read_submission
from solver.arc.files import prepare_output, read_json, write_atomically
from solver.cli import exit_code
from solver.learning.exclusions import EXCLUSIONS
from solver.methods.confidence import COEFFICIENTS, rank, shipped_coefficients
from solver.methods.evidence import Features
from solver.methods.repeats import repeated_demos
from solver.methods.voting import DEMO, NETWORK, SEARCH, only
from solver.solving.history import standing_results
from tools.calibrate.figures import COLUMNS, figures
from tools.calibrate.fitting import Choice, fit
from tools.evaluate.exams import Exam, add_exam_options, load_exams
from tools.evaluate.tables import markdown
from tools.outputs import results_with

FOLDS = 10
VOTES = {"both": (NETWORK, SEARCH), NETWORK: (NETWORK,), SEARCH: (SEARCH,)}  # one model serves all three

type Runs = dict[Path, list[tuple[Exam, TaskResult]]]


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m tools.calibrate", description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path, metavar="SUBMISSION", help="each with its run record beside it")
    add_exam_options(parser)
    parser.add_argument("--fit", action="store_true", help="on the held-out tasks among them, cross-validated by task")
    parser.add_argument("--out", type=Path, default=COEFFICIENTS, metavar="FILE", help="default: the shipped file")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    return exit_code(calibrate, make_parser().parse_args(argv))


def calibrate(options: argparse.Namespace) -> None:
    exams = load_exams(options)
    if options.fit:
        prepare_output(options.out, options.runs, results_with(Features._fields[0]))
        held_out = read_json(EXCLUSIONS)["tasks"]["held-out"].split()
        if len(exams := [exam for exam in exams if exam.task.id in held_out]) < 2:
            raise InputError("the vote is fitted only on held-out tasks, and these have fewer than two")
    runs = {path: _read(path, exams) for path in options.runs}
    if not options.fit:
        print(_table(runs, lambda task_id: shipped_coefficients()))
        return

    choices: dict[str, list[Choice]] = {}
    for exam, result in (answered for run in runs.values() for answered in run):
        for methods in _votes(result).values():
            # A demo's answer is looked up, whatever the methods say.
            tests = zip(result.candidates, repeated_demos(exam.task), strict=True)
            pooled = [[] if repeated else only(candidates, methods) for candidates, repeated in tests]
            choices.setdefault(exam.task.id, []).extend(Choice.all_of(exam, pooled))
    folds = {task_id: number % FOLDS for number, task_id in enumerate(sorted(choices))}

    def fitted_without(fold: int | None) -> Features:
        if not (kept := [one for task_id, own in choices.items() if folds[task_id] != fold for one in own]):
            raise InputError("fewer than two of the held-out tasks have candidates in these runs")
        return fit(kept)

    model, models = fitted_without(None), {fold: fitted_without(fold) for fold in set(folds.values())}
    print(f"Cross-validated in {len(models)} folds of {len(choices)} tasks:")
    print(_table(runs, lambda task_id: models[folds.get(task_id, 0)]))
    write_atomically(options.out, json.dumps(model._asdict(), indent=2).encode() + b"\n")
    print(f"Wrote {options.out}: {', '.join(f'{name} {value:+.2f}' for name, value in model._asdict().items())}.")


def _read(path: Path, exams: Sequence[Exam]) -> list[tuple[Exam, TaskResult]]:
    results = standing_results(path, read_submission(path), [exam.task for exam in exams])
    if not results:
        raise InputError(f"{path}: its run record has none of these tasks; give the options that the run had")
    return [(exam, results[exam.task.id]) for exam in exams if exam.task.id in results]


def _votes(*results: TaskResult) -> dict[str, tuple[str, ...]]:
    """Those that can be held with the methods that ran."""
    ran = {NETWORK: any(one.views for one in results), SEARCH: any(one.search_work for one in results)}
    return {name: methods for name, methods in VOTES.items() if all(map(ran.get, methods))}


def _table(runs: Runs, model_for: Callable[[str], Features]) -> str:
    """Each run as it was recorded, then ranked afresh with its methods together and apart."""
    rows = [["run", "tasks", "vote", *COLUMNS]]
    for path, run in runs.items():
        votes = {"recorded": [(exam, result.candidates) for exam, result in run]}
        for name, methods in _votes(*(result for _, result in run)).items():
            pooled = ((exam, [only(test, (*methods, DEMO)) for test in result.candidates]) for exam, result in run)
            votes[name] = [(exam, rank(exam.task, tests, model_for(exam.task.id))) for exam, tests in pooled]
        rows += [[path.name, str(len(run)), name, *figures(answered)] for name, answered in votes.items()]
    return markdown(rows)


if __name__ == "__main__":
    sys.exit(main())
