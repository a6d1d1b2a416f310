"""How the search and the network share a task: its time, and when it is settled.

Every constant here is part of a run's key, so results that were recorded under other values are not reused.
"""

from collections.abc import Sequence

from solver.arc.submission import Candidate

# Time. The search goes first, as it is far cheaper, and what it leaves goes to the network.
SEARCH_ALONE_SECONDS = 3.0  # of a task's time, so much is the search's
SEARCH_SHARE = 0.2  # and this share of the rest, which makes 6.4 s of 20
NETWORK_LEAST_SECONDS = 1.0  # with less than this, the network is left out
WORK_PER_STEP = 10.0  # of the search, in a run by steps
SEARCH_AGAIN = 1.5  # a run that adds to another searches only if it can go so many times as far

# Settling.
SETTLED_CONFIDENCE = 0.9  # of the first attempt at each of a task's test inputs; the network is then left out
AGREEING_SHARE = 0.25  # of the network's votes, that its leading grid needs for agreement with a program to count
AGREEING_CONFIDENCE = 0.3  # and that the program needs by itself


def constants() -> dict[str, float]:
    return {name.lower(): value for name, value in globals().items() if name.isupper()}


def search_seconds(seconds: float) -> float:
    """Of a task's `seconds`, if the network follows."""
    share = SEARCH_ALONE_SECONDS + SEARCH_SHARE * (seconds - SEARCH_ALONE_SECONDS)
    return share if seconds - share >= NETWORK_LEAST_SECONDS else seconds


def is_sure(tests: Sequence[Sequence[Candidate]]) -> bool:
    return bool(tests) and all(ranked and (ranked[0].confidence or 0) >= SETTLED_CONFIDENCE for ranked in tests)


def agrees(leader: Candidate, others: Sequence[Candidate]) -> bool:
    """Whether the network's `leader` is a grid that the search's `others` already make likely."""
    likely = (other.grid.tolist() for other in others if (other.confidence or 0) >= AGREEING_CONFIDENCE)
    return leader.share >= AGREEING_SHARE and leader.grid.tolist() in likely
