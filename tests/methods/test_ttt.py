from dataclasses import replace

import numpy as np
import pytest
import torch

from solver import Candidate, InputError, Origin, Pair, Task, load_solutions, load_tasks
from solver.grids.traits import Expectations
from solver.learning.loop import Step, Trainer
from solver.methods.interface import Watcher
from solver.methods.network import ttt
from solver.methods.network.ttt import solve_tasks
from solver.models.headers import shipped_weights
from solver.models.interface import Vote
from solver.models.store import load_model
from tests.helpers import TINY, TINY_UNET, TINY_VIT, each_family, make_task, tiny_model, tuner_of

TASK = make_task("a", np.flipud, 0)[0]


def shipped_tuner():
    return tuner_of(load_model(shipped_weights()))


def votes(tuners, task, seed=0, steps=3):
    [answer] = solve_tasks(tuners, [task], seed, steps=steps).candidates
    return [[(grid.tolist(), share) for grid, share in candidates] for candidates in answer]


@pytest.fixture
def run_lengths(monkeypatch):
    lengths, run = [], Trainer.run

    def counted(trainer, draws, pace):
        yield from run(trainer, draws, pace)
        lengths.append(trainer.steps)

    monkeypatch.setattr(Trainer, "run", counted)
    return lengths


@pytest.fixture
def asked(monkeypatch):
    """The row of the task table for each view predicted."""
    rows_asked, predict = [], ttt.predict

    def noted(model, dtype, questions, rows, *rest):
        rows_asked.extend(questions.task[rows].tolist())
        return predict(model, dtype, questions, rows, *rest)

    monkeypatch.setattr(ttt, "predict", noted)
    return rows_asked


@each_family
def test_one_tasks_training_never_reaches_the_next(config):
    fresh, used = (tuner_of(tiny_model(config=config), views=8) for _ in range(2))
    votes([used], make_task("b", np.transpose, 1)[0])
    assert votes([used], TASK) == votes([fresh], TASK)
    torch.testing.assert_close(used.model.state_dict(), fresh.model.state_dict(), rtol=0, atol=0)


def test_an_answer_follows_the_seed_and_not_the_id_even_of_a_task_seen_offline():
    tuners = [tuner_of(tiny_model())]
    assert votes(tuners, TASK) == votes(tuners, replace(TASK, id="t1"))
    assert votes(tuners, TASK) != votes(tuners, TASK, seed=1)


def test_several_families_each_train_and_pool_their_votes():
    tuners = [tuner_of(tiny_model(config=config), views=8) for config in (TINY, TINY_VIT, TINY_UNET, TINY)]
    assert solve_tasks(tuners, [TASK], 0, steps=2).steps == 8
    one, all_four = ({str(grid) for grid, _ in votes(some, TASK)[0]} for some in (tuners[:1], tuners))
    assert one < all_four


def test_much_effort_is_spent_on_fresh_runs_and_every_step_is_taken(run_lengths):
    assert solve_tasks([tuner_of(tiny_model(), longest_run=3)], [TASK], 0, steps=7).steps == 7
    assert sorted(run_lengths) == [2, 2, 3]


def test_the_whole_recipe_has_its_epochs_and_ten_views_of_each_of_51_tasks(asked):
    tuner = tuner_of(tiny_model(config=TINY_VIT), epochs=2, round_views=32)
    assert solve_tasks([tuner], [TASK], 0, seconds=1e-9, whole_recipes=True).steps == 2 * 20  # 153 pairs, 8 a step
    assert np.bincount(asked).tolist() == [10] * 51


def test_under_a_time_limit_steps_and_views_shrink_and_spare_time_goes_to_fresh_runs(monkeypatch, run_lengths, asked):
    def solve(seconds):
        """On a clock that ticks with every pass and every fourth view."""
        beats = []
        monkeypatch.setattr(ttt.time, "monotonic", lambda: len(beats) - 0.75 * len(asked))
        tuner = tuner_of(tiny_model(config=TINY_VIT), epochs=2, views=40, round_views=4, pass_size=8)
        run_lengths.clear(), asked.clear()
        watcher = Watcher()
        watcher.beat = lambda: beats.append(None)
        solve_tasks([tuner], [TASK], 0, seconds, watcher=watcher)
        assert seconds - 2 <= ttt.time.monotonic() <= seconds + 1

    solve(30)
    assert 20 < run_lengths[0] < 30
    assert 8 < len(asked) < 40
    solve(80)
    assert run_lengths[0] == 40 > run_lengths[1] > 0


