"""Each numba kernel against its plain twin, on one thread. A kernel that only others call is timed within them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from solver import Task
from solver.arc.pairs import PairTable
from solver.grids import views
from solver.models import windows
from solver.models.compact import decoding, muon, ops
from solver.models.compact.batches import make_batch
from solver.models.compact.inputs import packing
from solver.models.compact.inputs.table import POOLS
from solver.models.compact.model import CODE_STARTS, FEATURES
from solver.models.examples import Dataset, Examples
from solver.models.paper import canvas
from solver.models.paper.dropout import keep_hashed
from solver.training.fingerprints import fingerprints
from tools.bench.workload import seconds_for, small_and_large
from tools.plain import answers as plain_answers
from tools.plain import canvas as plain_canvas
from tools.plain import cells as plain_cells

type Twins = dict[str, tuple[Callable[[], object], Callable[[], object]]]  # name -> fast, plain

VIEWS = 8


def kernels(device: str, at_least: float = 0.2) -> dict[str, Any]:
    torch.set_num_threads(1)
    rows = []
    for size, task in small_and_large().items():
        examples = Dataset(PairTable.from_groups([(task.id, task.demos[:1] * VIEWS)]), [task.id]).examples
        for name, twins in (_grid_twins(task, examples) | _canvas_twins(examples) | _torch_twins(examples)).items():
            twins[0]()
            fast, plain = (seconds_for(work, at_least) for work in twins)
            times = {"numba_us": 1e6 * fast, "plain_us": 1e6 * plain, "speedup": plain / fast}
            rows.append({"kernel": name, "task": size} | times)
    return {"rows": sorted(rows, key=lambda row: row["kernel"])}


def _grid_twins(task: Task, examples: Examples) -> Twins:
    rng, grid, rows = np.random.default_rng(0), task.demos[0].input, np.arange(VIEWS)
    drawn = views.draw_views(rng, VIEWS)
    colours, log_probs = drawn.colours[0], rng.normal(size=(*grid.shape, 11)).astype(np.float32)
    return {
        "apply_view": (lambda: views.apply_view(grid, 5, colours), lambda: colours[plain_answers.plain_view(grid, 5)]),
        "undo_view": (
            lambda: views.undo_view(grid, 5, colours),
            lambda: np.argsort(colours)[plain_answers.plain_view(grid, 6)],
        ),
        "pack": (
            lambda: packing.pack(examples, rows[:1], drawn),
            lambda: plain_cells.describe(examples, 0, drawn, first=0),
        ),
        "likeliest_grid": (
            partial(decoding.likeliest_grid, log_probs, False),
            partial(plain_answers.likeliest_grid, log_probs, False),
        ),
        "find_window": (
            partial(windows.find_window, grid, grid[1:, 1:].copy(), True),
            partial(plain_answers.find_window, grid, grid[1:, 1:], True),
        ),
        "fingerprints": (
            lambda: fingerprints(examples.pairs),
            lambda: [plain_answers.canonical(examples.pairs.pair(row)) for row in range(VIEWS)],
        ),
    }


def _canvas_twins(examples: Examples) -> Twins:
    pairs = examples.pairs
    sizes = np.maximum(pairs.shapes[:, :2], pairs.shapes[:, 2:])
    placements = canvas.draw_placements(np.random.default_rng(0), sizes, 62, 0, "free")
    places = np.column_stack(placements).tolist()
    target = canvas.draw_canvases(pairs, placements, 64)[1][0]
    words = np.ones(512 * int(sizes[0].prod()), np.int32)
    return {
        "draw_canvases": (
            lambda: canvas.draw_canvases(pairs, placements, 64),
            lambda: [plain_canvas.draw(pairs.pair(row), s, y, x, 64) for row, (s, y, x) in enumerate(places)],
        ),
        "read_canvas": (
            partial(canvas.read_canvas, target, *places[0]),
            partial(plain_canvas.read, target, *places[0]),
        ),
        "keep_hashed": (
            lambda: keep_hashed(words, 1, 2, 2**29, np.empty_like(words)),
            lambda: plain_canvas.keep_hashed(words, 1, 2, 2**29),
        ),
    }


def _torch_twins(examples: Examples) -> Twins:
    """Forward and backward. The plain twins of these are in torch."""
    batch = make_batch(examples, np.arange(VIEWS), views.draw_views(np.random.default_rng(0), VIEWS), landmarks=64)
    shapes = (len(batch.codes), 128), (VIEWS, 2, 128), (len(batch.codes), 8 + 16 * POOLS)
    x, film, messages = (torch.randn(shape, requires_grad=True) for shape in shapes)

    def both_ways(function: Callable[..., Tensor], *arguments: Any) -> Callable[[], object]:
        leaves = [one for one in arguments if isinstance(one, Tensor) and one.requires_grad]
        grad = torch.ones_like(function(*arguments))
        return lambda: torch.autograd.grad(function(*arguments), leaves, grad)

    modulated, gathered = (x, film, batch.owner), (x, messages, batch.far, batch.pools, 16)
    sizes = (len(x), 384), (192, 384), (128, 192), (128, FEATURES)
    seen, expand, project, table = (torch.randn(size, requires_grad=True) for size in sizes)
    keep = F.dropout(torch.ones(len(batch.owner), FEATURES), 0.15)
    active = F.dropout(torch.ones(len(batch.owner), 192), 0.65)  # with the ReLU, about as sparse as a trained block
    embedded = batch.codes, torch.from_numpy(CODE_STARTS[:-1]), table, keep
    mlp = x, seen, expand, project, active
    stepped = [torch.zeros(192, 384)], [torch.randn(192, 384)], 192, 1.0, [1.0]
    return {
        "muon": (partial(muon.descend, *stepped), partial(muon.descend_plain, *stepped)),
        "embed": (both_ways(ops.embed, *embedded), both_ways(ops.embed_plain, *embedded)),
        "add_mlp": (both_ways(ops.add_mlp, *mlp), both_ways(ops.add_mlp_plain, *mlp)),
        "modulate": (both_ways(ops.modulate, *modulated), both_ways(ops.modulate_plain, *modulated)),
        "gather": (both_ways(ops.gather, *gathered), both_ways(ops.gather_plain, *gathered)),
    }
