"""Report how well runs are ranked and calibrated, or with --fit, fit the vote to them. See docs/ensembles.md."""

import argparse
import json
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path

from solver import InputError, TaskResult, read_submission, score, solve
from solver.arc.files import prepare_output, read_json, write_atomically
from solver.cli import exit_code
from solver.cli.options import SOURCE_HELP, number
from solver.learning.exclusions import EXCLUSIONS
from solver.methods.confidence import COEFFICIENTS, shipped_coefficients
from solver.methods.evidence import Features
from solver.methods.voting import NETWORK, SEARCH
from solver.solving.history import standing_results
from tools.calibrate.figures import COLUMNS, figures
from tools.calibrate.fitting import PRIOR, Poll, fit
from tools.calibrate.rivals import Contest, contests, with_only
from tools.evaluate.exams import Exam, add_exam_options, load_exams
from tools.evaluate.tables import markdown
from tools.outputs import results_with

FOLDS = 10
VOTES = {"both": (NETWORK, SEARCH), NETWORK: (NETWORK,), SEARCH: (SEARCH,)}  # one model serves all three
OF_OUTSIDERS = "outsider", "log_trust", "outsider_support", "backing"  # fitted last, so that they move no other
STEPS, VIEWS = (80, 20), 16  # of the runs that the tool makes

type Runs = dict[Path, list[tuple[Exam, TaskResult]]]
type ModelFor = Callable[[Poll], Features]


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m tools.calibrate", description=__doc__, conflict_handler="resolve")
    parser.add_argument(
        "runs", nargs="*", type=Path, metavar="SUBMISSION", help="with records (default: solve the held-out tasks)"
    )
    add_exam_options(parser)
    parser.add_argument("--tasks", nargs="+", default=["arc1-train", "arc2-train"], metavar="SOURCE", help=SOURCE_HELP)
    parser.add_argument("--per-task", type=number(int, 1, 100), default=4, metavar="N", help="of --pairs (default: 4)")
    parser.add_argument("--folder", type=Path, default=Path("build/calibration"), help="for its runs: %(default)s")
    parser.add_argument("--fit", action="store_true", help="on the held-out tasks among them, cross-validated by task")
    parser.add_argument("--out", type=Path, default=COEFFICIENTS, metavar="FILE", help="default: the shipped file")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    return exit_code(calibrate, make_parser().parse_args(argv))


def calibrate(options: argparse.Namespace) -> None:
    exams = load_exams(options)
    if options.fit:
        prepare_output(options.out, options.runs, results_with(Features._fields[0]))
    if options.fit or not options.runs:
        held_out = read_json(EXCLUSIONS)["tasks"]["held-out"].split()
        if len(exams := [exam for exam in exams if exam.task.id in held_out]) < 2:
            raise InputError("the vote is fitted only on held-out tasks, and these have fewer than two")
    runs = {path: _read(path, exams) for path in options.runs or _solve(exams, options.folder)}
    if not options.fit:
        print(_table(runs, lambda poll: shipped_coefficients()))
        return

    polls = [poll for run in runs.values() for vote in _votes(run).values() for poll in vote]
    folds = {task_id: n % FOLDS for n, task_id in enumerate(sorted({poll.exam.task.id for poll in polls}))}
    models = _fitted(polls, folds, dict.fromkeys([None, *folds.values()], PRIOR), Features._fields)
    held = {path: list(contests(_polls(run), models[None])) for path, run in runs.items()}
    polls = [poll for own in held.values() for contest in own for poll in contest.together]
    models = _fitted(polls, folds, models, OF_OUTSIDERS)

    def unbiased(poll: Poll) -> Features:
        return models[folds[poll.exam.task.id]]

    print(f"Cross-validated in {len(models) - 1} folds of {len(folds)} tasks:")
    print(f"{_table(runs, unbiased)}\n\n{_contest_table(held, unbiased)}")
    write_atomically(options.out, json.dumps(model := models[None]._asdict(), indent=2).encode() + b"\n")
    print(f"Wrote {options.out}: {', '.join(f'{name} {value:+.2f}' for name, value in model.items())}.")


def _solve(exams: Sequence[Exam], folder: Path) -> list[Path]:
    paths = [folder / f"steps-{steps}.json" for steps in STEPS]
    for seed, (path, steps) in enumerate(zip(paths, STEPS, strict=True)):
        solve([exam.task for exam in exams], out=path, steps=steps, settings={"views": VIEWS}, seed=seed)
    return paths


def _read(path: Path, exams: Sequence[Exam]) -> list[tuple[Exam, TaskResult]]:
    results = standing_results(path, read_submission(path), [exam.task for exam in exams])
    if not results:
        raise InputError(f"{path}: its run record has none of these tasks; give the options that the run had")
    return [(exam, results[exam.task.id]) for exam in exams if exam.task.id in results]


def _polls(run: Iterable[tuple[Exam, TaskResult]], methods: Sequence[str] = VOTES["both"]) -> list[Poll]:
    return [with_only(Poll(exam, result.candidates, result.likelihoods), methods) for exam, result in run]


def _votes(run: Sequence[tuple[Exam, TaskResult]]) -> dict[str, list[Poll]]:
    """Those that can be held with the methods that ran."""
    ran = {NETWORK: any(one.views for _, one in run), SEARCH: any(one.search_work for _, one in run)}
    return {name: _polls(run, methods) for name, methods in VOTES.items() if all(map(ran.get, methods))}


def _fitted(
    polls: Sequence[Poll], folds: Mapping[str, int], priors: Mapping[int | None, Features], free: Collection[str]
) -> dict[int | None, Features]:
    """By the fold of tasks that each is fitted without."""
    choices = [(folds[poll.exam.task.id], choice) for poll in polls for choice in poll.choices()]
    if len({fold for fold, _ in choices}) < 2:
        raise InputError("fewer than two of the held-out tasks have candidates in these runs")
    return {out: fit([one for fold, one in choices if fold != out], prior, free) for out, prior in priors.items()}


def _figures(polls: Iterable[Poll], model_for: ModelFor) -> list[str]:
    return figures([poll.ranked(model_for(poll)) for poll in polls])


def _table(runs: Runs, model_for: ModelFor) -> str:
    """Each run as it was recorded, then ranked afresh with its methods together and apart."""
    rows = [["run", "tasks", "vote", *COLUMNS]]
    for path, run in runs.items():
        votes = {"recorded": figures([(exam, result.candidates) for exam, result in run])}
        votes |= {name: _figures(polls, model_for) for name, polls in _votes(run).items()}
        rows += [[path.name, str(len(run)), name, *row] for name, row in votes.items()]
    return markdown(rows)


def _contest_table(held: Mapping[Path, Sequence[Contest]], model_for: ModelFor) -> str:
    rows = [["run", "other solver", "trust", "theirs", "ours", "together", *COLUMNS[1:5]]]
    for path, own in held.items():
        for name, polls, submission, trust, together in own:
            theirs = score(submission, {exam.task.id: exam.answers for exam, *_ in polls}).score
            scores = f"{theirs:.1%}", _figures(polls, model_for)[0], *_figures(together, model_for)[:5]
            rows.append([path.name, name, f"{trust:.2f}", *scores])
    return markdown(rows)


if __name__ == "__main__":
    sys.exit(main())
