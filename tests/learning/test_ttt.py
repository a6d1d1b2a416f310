from dataclasses import replace

import numpy as np
import pytest
import torch

from solver import Pair, Task, load_solutions, load_tasks
from solver.learning import ttt
from solver.learning.ttt import solve_task
from solver.models.headers import shipped_weights
from solver.models.store import load_model
from tests.helpers import make_task, tiny_model


def votes(models, task, seed=0, steps=3):
    answer = solve_task(models, task, seed, None, steps)
    return [[(grid.tolist(), share) for grid, share in candidates] for candidates in answer.candidates]


def test_one_tasks_training_never_reaches_the_next():
    model = tiny_model()
    first, second = make_task("a", np.flipud, 0)[0], make_task("b", np.transpose, 1)[0]
    alone = votes([model], second)
    votes([model], first)
    assert votes([model], second) == alone
    torch.testing.assert_close(model.state_dict(), tiny_model().state_dict(), rtol=0, atol=0)


def test_an_answer_follows_the_seed_and_not_the_id_even_of_a_task_seen_offline():
    model, task = tiny_model(), make_task("a", np.flipud, 0)[0]
    assert votes([model], task) == votes([model], replace(task, id="t1"))
    assert votes([model], task) != votes([model], task, seed=1)


def test_several_models_each_train_and_pool_their_votes():
    model, task = tiny_model(), make_task("a", np.flipud, 0)[0]
    assert solve_task([model, model], task, 0, None, 2).steps == 4
    one, two = ({str(grid) for grid, _ in votes(models, task)[0]} for models in ([model], [model, model]))
    assert one < two


def test_much_effort_is_spent_on_fresh_runs_and_every_step_is_taken(monkeypatch):
    monkeypatch.setattr(ttt, "LONGEST_RUN", 3)
    lengths, run = [], ttt.Learner.run

    def counted(learner, batches, pace):
        yield from run(learner, batches, pace)
        lengths.append(learner.steps)

    monkeypatch.setattr(ttt.Learner, "run", counted)
    assert solve_task([tiny_model()], make_task("a", np.flipud, 0)[0], 0, None, 7).steps == 7
    assert sorted(lengths) == [2, 2, 3]


@pytest.mark.parametrize("shapes", [[(1, 1), (1, 1)], [(1, 30), (30, 1)], [(1, 1), (30, 30)], [(30, 30), (1, 1)]])
def test_extreme_shapes_get_valid_answers(shapes):
    source, output = (np.ones(shape, np.uint8) for shape in shapes)
    answer = solve_task([tiny_model()], Task("t", (Pair(source, output),), (source, output)), 0, None, 1)
    assert len(answer.candidates) == 2
    for grid, _ in [*answer.candidates[0], *answer.candidates[1]]:
        assert 1 <= min(grid.shape) <= max(grid.shape) <= 30
        assert grid.max() <= 9


def test_with_no_time_to_train_there_is_still_an_answer():
    answer = solve_task([tiny_model()], make_task("a", np.flipud, 0)[0], 0, 1e-9, None)
    assert answer.steps == 0
    assert answer.candidates[0]


def test_the_shipped_weights_solve_a_real_evaluation_task():
    [task] = load_tasks("arc1-eval", only=["0c786b71"])
    [[best, *_]] = solve_task([load_model(shipped_weights())], task, 0, None, 40).candidates
    np.testing.assert_array_equal(best.grid, load_solutions("arc1-eval")[task.id][0])
