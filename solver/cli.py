"""The command line: arguments in, messages out."""

import argparse
import json
import logging
import signal
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

from solver.arc.errors import InputError, SolverError
from solver.arc.files import prepare_output
from solver.arc.scoring import score, solutions_for
from solver.arc.sources import BUILT_IN, input_files, load_solutions, load_tasks
from solver.arc.submission import read_submission
from solver.running.effort import DEFAULT_SECONDS_PER_TASK, parse_duration
from solver.running.solving import solve

SOLUTIONS_HELP = "a solutions file, tasks that include their test outputs, or a built-in set"
SOURCE_HELP = f"a challenges file, a one-task file, a folder of those, or one of {', '.join(BUILT_IN)}"


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    name = arguments.pop(0) if arguments and arguments[0] in COMMANDS else "solve"
    make_parser, run = COMMANDS[name]
    options = make_parser().parse_args(arguments)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("solver").setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        run(options)
    except SolverError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
    return 0


def _number(parse: Callable[[str], float], low: float, high: float = 2**62) -> Callable[[str], float]:
    def checked(text: str) -> float:
        try:
            value = parse(text)
        except InputError as error:
            raise argparse.ArgumentTypeError(str(error)) from None
        if not low <= value <= high:
            raise argparse.ArgumentTypeError(f"{text} is too {'large' if value > high else 'small'}")
        return value

    checked.__name__ = parse.__name__  # argparse calls an unreadable value "invalid NAME"
    return checked


def _add_machine_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--devices", default="auto", help="auto (default), cpu, or a list such as cuda:0,cuda:1")
    parser.add_argument("--workers", type=int, metavar="N", help="processes (default: one for each core or GPU)")
    parser.add_argument("--seed", type=_number(int, 0), default=0, metavar="N", help="default: 0")


def _solve_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m solver",
        description="Solve ARC tasks by test-time training, and write a submission in ARC Prize format.",
        epilog="Other commands: python -m solver score --help, python -m solver train --help",
    )
    parser.add_argument("--tasks", required=True, metavar="SOURCE", help=SOURCE_HELP)
    parser.add_argument("--out", type=Path, default="submission.json", metavar="FILE", help="default: %(default)s")
    effort = parser.add_mutually_exclusive_group()
    effort.add_argument("--budget", metavar="TIME", help="for the whole run, such as 12h, 90m or 30s")
    effort.add_argument(
        "--seconds-per-task",
        type=float,
        metavar="N",
        help=f"wall clock on one worker, prediction included (default: {DEFAULT_SECONDS_PER_TASK:g})",
    )
    effort.add_argument("--steps", type=int, metavar="N", help="training steps per task; repeatable on the CPU")
    parser.add_argument(
        "--weights", nargs="+", metavar="FILE", help="their votes are pooled (default: shipped weights)"
    )
    parser.add_argument("--only", nargs="+", metavar="ID", help="solve only these tasks")
    parser.add_argument("--limit", type=int, metavar="N", help="solve only the first N tasks")
    parser.add_argument("--solutions", metavar="SOURCE", help=f"print the score at the end; {SOLUTIONS_HELP}")
    _add_machine_options(parser)
    return parser


def _solve(options: argparse.Namespace) -> None:
    launched = time.monotonic()
    tasks = load_tasks(options.tasks, options.only, options.limit)
    whole_set = load_solutions(options.solutions) if options.solutions else {}
    solutions = solutions_for(tasks, whole_set, options.solutions) if whole_set else {}
    prepare_output(options.out, input_files([options.tasks, options.solutions or options.tasks], options.out))
    passed = ("budget", "seconds_per_task", "steps", "weights", "devices", "workers", "seed", "out")
    run = solve(tasks, launched=launched, **{name: getattr(options, name) for name in passed})
    print(run.summary())
    if not run.answered:
        raise SolverError("no task was answered" + ("; the budget ended during start-up" * (not run.startup_seconds)))
    print(f"Wrote {options.out}.")
    if solutions:
        result = score(run.submission, solutions)
        print(f"Solved: {' '.join(task_id for task_id, share in result.per_task.items() if share == 1) or 'none'}")
        part = f" on the {len(tasks)} tasks of this run, not on all {len(whole_set)}" * (len(tasks) < len(whole_set))
        print(f"Score{part}: {result}")


def _score_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m solver score", description="Score a submission. Every task of the solutions counts."
    )
    parser.add_argument("submission", type=Path, metavar="SUBMISSION")
    parser.add_argument("--solutions", required=True, metavar="SOURCE", help=SOLUTIONS_HELP)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    return parser


def _score(options: argparse.Namespace) -> None:
    result = score(read_submission(options.submission), load_solutions(options.solutions))
    print(json.dumps(asdict(result)) if options.json else result)


def _train_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m solver train", description="Train weights offline. The same command resumes a stopped run."
    )
    parser.add_argument(
        "--data", nargs="+", required=True, metavar="SOURCE", help="task sets, .npz files, RE-ARC or ARC-GEN folders"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the weight file to write")
    length = parser.add_mutually_exclusive_group(required=True)
    length.add_argument(
        "--budget", type=_number(parse_duration, 0.1), metavar="TIME", help="training time, such as 60m"
    )
    length.add_argument("--steps", type=_number(int, 0), metavar="N", help="steps; 0 writes the starting weights")
    parser.add_argument("--weights", type=Path, metavar="FILE", help="continue from these (default: random weights)")
    parser.add_argument(
        "--decay",
        type=_number(float, 0, 1),
        metavar="SHARE",
        help="the last share of the run, over which the learning rate falls to zero (default: 0.3)",
    )
    parser.add_argument("--batch-cells", type=_number(int, 1), metavar="N", help="cells per step and process")
    parser.add_argument(
        "--no-exclusions",
        action="store_true",
        help="also train on evaluation and held-out tasks, which makes scores on them meaningless",
    )
    _add_machine_options(parser)
    return parser


def _train(options: argparse.Namespace) -> None:
    from solver.running.training import train

    changes = {"decay": options.decay, "batch_cells": options.batch_cells}
    train(
        options.data,
        options.out,
        seconds=options.budget,
        steps=options.steps,
        start_from=options.weights,
        devices=options.devices,
        workers=options.workers,
        seed=options.seed,
        exclusions=not options.no_exclusions,
        recipe_changes={name: value for name, value in changes.items() if value is not None},
    )


COMMANDS = {"solve": (_solve_parser, _solve), "score": (_score_parser, _score), "train": (_train_parser, _train)}
