"""The parent's answer to each kind of failure, with workers that only pretend."""

import json
import time

import pytest

from solver import SolverError
from solver.methods import mixing
from solver.solving import crew, pool, record
from solver.solving.messages import Order, Setup
from solver.solving.results import TaskResult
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
    monkeypatch.setattr(crew, "START_ATTEMPTS", 1)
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


@pytest.fixture
def said_to_workers(monkeypatch):
    """Each worker's device with each Setup and Order that it got."""
    said, start, send = [], crew.Worker.__init__, crew.Worker.send

    def started(worker, inbox, target, device, threads, setup):
        said.append((device, setup))
        start(worker, inbox, target, device, threads, setup)

    def sent(worker, message):
        said.append((worker.device, message))
        send(worker, message)

    monkeypatch.setattr(crew.Worker, "__init__", started)
    monkeypatch.setattr(crew.Worker, "send", sent)
    return said


@pytest.fixture
def gpus(monkeypatch):
    monkeypatch.setattr(devices, "_gpu_count", lambda seconds: 4)
    monkeypatch.setattr(devices, "allotted_cores", lambda: 4)


def loads(said):
    return [(device, message.names) for device, message in said if isinstance(message, Setup)]


@pytest.mark.parametrize(("method", "seed"), [("search", fakes.COMPILING), ("network", fakes.COMPILING_NETWORK)])
def test_a_budget_that_goes_on_compiling_says_so_and_spare_cores_help(
    fake_solve, monkeypatch, said_to_workers, caplog, method, seed
):
    caplog.set_level("INFO")
    monkeypatch.setattr(pool, "allotted_cores", lambda: 3)
    run = fake_solve("a", methods=[method, "network"], budget=2.2, seed=seed)
    assert "the time went on compiling kernels" in run.why_none_trained()
    assert loads(said_to_workers) == [("cpu", [method])] * 3
    assert f"Compiling the {method}'s kernels" in caplog.text


def test_the_search_answers_stand_while_the_network_compiles_and_a_rerun_completes_them(fake_solve, tmp_path):
    options = {"methods": None, "budget": 8, "seed": fakes.COMPILING_NETWORK}
    run = fake_solve("a", "b", launched=time.monotonic() - 4, **options)
    assert all(result.answered and not result.steps for result in run.results.values())
    assert json.loads((tmp_path / "out.json").read_text()) == run.submission
    partial = [entry.task_id for entry in record.read_record(tmp_path / "out.run.jsonl") if entry.result.partial]
    assert partial
    again = fake_solve("a", "b", launched=time.monotonic() - 8, **options)
    assert not any(again.results[task_id].reused for task_id in partial)


@pytest.mark.parametrize(("seconds", "later"), [(0.5, []), (20, [("cpu", ["search", "network"])])])
def test_the_network_is_loaded_only_when_a_task_has_time_for_it(fake_solve, said_to_workers, seconds, later):
    run = fake_solve("a", "b", methods=None, seconds_per_task=seconds)
    assert loads(said_to_workers) == [("cpu", ["search"]), *later]
    assert [(result.search_work, result.steps, result.partial) for result in run.results.values()] == [
        (100, 20 * len(later), False)
    ] * 2


def test_gpus_train_while_the_spare_cores_search_and_the_votes_meet(fake_solve, gpus, said_to_workers):
    run = fake_solve("a", "b", "c", methods=None, devices="cuda:0,cpu", workers=None, seconds_per_task=10)
    assert {(device, *names) for device, names in loads(said_to_workers)} == {("cuda:0", "network"), ("cpu", "search")}
    assert {order.allowance.seconds for _, order in said_to_workers if isinstance(order, Order)} == {10}
    for result in run.results.values():
        assert (result.status, result.steps, result.search_work, result.partial) == ("trained", 20, 100, False)
        assert {origin.method for origin in result.candidates[0][0].origins} == {"network", "search"}


@pytest.mark.parametrize(
    ("options", "steps"),
    [
        ({"workers": 3}, 60),
        ({"workers": 3, "methods": None}, 60),
        ({"workers": 3, "steps": 5}, 5),
        ({"workers": None, "devices": "cuda:0,cpu"}, 60),
    ],
)
def test_spare_workers_make_further_runs_on_a_timed_task(
    fake_solve, gpus, said_to_workers, monkeypatch, options, steps
):
    monkeypatch.setattr(mixing, "SETTLED_CONFIDENCE", 2.0)  # so that no fit of the vote settles the task
    assert fake_solve("a", **options).results["a"].steps == steps
    runs = [order.repeat for _, order in said_to_workers if isinstance(order, Order) and "network" not in order.without]
    assert len(set(runs)) == len(runs)


def test_a_task_that_settles_does_not_wait_for_its_further_runs(fake_solve, monkeypatch):
    monkeypatch.setattr(TaskResult, "settled", True)
    assert fake_solve("sure", workers=2).results["sure"].steps == 20


def test_a_gpu_steps_down_until_it_works_and_says_so(fake_solve, gpus):
    run = fake_solve("a", devices="cuda:3")
    assert run.trained == 1
    assert [note.split("Going on there ")[1] for note in run.notes] == ["without CUDA graphs.", "in float32."]


def test_after_a_failed_recording_a_new_worker_goes_on_without_graphs(fake_solve, gpus, said_to_workers):
    run = fake_solve("a", "unrecordable", "b", devices="cuda:0")
    assert statuses(run) == {"a": ("trained", 0), "unrecordable": ("trained", 1), "b": ("trained", 0)}
    assert [setup.methods[0].graphs for _, setup in said_to_workers if isinstance(setup, Setup)] == [True, False]


def test_the_cores_take_over_both_methods_when_the_gpu_beside_them_fails(fake_solve, gpus):
    run = fake_solve("a", "b", methods=None, devices="cuda:1,cpu", workers=None, steps=3)
    assert all(result.steps == 3 and result.search_work and not result.partial for result in run.results.values())
    assert run.notes[-1].endswith("Going on with 4 workers on cpu.")


def test_the_gpus_go_on_when_the_search_beside_them_cannot_start(fake_solve, gpus):
    run = fake_solve("slow", "b", methods=None, devices="cuda:0,cpu", workers=None, seed=fakes.NO_SEARCH)
    assert run.trained == 2
    assert run.notes[-1].endswith("(TypingError). Going on with the GPUs alone.")
