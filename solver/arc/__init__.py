"""ARC tasks, submissions and scores as plain data. Nothing here imports torch or numba."""
