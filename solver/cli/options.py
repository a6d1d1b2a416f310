"""Options that several commands share."""

import argparse
from collections.abc import Callable
from typing import Any

from solver.arc.errors import InputError
from solver.arc.sources import BUILT_IN
from solver.solving.effort import DEFAULT_SECONDS_PER_TASK
from solver.solving.request import METHODS, SHIPPED

SOLUTIONS_HELP = "a solutions file, tasks that include their test outputs, or a built-in set"
SUBMISSION_HELP = "any solver's: a JSON or CSV file, or a folder of attempts"
SOURCE_HELP = f"a challenges file, a one-task file, a folder of those, or one of {', '.join(BUILT_IN)}"


def number(parse: Callable[[str], float], low: float, high: float = 2**62) -> Callable[[str], float]:
    def checked(text: str) -> float:
        try:
            value = parse(text)
        except InputError as error:
            raise argparse.ArgumentTypeError(str(error)) from None
        if not low <= value <= high:
            raise argparse.ArgumentTypeError(f"{text} is too {'large' if value > high else 'small'}")
        return value

    checked.__name__ = parse.__name__  # argparse calls an unreadable value "invalid NAME"
    return checked


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text} is not of the form NAME=VALUE")
    return name.replace("-", "_"), value


def add_settings_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--set",
        dest="settings",
        type=_setting,
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME=VALUE",
        help="change settings of the model or its training; an unknown name lists them",
    )


def add_run_options(parser: argparse.ArgumentParser) -> None:
    add_settings_option(parser)
    parser.add_argument("--devices", default="auto", help="auto (default), cpu, or a list such as cuda:0,cuda:1,cpu")
    parser.add_argument("--workers", type=int, metavar="N", help="processes (default: one for each GPU, or else core)")
    add_seed_option(parser)


def add_seed_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=number(int, 0), default=0, metavar="N", help="default: 0")


def add_solving_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--methods", nargs="+", choices=METHODS, help="where answers come from; their votes are pooled (default: both)"
    )
    effort = parser.add_mutually_exclusive_group()
    effort.add_argument("--budget", metavar="TIME", help="for the whole run, such as 12h, 90m or 30s")
    effort.add_argument(
        "--seconds-per-task",
        type=float,
        metavar="N",
        help=f"wall clock on one worker, prediction included (default: {DEFAULT_SECONDS_PER_TASK:g}, "
        "but on a GPU VARC's models run their whole recipe)",
    )
    effort.add_argument(
        "--steps",
        type=int,
        metavar="N",
        help="training steps per task, and a fixed amount of search; repeatable on the CPU",
    )
    parser.add_argument(
        "--weights", nargs="+", metavar="FILE", help=f"files, or {SHIPPED} (default); their votes are pooled"
    )
    parser.add_argument("--runs", type=int, default=1, metavar="N", help="pooled runs of each weight file (default: 1)")
    add_run_options(parser)


def solving_options(options: argparse.Namespace) -> dict[str, Any]:
    """What `add_solving_options` parsed, as `solve` takes it."""
    names = "methods", "budget", "seconds_per_task", "steps", "weights", "runs", "devices", "workers", "seed"
    return {name: getattr(options, name) for name in names} | {"settings": dict(options.settings)}
