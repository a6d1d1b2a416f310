"""Small grids, tasks and models that many tests use."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from solver import Pair, Task
from solver.arc.corpus import load_corpus
from solver.arc.pairs import PairTable
from solver.grids.views import Views
from solver.methods.network.fine_tuner import FineTuner
from solver.models.compact.batches import make_batch
from solver.models.compact.config import CompactConfig
from solver.models.examples import Dataset
from solver.models.families import build_model
from solver.models.paper.config import UNetConfig, ViTConfig
from solver.models.settings import ttt_configs
from solver.training import launch
from solver.training.offline import train_offline

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "tests" / "models" / "fixtures"
TINY = CompactConfig(blocks="fna", width=32, hidden=32, near_width=8, far_width=4, pool_width=8, task_width=32)
LOOPED = TINY.changed({"loop": "na", "loop_hidden": 32, "loops": 2})
TINY_VIT = ViTConfig(width=32, depth=2, heads=2, hidden=32, canvas=16)
TINY_UNET = UNetConfig(width=16, depth=1, heads=2, groups=2, middle=True, canvas=16)
each_family = pytest.mark.parametrize("config", [TINY, TINY_VIT, TINY_UNET], ids=lambda config: config.family)


def shared_file(name):
    path = ROOT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"needs ../shared/{name}, which is not part of the repository")
    return path


def random_grid(rng, largest=12):
    """Anything from noise to a few blobs on a background."""
    shape = rng.integers(1, largest + 1, 2)
    palette = rng.permutation(10)[: rng.integers(1, 6)]
    return np.where(rng.random(shape) < rng.random(), rng.choice(palette, shape), palette[0]).astype(np.uint8)


def random_grids(count, largest=12, seed=0):
    rng = np.random.default_rng(seed)
    extremes = [rng.integers(0, 3, shape, dtype=np.uint8) for shape in [(1, 1), (1, 30), (30, 1), (30, 30)]]
    return extremes + [random_grid(rng, largest) for _ in range(count)]


def make_task(task_id, rule, seed, demos=3, side=4):
    """A task that follows `rule`, and the output of its test input."""
    inputs = np.random.default_rng(seed).integers(0, 5, (demos + 1, side, side), dtype=np.uint8)
    pairs = [Pair(grid, np.ascontiguousarray(rule(grid))) for grid in inputs]
    return Task(task_id, tuple(pairs[:-1]), (pairs[-1].input,)), pairs[-1].output


def pair_json(pair):
    return {"input": pair.input.tolist(), "output": pair.output.tolist()}


def task_json(task, answer=None):
    output = {} if answer is None else {"output": answer.tolist()}
    tests = [{"input": grid.tolist(), **output} for grid in task.test_inputs]
    return {"train": [pair_json(pair) for pair in task.demos], "test": tests}


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))
    return path


def dataset_of(*groups):
    """Each group of pairs as a task of its own."""
    ids = [f"t{index}" for index in range(len(groups))]
    return Dataset(PairTable.from_groups(list(zip(ids, groups, strict=True))), ids)


def tiny_model(task_ids=("t0", "t1", "t2"), config=TINY):
    """With no zero weights, so that every block has a say."""
    torch.manual_seed(0)
    model = build_model(config, task_ids)
    for block in model.modules() if isinstance(config, CompactConfig) else []:
        if hasattr(block, "project"):
            torch.nn.init.normal_(block.project.weight, std=0.1)
    return model


def tuner_of(model, dtype=torch.float32, **settings):
    [ttt_config] = ttt_configs([model.config], settings, on_gpu=False)
    return FineTuner(model, ttt_config, dtype)


def fixture_examples():
    """The examples and views on which the logits in FIXTURES were computed."""
    pairs, stored = load_corpus([FIXTURES / "format1-pairs.npz"]), np.load(FIXTURES / "format1-logits.npz")
    return Dataset(pairs, pairs.task_ids()).examples, Views(*(stored[name] for name in Views._fields))


@torch.no_grad()
def fixture_logits(model):
    examples, views = fixture_examples()
    return model.logits(make_batch(examples, np.arange(4), views, model.config.landmarks)).numpy()


def train_in_process(monkeypatch):
    """Spares `train` its own process, the one that counts GPUs, and the drawing of its chart."""

    def run(plan, data, devices, launcher):
        train_offline(plan, data, torch.device("cpu"), lambda: False, loader_threads=0)

    monkeypatch.setattr(launch, "_run_ranks", run)
    monkeypatch.setattr("solver.workers.devices._gpu_count", lambda seconds: 0)
    monkeypatch.setattr("solver.cli.train._chart", lambda weights: None)


def solver_command(*arguments):
    return [sys.executable, "-m", "solver", *map(str, arguments)]


def run_solver(*arguments):
    done = subprocess.run(solver_command(*arguments), cwd=ROOT, capture_output=True, text=True)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def run_torchrun(*arguments):
    """Two local ranks, which meet on the loopback interface."""
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--rdzv-backend", "c10d"]
    launch = [*torchrun, "--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1", "-m", "solver"]
    return subprocess.run([*launch, *map(str, arguments)], cwd=ROOT, capture_output=True, text=True)
