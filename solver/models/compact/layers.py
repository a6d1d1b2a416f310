"""The compact model's blocks and head.

N cells in C chunks of T, B examples, K landmarks, D width, H heads, R role width.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from solver.arc.tasks import COLOURS
from solver.grids.objects import OUTSIDE
from solver.models.compact.batches import CellBatch
from solver.models.compact.inputs.table import INPUTS, links_of
from solver.models.compact.ops import add_mlp, chunked, gather, modulate
from solver.models.interface import InputAxis
from solver.models.positions import rotary
from solver.models.settings import Inputs

HEAD_SIZE = 32
ROTARY_BASE = 40.0


@dataclass
class BatchContext:
    """What every layer needs to know about a batch, worked out once."""

    batch: CellBatch
    dtype: torch.dtype
    dropout: float
    has_rotary: bool
    attended: list[Tensor] | None = None  # collects the weights of every attention

    def __post_init__(self) -> None:
        batch = self.batch
        position = batch.position if self.has_rotary else torch.zeros_like(batch.position)
        self.rotate_cells = rotary(position[:, None], HEAD_SIZE, self.dtype, ROTARY_BASE)
        self.rotate_landmarks = rotary(position[batch.landmarks], HEAD_SIZE, self.dtype, ROTARY_BASE)
        self.landmark_bias = self.per_chunk(torch.where(batch.is_landmark, 0, -torch.inf).to(self.dtype))[:, None]
        own_colour = batch.sources[:, -1:]
        self.colours = (own_colour == torch.arange(COLOURS, device=own_colour.device)).to(self.dtype)  # (N, 10)

    def keep(self, width: int) -> Tensor:
        """(C, width) dropout masks. With one for a whole chunk, a cell cannot make up the loss from its neighbours."""
        return F.dropout(self.colours.new_ones(len(self.batch.owner), width), self.dropout)

    def per_chunk(self, values: Tensor) -> Tensor:
        """(B, ...) -> (C, ...)"""
        return values.index_select(0, self.batch.owner)

    def per_example(self, values: Tensor) -> Tensor:
        """(C, ...) -> (B, ...), summed"""
        return values.new_zeros(len(self.batch), *values.shape[1:]).index_add(0, self.batch.owner, values)

    def at_landmarks(self, values: Tensor) -> Tensor:
        """(N, ...) -> (B, K, ...)"""
        return values.index_select(0, self.batch.landmarks.flatten()).unflatten(0, self.batch.landmarks.shape)

    def attention(self, queries: Tensor, keys: Tensor) -> Tensor:
        """(N, H, HEAD_SIZE) queries and (B, K, HEAD_SIZE) keys -> (C, T * H, K) weights."""
        queries = self.rotate_cells(queries).reshape(len(self.batch.owner), -1, HEAD_SIZE)
        keys = self.per_chunk(self.rotate_landmarks(keys))
        weights = torch.baddbmm(self.landmark_bias, queries, keys.mT, alpha=HEAD_SIZE**-0.5).softmax(-1)
        if self.attended is not None:
            self.attended.append(weights)
        return weights


def _residual_output(inputs: int, width: int) -> nn.Linear:
    """Zero at first, so that a new block changes nothing."""
    layer = nn.Linear(inputs, width, bias=False)
    nn.init.zeros_(layer.weight)
    return layer


class LinkBlock(nn.Module):
    """An MLP over a cell and its messages: from its neighbours (a 3x3 convolution), or from far links and pools."""

    def __init__(self, width: int, hidden: int, link_width: int, pool_width: int, far: bool) -> None:
        super().__init__()
        self.far, self.width, self.link_width, self.pool_width = far, width, link_width, pool_width
        axes = self.input_axes(INPUTS)
        self.message = nn.Linear(width, axes["message.weight"].length, bias=False)
        self.expand = nn.Linear(axes["expand.weight"].length, hidden, bias=False)
        self.project = _residual_output(hidden, width)

    def input_axes(self, inputs: Inputs) -> dict[str, InputAxis]:
        links = {f"link {name}": self.link_width for name in links_of("far" if self.far else "near", inputs["links"])}
        pools = {f"pool {name}": self.pool_width for name in inputs["pools"] if self.far}
        return {
            "message.weight": InputAxis(0, {"to links": self.link_width} | pools, spread=self.width**-0.5),
            "expand.weight": InputAxis(1, {"own": self.width} | links | pools),
        }

    def forward(self, x: Tensor, film: Tensor, context: BatchContext) -> Tensor:
        batch = context.batch
        own = modulate(x, film, batch.owner)
        links, pools = (batch.far, batch.pools) if self.far else (batch.near, batch.pools[:, :0])
        seen = gather(own, self.message(own), links, pools, self.pool_width)
        return add_mlp(x, seen, self.expand.weight, self.project.weight, context.keep(self.expand.out_features))


class AttentionBlock(nn.Module):
    """Every cell attends to its example's landmarks. The heads share one key and one value."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.query = nn.Linear(width, heads * HEAD_SIZE, bias=False)
        self.key_value = nn.Linear(width, 2 * HEAD_SIZE, bias=False)
        self.project = _residual_output(heads * HEAD_SIZE, width)

    def forward(self, x: Tensor, film: Tensor, context: BatchContext) -> Tensor:
        own = modulate(x, film, context.batch.owner)
        keys, values = self.key_value(context.at_landmarks(own)).chunk(2, dim=-1)  # (B, K, HEAD_SIZE) each
        weights = context.attention(self.query(own).unflatten(1, (-1, HEAD_SIZE)), keys)
        read = torch.bmm(weights, context.per_chunk(values)).view(len(x), -1)  # (N, H * HEAD_SIZE)
        return torch.addmm(x, read, self.project.weight.T)


