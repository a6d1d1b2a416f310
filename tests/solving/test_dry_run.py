import re

import numpy as np
import pytest

from solver.methods import mixing
from solver.methods.network.ttt import solve_tasks
from solver.methods.search import SearchConfig
from solver.workers import devices
from tests.helpers import make_task, task_json, tiny_model, tuner_of, write_json
from tests.solving.fakes import STEP_SECONDS, VIEW_SECONDS, WORK_SECONDS


@pytest.fixture
def plan(cli, tiny_weights, tmp_path):
    tasks = write_json(tmp_path / "t.json", {f"t{n}": task_json(make_task("t", np.flipud, n)[0]) for n in range(10)})

    def run(*options, methods=("network",)):
        command = "--tasks", tasks, "--weights", tiny_weights, "--out", tmp_path / "out.json", "--devices", "cpu"
        code, said = cli(*command, "--dry-run", "--workers", 2, "--methods", *methods, *options)
        assert (code, list(tmp_path.iterdir())) == (0, [tasks]), said
        lines = dict(line.split(": ", 1) for line in said.splitlines() if ": " in line)
        return {name: [float(number) for number in re.findall(r"[\d.]*\d", text)] for name, text in lines.items()}

    return run


def test_with_steps_the_total_follows_from_the_measured_speeds(plan, fake_workers):
    said = plan("--steps", 64, "--runs", 2)
    views = 2 * (3 * 8 + 32)  # snapshots after 32, 48 and 64 steps
    each = 128 * STEP_SECONDS + views * VIEW_SECONDS
    assert (said["Steps per task"], said["Views per test input"]) == ([128] * 3, [views] * 3)
    assert said["Seconds per task"] == pytest.approx([each] * 3, abs=0.05)
    assert said["Total time"][0] == pytest.approx(said["Start-up"][0] + 5 * each, abs=0.6)
    assert said["Memory"] == [0.5, 1.0]


def test_with_a_budget_the_steps_follow_from_the_shares(plan, fake_workers):
    said = plan("--budget", "5m")
    assert 295 <= said["Total time"][0] <= 300
    assert said["Steps per task"][2] == pytest.approx(said["Seconds per task"][2] / STEP_SECONDS, rel=0.02)


def test_the_search_gets_its_share_of_the_time_or_its_work_for_each_step(plan, fake_workers):
    said = plan("--seconds-per-task", 20, methods=["network", "search"])
    assert (said["Seconds per task"], said["Seconds of search per task"]) == ([20] * 3, [6.4] * 3)
    assert said["Steps per task"][2] == pytest.approx(13.6 / STEP_SECONDS, rel=0.03)
    said = plan("--steps", 100, methods=["search"])
    assert said["Seconds per task"] == [100 * mixing.WORK_PER_STEP * WORK_SECONDS] * 3
    assert "Steps per task" not in said


@pytest.mark.parametrize(("cores", "search_seconds"), [(12, 20), (5, 10)])
def test_beside_gpus_the_search_takes_none_of_their_time(plan, fake_workers, monkeypatch, cores, search_seconds):
    monkeypatch.setattr(devices, "_gpu_count", lambda seconds: 1)
    monkeypatch.setattr(devices, "allotted_cores", lambda: cores)
    said = plan("--seconds-per-task", 20, "--devices", "auto", methods=["network", "search"])
    assert said["Workers"] == [2, 2, cores - 4]
    assert said["Seconds of search per task"] == [search_seconds] * 3
    assert said["Seconds per task"] == [20 + search_seconds] * 3
    assert said["Total time"][0] == pytest.approx(said["Start-up"][0] + 100, abs=0.6)


def test_real_workers_are_timed_even_when_a_step_outlasts_the_probe(plan, monkeypatch):
    monkeypatch.setattr("solver.methods.network.config.PROBE_SECONDS", 0.001)
    monkeypatch.setattr(SearchConfig, "probe_seconds", lambda self: [0.001])
    said = plan("--steps", 100, methods=["network", "search"])
    assert said["Total time"][0] > said["Start-up"][0] > 0
    assert said["Workers"] == [2, 1]


@pytest.mark.parametrize("steps", [0, 3, 9, 25])
def test_the_views_planned_are_the_views_taken(steps):
    tuner = tuner_of(tiny_model(), snapshot_steps=2, longest_run=10, views=3, round_views=2, batch_cells=32)
    voting, answer = tuner.config.voting, solve_tasks([tuner], [make_task("t", np.flipud, 0)[0]], 0, steps=steps)
    assert answer.views == sum(voting.views_of_run(length, 1) for length in voting.run_lengths(steps, 1))
