"""The layout of the VARC authors' checkpoints, and how their tensors become our models."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from solver.arc.errors import InputError
from solver.models.families import build_model
from solver.models.paper.canvas_model import CanvasModel
from solver.models.paper.config import CanvasConfig, UNetConfig, ViTConfig
from solver.models.positions import angles

TASK_TABLE = "task_token_embed.weight"
ROTARY_TOLERANCE = 1e-5

# From our names to theirs, applied in turn.
_TABLES = [("^colours", "color_embed.weight"), ("^task_tokens", TASK_TABLE)]
_RENAMES = {
    "vit": [
        *_TABLES,
        ("^positions", "positional_embed"),
        ("^embed", "patch_embed.proj"),
        ("^blocks", "encoder.layers"),
        ("qkv", "self_attn.qkv"),
        ("project", "self_attn.proj"),
    ],
    "unet": [
        ("^(?!colours|task_tokens)", "encoder."),
        *_TABLES,
        (r"time\.0", "time_embedding.linear_1"),
        (r"time\.2", "time_embedding.linear_2"),
        (r"time\.", "time_emb_proj."),
        ("shortcut", "conv_shortcut"),
        (r"((down|up)_blocks\.\d)\.resample", r"\1.\2samplers.0.conv"),
        (r"\.(pixel|task|mlp)_", r".transformer_blocks.0.\1_"),
        ("pixel_norm", "norm1"),
        ("task_norm", "norm2"),
        ("mlp_norm", "norm3"),
        (r"\.pixel_", ".attn1.to_"),
        (r"\.task_", ".attn2.to_"),
        ("to_out", "to_out.0"),
        ("mlp_in", "ff.net.0.proj"),
        ("mlp_out", "ff.net.2"),
    ],
}


def their_name(family: str, name: str) -> str:
    for ours, theirs in _RENAMES[family]:
        name = re.sub(ours, theirs, name)
    return name


def their_shapes(config: CanvasConfig, tasks: int) -> dict[str, tuple[int, ...]]:
    """Every key of a checkpoint of this configuration."""
    with torch.device("meta"):
        ours = build_model(config, [""] * tasks).state_dict()
    shapes = {their_name(config.family, name): tuple(tensor.shape) for name, tensor in ours.items()}
    if isinstance(config, ViTConfig):
        shapes["positional_embed"] = (1, *shapes["positional_embed"])
        table = (config.canvas // config.patch) ** 2, config.width // config.heads
        shapes |= dict.fromkeys((name for name, _ in _rotary_keys(config)), table)
    return shapes


def _rotary_keys(config: ViTConfig) -> list[tuple[str, str]]:
    layers = range(config.depth)
    return [(f"encoder.layers.{i}.self_attn.rotary.freqs_{wave}", wave) for i in layers for wave in ("cos", "sin")]


def infer_config(shapes: Mapping[str, Sequence[int]], stated: Mapping[str, Any]) -> CanvasConfig:
    """From the shapes, and from the checkpoint's own `config` for what they do not show."""

    def side(key: str, axis: int) -> int:
        if key not in shapes:
            raise InputError(f"missing key: {key}")
        if not -len(shapes[key]) <= axis < len(shapes[key]) or not shapes[key][axis]:
            raise InputError(f"mis-shaped key: {key} is {list(shapes[key])}")
        return shapes[key][axis]

    def count(prefix: str) -> int:
        return len({key.removeprefix(prefix).split(".")[0] for key in shapes if key.startswith(prefix)})

    width = side(TASK_TABLE, 1)
    if count("encoder.layers."):
        patch = side("patch_embed.proj.weight", -1)
        return ViTConfig(
            width=width,
            depth=count("encoder.layers."),
            heads=stated.get("num_heads") or width // side("encoder.layers.0.self_attn.rotary.freqs_cos", -1),
            hidden=side("encoder.layers.0.linear1.weight", 0),
            patch=patch,
            canvas=patch * math.isqrt(side("positional_embed", 1)),
        )
    if not count("encoder.down_blocks."):
        raise InputError("its keys are those of neither VARC's ViT nor its U-Net")
    return UNetConfig(
        width=width,
        depth=count("encoder.down_blocks.0.resnets."),
        heads=stated.get("num_heads", 0) if width % 40 else width // 40,
        groups=width // 10,
        middle=count("encoder.mid_block.") > 0,
        canvas=stated.get("image_size", 64),
    )


def convert(state: Mapping[str, Tensor], stated: Mapping[str, Any]) -> CanvasModel:
    """A checkpoint's `model_state` and `config` as a model, whose task ids are the numbers of their rows."""
    tensors = {re.sub(r"^(_orig_mod\.|module\.)+", "", name): tensor.float() for name, tensor in state.items()}
    shapes = {name: tuple(tensor.shape) for name, tensor in tensors.items()}
    config = infer_config(shapes, stated)
    tasks = len(tensors[TASK_TABLE])
    _require_shapes(shapes, their_shapes(config, tasks))

    model = build_model(config, [str(row) for row in range(tasks)])
    assert isinstance(model, CanvasModel)
    ours = {name: tensors[their_name(config.family, name)].view_as(own) for name, own in model.state_dict().items()}
    if isinstance(config, ViTConfig):
        _require_rotary_tables(tensors, config)
        ours |= {name: _pair_by_halves(tensor, config) for name, tensor in ours.items() if ".qkv." in name}
    model.load_state_dict(ours)
    return model


def _require_shapes(found: dict[str, tuple[int, ...]], expected: dict[str, tuple[int, ...]]) -> None:
    faults = {
        "missing": [name for name in expected if name not in found],
        "surplus": [name for name in found if name not in expected],
        "mis-shaped": [
            f"{name} is {list(found[name])}, not {list(shape)}"
            for name, shape in expected.items()
            if found.get(name, shape) != shape
        ],
    }
    if any(faults.values()):
        raise InputError("; ".join(f"{kind} keys: {', '.join(names)}" for kind, names in faults.items() if names))


def _require_rotary_tables(tensors: Mapping[str, Tensor], config: ViTConfig) -> None:
    """We compute these, so they must be what the weights were trained with."""
    line = torch.arange(config.canvas // config.patch)
    turns = angles(torch.cartesian_prod(line, line), config.width // config.heads).repeat_interleave(2, -1)
    expected = {"cos": turns.cos(), "sin": turns.sin()}
    for name, wave in _rotary_keys(config):
        if not torch.allclose(tensors[name], expected[wave], rtol=0, atol=ROTARY_TOLERANCE):
            raise InputError(f"{name} is not the table of VARC's 2D rotary positions")


def _pair_by_halves(qkv: Tensor, config: ViTConfig) -> Tensor:
    """Their rotation pairs a head's channels 2i and 2i + 1, and ours i and i + size / 2. Scores stay the same."""
    turned, values = qkv.split(2 * config.width)
    return torch.cat([turned.unflatten(0, (2 * config.heads, -1, 2)).transpose(1, 2).flatten(0, 2), values])
