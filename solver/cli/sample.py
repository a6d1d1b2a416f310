"""Sample programs from the search's language, run them on varied inputs, and pack the pairs for train."""

import argparse
from pathlib import Path

from solver.cli.options import add_seed_option, number
from solver.cli.train import add_data_options
from solver.workers.devices import MAX_WORKERS, allotted_cores

MAX_TASKS, MIN_PAIRS, MAX_PAIRS = 1_000_000, 4, 200


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_options(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the .npz file to write")
    parser.add_argument(
        "--tasks-wanted", type=number(int, 1, MAX_TASKS), default=1000, metavar="N", help="default: 1000"
    )
    parser.add_argument(
        "--pairs-wanted", type=number(int, MIN_PAIRS, MAX_PAIRS), default=24, metavar="N", help="of each (default: 24)"
    )
    parser.add_argument(
        "--workers", type=number(int, 1, MAX_WORKERS), metavar="N", help="processes (default: one for each core)"
    )
    add_seed_option(parser)
    return parser


def run(options: argparse.Namespace) -> None:
    from solver.training.sample import sample

    pairs = sample(
        options.data,
        options.out,
        tasks=options.tasks_wanted,
        pairs=options.pairs_wanted,
        task_limit=options.limit,
        pair_limit=options.pairs_per_task,
        workers=options.workers or allotted_cores(),
        seed=options.seed,
    )
    print(f"Wrote {options.out}: {len(pairs):,} pairs of {len(pairs.group_ids):,} tasks.")
