"""The decorators of all numba code."""

import ast
import hashlib
import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from filelock import FileLock
from numba.extending import register_jitable

ROOT = Path(__file__).parents[2]  # holds the package
WAITING_SECONDS = 60.0  # for another process to compile a part

# Sums may be reordered so that they vectorise; NaN and infinity keep their meaning.
_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz", "arcp"}, "no_cfunc_wrapper": True}


@cache
def _imported_files(file: Path) -> list[Path]:
    """The project's modules that a file imports at its top level, by their absolute names."""
    names = []
    for node in ast.parse(file.read_bytes()).body:
        if isinstance(node, ast.ImportFrom) and node.module:
            names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
    return [path for name in names if (path := ROOT / f"{name.replace('.', '/')}.py").is_file()]


@cache
def cache_folder(file: Path) -> str:
    """A folder named after the content of a file and of all that it imports from the project, however indirectly.

    numba notices a change to a kernel's own file, but not to a kernel or constant that it takes from another.
    """
    files = [file]
    for importer in files:
        files += [path for path in dict.fromkeys(_imported_files(importer)) if path not in files]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.path.join(os.environ.get("NUMBA_CACHE_DIR") or home, "arc-solver", digest[:16])


def inner[Function: Callable[..., Any]](function: Function) -> Function:
    """Compiled only within the kernels that call it, which saves much time. From Python it runs as it is."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use, release the GIL while running, and cache on disk if there is anywhere to write."""
    config: Any = numba.config
    users_folder = config.CACHE_DIR
    try:
        config.CACHE_DIR = cache_folder(Path(function.__code__.co_filename))
        return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))
    except (RuntimeError, OSError):
        return cast(Function, numba.njit(nogil=True, **_OPTIONS)(function))
    finally:
        config.CACHE_DIR = users_folder


def compile_together(parts: Sequence[Callable[[], object]], file: Path) -> None:
    """Call each of the `parts` in which `file` warms its kernels up, sharing the work with other processes that do.

    A part that another is compiling is put off until it is in the cache.
    """
    folder = Path(cache_folder(file))
    left = {FileLock(folder / f"part-{number}.lock"): part for number, part in enumerate(parts)}
    for seconds in (0, WAITING_SECONDS):
        for lock in list(left):
            with ExitStack() as held:
                with suppress(OSError):  # a timeout, or a cache that cannot be written
                    held.enter_context(lock.acquire(seconds))
                if lock.is_locked or seconds:
                    left.pop(lock)()
