"""Failures that the parent process must know, which imports no torch."""

from solver.arc.errors import SolverError


class GraphError(SolverError):
    """A CUDA graph could not be recorded, and the work must go on in a new process.

    torch has no way back from there: its allocator may go on serving the graph's pool, and its random generator may go
    on believing that it is being recorded.
    """
