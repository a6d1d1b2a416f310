"""Grid arithmetic in numba: views, features and voting. Nothing here imports torch."""
