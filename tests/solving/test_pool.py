"""The parent's answer to each kind of failure, with workers that only pretend."""

import json

import pytest

from solver import SolverError
from solver.solving import pool
from solver.workers import devices
from tests.solving import fakes


def statuses(run):
    return {task_id: (result.status, len(result.faults)) for task_id, result in run.results.items()}


def test_tasks_that_always_fail_are_tried_three_times_named_and_cost_the_others_nothing(fake_solve, tmp_path):
    run = fake_solve("poison", "a", "buggy", "b")
    assert statuses(run) == {"poison": ("failed", 3), "a": ("trained", 0), "buggy": ("failed", 3), "b": ("trained", 0)}
    assert "Task poison failed: worker died (exit code 9)\nTask buggy failed: error (IndexError)" in run.summary()
    assert json.loads((tmp_path / "out.json").read_text())["buggy"] == [{"attempt_1": [[0]], "attempt_2": [[1]]}]


def test_a_silent_worker_is_replaced_and_a_slow_one_is_not(fake_solve, monkeypatch):
    monkeypatch.setattr(pool, "PATIENCE_SECONDS", 0.5)
    run = fake_solve("frozen", "slow", workers=2)
    assert statuses(run) == {"frozen": ("trained", 1), "slow": ("trained", 0)}
    assert run.results["frozen"].faults[0].startswith("worker hung")


def test_the_end_of_a_budget_does_not_wait_for_a_task(fake_solve):
    run = fake_solve("a", "endless", budget=2.5, workers=2)
    assert statuses(run)["endless"] == ("skipped", 0)


def test_memory_halves_the_batch_overflow_brings_float32_and_a_recurring_remedy_stays(fake_solve, caplog):
    run = fake_solve("overflow", "a", "large1", "large2", "large3", "large4")
    assert [faults for status, faults in statuses(run).values() if status == "trained"] == [1, 0, 2, 2, 2, 0]
    assert "From now on, every task gets 1/4 of the batch." in caplog.text
    assert "Answered after a retry: 4 tasks." in run.summary()


@pytest.mark.parametrize(("broken", "cause"), [("cuda:1", "no kernel image"), ("cuda:2", "exit code 3")])
def test_a_gpu_that_cannot_start_is_dropped_loudly(fake_solve, monkeypatch, caplog, broken, cause):
    monkeypatch.setattr(devices, "_gpu_count", lambda seconds: 3)
    monkeypatch.setattr(pool, "START_ATTEMPTS", 1)
    run = fake_solve("slow", "a", "b", devices=f"{broken},cuda:0", workers=None)
    assert run.trained == 3
    for said in (caplog.text, run.summary()):
        assert f"A worker on {broken} cannot start" in said
        assert f"{cause}). Going on with 1 worker on cuda:0." in said
    with pytest.raises(SolverError, match=cause):
        fake_solve("c", devices=broken)


def test_the_cpu_takes_over_when_no_gpu_that_auto_found_works(fake_solve, monkeypatch):
    monkeypatch.setattr(devices, "worker_devices", lambda *arguments: ["cuda:1", "cuda:2"])
    run = fake_solve("a", "b", devices="auto")
    assert run.trained == 2
    assert run.notes[-1].endswith("on cpu.")


@pytest.mark.parametrize(("failing", "status"), [("search", "trained"), ("network", "searched")])
def test_a_method_that_always_fails_on_a_task_leaves_it_to_the_other_until_a_rerun(fake_solve, failing, status):
    name = f"poison for the {failing}"
    for _ in range(2):
        run = fake_solve(name, "poison", methods=None)
        assert statuses(run) == {name: (status, 3), "poison": ("failed", 6)}
    assert f"Task {name} was answered, but the {failing} gave up: worker died (exit code 9)" in run.summary()


def test_a_search_that_cannot_start_is_dropped_loudly_unless_it_is_alone(fake_solve):
    run = fake_solve("a", "b", "poison for the network", methods=None, seed=fakes.NO_SEARCH, workers=2)
    assert [result.status for result in run.results.values()] == ["trained", "trained", "failed"]
    assert run.notes == ["The search cannot start: error (TypingError). Going on without it."]
    with pytest.raises(SolverError, match="TypingError"):
        fake_solve("a", methods="search", seed=fakes.NO_SEARCH)


def test_a_budget_that_goes_on_compiling_says_so_and_a_lone_worker_gets_help(fake_solve, monkeypatch):
    started, start = [], pool.Worker.__init__

    def noted(worker, inbox, device, threads, setup, number):
        started.append([method.name for method in setup.methods])
        start(worker, inbox, device, threads, setup, number)

    monkeypatch.setattr(pool.Worker, "__init__", noted)
    monkeypatch.setattr(pool, "allotted_cores", lambda: 2)
    run = fake_solve("a", methods=None, budget=2, seed=fakes.COMPILING)
    assert "the time went on compiling kernels" in run.why_none_trained()
    assert started == [["search", "network"], ["search"]]
