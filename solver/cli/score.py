"""Score a submission. Every task of the solutions counts, unless --only or --limit chooses some."""

import argparse
import json
import sys
from dataclasses import asdict
from pathlib import Path

from solver.arc.scoring import mismatches, score
from solver.arc.sources import choose_ids, load_solutions
from solver.arc.submission import read_submission
from solver.cli.options import SOLUTIONS_HELP, SUBMISSION_HELP


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("submission", type=Path, metavar="SUBMISSION", help=SUBMISSION_HELP)
    parser.add_argument("--solutions", required=True, metavar="SOURCE", help=SOLUTIONS_HELP)
    parser.add_argument("--only", nargs="+", metavar="ID", help="score only these tasks")
    parser.add_argument("--limit", type=int, metavar="N", help="score only the first N tasks of the solutions")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    return parser


def run(options: argparse.Namespace) -> None:
    submission, solutions = read_submission(options.submission), load_solutions(options.solutions)
    chosen = choose_ids(solutions, options.only, options.limit, options.solutions)
    for sign in mismatches(submission, solutions):
        print(f"warning: {sign}; do these solutions belong to it?", file=sys.stderr)
    result = score(submission, {task_id: solutions[task_id] for task_id in chosen})
    part = f", on {len(chosen)} chosen tasks and not on all {len(solutions)}" * (len(chosen) < len(solutions))
    print(json.dumps(asdict(result)) if options.json else f"{result}{part}")
