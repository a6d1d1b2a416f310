import pytest
import torch
from torch.testing import assert_close

from solver.models.positions import rotary, sinusoids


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
