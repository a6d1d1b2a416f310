import logging
import os
import signal

import pytest
import torch

from solver.cli import main
from solver.methods import confidence
from solver.models.store import save_model
from tests.helpers import tiny_model
from tools.calibrate.fitting import PRIOR

torch.set_num_threads(1)
os.environ["OMP_WAIT_POLICY"] = "passive"  # a child's threads would spin on the core that other tests need


def pytest_collection_modifyitems(items):
    """The longest go first, so that parallel workers end together."""
    items.sort(key=lambda item: not item.get_closest_marker("kaggle"))


@pytest.fixture(scope="session")
def tiny_weights(tmp_path_factory):
    path = tmp_path_factory.mktemp("weights") / "tiny.safetensors"
    save_model(tiny_model(), path, [])
    return path


@pytest.fixture
def fixed_vote(monkeypatch):
    """Coefficients that stay as they are when the shipped ones are fitted again."""
    monkeypatch.setattr(confidence, "shipped_coefficients", lambda: PRIOR)


@pytest.fixture
def cli(capsys, caplog):
    """Runs the command line in this process, and gives its exit code and all that it said."""
    caplog.set_level(logging.INFO, "solver")
    handler = signal.getsignal(signal.SIGTERM)

    def run(*arguments):
        caplog.clear()
        code = main([str(argument) for argument in arguments])
        return code, "".join([*capsys.readouterr(), caplog.text])

    yield run
    signal.signal(signal.SIGTERM, handler)
