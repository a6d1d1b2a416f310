"""Which models the study trains, and at what scale."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

ENCODINGS = "1D sinusoidal", "2D sinusoidal", "learned", "1D rotary", "2D rotary", "relative bias"
# The paper's hidden units, layers and heads, at its width of 512 and its 8 heads.
SIZES = {"small": (1024, 1, 4), "medium": (1024, 4, 8), "large": (2024, 6, 8), "decoder-only": (1024, 4, 8)}
PRETRAINED = "pretrained"
LINES_TASK = "22eb0ac0"  # it draws lines, which run either all across or all down
SHORT_TASKS = "68b16354", "913fb3ed", "3aa6fb7a"
PAPER_TASKS = (*SHORT_TASKS, LINES_TASK, "36d67576", "08ed6ac7", "e8593010", "e21d9049", "39e1d7f9")
# Of a figure's two bars, the one that the paper finds better, and the other.
CLAIMS = {"figure-3": ("horizontal", "vertical"), "figure-5": ("vertical, column bias", "vertical")}


class Shape(NamedTuple):
    width: int
    hidden: int
    layers: int  # in the encoder, and again in the decoder
    heads: int
    has_encoder: bool
    dropout: float


@dataclass(frozen=True, kw_only=True)
class Scale:
    tasks: tuple[str, ...]
    first_seed: int
    seeds: int
    width: int
    heads: int  # of the medium model
    dropout: float
    rate: float  # AdamW's
    matrix_rate: float  # Muon's, for the layers' matrices; 0 leaves them to AdamW
    scheduled: bool  # whether the rates warm up and then fall to 0
    batch: int
    steps: int
    most_sides: int  # the limit on the sum of a pair's four sides
    much: int  # training pairs
    little: int
    held_out: int
    lines: Mapping[str, Any]  # the fields that differ in Figures 3 and 5
    pretrained: Mapping[str, Any]  # those that differ again for a pretrained model

    def of(self, arm: "Arm") -> Self:
        own = {**(self.lines if arm.on_lines else {}), **(self.pretrained if arm.size == PRETRAINED else {})}
        return replace(self, lines={}, pretrained={}, **own)

    def shape(self, size: str) -> Shape:
        hidden, layers, heads = SIZES[size]
        hidden, heads = hidden * self.width // 512, heads * self.heads // 8
        return Shape(self.width, hidden, layers, heads, size != "decoder-only", self.dropout)


USUAL = Scale(
    tasks=SHORT_TASKS,
    first_seed=0,
    seeds=2,
    width=64,
    heads=4,
    dropout=0.0,
    rate=3e-3,
    matrix_rate=0.01,
    scheduled=True,
    batch=16,
    steps=400,
    most_sides=28,
    much=4000,
    little=400,
    held_out=200,
    lines={"seeds": 8, "steps": 200, "most_sides": 20, "much": 1000},
    pretrained={"seeds": 4, "steps": 60, "batch": 8, "rate": 1e-3},
)
QUICK = replace(
    USUAL,
    tasks=SHORT_TASKS[:1],
    seeds=1,
    steps=30,
    much=200,
    little=20,
    held_out=16,
    lines={},
    pretrained={"steps": 4, "rate": 1e-3},
)
# The paper gives no length: these steps are 20 epochs of the larger set, and of the 1,000 pairs of the lines.
PAPER = Scale(
    tasks=PAPER_TASKS,
    first_seed=42,
    seeds=1,
    width=512,
    heads=8,
    dropout=0.1,
    rate=1e-4,
    matrix_rate=0.0,
    scheduled=False,
    batch=64,
    steps=31_250,
    most_sides=40,
    much=100_000,
    little=10_000,
    held_out=500,
    lines={"much": 1000},
    pretrained={"steps": 313, "rate": 3e-4},
)


class Arm(NamedTuple):
    size: str  # one of SIZES, or PRETRAINED
    encoding: str  # one of ENCODINGS, or "column bias"
    bracketed: bool = False
    data: str = "much"  # or "little"; or "horizontal" or "vertical" of LINES_TASK

    @property
    def on_lines(self) -> bool:
        return self.data in ("horizontal", "vertical")


def figures(with_pretrained: bool) -> dict[str, dict[str, dict[str, Arm]]]:
    """By the paper's figure, then by group of bars, then by bar."""
    line_models = {"medium": "medium, from scratch"} | ({PRETRAINED: PRETRAINED} if with_pretrained else {})
    across, down = (Arm("", "relative bias", True, data) for data in ("horizontal", "vertical"))
    lines = {
        "figure-3": {"horizontal": across, "vertical": down},
        "figure-5": {"vertical": down, "vertical, column bias": down._replace(encoding="column bias")},
    }
    return {
        figure: {
            group: {bar: arm._replace(size=size) for bar, arm in bars.items()} for size, group in line_models.items()
        }
        for figure, bars in lines.items()
    } | {
        "figure-6": {
            size: {
                "1D raw": Arm(size, "1D sinusoidal"),
                "1D bracketed": Arm(size, "1D sinusoidal", bracketed=True),
                "2D": Arm(size, "2D sinusoidal"),
            }
            for size in SIZES
        },
        "figure-7": {
            f"{data} data": {encoding: Arm("medium", encoding, data=data) for encoding in ENCODINGS}
            for data in ("much", "little")
        },
    }
