"""Real workers and real signals."""

import json
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import torch

import solver
from solver.methods.interface import Allowance, Remedy, Watcher
from solver.methods.network.method import NetworkMethod
from solver.solving import pool, record
from solver.solving.messages import Order
from solver.solving.worker import attempt
from tests.helpers import ROOT, TINY_VIT, make_task, task_json, tiny_model, tuner_of, write_json
from tools.faults import KINDS, start_solver, survivors

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="looks for processes in /proc")

TASKS = [make_task(kind, np.flipud, seed)[0] for seed, kind in enumerate(KINDS)]
FILLER = [{"attempt_1": [[0]], "attempt_2": [[1]]}]
FAKE_SOLVER = """
import signal, sys
from solver import cli
from solver.solving import pool
pool.WORKER = "tests.solving.fakes:serve"
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.exit(cli.main())
"""


@pytest.fixture
def command(tmp_path, weights):
    def make(*names):
        tasks = write_json(tmp_path / "tasks.json", dict(zip(names, map(task_json, TASKS), strict=False)))
        options = "--weights", weights, "--devices", "cpu", "--steps", 4, "--methods", "network"
        return "--tasks", tasks, "--out", tmp_path / "out.json", *options

    return make


def recorded(folder):
    return {entry.task_id: entry.result for entry in record.read_record(folder / "out.run.jsonl")}


def test_every_kind_of_fault_is_survived_and_a_replaced_worker_gives_the_same_answer(
    cli, command, tmp_path, weights, monkeypatch
):
    monkeypatch.setattr(pool, "WORKER", "tests.solving.fakes:serve_unluckily")
    monkeypatch.setattr(pool, "PATIENCE_SECONDS", 2.0)
    for kind in KINDS:
        (tmp_path / f"{kind}.0.{kind}.2").touch()
    code, said = cli(*command(*KINDS), "--workers", 2)
    assert code == 0, said
    results = recorded(tmp_path)
    assert {kind: [fault.split(" (")[0] for fault in results[kind].faults] for kind in KINDS} == {
        "kill": ["worker died"],
        "hang": ["worker hung"],
        "freeze": ["worker hung"],
        "memory": ["out of memory"],
        "nan": ["non-finite numbers"],
    }
    assert all(result.steps == 4 for result in results.values())
    clean = solver.solve(TASKS[:3], methods="network", steps=4, weights=weights, devices="cpu", progress=False)
    assert clean.submission.items() <= json.loads((tmp_path / "out.json").read_text()).items()


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)])
def test_a_signal_keeps_what_is_done_and_leaves_not_even_a_frozen_worker(
    command, cli, tmp_path, fake_workers, stop, code
):
    """The worker that SIGKILL leaves behind is a real one."""
    arguments = [*command("a", "frozen", "last"), "--workers", 1]
    if stop == signal.SIGKILL:
        (tmp_path / "frozen.0.freeze.0").touch()
        process = start_solver(arguments, tmp_path)
    else:
        fresh = ["--fresh"] * (stop == signal.SIGINT)
        launch = [sys.executable, "-c", FAKE_SOLVER, *map(str, arguments), *fresh]
        process = subprocess.Popen(launch, cwd=ROOT, stderr=subprocess.PIPE, text=True, start_new_session=True)
    while not (recorded(tmp_path) and list(tmp_path.glob("fired.*"))):
        assert process.poll() is None
        time.sleep(0.02)
    refused, said = cli(*arguments)
    assert (refused, "another run is writing it" in said) == (2, True)
    process.send_signal(stop)
    assert process.wait() == code
    assert not survivors(process.pid, seconds=10)
    submission = json.loads((tmp_path / "out.json").read_text())
    assert list(submission) == ["a", "frozen", "last"]
    if stop != signal.SIGKILL:
        assert submission["a"] != submission["last"] == FILLER
        assert f"The same command {'without --fresh ' * len(fresh)}resumes." in process.communicate()[1]
    assert "Reused from the run record: 1 task." in cli(*arguments)[1]


@pytest.mark.parametrize("name", ["compact", "vit"])
def test_a_remedy_changes_the_batch_and_precision_of_one_order_only(name):
    tuner = tuner_of(tiny_model() if name == "compact" else tiny_model(config=TINY_VIT), torch.bfloat16, views=2)
    seen = []
    tuner.model.register_forward_hook(lambda _, given, __: seen.append((given[0], torch.is_autocast_enabled("cpu"))))
    for remedy in (Remedy(1, True), Remedy()):
        attempt([NetworkMethod([tuner])], 0, Order(TASKS[:1], Allowance(steps=1), remedy), Watcher())
    sizes = [(len(batch.codes) if name == "compact" else len(batch), reduced) for batch, reduced in seen]
    assert sizes == ([(256, False), (512, True)] if name == "compact" else [(1, False)] * 8 + [(2, True)] * 4)
