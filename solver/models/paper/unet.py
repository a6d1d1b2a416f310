"""VARC's U-Net: a diffusion U-Net of three levels, always at time 0, with the task token as its context.

B examples, S side, C channels, D width, H heads of size E.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from solver.models.paper.attention import Keys, attend
from solver.models.paper.canvas import PIXEL_VALUES
from solver.models.paper.canvas_model import CanvasModel, embedding_table, one_hot
from solver.models.paper.config import UNetConfig
from solver.models.paper.dropout import drop

COLOUR_WIDTH = 4


def _conv(inputs: int, outputs: int, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, stride, padding=1)


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int, config: UNetConfig) -> None:
        super().__init__()
        self.norm1 = nn.GroupNorm(config.groups, inputs)
        self.conv1 = _conv(inputs, outputs)
        self.time = nn.Linear(2 * config.width, outputs)
        self.norm2 = nn.GroupNorm(config.groups, outputs)
        self.conv2 = _conv(outputs, outputs)
        self.shortcut = nn.Identity() if inputs == outputs else nn.Conv2d(inputs, outputs, 1)

    def forward(self, x: Tensor, time: Tensor, dropout: float) -> Tensor:
        y = self.conv1(F.silu(self.norm1(x))) + self.time(time)[:, None, None]
        return self.shortcut(x) + self.conv2(drop(F.silu(self.norm2(y)), dropout))


class Transformer(nn.Module):
    """One pre-norm block over all pixels: self-attention, the task token, and a gated MLP."""

    def __init__(self, channels: int, config: UNetConfig) -> None:
        super().__init__()
        self.heads = config.heads
        self.norm = nn.GroupNorm(config.groups, channels, eps=1e-6)
        self.proj_in = nn.Conv2d(channels, channels, 1)
        self.pixel_norm = nn.LayerNorm(channels)
        self.pixel_q, self.pixel_k, self.pixel_v = (nn.Linear(channels, channels, bias=False) for _ in range(3))
        self.pixel_out = nn.Linear(channels, channels)
        # Attention to a single token gives its value whatever the query and key, so these three are never used.
        self.task_norm = nn.LayerNorm(channels).requires_grad_(False)
        self.task_q = nn.Linear(channels, channels, bias=False).requires_grad_(False)
        self.task_k = nn.Linear(config.width, channels, bias=False).requires_grad_(False)
        self.task_v = nn.Linear(config.width, channels, bias=False)
        self.task_out = nn.Linear(channels, channels)
        self.mlp_norm = nn.LayerNorm(channels)
        self.mlp_in = nn.Linear(channels, 8 * channels)
        self.mlp_out = nn.Linear(4 * channels, channels)
        self.proj_out = nn.Conv2d(channels, channels, 1)

    def forward(self, x: Tensor, token: Tensor) -> Tensor:
        y = self.proj_in(self.norm(x)).flatten(2).mT.contiguous()  # (B, S * S, C)
        own = self.pixel_norm(y)
        projections = self.pixel_q, self.pixel_k, self.pixel_v
        queries, keys, values = (linear(own).unflatten(-1, (self.heads, -1)) for linear in projections)
        y = y + self.pixel_out(attend(queries, Keys(keys, values)).flatten(-2))
        y = y + self.task_out(self.task_v(token))[:, None]
        content, gate = self.mlp_in(self.mlp_norm(y)).chunk(2, -1)
        y = y + self.mlp_out(content * F.gelu(gate))
        return x + self.proj_out(y.mT.unflatten(2, x.shape[2:]))


class Stage(nn.Module):
    """A residual block for each of `inputs`, the first `attended` of them followed by a transformer."""

    def __init__(self, inputs: Sequence[int], channels: int, attended: int, stride: int, config: UNetConfig) -> None:
        """`stride` is that of the convolution which leads to the next stage; 0 if there is none."""
        super().__init__()
        self.resnets = nn.ModuleList(Residual(width, channels, config) for width in inputs)
        self.attentions = nn.ModuleList(Transformer(channels, config) for _ in range(attended))
        self.resample = _conv(channels, channels, stride) if stride else None

    def forward(self, x: Tensor, layer: int, time: Tensor, token: Tensor, dropout: float) -> Tensor:
        x = self.resnets[layer](x, time, dropout)
        return self.attentions[layer](x, token) if layer < len(self.attentions) else x


class UNet(CanvasModel):
    config: UNetConfig

    def __init__(self, config: UNetConfig, task_ids: Sequence[str]) -> None:
        super().__init__(config, task_ids)
        fine, depth = config.width // 2, config.depth
        levels = [(fine, True), (config.width, True), (config.width, False)]  # channels, and whether it attends
        self.colours = embedding_table(PIXEL_VALUES, COLOUR_WIDTH)
        self.conv_in = _conv(COLOUR_WIDTH, fine)
        self.time = nn.Sequential(nn.Linear(fine, 4 * fine), nn.SiLU(), nn.Linear(4 * fine, 4 * fine), nn.SiLU())

        skips = [fine]
        self.down_blocks, self.up_blocks = nn.ModuleList(), nn.ModuleList()
        for level, (channels, attends) in enumerate(levels):
            inputs, goes_on = [skips[-1], *[channels] * (depth - 1)], level < 2
            self.down_blocks.append(Stage(inputs, channels, depth * attends, 2 * goes_on, config))
            skips += [channels] * (depth + goes_on)
        self.mid_block = Stage([config.width] * 2, config.width, 1, 0, config) if config.middle else None
        for level, (channels, attends) in enumerate(reversed(levels)):
            inputs = [width + skips.pop() for width in (config.width, *[channels] * depth)]
            self.up_blocks.append(Stage(inputs, channels, (depth + 1) * attends, int(level < 2), config))

        self.conv_norm_out = nn.GroupNorm(config.groups, fine)
        self.conv_out = _conv(fine, PIXEL_VALUES)

    def canvas_logits(self, task: Tensor, canvas: Tensor, dropout: float = 0.0) -> Tensor:
        fine = self.conv_in.out_channels
        time_zero = (torch.arange(fine, device=canvas.device) < fine // 2).to(self.colours.dtype)  # cosines, then sines
        context = self.time(time_zero), self.task_tokens.index_select(0, task), dropout
        x = self.conv_in((one_hot(canvas, self.colours.dtype) @ self.colours).permute(0, 3, 1, 2))  # channels last
        skips = [x]
        for stage in self.down_blocks:
            for layer in range(self.config.depth):
                skips.append(x := stage(x, layer, *context))
            if isinstance(stage.resample, nn.Conv2d):
                skips.append(x := stage.resample(x))
        if self.mid_block is not None:
            x = self.mid_block(self.mid_block(x, 0, *context), 1, *context)
        for stage in self.up_blocks:
            for layer in range(self.config.depth + 1):
                x = stage(torch.cat([x, skips.pop()], 1), layer, *context)
            if isinstance(stage.resample, nn.Conv2d):
                x = stage.resample(F.interpolate(x, scale_factor=2))
        return self.conv_out(F.silu(self.conv_norm_out(x))).permute(0, 2, 3, 1)
