"""Check imported VARC weights: predict the training tasks' test pairs without TTT, as the authors validated them."""

import argparse
from pathlib import Path

from tqdm import tqdm

from solver.arc.errors import SolverError
from solver.arc.scoring import solutions_for
from solver.arc.sources import load_solutions, load_tasks
from solver.cli.options import SOLUTIONS_HELP, SOURCE_HELP
from solver.models.headers import read_header
from solver.workers.devices import worker_devices

TOLERANCE = 0.015  # six of the 416 pairs: rounding, and corrections made to the data set


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path, metavar="WEIGHTS", help="a file that import-varc wrote")
    parser.add_argument("--tasks", default="arc1-train", metavar="SOURCE", help=f"{SOURCE_HELP} (default: %(default)s)")
    parser.add_argument("--solutions", metavar="SOURCE", help=f"{SOLUTIONS_HELP} (default: the tasks' own)")
    parser.add_argument("--devices", default="auto", help="auto (default), cpu, or a GPU such as cuda:1")
    return parser


def run(options: argparse.Namespace) -> None:
    from solver.models.paper.validation import exact_matches
    from solver.models.store import load_model

    header, tasks, source = read_header(options.weights), load_tasks(options.tasks), options.solutions or options.tasks
    solutions = solutions_for(tasks, load_solutions(source), source)
    model = load_model(options.weights).to(worker_devices(options.devices)[0])
    total = sum(map(len, solutions.values()))
    right = sum(tqdm(exact_matches(model, tasks, solutions), total=total, unit="pair", delay=1))
    print(f"Exact match: {right / total:.1%} ({right} of {total} test pairs).")
    recorded = header.training[-1].get("best_eval_accuracy") if header.training else None
    if recorded is None or len(tasks) < len(header.task_ids):
        print("The weights record no figure for these tasks to compare with.")
    elif abs(right / total - recorded) > TOLERANCE:
        raise SolverError(f"the checkpoint records {recorded:.1%}, so these weights do not compute what its model did")
    else:
        print(f"That agrees with the {recorded:.1%} that the checkpoint records.")
