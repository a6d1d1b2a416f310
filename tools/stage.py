"""One stage of a long training: go on with a trunk, anneal a branch of it, and score that. The same command resumes."""

import argparse
import shlex
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from solver import SolverError, cli
from tools import export, gpu_check
from tools.evaluate import __main__ as evaluate

TRUNK, ANNEALED = "trunk.safetensors", "annealed.safetensors"


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m tools.stage", description=__doc__)
    parser.add_argument("--weights", type=Path, required=True, metavar="FILE", help="the trunk so far")
    parser.add_argument("--train", required=True, metavar="OPTIONS", help="of `train`, such as '--data re-arc.npz'")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help=f"for {TRUNK} and {ANNEALED}")
    parser.add_argument("--work", type=Path, metavar="DIR", help="for checkpoints and reports (default: OUT/work)")
    parser.add_argument("--check", metavar="SOURCE", help="first check the GPU on these tasks, and stop if it fails")
    parser.add_argument("--budget", metavar="TIME", help="for the trunk, at a constant rate (default: none)")
    parser.add_argument("--anneal", metavar="TIME", help="for the branch, whose rate falls to 0 (default: no branch)")
    parser.add_argument("--score", metavar="OPTIONS", help="of `tools.evaluate`: compare with the shipped weights")
    parser.add_argument("--solve", default="--steps 100", metavar="OPTIONS", help="for that (default: %(default)s)")
    return parser


def stage(options: argparse.Namespace) -> None:
    work, weights = options.work or options.out / "work", options.weights
    if options.check:
        _call("the check", gpu_check.main, "--tasks", options.check)
    for name, budget, decay in ((TRUNK, options.budget, 0), (ANNEALED, options.anneal, 1)):
        if budget:
            own = "--weights", weights, "--out", work / name, "--budget", budget, "--set", f"decay={decay}"
            _call(f"training {name}", cli.main, "train", *shlex.split(options.train), *own)
            _call(f"exporting {name}", export.main, work / name, "--out", options.out / name)
            weights = work / name
    if options.score:
        usual = f"--methods network {options.solve}"
        arms = f"shipped={usual}", f"new={usual} --weights {shlex.quote(str(weights))}"
        _call("scoring", evaluate.main, *arms, *shlex.split(options.score), "--out", work / "scores")


def _call(what: str, command: Callable[[Sequence[str]], int], *arguments: object) -> None:
    if command([str(argument) for argument in arguments]):
        raise SolverError(f"{what} failed")


def main(argv: Sequence[str] | None = None) -> int:
    return cli.exit_code(stage, make_parser().parse_args(argv))


if __name__ == "__main__":
    sys.exit(main())
