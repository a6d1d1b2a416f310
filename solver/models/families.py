"""The model that each family's configuration describes."""

from collections.abc import Sequence

from solver.models.compact.model import CompactModel
from solver.models.interface import Model
from solver.models.paper.packed_vit import PackedViT
from solver.models.paper.unet import UNet
from solver.models.settings import Config

MODELS: dict[str, type[Model]] = {"compact": CompactModel, "vit": PackedViT, "unet": UNet}


def build_model(config: Config, task_ids: Sequence[str]) -> Model:
    """With random weights."""
    return MODELS[config.family](config, task_ids)
