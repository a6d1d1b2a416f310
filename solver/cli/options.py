"""Options that several commands share."""

import argparse
from collections.abc import Callable

from solver.arc.errors import InputError
from solver.arc.sources import BUILT_IN

SOLUTIONS_HELP = "a solutions file, tasks that include their test outputs, or a built-in set"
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
    parser.add_argument("--devices", default="auto", help="auto (default), cpu, or a list such as cuda:0,cuda:1")
    parser.add_argument("--workers", type=int, metavar="N", help="processes (default: one for each core or GPU)")
    parser.add_argument("--seed", type=number(int, 0), default=0, metavar="N", help="default: 0")
