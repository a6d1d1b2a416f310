"""All of the language's operations, whichever of its modules a process has happened to import."""

import importlib
import pkgutil

from solver import programs
from solver.programs.language import OPERATIONS, Operation, Sort, Term

for module in pkgutil.walk_packages(programs.__path__, f"{programs.__name__}."):
    if not module.name.startswith(str(__package__)):
        importlib.import_module(module.name)


def operations(*sorts: Sort) -> list[Operation]:
    return [one for _, one in sorted(OPERATIONS.items()) if one.sort in sorts]


def listed_terms(sort: Sort) -> list[Term]:
    """Those whose arguments are among listed choices, and not read off the demos."""
    return [term for one in operations(sort) for term in one.terms]
