"""The compact model. docs/model.md describes it."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from solver.arc.parts import part_ids
from solver.arc.tasks import COLOURS
from solver.grids.views import SYMMETRIES, draw_views, unchanged_views, undo_view, viewed_shape
from solver.models.compact.batches import CellBatch, CellSampler, make_batch
from solver.models.compact.chunks import CHUNK, chunks_needed
from solver.models.compact.config import CompactConfig, CompactRecipe
from solver.models.compact.decoding import likeliest_grid, unviewed_cells
from solver.models.compact.inputs.table import CODE_VALUES, CODES, INPUTS, code_at
from solver.models.compact.layers import AttentionBlock, BatchContext, CopyHead, Feedback, LinkBlock
from solver.models.compact.muon import Muon
from solver.models.compact.ops import chunked, embed
from solver.models.examples import NO_WINDOW, Examples
from solver.models.interface import Attention, InputAxis, Model, Stream, Vote, require_finite
from solver.models.positions import sinusoids
from solver.models.settings import Inputs


def _one_hot_axis(codes: Sequence[str]) -> InputAxis:
    """Padded to suit matrix units."""
    segments = {f"code {name}": CODE_VALUES[name] for name in codes}
    return InputAxis(1, segments | {"padding": -sum(segments.values()) % 32})


def _mixed(table: Tensor, batch: CellBatch, by_colour: bool = False) -> Tensor:
    """Each example's row: the table's mean, plus a share of how each of its parts differs from that."""
    mean = table.detach().mean(0)
    differences = table.index_select(0, batch.parts.flatten()).unflatten(0, batch.parts.shape) - mean  # (B, P, ...)
    if by_colour:
        differences = differences.take_along_dim(batch.part_roles[..., None], dim=2)
    return mean + (differences * batch.shares.view(*batch.shares.shape, *[1] * mean.ndim)).sum(1)


FEATURES = _one_hot_axis(INPUTS["codes"]).length
CODE_STARTS = np.cumsum([0, *CODE_VALUES.values()])  # among the features; the last is where the padding starts
PLACE_CODES = code_at("row.on_canvas"), code_at("column.on_canvas")
PREDICTION_CHUNKS = 128  # about how many go through the network at once
LEAST_VOTE = 0.05  # a vote weighs this much more than the probability of its grid


def _blocks(kinds: str, hidden: int, config: CompactConfig) -> nn.ModuleList:
    def block(kind: str) -> nn.Module:
        if kind == "a":
            return AttentionBlock(config.width, config.heads)
        link_width = config.far_width if kind == "f" else config.near_width
        return LinkBlock(config.width, hidden, link_width, config.pool_width, far=kind == "f")

    return nn.ModuleList(map(block, kinds))


def _by_layer(films: Tensor, width: int) -> Sequence[Tensor]:
    """(B, L * 2 * D) -> L of (B, 2, D)"""
    return films.unflatten(1, (-1, 2, width)).transpose(0, 1).contiguous().float().unbind()


class Loop(nn.Module):
    """Blocks that read a draft of the answer and make a new one, as often as is wanted."""

    def __init__(self, config: CompactConfig) -> None:
        super().__init__()
        self.film = nn.Linear(config.task_width, (len(config.loop) + 2) * 2 * config.width)
        self.feedback = Feedback(config.width, config.role_width)
        self.blocks = _blocks(config.loop, config.loop_hidden, config)
        self.head = CopyHead(config.width, config.role_width)


class CompactModel(Model):
    task_tables = ("task_vectors", "task_roles")
    config: CompactConfig
    field_starts: Tensor

    def __init__(self, config: CompactConfig, task_ids: Sequence[str]) -> None:
        super().__init__(config, task_ids)
        self.task_vectors = nn.Parameter(0.1 * torch.randn(len(task_ids), config.task_width))
        self.task_roles = nn.Parameter(0.1 * torch.randn(len(task_ids), COLOURS, config.role_width))
        self.register_buffer("field_starts", torch.from_numpy(CODE_STARTS[:-1].copy()), persistent=False)
        self.embed = nn.Linear(FEATURES, config.width, bias=False)
        nn.init.normal_(self.embed.weight, std=CODES**-0.5)
        self.embed_role = nn.Linear(config.role_width, config.width, bias=False)
        self.film = nn.Linear(config.task_width, (len(config.blocks) + 1) * 2 * config.width)
        self.blocks = _blocks(config.blocks, config.hidden, config)
        self.head = CopyHead(config.width, config.role_width)
        self.loop = Loop(config) if config.loop else None
        self.adjust(config)

    def adjust(self, config: CompactConfig) -> None:
        super().adjust(config)
        if self.loop:
            self.loop.requires_grad_(bool(config.loops))

    def repeated_parts(self) -> list[nn.Module]:
        return [part for part in self.modules() if isinstance(part, LinkBlock | AttentionBlock | CopyHead | Feedback)]

    def input_axes(self, inputs: Inputs) -> dict[str, InputAxis]:
        axes = {"embed.weight": _one_hot_axis(inputs["codes"])}
        for prefix, module in self.named_modules():
            if isinstance(module, LinkBlock | CopyHead):
                axes |= {f"{prefix}.{name}": axis for name, axis in module.input_axes(inputs).items()}
        return axes

    def embedding_ids(self, task_ids: Sequence[str]) -> list[str]:
        return part_ids(task_ids)

    def viewed_tasks(self, batch: CellBatch) -> tuple[Tensor, Tensor]:
        """Each example's task vector (B, E) and colour roles (B, 10, R), turned and recoloured as its view is.

        So what is learnt under one view holds under all, and no view needs an embedding of its own.
        """
        fixed, turning = _mixed(self.task_vectors, batch).chunk(2, dim=1)
        turned = turning.unflatten(1, (SYMMETRIES, -1)).take_along_dim(batch.orientations[..., None], dim=1)
        roles = _mixed(self.task_roles, batch, by_colour=True).take_along_dim(batch.originals[..., None], dim=1)
        return torch.cat([fixed, turned.flatten(1)], dim=1), roles

    def logits(self, batch: CellBatch, dropout: float = 0.0, attended: list[Tensor] | None = None) -> Tensor:
        return self.drafts(batch, dropout, attended)[-1]

    def drafts(self, batch: CellBatch, dropout: float = 0.0, attended: list[Tensor] | None = None) -> list[Tensor]:
        """The (N, 11) logits of each cell's colour or OUTSIDE: after the blocks, and after each loop."""
        vectors, roles = self.viewed_tasks(batch)
        if dropout:
            roles = roles * (torch.rand_like(roles[..., :1]) >= dropout)
        films = self.film(vectors)
        context = BatchContext(batch, films.dtype, dropout, self.config.rotary == "2d", attended)
        *block_films, head_film = _by_layer(films, self.config.width)

        x = self._embed(batch.codes, context)  # (N, D)
        x = embedded = x + torch.bmm(chunked(context.colours), context.per_chunk(self.embed_role(roles))).flatten(0, 1)
        for block, film in zip(self.blocks, block_films, strict=True):
            x = block(x, film, context)
        drafts = [self.head(x, head_film, roles, context)]
        if self.loop and self.config.loops:
            entry_film, *block_films, head_film = _by_layer(self.loop.film(vectors), self.config.width)
            for _ in range(self.config.loops):
                x = self.loop.feedback(x, entry_film, embedded, drafts[-1], roles, context)
                for block, film in zip(self.loop.blocks, block_films, strict=True):
                    x = block(x, film, context)
                drafts.append(self.loop.head(x, head_film, roles, context))
        return drafts

    def _embed(self, codes: Tensor, context: BatchContext) -> Tensor:
        keep = context.keep(FEATURES)
        for field in PLACE_CODES if self.config.absolute != "learned" else ():
            keep[:, CODE_STARTS[field] : CODE_STARTS[field + 1]] = 0
        x = embed(codes, self.field_starts, self.embed.weight, keep)
        if self.config.absolute == "2d":
            x = x + sinusoids(torch.stack([codes[:, field] for field in PLACE_CODES], 1), x.shape[1]).to(x.dtype)
        return x

    def forward(self, batch: CellBatch, dropout: float = 0.0) -> Tensor:
        """The first draft counts as much as all later ones together."""
        first, *later = (
            (F.cross_entropy(logits, batch.target.long(), reduction="none") * batch.weight).sum()
            for logits in self.drafts(batch, dropout)
        )
        return (first + torch.stack(later).mean()) / 2 if later else first

    def new_rows(self, table: Tensor, count: int) -> Tensor:
        return table.mean(0).expand(count, *table.shape[1:])

    def optimisers(self, recipe: CompactRecipe) -> list[torch.optim.Optimizer]:
        shared, blocks = [self.embed, self.embed_role, self.film, self.head], [*self.blocks.parameters()]
        if self.loop and self.config.loops:
            shared += [self.loop.film, self.loop.feedback, self.loop.head]
            blocks += self.loop.blocks.parameters()
        groups = [
            {"params": [parameter for module in shared for parameter in module.parameters()], "lr": recipe.other_rate},
            {"params": [self.task_vectors, self.task_roles], "lr": recipe.task_rate},
        ]
        return [
            Muon(blocks, recipe.matrix_rate, recipe.momentum, recipe.weight_decay, recipe.band),
            torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=recipe.weight_decay, fused=True),
        ]

    def sampler(self, examples: Examples, recipe: CompactRecipe, stream: Stream) -> CellSampler:
        return CellSampler(examples, recipe, stream, self.config.landmarks)

    def predict(self, questions: Examples, rows: np.ndarray, rng: np.random.Generator) -> Iterator[Vote]:
        all_views, costs = draw_views(rng, len(rows)), chunks_needed(questions.frames[rows])
        batch_of = (np.cumsum(costs) - costs) // PREDICTION_CHUNKS
        for index in np.unique(batch_of):
            part = batch_of == index
            views = all_views.select(part)
            batch = make_batch(questions, rows[part], views, self.config.landmarks)
            log_probs = require_finite(self.logits(batch.to(self.device)).log_softmax(-1).cpu()).numpy()
            frames = np.split(log_probs, np.cumsum(costs[part])[:-1] * CHUNK)
            for frame, row, symmetry, colours in zip(frames, rows[part], views.symmetry, views.colours, strict=True):
                height, width = viewed_shape(symmetry, *questions.frames[row])
                anywhere = questions.corners[row, 0] != NO_WINDOW
                grid, log_prob, cells = likeliest_grid(frame[: height * width].reshape(height, width, -1), anywhere)
                weight = LEAST_VOTE + math.exp(log_prob)
                yield Vote(undo_view(grid, symmetry, colours), weight, unviewed_cells(cells, symmetry, colours))

    def attention(self, questions: Examples, row: int) -> Attention:
        batch = make_batch(questions, np.array([row]), unchanged_views(1), self.config.landmarks)
        attended: list[Tensor] = []
        self.logits(batch.to(self.device), attended=attended)
        height, width = questions.pairs.shapes[row, :2]
        in_input = (batch.position.numpy() < (height, width)).all(axis=1) & (batch.weight > 0).numpy()
        landmarks = batch.landmarks[0].numpy()
        shown = batch.is_landmark[0].numpy() & in_input[landmarks]
        names = [f"Block {number}" for number, kind in enumerate(self.config.blocks, 1) if kind == "a"]
        del attended[len(names) + 1 :]  # those of the loops
        layers = (weights.view(len(in_input), -1, len(landmarks)).mean(1).cpu().numpy() for weights in attended)
        return Attention(
            (np.cumsum(in_input) - 1)[landmarks[shown]],
            {name: layer[in_input][:, shown] for name, layer in zip([*names, "Copy pointer"], layers, strict=True)},
        )
