import numpy as np

from solver import Pair
from solver.grids.views import draw_views
from solver.models.compact.config import CompactConfig
from solver.models.compact.inputs import stock
from solver.models.compact.inputs.packing import pack
from solver.models.interface import Stream
from tests.helpers import dataset_of, random_grids, tiny_model


def test_copies_equal_fresh_descriptions_under_any_recolouring_that_breaks_ties_alike():
    rng, grids = np.random.default_rng(0), [grid % 4 for grid in random_grids(16)]
    examples = dataset_of(*([Pair(*pair)] for pair in zip(grids[::2], grids[1::2], strict=True))).examples
    stocked = stock.Stock(examples, rng)
    rows, versions, views = rng.integers(10, size=80), rng.integers(stock.VERSIONS, size=80), draw_views(rng, 80)
    orders = stocked.colours[stocked.entries(rows, versions, views.symmetry), 1:4].argsort(1).argsort(1)
    views.colours[:, 1:4] = np.take_along_axis(np.sort(views.colours[:, 1:4], 1), orders, 1)
    (copied, firsts), (fresh, true_firsts) = stocked.pack(rows, views, versions, 999), pack(examples, rows, views, 999)
    np.testing.assert_array_equal(firsts, true_firsts)
    for name, ours, theirs in zip(fresh._fields, copied, fresh, strict=True):
        np.testing.assert_array_equal(ours, theirs, name)


def test_only_a_gpus_batches_of_few_examples_come_from_a_stock(monkeypatch):
    examples = dataset_of([Pair(*random_grids(2)[-2:])]).examples

    def sampler(on_gpu):
        return tiny_model().sampler(examples, CompactConfig().ttt_recipe(on_gpu), Stream(0, few_shapes=True))

    assert not sampler(False).stock
    assert sampler(True).stock
    assert len(sampler(True)(0).passes[0].codes) == 8192
    monkeypatch.setattr(stock, "MOST_CELLS", 100)
    assert not sampler(True).stock
