import numpy as np
import pytest
import torch
from torch.testing import assert_close

from solver import Pair
from solver.grids.views import composition_table, draw_views, unchanged_views
from solver.learning.precision import autocast
from solver.models.compact import muon
from solver.models.compact.batches import make_batch
from solver.models.compact.chunks import CHUNK
from solver.models.compact.config import CompactConfig
from solver.models.compact.muon import Muon
from solver.models.headers import shipped_weights
from solver.models.interface import Stream
from solver.models.store import load_model
from tests.helpers import TINY, dataset_of, random_grid, tiny_model


@pytest.fixture(scope="module")
def dataset():
    rng = np.random.default_rng(0)
    grids = [random_grid(rng) for _ in range(9)]
    return dataset_of(
        [Pair(grid, grid) for grid in grids[:3]],
        [Pair(grid, np.tile(grid, (2, 2))) for grid in grids[3:6]],
        [Pair(grid, random_grid(rng)) for grid in grids[6:]],
    )


@torch.no_grad()
def logits_by_example(model, examples, rows, views, chunks=0):
    batch = make_batch(examples, rows, views.select(rows), model.config.landmarks, chunks)
    owner, logits = batch.owner.repeat_interleave(CHUNK), model.logits(batch)
    return {row: logits[(owner == index) & (batch.weight > 0)] for index, row in enumerate(rows)}


def test_logits_depend_on_neither_the_window_nor_the_rest_of_the_batch(dataset):
    model, views = tiny_model(), draw_views(np.random.default_rng(0), 9)
    together = logits_by_example(model, dataset.examples, np.arange(9)[::-1], views)
    for row in range(9):
        for chunks in (0, 40):
            alone = logits_by_example(model, dataset.examples, np.array([row]), views, chunks)
            assert_close(alone[row], together[row], rtol=1e-4, atol=1e-4)


def test_logits_depend_on_neither_the_output_nor_its_size(dataset):
    model, views, rows = tiny_model(), draw_views(np.random.default_rng(0), 9), np.arange(9)
    pairs = dataset.examples.pairs
    questions = dataset.questions([pairs.pair(row).input for row in rows], pairs.group)
    with_outputs, without = (logits_by_example(model, part, rows, views) for part in (dataset.examples, questions))
    assert_close(with_outputs, without, rtol=0, atol=0)


@pytest.mark.parametrize(("absolute", "matters"), [("learned", True), ("2d", True), ("none", False)])
def test_the_place_on_the_canvas_matters_only_with_absolute_positions(dataset, absolute, matters):
    model, here = tiny_model(config=TINY.changed({"absolute": absolute})), unchanged_views(1)
    views = here, here._replace(place=here.place + 0.5)
    one, other = (logits_by_example(model, dataset.examples, np.array([0]), view)[0] for view in views)
    assert torch.equal(one, other) != matters


def test_task_embeddings_turn_and_recolour_with_the_view(dataset):
    """A view of a viewed task must get the embedding of the one view that equals both."""
    rng, rows = np.random.default_rng(0), np.array([0])
    for _ in range(20):
        model, first, second = tiny_model(["t0"]), draw_views(rng, 1), draw_views(rng, 1)
        both = first._replace(
            symmetry=composition_table()[first.symmetry, second.symmetry], colours=second.colours[:, first.colours[0]]
        )
        first, second, both = (make_batch(dataset.examples, rows, views, 64) for views in (first, second, both))
        expected = model.viewed_tasks(both)
        model.task_vectors.data, model.task_roles.data = model.viewed_tasks(first)
        assert_close(model.viewed_tasks(second), expected)


def test_set_tasks_keeps_known_rows_and_starts_new_ones_at_the_mean():
    model = tiny_model()
    roles = model.task_roles.detach().clone()
    model.set_tasks(["new", "t2"])
    assert_close(model.task_roles.data, torch.stack([roles.mean(0), roles[2]]))


