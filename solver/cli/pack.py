"""Pack training pairs into one .npz file, which train loads far faster than JSON."""

import argparse
from pathlib import Path

from solver.arc.tasks import MAX_SIDE
from solver.cli.options import number
from solver.cli.train import add_data_options


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_options(parser)
    parser.add_argument(
        "--max-side", type=number(int, 1, MAX_SIDE), default=MAX_SIDE, metavar="N", help="leave out larger pairs"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the .npz file to write")
    return parser


def run(options: argparse.Namespace) -> None:
    from solver.training.pack import pack

    pairs = pack(options.data, options.out, options.limit, options.pairs_per_task, options.max_side)
    print(f"Wrote {options.out}: {len(pairs):,} pairs of {len(pairs.task_ids()):,} tasks.")
