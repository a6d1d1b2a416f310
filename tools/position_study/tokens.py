"""Grids as sequences: START, the width in two digits, the cells row by row, END. Rows may be in brackets.

A decoder writes the width itself, so each token's row and column follow from the tokens before it.
B sequences of length L.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from solver.arc.tasks import Grid

SYMBOLS = "0123456789[]se_"
OPEN, CLOSE, START, END, PAD = range(10, len(SYMBOLS))
HEADER = 3  # tokens before the first row
MOST_TOKENS = 512  # of one grid


def encode(grids: Sequence[Grid], bracketed: bool) -> Tensor:
    """(B, L), padded at the end."""
    sequences = []
    for grid in grids:
        rows = np.pad(grid, [(0, 0), (1, 1)], constant_values=(OPEN, CLOSE)) if bracketed else grid
        sequences.append(torch.tensor([START, *divmod(grid.shape[1], 10), *rows.ravel().tolist(), END]))
    return pad_sequence(sequences, batch_first=True, padding_value=PAD)


class Places(NamedTuple):
    index: Tensor  # type: ignore[assignment]  # (B, L, 1)
    cell: Tensor  # (B, L, 2) row and column; the header is row 0
    stride: Tensor  # (B,) tokens in a row

    def last(self, count: int) -> Self:
        return self._replace(index=self.index[:, -count:], cell=self.cell[:, -count:])


def places(tokens: Tensor, bracketed: bool) -> Places:
    """Of whole sequences or of their beginnings."""
    index = torch.arange(tokens.shape[1], device=tokens.device).expand_as(tokens)
    width = tokens[:, 1] * 10 + tokens[:, 2] if tokens.shape[1] >= HEADER else tokens[:, 0]
    stride = width.clamp(min=1) + 2 * bracketed
    body = index - HEADER
    row, col = (
        torch.where(body < 0, 0, 1 + body // stride[:, None]),
        torch.where(body < 0, index, body % stride[:, None]),
    )
    return Places(index[..., None], torch.stack([row, col], -1), stride)
