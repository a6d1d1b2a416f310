"""Compile or load the compact model's CPU kernels, in parts that several processes can share.

One part takes as long as all the others and needs no torch, so the process that has it must not wait for that import.
"""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from solver.arc.pairs import PairTable
from solver.arc.tasks import COLOURS, Pair
from solver.grids.jit import compile_together
from solver.grids.views import apply_view, unchanged_views, undo_view
from solver.models.compact.config import CompactConfig
from solver.models.compact.decoding import likeliest_grid
from solver.models.compact.inputs.packing import blank_cells, pack
from solver.models.examples import Dataset, Examples
from solver.models.settings import TTTConfig
from solver.models.windows import find_window

GRID = np.eye(2, dtype=np.uint8)
ROWS, VIEWS = np.arange(1), unchanged_views(1)


def compile_kernels(configs: Sequence[TTTConfig], threads: int) -> None:
    """The other families have few kernels, which `ttt.warm_up` compiles along with any that are missed here."""
    if not (compact := [one for one in configs if isinstance(one.config, CompactConfig)]):
        return
    examples = Dataset(PairTable.from_groups([("warm-up", [Pair(GRID, GRID)])]), ["warm-up"]).examples
    parts: list[Callable[[], object]] = [
        partial(undo_view, GRID, 0, VIEWS.colours[0]),  # brief, and tells the parent at once that help is wanted
        *(partial(_step, config, examples, threads) for config in compact),
        partial(pack, examples, ROWS, VIEWS),
        partial(apply_view, GRID, 0, VIEWS.colours[0]),
        partial(likeliest_grid, np.zeros((1, 1, COLOURS + 1), np.float32), True),
        partial(find_window, GRID, GRID, True),
    ]
    compile_together(parts, Path(__file__))


def _step(config: TTTConfig, examples: Examples, threads: int) -> None:
    """On blank cells, which need none of the other parts."""
    import torch

    from solver.learning.backward import Backward
    from solver.learning.loop import Trainer, by_steps
    from solver.learning.precision import fast_dtype
    from solver.methods.network.method import torch_threads, warming_up
    from solver.models.compact.batches import batch_of
    from solver.models.families import build_model
    from solver.models.interface import Draw

    assert isinstance(config.config, CompactConfig)
    cells, firsts = blank_cells(examples.frames, 0)
    cells.ranks[:] = 0
    draw = Draw([batch_of(cells, firsts, examples, ROWS, VIEWS, config.config.landmarks, 0)], 1)
    with torch_threads(threads), warming_up():
        model = build_model(config.config, ["warm-up"])
        backward = Backward(model, fast_dtype(torch.device("cpu")), config.recipe.dropout)
        list(Trainer(model, config.recipe, backward).run([draw], by_steps(1)))
