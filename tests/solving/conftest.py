import multiprocessing
import shutil

import numpy as np
import pytest

import solver
from solver.solving import handle
from tests.helpers import make_task


@pytest.fixture
def fake_workers(monkeypatch):
    monkeypatch.setattr(handle, "WORKER", "tests.solving.fakes:serve")
    yield
    for child in multiprocessing.active_children():
        child.join(5)
        assert not child.is_alive()


@pytest.fixture
def fake_solve(fake_workers, tiny_weights, tmp_path):
    """Solves tasks, or new ones with these ids, into `tmp_path`/out.json."""
    weights = shutil.copy(tiny_weights, tmp_path)

    def solve(*tasks, **options):
        made = [make_task(t, np.flipud, list(t.encode()))[0] if isinstance(t, str) else t for t in tasks]
        usual = {"weights": weights, "devices": "cpu", "workers": 1, "out": tmp_path / "out.json", "progress": False}
        return solver.solve(made, **usual | options)

    return solve
