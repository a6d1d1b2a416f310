"""A batch is one list of cells, in chunks. Each example is padded to whole chunks, so a chunk has one owner."""

import numpy as np

CHUNK = 32  # cells


def chunks_needed(frames: np.ndarray) -> np.ndarray:
    """(N, 2) frame shapes -> (N,) chunks."""
    return -(-frames.prod(axis=1) // CHUNK)
