"""VARC's canvas, and the mask of its dropout."""

import numpy as np

from solver.arc.tasks import Pair

BACKGROUND, BORDER = 10, 11


def draw(pair: Pair, scale: int, top: int, left: int, side: int) -> list[np.ndarray]:
    source, output = (grid.repeat(scale, axis=0).repeat(scale, axis=1) for grid in pair)
    canvases = [np.full((side, side), BACKGROUND, np.uint8) for _ in pair]
    for canvas, part in zip(canvases, (source, np.pad(output, (0, 1), constant_values=BORDER)), strict=True):
        canvas[top : top + part.shape[0], left : left + part.shape[1]] = part
    return canvases


def read(canvas: np.ndarray, scale: int, top: int, left: int) -> np.ndarray:
    """Valid grid or not."""
    rest = canvas[top:, left:]
    height, width = (int(np.append(line == BORDER, True).argmax()) for line in (rest[:, 0], rest[0]))
    counts = np.pad(np.eye(12, dtype=int)[rest[:height, :width]], [(0, -height % scale), (0, -width % scale), (0, 0)])
    return counts.reshape(len(counts) // scale, scale, counts.shape[1] // scale, scale, 12).sum((1, 3)).argmax(-1)


def keep_hashed(words: np.ndarray, first_key: int, second_key: int, threshold: int) -> np.ndarray:
    state = (np.arange(len(words), dtype=np.uint32) + first_key) * 0x9E3779B1
    state = (state ^ (state >> 16) ^ second_key) * 0x85EBCA6B
    return words * ((state ^ (state >> 13)) * 0xC2B2AE35 >= threshold)
