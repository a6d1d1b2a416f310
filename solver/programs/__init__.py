"""A language of grid programs, and a search for those that fit a task's demos. numba, no torch."""

REVISION = 3  # raise it whenever the search may give other answers
