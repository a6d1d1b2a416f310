"""The ViT on the patches that matter.

A patch with no input pixel is hidden from every query, so it affects no other token and can be left out unless its
own logits are needed. B examples, N patches of P * P pixels, T tokens in all, L slots an example, D width.
"""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from solver.models.paper.attention import Keys, Layout, Ragged, Slotted
from solver.models.paper.canvas import BACKGROUND, find_border
from solver.models.paper.canvas_model import CanvasBatch, likeliest, one_hot
from solver.models.paper.vit import ViT, Wanted, from_patches, to_patches

TOKEN_STEP, SLOT_STEP = 1024, 256  # T and L are rounded up to these where shapes must recur


@dataclass(frozen=True)
class PatchBatch(CanvasBatch):
    """Each example's task token, then its visible patches, then hidden ones. `pixels` and `target` are (T, P * P)."""

    patch: Tensor  # (T,) each token's patch; 0 for a task token
    first: Tensor  # (B,) each example's task token
    visible: Tensor  # (B,) how many tokens from there on are keys
    token: Tensor  # (B, L) and
    slot: Tensor  # (T,) as in `Slotted`; L is 0 in a batch with no padding

    def layout(self) -> Layout:
        slots = self.token.shape[1]
        if slots:
            return Slotted(self.token, self.slot, torch.arange(slots, device=self.slot.device) < self.visible[:, None])
        return Ragged(np.diff([*self.first.tolist(), len(self.patch)]).tolist(), self.visible.tolist())

    def with_loss(self) -> Wanted | None:
        """The tokens that have a target, unless the batch must keep its shapes."""
        if self.token.shape[1]:
            return None
        tokens = (self.target != BACKGROUND).any(1).nonzero().flatten()
        counts = np.diff([*torch.searchsorted(tokens, self.first).tolist(), len(tokens)])
        return Wanted(tokens, Ragged(counts.tolist(), []))


def pack_patches(
    task: np.ndarray, inputs: np.ndarray, targets: np.ndarray, weight: float, padded: bool
) -> tuple[PatchBatch, np.ndarray]:
    """The patches that hold an input or a target pixel, from (B, N, P * P) of each, and each token's example."""
    count, patches = inputs.shape[:2]
    visible = (inputs != BACKGROUND).any(-1)
    hidden = (targets != BACKGROUND).any(-1) & ~visible
    owner, column = np.nonzero(np.hstack([np.ones((count, 1), bool), visible, hidden]))
    patch, first = np.maximum(column - 1, 0) % patches, np.flatnonzero(column == 0)
    pixels, target = inputs[owner, patch], targets[owner, patch]
    target[first] = BACKGROUND

    rank = np.arange(len(owner)) - first[owner]
    slots = (rank.max() // SLOT_STEP + 1) * SLOT_STEP if padded else 0
    spare = -len(owner) % TOKEN_STEP if padded else 0
    batch = PatchBatch.from_arrays(
        task=task,
        pixels=np.vstack([pixels, np.full((spare, pixels.shape[1]), BACKGROUND, np.uint8)]),
        target=np.vstack([target, np.full((spare, pixels.shape[1]), BACKGROUND, np.uint8)]),
        weight=np.array(weight, np.float32),
        patch=np.concatenate([patch, np.arange(spare) % patches]),
        first=first,
        visible=1 + visible.sum(1),
        # Padding points at different places, since one shared place would serialise the backward pass.
        token=(first[:, None] + np.arange(slots)) % (len(owner) + spare),
        slot=np.concatenate([owner * slots + rank, np.arange(spare) % max(count * slots, 1)]),
    )
    return batch, owner


class PackedViT(ViT):
    def make_batch(
        self, task: np.ndarray, inputs: np.ndarray, targets: np.ndarray, weight: float, few_shapes: bool
    ) -> PatchBatch:
        size = self.config.patch
        return pack_patches(task, to_patches(inputs, size), to_patches(targets, size), weight, few_shapes)[0]

    def logits_and_target(self, batch: CanvasBatch, dropout: float = 0.0) -> tuple[Tensor, Tensor]:
        assert isinstance(batch, PatchBatch)
        wanted = batch.with_loss()
        return self._logits(batch, dropout, [], wanted), batch.target[wanted.tokens] if wanted else batch.target

    def _logits(
        self, batch: PatchBatch, dropout: float, memory: list[list[Keys]], wanted: Wanted | None = None
    ) -> Tensor:
        # The convolution of looked-up colours is itself a look-up, with a row for each pixel of a patch and colour.
        table = torch.einsum("oiyx,ci->oyxc", self.embed.weight, self.colours).flatten(1)  # (D, P * P * 12)
        x = F.linear(one_hot(batch.pixels, table.dtype).flatten(1), table, self.embed.bias)
        x = self.with_position(x, batch.patch)
        x = x.index_copy(0, batch.first, self.task_tokens.index_select(0, batch.task))  # (T, D)
        return self.encode(x, batch.patch, batch.layout(), dropout, memory, wanted)

    def paint(self, task: np.ndarray, inputs: np.ndarray, corners: np.ndarray, padded: bool = False) -> np.ndarray:
        """Finds the border along the first row and column, then fills in what lies inside it and beyond the input."""
        size, padded = self.config.patch, padded or self.device.type == "cuda"
        painted = np.full_like(to_patches(inputs, size), BACKGROUND)
        done = np.zeros(painted.shape[:2], bool)
        memory: list[list[Keys]] = []

        def fill(seen: np.ndarray, wanted: np.ndarray) -> None:
            batch, owner = pack_patches(task, to_patches(seen, size), wanted, 0.0, padded)
            values = likeliest(self._logits(batch.to(self.device), 0.0, memory))
            tokens = np.delete(np.arange(len(owner)), batch.first.numpy())
            where = owner[tokens], batch.patch.numpy()[tokens]
            painted[where], done[where] = values[tokens], True

        asked = np.full_like(inputs, BACKGROUND)  # any other value asks for a pixel
        for canvas, (top, left) in zip(asked, corners, strict=True):
            canvas[top, left:] = canvas[top:, left] = 0
        fill(inputs, to_patches(asked, size))

        for canvas, so_far, (top, left) in zip(asked, from_patches(painted, size), corners, strict=True):
            bottom, right = find_border(so_far, top, left)
            canvas[top:bottom, left:right] = 0
        missing = np.where(done[..., None], BACKGROUND, to_patches(asked, size))
        if (missing != BACKGROUND).any():
            fill(np.full_like(inputs, BACKGROUND), missing)
        return from_patches(painted, size)
