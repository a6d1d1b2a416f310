"""Keep two runs from writing one output."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from solver.arc.errors import InputError
from solver.arc.files import PathLike


@contextmanager
def exclusive(output: PathLike) -> Iterator[None]:
    """Refuses an output that another run holds. The system frees the lock of a run that is killed."""
    target = Path(output).resolve()
    path = target.with_name(f".{target.name}.lock")
    lock = FileLock(path, timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"{output}: another run is writing it; wait for that one, or choose another output") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None
    try:
        yield
    finally:
        with suppress(OSError):
            path.unlink()  # while it is held, so that it is never another run's
        lock.release()
