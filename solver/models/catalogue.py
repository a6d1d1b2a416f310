"""The model families, and the named models. It needs no torch."""

from solver.models.compact.config import CompactConfig
from solver.models.paper.config import UNetConfig, ViTConfig
from solver.models.settings import Config

FAMILIES: dict[str, type[Config]] = {config.family: config for config in (CompactConfig, ViTConfig, UNetConfig)}

PRESETS: dict[str, Config] = {
    "compact": CompactConfig(),
    "compact-large": CompactConfig(
        blocks="fnnfna" * 3, width=192, hidden=384, near_width=48, far_width=12, pool_width=24, heads=4, landmarks=128
    ),
    "vit-6m": ViTConfig(width=384, depth=5, heads=8),
    "vit-18m": ViTConfig(width=512, depth=10, heads=8),
    "vit-66m": ViTConfig(width=768, depth=20, heads=12),
    "unet-7m": UNetConfig(width=160, depth=1, heads=4, groups=16, middle=False),
    "unet-17m": UNetConfig(width=240, depth=1, heads=6, groups=24, middle=False),
    "unet-55m": UNetConfig(width=320, depth=2, heads=8, groups=32, middle=True),
}
