import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal
from torch.testing import assert_close

from solver import Pair
from solver.arc.pairs import PairTable
from solver.models.interface import Stream
from solver.models.paper.attention import Keys, attend, fused_attention
from solver.models.paper.canvas import BACKGROUND, BORDER, Placements, draw_canvases, find_border
from solver.models.paper.vit import ViT
from tests.helpers import TINY_VIT, dataset_of, random_grid, tiny_model

ABLATIONS = [
    {},
    {"absolute": "1d", "rotary": "1d"},
    {"absolute": "2d", "rotary": "none", "patch": 1},
    {"absolute": "none", "patch": 4, "scale": 2, "translation": "pixel"},
]


def both_vits(changes):
    packed = tiny_model(config=TINY_VIT.changed(changes))
    dense = ViT(packed.config, packed.task_ids)
    dense.load_state_dict(packed.state_dict())
    return packed, dense


@pytest.mark.parametrize("few_shapes", [False, True])
@pytest.mark.parametrize("changes", ABLATIONS)
def test_packed_and_dense_give_the_same_loss_and_gradients(changes, few_shapes):
    rng, results = np.random.default_rng(0), []
    examples = dataset_of(*([Pair(random_grid(rng, 7), random_grid(rng, 7))] * 2 for _ in range(3))).examples
    for model, pass_size in zip(both_vits(changes), (4, 8), strict=True):
        recipe = model.config.ttt_recipe(on_gpu=False).changed({"pass_size": pass_size})
        passes = model.sampler(examples, recipe, Stream(0, few_shapes=few_shapes))(0).passes
        loss = sum(map(model, passes)) / len(passes)
        results.append([loss, *torch.autograd.grad(loss, list(model.parameters()))])
    assert_close(*results, rtol=1e-4, atol=1e-6)


def test_each_position_setting_changes_the_logits():
    canvas = torch.randint(10, (1, 16, 16), generator=torch.Generator().manual_seed(0))
    state, seen = tiny_model(config=TINY_VIT).state_dict(), set()
    for absolute in ("learned", "1d", "2d", "none"):
        for rotary in ("1d", "2d", "none"):
            model = tiny_model(config=TINY_VIT.changed({"absolute": absolute, "rotary": rotary}))
            model.load_state_dict(state, strict=False)
            seen.add(model.canvas_logits(torch.tensor([0]), canvas).sum().item())
    assert len(seen) == 12


@pytest.mark.parametrize("padded", [False, True])
@torch.no_grad()
def test_finding_the_border_first_paints_what_dense_decoding_reads_even_far_beyond_the_input(padded):
    packed, dense = both_vits({"canvas": 32})
    for model in (packed, dense):
        model.head.bias.view(-1, 12)[:, BORDER] += 0.75  # so that some views end at a border and others at the edge
    rng = np.random.default_rng(0)
    pairs = PairTable.from_groups([("t", [Pair(*[random_grid(rng, 4)] * 2) for _ in range(24)])])
    placements, task = Placements(rng.integers(1, 3, 24), rng.integers(1, 9, (24, 2))), np.arange(24) % 3
    inputs, _ = draw_canvases(pairs, placements, 32)
    fast, plain = packed.paint(task, inputs, placements.corner, padded), dense.paint(task, inputs, placements.corner)
    outgrown = bordered = 0
    for ours, theirs, source, (top, left) in zip(fast, plain, inputs, placements.corner, strict=True):
        bottom, right = find_border(theirs, top, left)
        assert find_border(ours, top, left) == (bottom, right)
        assert_array_equal(ours[top:bottom, left:right], theirs[top:bottom, left:right])
        outgrown += (source[top + 2 : bottom, left + 2 : right] == BACKGROUND).sum() > 20
        bordered += max(bottom, right) < 32
    assert min(outgrown, bordered) >= 4
    assert (fast == BACKGROUND).mean() > 0.5


def test_the_three_ways_to_attend_agree():
    torch.manual_seed(0)
    queries, keys, values = torch.randn(3, 2, 9, 2, 20)
    visible = torch.arange(9) < torch.tensor([[4], [9]])
    fused = attend(queries, Keys(keys, values, visible))
    assert_close(attend(queries, Keys(keys, values, visible), dropout=1e-9), fused)
    heads = [part.transpose(1, 2) for part in (queries, keys, values)]
    assert_close(fused_attention(heads, visible[:, None, None], 0.0, multiple=8).transpose(1, 2), fused)