def test_sampled_batches_reach_every_pair_and_are_padded_only_where_shapes_must_recur(dataset):
    model = tiny_model()
    recipe = model.config.ttt_recipe(on_gpu=False)
    recipe = recipe.changed({"batch_cells": 1024})
    samplers = (model.sampler(dataset.examples, recipe, Stream(0, few_shapes=few)) for few in (False, True))
    batches, padded = ([batch for step in range(20) for batch in sampler(step).passes] for sampler in samplers)
    assert {len(batch.codes) for batch in padded} == {recipe.batch_cells}
    assert all((batch.weight[-CHUNK:] > 0).any() for batch in batches)
    assert {task for batch in batches for task in batch.task.tolist()} == {0, 1, 2}


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_the_shipped_weights_agree_with_float32_in_half_precision(dataset, dtype):
    model = load_model(shipped_weights())
    batch = make_batch(dataset.examples, np.arange(4), unchanged_views(4), model.config.landmarks)
    with torch.no_grad():
        exact = model.logits(batch).softmax(-1)
        with autocast(model.device, dtype):
            assert (model.logits(batch).softmax(-1) - exact).abs().sum(-1).mean() < 0.05


@pytest.mark.parametrize(("band", "height"), [(0, 8), (4, 4), (3, 8)])
def test_muon_orthogonalises_each_band_that_divides_the_rows(band, height):
    torch.manual_seed(0)
    matrix = torch.nn.Parameter(torch.zeros(8, 16))
    matrix.grad = torch.randn(4, 16).repeat(2, 1) + 0.2 * torch.randn(8, 16)
    left, _, right = torch.linalg.svd(matrix.grad.view(-1, height, 16), full_matrices=False)
    Muon([matrix], 1.0, 0.9, 0.0, band).step()
    assert torch.linalg.matrix_norm(matrix.view(-1, height, 16) + left @ right, 2).max() < 0.35


def test_muon_takes_a_tall_matrix_by_bands_of_columns():
    torch.manual_seed(0)
    wide, tall = torch.nn.Parameter(torch.zeros(8, 32)), torch.nn.Parameter(torch.zeros(32, 8))
    wide.grad = torch.randn(8, 32)
    tall.grad = wide.grad.T.clone()
    Muon([wide, tall], 1.0, 0.9, 0.0, band=4).step()
    torch.testing.assert_close(tall, 2 * wide.T)  # its rate grows with the root of its tallness


@pytest.mark.parametrize("scale", [0, 1e-9, 1, 1e6])
@pytest.mark.parametrize("rank", [1, 5, 32])
def test_iterating_on_the_gram_matrix_matches_iterating_on_the_matrix(scale, rank):
    torch.manual_seed(0)
    start = scale * torch.randn(20, 32, rank) @ torch.randn(20, rank, 200)
    x, (linear, cubic, quintic) = torch.nn.functional.normalize(start.double(), dim=(1, 2)), muon.COEFFICIENTS
    for _ in range(muon.ITERATIONS):
        gram = x @ x.mT
        x = linear * x + (cubic * gram + quintic * gram @ gram) @ x
    assert torch.linalg.matrix_norm(muon.whitening(start @ start.mT) @ start - x, 2).max() < 0.01
    muon.descend([stepped := torch.zeros(160, 200)], [start[:5].flatten(0, 1)], 32, 1.0, [1.0])
    assert torch.linalg.matrix_norm(stepped.view(5, 32, 200) - x[:5], 2).max() < 0.01


@pytest.mark.parametrize("tile", [16, 32])
@pytest.mark.parametrize(("shape", "height"), [((96, 130), 96), ((70, 40), 40), ((64, 64), 32), ((1, 3), 1)])
def test_muons_kernel_matches_torch(monkeypatch, tile, shape, height):
    monkeypatch.setattr(muon, "TILE", tile)
    monkeypatch.setattr(muon, "_room", muon._room.__wrapped__)
    torch.manual_seed(0)
    fast, update = torch.randn(shape), torch.randn(shape[0], 20) @ torch.randn(20, shape[1])
    plain = fast.clone()
    muon.descend([fast], [update], height, 0.9, [-0.5])
    muon.descend_plain([plain], [update], height, 0.9, [-0.5])
    assert torch.linalg.matrix_norm(fast - plain, 2) < 0.01


@pytest.mark.parametrize("change", [{"blocks": "fx"}, {"width": 30}, {"heads": 0}])
def test_a_senseless_configuration_is_refused(change):
    with pytest.raises(ValueError, match=next(iter(change))):
        CompactConfig(**change)
