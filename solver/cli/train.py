"""Train weights offline. The same command resumes a stopped run."""

import argparse
from contextlib import suppress
from pathlib import Path

from solver.arc.errors import SolverError
from solver.arc.files import prepare_output
from solver.cli.options import add_run_options, number
from solver.models.catalogue import PRESETS
from solver.models.headers import WEIGHTS
from solver.solving.effort import parse_duration
from solver.solving.request import SHIPPED, weight_file
from solver.workers.ranks import torchrun_rank

MAX_WEIGHT = 1000


def add_data_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data", nargs="+", required=True, metavar="SOURCE", help="task sets, .npz files, RE-ARC or ARC-GEN folders"
    )
    parser.add_argument("--limit", type=number(int, 1), metavar="N", help="take only the first N tasks by id")
    parser.add_argument(
        "--pairs-per-task", type=number(int, 1), metavar="N", help="take only a task's first N pairs from each source"
    )


def _source_weight(text: str) -> tuple[str, float]:
    name, _, weight = text.rpartition("=")
    with suppress(ValueError):
        if name and 0 <= float(weight) <= MAX_WEIGHT:
            return name, float(weight)
    raise argparse.ArgumentTypeError(f"{text} is not of the form SOURCE=WEIGHT, with a weight from 0 to {MAX_WEIGHT}")


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_options(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the weight file to write")
    length = parser.add_mutually_exclusive_group()
    length.add_argument(
        "--budget",
        type=number(parse_duration, 0.1),
        metavar="TIME",
        help="training time, such as 60m (default for VARC's models: their recipe's 100 epochs)",
    )
    length.add_argument("--steps", type=number(int, 0), metavar="N", help="steps; 0 writes the starting weights")
    start = parser.add_mutually_exclusive_group()
    start.add_argument(
        "--model", type=str.lower, choices=PRESETS, help="start from random weights of this model (default: compact)"
    )
    start.add_argument("--weights", type=weight_file, metavar="FILE", help=f"to continue from: a file or {SHIPPED}")
    parser.add_argument(
        "--mix",
        type=_source_weight,
        nargs="+",
        action="extend",
        default=[],
        metavar="SOURCE=WEIGHT",
        help="draw a source's pairs so many times as often (default: 1); its file name will do",
    )
    parser.add_argument(
        "--no-exclusions",
        action="store_true",
        help="also train on evaluation and held-out tasks, which makes scores on them meaningless",
    )
    add_run_options(parser)
    return parser


def run(options: argparse.Namespace) -> None:
    from solver.training.launch import train

    writes = not ((rank := torchrun_rank()) and rank.number)
    if writes:
        _prepare_chart(options.out)
    train(
        options.data,
        options.out,
        start=options.weights or PRESETS[options.model or "compact"],
        settings=dict(options.settings),
        mix=dict(options.mix),
        seconds=options.budget,
        steps=options.steps,
        task_limit=options.limit,
        pair_limit=options.pairs_per_task,
        exclusions=not options.no_exclusions,
        devices=options.devices,
        workers=options.workers,
        seed=options.seed,
    )
    if writes:
        _chart(options.out)


def _prepare_chart(weights: Path) -> None:
    prepare_output(weights, [], WEIGHTS)  # first, so that a fault of the folder is told under this name
    try:
        from solver.reports.curves import prepare_curves
    except SolverError:
        return  # without the reports extra there will be no chart
    prepare_curves(weights)


def _chart(weights: Path) -> None:
    """The weights are safe by now, so a chart that cannot be made is no error."""
    try:
        from solver.reports.curves import write_curves

        if path := write_curves(weights):
            print(f"Wrote {path}.")
    except SolverError as error:
        print(f"No chart of the curves: {error}")
