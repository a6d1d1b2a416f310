"""The ways in which a worker fails."""

from enum import StrEnum
from typing import NamedTuple

from solver.arc.errors import InputError, one_line


class Fault(StrEnum):
    INPUT = "unusable input"
    MEMORY = "out of memory"
    NON_FINITE = "non-finite numbers"
    GRAPH = "no CUDA graph"
    ERROR = "error"
    DIED = "worker died"
    HUNG = "worker hung"


class Failure(NamedTuple):
    """A worker cannot start, or cannot finish an order."""

    fault: Fault
    detail: str
    stage: str = ""  # what it was doing, as it last said

    def __str__(self) -> str:
        return f"{self.fault} ({self.detail})"


def failure_of(error: Exception) -> Failure:
    text = one_line(error)
    if isinstance(error, InputError):
        return Failure(Fault.INPUT, text)
    if isinstance(error, FloatingPointError):
        return Failure(Fault.NON_FINITE, text)
    fault = Fault.MEMORY if isinstance(error, MemoryError) else Fault.ERROR
    return Failure(fault, f"{type(error).__name__}: {text[:300]}")
