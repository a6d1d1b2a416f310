"""Grids as SVG pictures, with nothing to install."""

import re
from collections.abc import Sequence
from html import escape
from itertools import groupby

import numpy as np

# ARC's usual colours, from 0 to 9.
PALETTE = ("#000", "#0074d9", "#ff4136", "#2ecc40", "#ffdc00", "#aaa", "#f012be", "#ff851b", "#7fdbff", "#870c25")
BOX, GAP, LINE, LARGEST_CELL = 120, 12, 18, 20  # pixels

type Strip = tuple[str, Sequence[tuple[str, np.ndarray]]]  # a title, and grids with their captions


def draw(strips: Sequence[Strip]) -> str:
    """The strips one below the other."""
    parts, top = [], GAP
    for title, grids in strips:
        parts.append(f'<text x="{GAP}" y="{top + 12}" font-weight="bold">{_text(title)}</text>')
        top, tallest = top + LINE, -LINE
        for index, (caption, grid) in enumerate(grids):
            left, cell = GAP + index * (BOX + GAP), min(BOX // max(grid.shape) or BOX / max(grid.shape), LARGEST_CELL)
            parts.append(f'<text x="{left}" y="{top + 12}">{_text(caption)}</text>')
            parts.append(f'<g transform="translate({left} {top + LINE}) scale({cell})">{_cells(grid)}</g>')
            tallest = max(tallest, round(cell * len(grid)))
        top += LINE + tallest + GAP
    width = GAP + max(3, *(len(grids) for _, grids in strips)) * (BOX + GAP)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{top}" viewBox="0 0 {width} {top}" '
        f'font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="#fff"/>{"".join(parts)}</svg>'
    )


def _text(text: str) -> str:
    return escape(re.sub("[\0-\x1f\ud800-\udfff\ufffe\uffff]", "\ufffd", text))  # XML has no way to write these


def _cells(grid: np.ndarray) -> str:
    runs = [""] * len(PALETTE)
    for row, line in enumerate(grid.tolist()):
        col = 0
        for colour, run in groupby(line):
            length = len(list(run))
            runs[colour] += f"M{col} {row}h{length}v1h-{length}z"
            col += length
    height, width = grid.shape
    lines = [*(f"M0 {row}h{width}" for row in range(1, height)), *(f"M{col} 0v{height}" for col in range(1, width))]
    fills = (f'<path fill="{fill}" d="{path}"/>' for fill, path in zip(PALETTE, runs, strict=True) if path)
    return f'{"".join(fills)}<path stroke="#555" stroke-width=".06" d="{"".join(lines)}"/>'
