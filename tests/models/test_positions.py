import pytest
import torch
from torch.testing import assert_close
from transformers.models.t5.modeling_t5 import T5Attention

from solver.models.positions import column_bonus, relative_buckets, rotary, sinusoids


@pytest.mark.parametrize("axes", [1, 2])
def test_rotary_scores_depend_on_offsets_alone(axes):
    torch.manual_seed(0)
    vectors, position = torch.randn(2, 32), torch.tensor([[1, 7], [4, 2]])[:, :axes]

    def product(places):
        return rotary(places, 32, torch.float32, 40.0)(vectors).prod(0).sum()

    assert_close(product(position), product(position + torch.tensor([5, 11])[:axes]))
    assert not torch.isclose(product(position), product(position.flip(axes - 1)))


def test_2d_sinusoids_give_half_the_channels_to_each_axis():
    rows, columns = sinusoids(torch.tensor([3, 8]), 16).chunk(2)
    assert_close(rows, sinusoids(torch.tensor([3]), 8))
    assert_close(
        columns[:4], torch.stack([wave(torch.tensor(x)) for x in (8.0, 0.8) for wave in (torch.sin, torch.cos)])
    )


@pytest.mark.parametrize("causal", [False, True])
def test_relative_buckets_are_those_of_t5(causal):
    offsets = torch.arange(-300, 301)
    assert_close(relative_buckets(offsets, causal), T5Attention._relative_position_bucket(offsets, not causal))


@pytest.mark.parametrize(
    ("causal", "wanted"), [(False, [[-6, -3, 3, 6], [-5, 5]]), (True, [[-5, -2, 4], [-4, 6]])], ids=["read", "written"]
)
def test_the_column_bonus_follows_each_grids_own_width_in_half_the_heads(causal, wanted):
    biased, free = column_bonus(torch.arange(-6, 7).expand(2, 1, -1), torch.tensor([3, 5]), 2, causal)[:, :, 0].unbind(
        1
    )
    assert [(row.nonzero()[:, 0] - 6).tolist() for row in biased] == wanted
    assert not free.any()
