"""How the search and the network share a task: its time, its vote, and when it is settled.

Every constant here is part of a run's key, so results that were recorded under other values are not reused.
"""

from collections.abc import Sequence

from solver.arc.submission import Candidate

# Time. The search goes first, as it is far cheaper, and what it leaves goes to the network.
SEARCH_ALONE_SECONDS = 1.5  # of a task's time, so much is the search's
SEARCH_SHARE = 0.135  # and this share of the rest, which makes 4 s of 20
NETWORK_LEAST_SECONDS = 0.3  # with less than this, the network is left out
WORK_PER_STEP = 10.0  # of the search, in a run by steps

# The vote. A program brings its own weight.
NETWORK_WEIGHT = 1.0  # of all its votes on a test input, once they are many
HALF_WEIGHT_VIEWS = 2.0  # so many views from a mature model have half of that
PROGRAM_DISCOUNT = 0.3  # of a program's weight, for each trait of all the demos that its grid lacks

# Settling.
AGREEING_SHARE = 0.25  # of the network's votes, that its leading grid needs for agreement with a program to count


def constants() -> dict[str, float]:
    return {name.lower(): value for name, value in globals().items() if name.isupper()}


def search_seconds(seconds: float) -> float:
    """Of a task's `seconds`, if the network follows."""
    share = SEARCH_ALONE_SECONDS + SEARCH_SHARE * (seconds - SEARCH_ALONE_SECONDS)
    return share if seconds - share >= NETWORK_LEAST_SECONDS else seconds


def network_weight(mature_views: float) -> float:
    """Of all the network's votes on a test input. A view early in training counts as part of one."""
    return NETWORK_WEIGHT * mature_views / (mature_views + HALF_WEIGHT_VIEWS)


def agrees(leader: Candidate, others: Sequence[Candidate]) -> bool:
    """Whether the network's `leader` is, among the `others` of the search, the grid of a program that fits."""
    fitting = (other.grid.tolist() for other in others if any(origin.fits for origin in other.origins))
    return leader.share >= AGREEING_SHARE and leader.grid.tolist() in fitting
