"""The command line: arguments in, messages out. Each command is a module with `make_parser` and `run`."""

import logging
import signal
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Sequence

from solver import __version__
from solver.arc.errors import InputError, SolverError
from solver.cli import check_varc, explain, import_varc, merge, pack, report, sample, score, solve, task_map, train
from solver.workers.ranks import torchrun_rank

COMMANDS = {
    "solve": solve,
    "merge": merge,
    "score": score,
    "report": report,
    "explain": explain,
    "map": task_map,
    "train": train,
    "pack": pack,
    "sample": sample,
    "import-varc": import_varc,
    "check-varc": check_varc,
}


def main(argv: Sequence[str] | None = None, launched: float | None = None, program: str = "python -m solver") -> int:
    """`launched` is when a budget begins to run, on the clock of `time.monotonic`; by default, now."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    name = arguments.pop(0) if arguments and arguments[0] in COMMANDS else "solve"
    parser = COMMANDS[name].make_parser()
    parser.prog = program if name == "solve" else f"{program} {name}"
    parser.add_argument("--version", action="version", version=f"arc-solver {__version__}")
    parser.epilog = f"The commands are {', '.join(COMMANDS)}; solve is the default. Each has its own --help."
    options = parser.parse_args(arguments, Namespace(launched=launched or time.monotonic()))
    logging.basicConfig(format="%(message)s")
    rank = torchrun_rank()
    logging.getLogger("solver").setLevel(logging.WARNING if rank and rank.number else logging.INFO)  # rank 0 speaks
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    return exit_code(COMMANDS[name].run, options)


def exit_code(command: Callable[[Namespace], None], options: Namespace) -> int:
    """Runs the command, and turns what may go wrong into a message."""
    try:
        command(options)
    except SolverError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
    return 0
