import multiprocessing
import shutil
from pathlib import Path

import numpy as np
import pytest

import solver
from solver.solving import pool
from solver.workers import processes
from tests.helpers import make_task


@pytest.fixture(autouse=True)
def forked_workers(monkeypatch):
    """The tests that start the command in a process of its own cover spawning."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tests.solving.preload"])
    monkeypatch.setattr(processes, "CONTEXT", context)
    monkeypatch.setattr(pool, "TICK_SECONDS", 0.05)
    yield
    for child in multiprocessing.active_children():
        child.join(5)
        assert not child.is_alive()


@pytest.fixture
def fake_workers(monkeypatch):
    monkeypatch.setattr(pool, "WORKER", "tests.solving.fakes:serve")


@pytest.fixture
def weights(tiny_weights, tmp_path):
    """A copy in the test's folder, by which a worker finds that."""
    return Path(shutil.copy(tiny_weights, tmp_path))


@pytest.fixture
def fake_solve(fake_workers, weights, tmp_path):
    """Solves tasks, or new ones with these ids, into `tmp_path`/out.json."""

    def solve(*tasks, **options):
        made = [make_task(t, np.flipud, list(t.encode()))[0] if isinstance(t, str) else t for t in tasks]
        usual = {"weights": weights, "devices": "cpu", "workers": 1, "out": tmp_path / "out.json", "progress": False}
        return solver.solve(made, **usual | {"methods": "network"} | options)

    return solve
