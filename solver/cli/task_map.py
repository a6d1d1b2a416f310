"""Write a page with a t-SNE map of a weight file's task embeddings."""

import argparse
from importlib.util import find_spec
from pathlib import Path

from solver.arc.files import prepare_output
from solver.arc.sources import all_source_files, load_tasks
from solver.cli.options import SOURCE_HELP, add_seed_option
from solver.solving.request import SHIPPED, weight_file

USUAL_SOURCES = ["arc2-train", "arc1-train"]


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weights", type=weight_file, default=SHIPPED, metavar="FILE", help="default: %(default)s")
    parser.add_argument(
        "--tasks",
        nargs="+",
        default=USUAL_SOURCES if find_spec("arckit") else [],
        metavar="SOURCE",
        help=f"where to find the tasks' grids: {SOURCE_HELP} (default: the built-in training sets, if installed)",
    )
    parser.add_argument("--out", type=Path, default="map.html", metavar="FILE", help="default: %(default)s")
    add_seed_option(parser)
    return parser


def run(options: argparse.Namespace) -> None:
    from solver.reports.kinds import PAGES

    prepare_output(options.out, [options.weights, *all_source_files(*options.tasks)], PAGES["map"])

    from solver.reports.task_map import task_map

    tasks = [task for source in options.tasks for task in load_tasks(source)]
    task_map(tasks, options.weights, options.seed).write(options.out)
    print(f"Wrote {options.out}.")
