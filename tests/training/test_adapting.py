"""What offline training does on a GPU that is too small or cannot record graphs, simulated on the CPU."""

import pytest
import torch

from solver.learning.errors import GraphError
from solver.models.compact.model import CompactModel
from solver.models.headers import read_header
from solver.training import launch, offline


@pytest.mark.parametrize(("room", "code", "words"), [(64, 0, "each is split into 2"), (0, 1, "does not fit")])
def test_passes_are_split_until_they_fit_and_the_recipe_stays(train, out, monkeypatch, room, code, words):
    forward, passes = CompactModel.forward, []

    def limited(model, batch, dropout):
        if len(batch.codes) > room:
            raise torch.OutOfMemoryError
        passes.append(len(batch.codes))
        return forward(model, batch, dropout)

    monkeypatch.setattr(offline, "needs_fitting", lambda device: True)
    monkeypatch.setattr(CompactModel, "forward", limited)
    exit_code, said = train("--steps", 3)
    assert (exit_code, words in said) == (code, True), said
    if not code:
        assert passes == [64] * (1 + 3 * 2)
        assert read_header(out).training[-1]["recipe"]["batch_cells"] == 128


def test_after_a_failed_recording_new_processes_train_without_graphs(train, out, monkeypatch):
    run_ranks = launch._run_ranks

    def failing(plan, *rest):
        if plan.graphs:
            raise GraphError("capture invalidated")
        run_ranks(plan, *rest)

    monkeypatch.setattr(launch, "_run_ranks", failing)
    code, said = train("--steps", 2)
    assert (code, "cannot be recorded: capture invalidated" in said) == (0, True)
    assert read_header(out).training[-1]["steps"] == 2
