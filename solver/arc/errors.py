"""The errors that the command line shows as one message, without a traceback."""


class SolverError(Exception):
    """Something went wrong that the user can act on."""


class InputError(SolverError, ValueError):
    """A file or setting cannot be used. The message says where, what was found and what was expected."""


def one_line(error: Exception) -> str:
    return " ".join(str(error).split())
