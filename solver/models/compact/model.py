"""The compact model. docs/model.md describes it."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from solver.arc.tasks import COLOURS, Grid
from solver.grids.decoding import likeliest_grid
from solver.grids.examples import Examples
from solver.grids.features import FIELDS
from solver.grids.packing import CHUNK, chunks_needed
from solver.grids.views import SYMMETRIES, Views, viewed_shape
from solver.models.compact.batches import CellBatch, CellSampler, make_batch
from solver.models.compact.layers import AttentionBlock, CopyHead, LinkBlock, Scene, chunked
from solver.models.interface import Model, ParameterGroups, Recipe

FEATURES = -(-sum(FIELDS) // 32) * 32  # one-hot columns, rounded up to suit matrix units
PREDICTION_CHUNKS = 128  # about how many go through the network at once


@dataclass(frozen=True, kw_only=True)
class CompactConfig:
    blocks: str = "fnnfna" * 2  # f: far links and pools, n: neighbours, a: attention
    width: int = 128
    hidden: int = 192
    near_width: int = 32  # of the message to each neighbour
    far_width: int = 8  # of the message over each far link
    pool_width: int = 16
    heads: int = 2
    landmarks: int = 64
    task_width: int = 128  # half of it turns with the view's symmetry
    role_width: int = 32  # of a task's vector for each colour

    def __post_init__(self) -> None:
        if not self.blocks or set(self.blocks) - set("fna"):
            raise ValueError(f"blocks={self.blocks!r} must be made of the letters f, n and a")
        multiples = {"width": 4, "near_width": 4, "far_width": 4, "pool_width": 4, "task_width": 2 * SYMMETRIES}
        for name, value in asdict(self).items():
            if name != "blocks" and (value < 1 or value % multiples.get(name, 1)):
                raise ValueError(f"{name}={value} must be a positive multiple of {multiples.get(name, 1)}")


class CompactModel(Model):
    family = "compact"
    config_type = CompactConfig
    field_starts: Tensor

    def __init__(self, config: CompactConfig, task_ids: Sequence[str]) -> None:
        super().__init__(config, task_ids)
        self.task_vectors = nn.Parameter(0.1 * torch.randn(len(task_ids), config.task_width))
        self.task_roles = nn.Parameter(0.1 * torch.randn(len(task_ids), COLOURS, config.role_width))
        self.register_buffer("field_starts", torch.from_numpy(np.cumsum((0, *FIELDS[:-1]))), persistent=False)
        self.embed = nn.Linear(FEATURES, config.width, bias=False)
        nn.init.normal_(self.embed.weight, std=len(FIELDS) ** -0.5)
        self.embed_role = nn.Linear(config.role_width, config.width, bias=False)
        self.film = nn.Linear(config.task_width, (len(config.blocks) + 1) * 2 * config.width)
        self.blocks = nn.ModuleList(self._block(kind) for kind in config.blocks)
        self.head = CopyHead(config.width, config.role_width)

    def _block(self, kind: str) -> nn.Module:
        config = self.config
        if kind == "a":
            return AttentionBlock(config.width, config.heads)
        link_width = config.far_width if kind == "f" else config.near_width
        return LinkBlock(config.width, config.hidden, link_width, config.pool_width, far=kind == "f")

    def viewed_tasks(self, batch: CellBatch) -> tuple[Tensor, Tensor]:
        """Each example's task vector (B, E) and colour roles (B, 10, R), turned and recoloured as its view is.

        So what is learnt under one view holds under all, and no view needs an embedding of its own.
        """
        fixed, turning = self.task_vectors.index_select(0, batch.task).chunk(2, dim=1)
        turned = turning.unflatten(1, (SYMMETRIES, -1)).take_along_dim(batch.orientations[..., None], dim=1)
        roles = self.task_roles.index_select(0, batch.task).take_along_dim(batch.originals[..., None], dim=1)
        return torch.cat([fixed, turned.flatten(1)], dim=1), roles

    def logits(self, batch: CellBatch, dropout: float = 0.0) -> Tensor:
        """(N, 11): each cell's colour, or OUTSIDE. N cells, B examples, L layers, D width."""
        vectors, roles = self.viewed_tasks(batch)
        if dropout:
            roles = roles * (torch.rand_like(roles[..., :1]) >= dropout)
        films = self.film(vectors)
        scene = Scene(batch, films.dtype, dropout)
        films = films.unflatten(1, (-1, 2, self.config.width)).transpose(0, 1).contiguous().float()  # (L, B, 2, D)
        *block_films, head_film = films.unbind()

        features = films.new_zeros(len(batch.codes), self.embed.in_features, dtype=scene.dtype)
        row_starts = torch.arange(0, features.numel(), features.shape[1], device=features.device)[:, None]
        # Not `scatter_`, which on the CPU copies a 16-bit tensor to float32 and back.
        features.view(-1).index_fill_(0, (row_starts + self.field_starts).add_(batch.codes).flatten(), 1)
        x = self.embed(scene.drop(features))  # (N, D)
        x = x + torch.bmm(chunked(scene.colours), scene.per_chunk(self.embed_role(roles))).flatten(0, 1)
        for block, film in zip(self.blocks, block_films, strict=True):
            x = block(x, film, scene)
        return self.head(x, head_film, roles, scene)

    def forward(self, batch: CellBatch, dropout: float = 0.0) -> Tensor:
        losses = F.cross_entropy(self.logits(batch, dropout), batch.target.long(), reduction="none")
        return (losses * batch.weight).sum()

    def parameter_groups(self) -> ParameterGroups:
        shared = (self.embed, self.embed_role, self.film, self.head)
        others = [parameter for module in shared for parameter in module.parameters()]
        return ParameterGroups(list(self.blocks.parameters()), others, [self.task_vectors, self.task_roles])

    def offline_recipe(self) -> Recipe:
        cells = 4096 if self.device.type == "cpu" else 131072
        return Recipe(batch_cells=cells, matrix_rate=0.008, other_rate=1.5e-3, task_rate=0.02, weight_decay=0.02)

    def ttt_recipe(self) -> Recipe:
        return Recipe(
            batch_cells=1024 if self.device.type == "cpu" else 8192,
            matrix_rate=0.018,
            other_rate=2e-3,
            task_rate=0.02,
            momentum=0.85,
            weight_decay=0.05,
            dropout=0.15,
            warmup=0.05,
            decay=0.6,
        )

    def sampler(self, examples: Examples, recipe: Recipe) -> CellSampler:
        return CellSampler(examples, recipe.batch_cells, self.config.landmarks)

    def predict(self, questions: Examples, rows: np.ndarray, views: Views) -> Iterator[tuple[Grid, float]]:
        costs = chunks_needed(questions.frames[rows])
        batch_of = (np.cumsum(costs) - costs) // PREDICTION_CHUNKS
        for index in np.unique(batch_of):
            part = batch_of == index
            batch = make_batch(questions, rows[part], views.select(part), self.config.landmarks)
            log_probs = self.logits(batch.to(self.device)).log_softmax(-1).cpu().numpy()
            if not np.isfinite(log_probs).all():
                raise FloatingPointError("the model's output is not finite")
            frames = np.split(log_probs, np.cumsum(costs[part])[:-1] * CHUNK)
            for frame, row, symmetry in zip(frames, rows[part], views.symmetry[part], strict=True):
                height, width = viewed_shape(symmetry, *questions.frames[row])
                yield likeliest_grid(frame[: height * width].reshape(height, width, -1))
