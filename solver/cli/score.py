"""Score a submission. Every task of the solutions counts."""

import argparse
import json
import sys
from dataclasses import asdict
from pathlib import Path

from solver.arc.scoring import mismatches, score
from solver.arc.sources import load_solutions
from solver.arc.submission import read_submission
from solver.cli.options import SOLUTIONS_HELP


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("submission", type=Path, metavar="SUBMISSION")
    parser.add_argument("--solutions", required=True, metavar="SOURCE", help=SOLUTIONS_HELP)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    return parser


def run(options: argparse.Namespace) -> None:
    submission, solutions = read_submission(options.submission), load_solutions(options.solutions)
    for sign in mismatches(submission, solutions):
        print(f"warning: {sign}; do these solutions belong to it?", file=sys.stderr)
    result = score(submission, solutions)
    print(json.dumps(asdict(result)) if options.json else result)
