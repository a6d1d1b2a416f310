"""Plain twins of the numba kernels, too simple to be wrong. Tests compare results with them, and benchmarks time."""
