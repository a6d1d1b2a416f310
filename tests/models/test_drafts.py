from dataclasses import replace

import numpy as np
from numpy.testing import assert_array_equal

from solver import Pair
from solver.grids.objects import OUTSIDE
from solver.grids.views import draw_views
from solver.models.compact.batches import make_batch
from solver.models.compact.inputs.drafts import DRAFT
from solver.models.compact.inputs.table import CODE_VALUES
from solver.models.interface import Stream
from tests.helpers import dataset_of, random_grids, tiny_model
from tools.plain import cells as plain

DOT = np.zeros((3, 12), np.uint8)
DOT[1, 0] = 2
RAY = np.where(np.arange(3)[:, None] == 1, np.maximum(DOT, 1), DOT)


def drawn_batches(pair, drafts, count):
    model = tiny_model()
    recipe = replace(model.config.ttt_recipe(False), batch_cells=1, drafts=drafts)
    sampler = model.sampler(dataset_of([pair]).examples, recipe, Stream(0))
    return [sampler(step).passes[0] for step in range(count)]


def test_what_a_cell_sees_of_a_draft_matches_plain_numpy():
    rng, grids = np.random.default_rng(0), random_grids(12)
    drafts = [np.where(rng.random(one.shape) < 0.2, rng.integers(0, 4, one.shape, np.uint8), one) for one in grids]
    questions = dataset_of([Pair(DOT, RAY)]).questions(grids, [0] * len(grids), drafts=drafts)
    views = draw_views(rng, len(grids))
    for row in range(len(grids)):
        batch = make_batch(questions, np.array([row]), views.select([row]), landmarks=4)
        wanted = plain.describe(questions, row, views, 0)
        assert (batch.codes.numpy() < list(CODE_VALUES.values())).all()
        for name in ("codes", "sources"):
            assert_array_equal(getattr(batch, name)[: len(wanted[name])], wanted[name], err_msg=f"{name}, row {row}")


def test_training_drafts_are_mostly_a_rays_beginnings_of_every_length():
    lengths = []
    for batch in drawn_batches(Pair(DOT, RAY), 1.0, 300):
        draft, own, position = batch.sources[:, DRAFT].numpy(), batch.sources[:, -1].numpy(), batch.position.numpy()
        dot = position[(own != 0) & (own != OUTSIDE)].astype(int)
        distances = np.abs(position[draft != OUTSIDE] - dot).sum(axis=1)
        is_right = (draft == batch.target.numpy())[draft != OUTSIDE].all()
        if is_right and sorted(distances) == list(range(1, len(distances) + 1)):
            lengths.append(len(distances))
    assert 150 < len(lengths) < 280
    assert set(lengths) == set(range(12))


def test_no_draft_shows_a_target_unless_the_recipe_asks_and_the_size_is_kept():
    examples = dataset_of([Pair(DOT, RAY)]).examples
    plain_batch = make_batch(examples, np.arange(1), draw_views(np.random.default_rng(0), 1), landmarks=4)
    for batch in (plain_batch, *drawn_batches(Pair(DOT, RAY), 0.0, 9), *drawn_batches(Pair(DOT, RAY[:2]), 1.0, 9)):
        assert (batch.sources[:, DRAFT] == OUTSIDE).all()
