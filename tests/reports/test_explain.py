import numpy as np
import pytest
import torch

from solver import Pair
from solver.arc.tasks import digit_rows
from solver.methods.network.ttt import solve_tasks
from solver.models.store import load_model
from solver.reports.explanation import explain
from tests.helpers import (
    TINY,
    TINY_VIT,
    dataset_of,
    make_task,
    tiny_model,
    tuner_of,
)
from tests.reports.runs import MARKUP, page_data

TASK, ANSWER = make_task(MARKUP, np.fliplr, 0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_watching_changes_no_vote(tiny_weights, monkeypatch, dtype):
    """Both sides compute in one precision; left alone, `explain` takes whichever the machine is fastest in."""
    monkeypatch.setattr("solver.methods.network.method.fast_dtype", lambda device: dtype)
    html = explain(TASK, methods="network", steps=20, weights=tiny_weights, runs=2, seed=3).html
    [test] = page_data(html)["tests"]
    [[unwatched]] = solve_tasks([tuner_of(load_model(tiny_weights), dtype)] * 2, [TASK], 3, steps=20).candidates
    assert [shown[:2] for shown in test["candidates"]] == [[digit_rows(grid), share] for grid, share in unwatched[:12]]
    assert [[steps for steps, _ in run["previews"]] for run in test["runs"]] == [[0, 1, 2, 3, 5, 8, 12, 18, 20]] * 2


@pytest.mark.parametrize("config", [TINY, TINY_VIT], ids=["compact", "vit"])
@pytest.mark.parametrize("shape", [(1, 1), (3, 5), (9, 13)])
@torch.no_grad()
def test_attention_is_among_the_cells_of_the_input(config, shape):
    grid = np.random.default_rng(0).integers(0, 4, shape, np.uint8)
    keys, layers = tiny_model(config=config).attention(dataset_of([Pair(grid, grid)]).questions([grid], [0]), 0)
    assert len(layers) == 2
    assert len(set(keys)) == len(keys) == min(grid.size, 64 if config is TINY else 900)
    assert set(keys) <= set(range(grid.size))
    for weights in layers.values():
        assert weights.shape == (grid.size, len(keys))
        assert 0.2 < weights.sum(axis=1).min() <= weights.sum(axis=1).max() < 1.0001  # a ViT also reads its task token


def test_the_data_has_each_candidates_origins_and_its_programs_steps():
    html = explain(TASK, methods="search", steps=20).html
    [test] = page_data(html)["tests"]
    (grid, _, [origin], _), program = test["candidates"][0], test["programs"][0]
    assert grid == program["steps"][-1][1] == digit_rows(ANSWER)
    assert program["demo_steps"][-1][1] == digit_rows(TASK.demos[0].output)
    assert (origin["method"], origin["program"]) == ("search", [words for words, _ in program["steps"]])
    assert test["runs"] == test["attention"] == []
