"""Running out of memory, on any device."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

MESSAGES = ("out of memory", "can't allocate memory", "not enough memory", "alloc_failed")


@contextmanager
def memory_errors() -> Iterator[None]:
    """torch reports a lack of memory in several ways, and none is a MemoryError."""
    try:
        yield
    except RuntimeError as error:
        if isinstance(error, torch.OutOfMemoryError) or any(part in str(error).lower() for part in MESSAGES):
            raise MemoryError(str(error)) from None
        raise
