"""The command line: arguments in, messages out. Each command is a module with `make_parser` and `run`."""

import logging
import signal
import sys
from collections.abc import Sequence

from solver.arc.errors import InputError, SolverError
from solver.cli import check_varc, import_varc, score, solve, train

COMMANDS = {"solve": solve, "score": score, "train": train, "import-varc": import_varc, "check-varc": check_varc}


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    name = arguments.pop(0) if arguments and arguments[0] in COMMANDS else "solve"
    parser = COMMANDS[name].make_parser()
    parser.prog = "python -m solver" if name == "solve" else f"python -m solver {name}"
    parser.epilog = f"The commands are {', '.join(COMMANDS)}; solve is the default. Each has its own --help."
    options = parser.parse_args(arguments)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("solver").setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        COMMANDS[name].run(options)
    except SolverError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
    return 0
