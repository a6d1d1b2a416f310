import heapq

import pytest

from solver import InputError
from solver.running import devices
from solver.running.effort import Effort, parse_duration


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


@pytest.mark.parametrize(("tasks", "workers"), [(1, 1), (3, 2), (100, 2), (241, 4)])
def test_a_budget_is_shared_fairly_and_used_up(tasks, workers):
    effort, free_at, shares = Effort(budget=600), [5.0] * workers, []
    for waiting in range(tasks, 0, -1):
        shares.append(effort.allowance(free_at[0], waiting, workers).seconds)
        heapq.heapreplace(free_at, free_at[0] + shares[-1])
    assert 590 < max(free_at) < 600
    assert min(shares) > 0.49 * max(shares)
    assert effort.allowance(599, 1, 1) is None


def test_workers_are_dealt_over_the_gpus_present(monkeypatch):
    monkeypatch.setattr(devices, "_gpu_count", lambda: 2)
    assert devices.worker_devices("auto") == ["cuda:0", "cuda:1"]
    assert devices.worker_devices("cuda:1, cuda:0", workers=3) == ["cuda:1", "cuda:0", "cuda:1"]
    assert devices.worker_devices("cpu") == ["cpu"] * devices.allotted_cores()
    for spec, message in [("cuda:2", "there is no cuda:2"), ("gpu", "expected auto")]:
        with pytest.raises(InputError, match=message):
            devices.worker_devices(spec)


def test_a_containers_quota_limits_the_cores(monkeypatch, tmp_path):
    (tmp_path / "cpu.max").write_text("50000 100000\n")
    monkeypatch.setattr(devices, "CGROUP_LIMIT", tmp_path / "cpu.max")
    assert devices.allotted_cores() == 1
