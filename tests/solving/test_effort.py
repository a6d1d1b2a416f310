import pytest

from solver import InputError
from solver.solving.effort import Effort, parse_duration


@pytest.mark.parametrize(("text", "seconds"), [("12h", 43200), ("90m", 5400), ("30s", 30), ("1H 0.5m", 3630)])
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "90", "-1m", "1d", "5ms", "nans"])
def test_a_duration_needs_a_number_and_a_unit(text):
    with pytest.raises(InputError, match="not a duration"):
        parse_duration(text)


@pytest.mark.parametrize(
    "fields", [{"budget": 0}, {"seconds_per_task": float("nan")}, {"steps": -1}, {"steps": 1, "budget": 1}]
)
def test_senseless_effort_is_refused(fields):
    with pytest.raises(InputError):
        Effort(**fields)
