import pytest
import torch
from torch.testing import assert_close
from transformers.models.t5.modeling_t5 import T5Attention

from tools.position_study.biases import column_bonus, relative_buckets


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