@pytest.mark.parametrize(
    ("may_settle", "agreeing", "program", "steps"),
    [
        (True, True, None, 100),
        (True, False, None, 399),
        (False, True, (0, True), 399),
        (True, False, (0, True), 100),
        (True, False, (0, False), 399),
        (True, False, (1, True), 399),
    ],
)
def test_a_task_whose_votes_agree_ends_after_a_quarter_of_its_time(monkeypatch, may_settle, agreeing, program, steps):
    """On a clock that ticks with every step, and with steps that do nothing. A program has a colour, and may fit."""
    now = [0]

    def run(trainer, draws, pace):
        while (progress := pace(trainer.steps)) < 1:
            now[0], trainer.steps = now[0] + 1, trainer.steps + 1
            yield Step(progress, torch.zeros(()), 1)

    def predict(model, dtype, questions, rows, rng, beat):
        return [Vote(np.full((1, 1), view % 2 * (not agreeing), np.uint8), 1.0) for view in range(len(rows))]

    monkeypatch.setattr(ttt.time, "monotonic", lambda: now[0])
    monkeypatch.setattr(ttt, "predict", predict)
    monkeypatch.setattr(Trainer, "run", run)
    monkeypatch.setattr(Expectations, "broken", lambda *_: [])
    monkeypatch.setattr(ttt, "feed", lambda *_, **__: (draw for draw in ()))
    colour, fits = program or (0, False)
    others = [
        [Candidate(np.full((1, 1), colour, np.uint8), 1, (Origin("search", 1, (), fits),), 0.9 * fits)] * bool(program)
    ]
    tuners = [tuner_of(tiny_model(), snapshot_steps=4)]
    answer = solve_tasks(tuners, [TASK], 0, 399, may_settle=may_settle, others=others)
    assert steps <= answer.steps <= steps + 10


def test_an_output_that_is_cut_from_the_input_is_found_wherever_it_lies():
    rng, pairs = np.random.default_rng(0), []
    for _ in range(5):
        (top, left), piece = rng.integers(1, 5, 2), rng.integers(1, 4, rng.integers(2, 5, 2), np.uint8)
        pairs.append(Pair(np.pad(piece, [(top, 6 - top), (left, 6 - left)]), piece))
        pairs[-1].input[-1, -1] = 5
    task = Task("t", tuple(pairs[:-1]), (pairs[-1].input,))
    [[[best, *_]]] = solve_tasks([shipped_tuner()], [task], 0, steps=30).candidates
    np.testing.assert_array_equal(best.grid, pairs[-1].output)


def test_a_loss_that_is_not_finite_raises_even_if_float16_would_skip_its_steps():
    tuner = tuner_of(tiny_model(), torch.float16)
    tuner.model.register_forward_hook(lambda model, given, loss: loss * torch.inf)
    with pytest.raises(FloatingPointError, match="the loss is not finite"):
        votes([tuner], TASK)


def test_joint_training_is_one_run_with_an_embedding_for_each_task(run_lengths):
    rules = [np.flipud, lambda grid: np.tile(grid, (1, 2))]
    tasks, outputs = zip(*(make_task("t", rule, seed) for seed, rule in enumerate(rules)), strict=True)
    answer = solve_tasks([shipped_tuner()], tasks, 0, steps=50)
    assert run_lengths == [50]
    for [[best, *_]], [[cells]], output in zip(answer.candidates, answer.likelihoods, outputs, strict=True):
        np.testing.assert_array_equal(best.grid, output)
        np.testing.assert_array_equal(cells.surprises.argmin(-1), output)


@pytest.mark.parametrize("config", [TINY, replace(TINY_VIT, canvas=32)], ids=["compact", "vit"])
@pytest.mark.parametrize("shapes", [[(1, 1), (1, 1)], [(1, 30), (30, 1)], [(1, 1), (30, 30)], [(30, 30), (1, 1)]])
def test_extreme_shapes_get_valid_answers(config, shapes):
    source, output = (np.ones(shape, np.uint8) for shape in shapes)
    task = Task("t", (Pair(source, output),), (source, output))
    [answer] = solve_tasks([tuner_of(tiny_model(config=config), views=8)], [task], 0, steps=1).candidates
    assert len(answer) == 2
    for grid, _ in [*answer[0], *answer[1]]:
        assert 1 <= min(grid.shape) <= max(grid.shape) <= 30
        assert grid.max() <= 9


def test_a_grid_too_large_for_the_canvas_is_named():
    with pytest.raises(InputError, match=r"a side of 15.*at most 14"):
        votes([tuner_of(tiny_model(config=TINY_VIT))], make_task("a", np.flipud, 0, side=15)[0])


def test_with_no_time_to_train_there_is_still_an_answer():
    answer = solve_tasks([tuner_of(tiny_model())], [TASK], 0, seconds=1e-9)
    assert answer.steps == 0
    assert answer.candidates[0][0]


def test_the_shipped_weights_solve_a_real_evaluation_task():
    [task] = load_tasks("arc1-eval", only=["0c786b71"])
    [[[best, *_]]] = solve_tasks([shipped_tuner()], [task], 0, steps=40).candidates
    np.testing.assert_array_equal(best.grid, load_solutions("arc1-eval")[task.id][0])