class Feedback(nn.Module):
    """What a loop starts from: the state so far, the input again, and the draft of the answer."""

    def __init__(self, width: int, role_width: int) -> None:
        super().__init__()
        self.colour = nn.Parameter(torch.randn(OUTSIDE + 1, width) / 2)
        self.kept = nn.Parameter(torch.randn(width) / 2)  # where the draft has the input's colour
        self.role = nn.Linear(role_width, width, bias=False)

    def forward(
        self, x: Tensor, film: Tensor, embedded: Tensor, logits: Tensor, roles: Tensor, context: BatchContext
    ) -> Tensor:
        draft = logits.detach().float().softmax(1)  # (N, 11)
        kept = (draft[:, :COLOURS] * context.colours).sum(1, keepdim=True)
        meanings = context.per_chunk(self.colour + F.pad(self.role(roles), (0, 0, 0, 1)))  # (C, 11, D)
        drafted = torch.bmm(chunked(draft), meanings).flatten(0, 1) + kept * self.kept
        state = modulate(x, film, context.batch.owner)
        return (state + F.rms_norm(embedded.float(), x.shape[1:]) + drafted).to(x.dtype)


class CopyHead(nn.Module):
    """Logits for the 10 colours and OUTSIDE, summed over four ways to name a colour.

    A cell can name it outright, copy it over a link, point at a landmark that has it, or ask for it by
    description: its role in the task and the mean state of the cells that have it.
    """

    def __init__(self, width: int, role_width: int) -> None:
        super().__init__()
        self.widths = [OUTSIDE + 1, len(INPUTS["links"]) + 1, 1, HEAD_SIZE, role_width, role_width]
        self.read = nn.Linear(width, sum(self.widths))
        self.key = nn.Linear(width, HEAD_SIZE, bias=False)

    def input_axes(self, inputs: Inputs) -> dict[str, InputAxis]:
        gates = {f"link {name}": 1 for name in inputs["links"]} | {"own colour": 1}
        axis = InputAxis(0, {"named": self.widths[0]} | gates | {"the rest": sum(self.widths[2:])})
        return {"read.weight": axis, "read.bias": axis}

    def forward(self, x: Tensor, film: Tensor, roles: Tensor, context: BatchContext) -> Tensor:
        batch = context.batch
        own = modulate(x, film, batch.owner)
        named, link_gates, pointer_gate, pointer, wanted, traits = self.read(own).split(self.widths, dim=1)

        copied = own.new_zeros(named.shape, dtype=torch.float32).scatter_add(
            1, batch.sources.long(), link_gates.float()
        )

        weights = context.attention(pointer[:, None], self.key(context.at_landmarks(own)))  # (C, T, K)
        pointed = torch.bmm(weights, context.per_chunk(context.at_landmarks(context.colours))).flatten(0, 1)  # (N, 10)

        colours = chunked(context.colours)
        totals = context.per_example(torch.bmm(colours.mT, chunked(traits)).float())  # (B, 10, R)
        counts = context.per_example(colours.sum(1, dtype=torch.float32)).clamp(min=1)[..., None]
        descriptions = context.per_chunk(roles + totals / counts)  # (C, 10, R)
        described = torch.bmm(chunked(wanted), descriptions.mT).flatten(0, 1) * wanted.shape[1] ** -0.5

        return named + F.pad(copied[:, :COLOURS] + 4 * pointer_gate * pointed + described, (0, 1))
