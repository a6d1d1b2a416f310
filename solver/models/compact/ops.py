"""The compact model's operations: plain torch on any device, and fused or sparse kernels on the CPU.

N cells, C chunks of T, B examples, D width, F features, H hidden units.
A `keep` is a dropout mask with a row per chunk.
"""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from solver.models.compact import kernels, sparse
from solver.models.compact.chunks import CHUNK
from solver.models.compact.vectors import lanes


def chunked(cells: Tensor) -> Tensor:
    """(N, ...) -> (C, T, ...)"""
    return cells.unflatten(0, (-1, CHUNK))


def modulate(x: Tensor, film: Tensor, owner: Tensor) -> Tensor:
    """Normalise (N, D) cells, then scale and shift them by the (B, 2, D) `film` of their chunk's (C,) `owner`."""
    return (_Modulate.apply if _has_kernels(x) else modulate_plain)(x, film, owner)


def gather(own: Tensor, messages: Tensor, links: Tensor, pools: Tensor, pool_width: int) -> Tensor:
    """What each cell sees, side by side: itself, the message of each of its links, and each of its pools.

    The last `pool_width` columns of `messages` per pool go to that pool, half by maximum and half by mean.
    The columns before those travel over every link. A missing link gives zeros.
    """
    return (_Gather.apply if _has_kernels(own) else gather_plain)(own, messages, links, pools, pool_width)


def embed(codes: Tensor, field_starts: Tensor, weight: Tensor, keep: Tensor) -> Tensor:
    """The (D, F) linear map of (N, K) codes as one-hot vectors, each field from its start on."""
    if _is_sparse(keep, len(weight)):
        return _Embed.apply(codes, field_starts, weight, keep)
    if not _has_kernels(keep):
        return embed_plain(codes, field_starts, weight, keep)
    features = keep.new_empty(len(codes), weight.shape[1])
    kernels.one_hot(*map(_array, (codes, field_starts, keep, features)))
    return F.linear(features, weight)


def add_mlp(x: Tensor, seen: Tensor, expand: Tensor, project: Tensor, keep: Tensor) -> Tensor:
    """(N, D) `x` plus a ReLU network of `seen`, with one hidden layer. Most of its units are off for any one cell."""
    if _is_sparse(keep, x.shape[1]):
        return _SparseMlp.apply(x, seen, expand, project, keep)
    return (_DenseMlp.apply if _has_kernels(keep) else add_mlp_plain)(x, seen, expand, project, keep)


def embed_plain(codes: Tensor, field_starts: Tensor, weight: Tensor, keep: Tensor) -> Tensor:
    features = keep.new_zeros(len(codes), weight.shape[1])
    row_starts = torch.arange(0, features.numel(), features.shape[1], device=features.device)[:, None]
    # Not `scatter_`, which on the CPU copies a 16-bit tensor to float32 and back.
    features.view(-1).index_fill_(0, (row_starts + field_starts).add_(codes).flatten(), 1)
    return F.linear(_kept(features, keep), weight)


def add_mlp_plain(x: Tensor, seen: Tensor, expand: Tensor, project: Tensor, keep: Tensor) -> Tensor:
    return torch.addmm(x, _kept(F.linear(seen, expand).relu_(), keep), project.T)


def _kept(cells: Tensor, keep: Tensor) -> Tensor:
    return (chunked(cells) * keep[:, None]).flatten(0, 1)


def modulate_plain(x: Tensor, film: Tensor, owner: Tensor) -> Tensor:
    scale, shift = film.index_select(0, owner)[:, None].unbind(2)  # (C, 1, D) each
    unit = chunked(F.rms_norm(x.float(), x.shape[1:], eps=kernels.EPSILON))
    return torch.addcmul(shift, unit, 1 + scale).flatten(0, 1).to(x.dtype)


def gather_plain(own: Tensor, messages: Tensor, links: Tensor, pools: Tensor, pool_width: int) -> Tensor:
    cells, count = pools.shape
    linked, pooled = messages.tensor_split([messages.shape[1] - count * pool_width], dim=1)
    # A missing link reads its own cell and is then zeroed; one shared dummy row would serialise the backward pass.
    present, itself = links >= 0, torch.arange(cells, device=own.device)[:, None]
    seen = linked.float().index_select(0, links.where(present, itself).flatten()).to(own.dtype) * present.reshape(-1, 1)
    parts = [own, seen.view(cells, -1)]
    if count:
        slots = (pools.long() * count + torch.arange(count, device=own.device)).flatten()  # (N * pools,)
        parts.append(_pooled(pooled.float().reshape(-1, pool_width), slots).to(own.dtype).view(cells, -1))
    return torch.cat(parts, dim=1)


def _pooled(values: Tensor, slots: Tensor) -> Tensor:
    """Over the rows that share a slot: the maxima of the first half of the columns, and the means of the rest.

    A maximum is the mean of the values that reach it. So all gradients are sums, which a compiler can fuse.
    """
    first = values.detach()[:, : values.shape[1] // 2]
    maxima = torch.full_like(first, -torch.inf).scatter_reduce_(0, slots[:, None].expand_as(first), first, "amax")
    counted = torch.cat([first == maxima.index_select(0, slots), torch.ones_like(first)], dim=1)
    sums, counts = (torch.zeros_like(values).index_add(0, slots, terms) for terms in (values * counted, counted))
    return sums.index_select(0, slots) / counts.index_select(0, slots)


def _has_kernels(x: Tensor) -> bool:
    return x.is_cpu and x.dtype in (torch.float32, torch.bfloat16) and not torch.compiler.is_compiling()


def _is_sparse(keep: Tensor, width: int) -> bool:
    """The sparse kernels use one thread and float32. On two threads, dense products are nearly as fast."""
    suits = _has_kernels(keep) and keep.dtype == torch.float32 and torch.get_num_threads() == 1
    return suits and not width % sparse.LANES


def _array(tensor: Tensor) -> np.ndarray:
    """The same memory as the kernels take it. Autograd must not be recording the tensor."""
    return (tensor.view(torch.uint16) if tensor.dtype == torch.bfloat16 else tensor).numpy()


class _Modulate(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, film: Tensor, owner: Tensor) -> Tensor:
        out, inverse = torch.empty_like(x), np.empty(len(x), np.float32)
        film = film.flatten(1)
        kernels.modulate(_array(x), _array(film), _array(owner), lanes(x.shape[1]), _array(out), inverse)
        ctx.save_for_backward(x, film, owner, torch.from_numpy(inverse))
        return out

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        grad = grads[0].contiguous()
        x, film, owner, inverse = map(_array, ctx.saved_tensors)
        grad_x, grad_film = torch.empty_like(grad), np.zeros_like(film)
        kernels.modulate_backward(_array(grad), x, film, owner, lanes(x.shape[1]), inverse, _array(grad_x), grad_film)
        return grad_x, torch.from_numpy(grad_film.reshape(len(film), 2, -1)), None


class _Gather(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, own: Tensor, messages: Tensor, links: Tensor, pools: Tensor, pool_width: int) -> Tensor:
        pooled = pools.shape[1] * pool_width
        link_width = messages.shape[1] - pooled
        out = own.new_empty(len(own), own.shape[1] + links.shape[1] * link_width + pooled)
        own_words, message_words, out_words = (_array(part).view(np.float32) for part in (own, messages, out))
        words = lanes(link_width * own.element_size() // 4)
        kernels.copy_links(own_words, message_words, _array(links), words, out_words)
        if pooled:
            ctx.totals = np.empty((len(own), pooled + pools.shape[1]), np.float32)
            kernels.pool(_array(messages), _array(pools), lanes(pool_width // 2), ctx.totals, _array(out))
        ctx.save_for_backward(messages, links, pools)
        ctx.widths = own.shape[1], link_width, pool_width
        return out

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        grad = grads[0].contiguous()
        messages, links, pools = map(_array, ctx.saved_tensors)
        own_width, link_width, pool_width = ctx.widths
        linked, grad_messages = np.zeros((len(grad), link_width), np.float32), grad.new_empty(messages.shape)
        kernels.copy_links_backward(_array(grad), own_width, links, lanes(link_width), linked)
        grad_messages[:, :link_width] = torch.from_numpy(linked)
        if pools.shape[1]:
            half, sums = lanes(pool_width // 2), np.empty((len(grad), 3 * pools.shape[1] * pool_width // 2), np.float32)
            kernels.pool_backward(_array(grad), messages, pools, half, ctx.totals, sums, _array(grad_messages))
        return grad[:, :own_width], grad_messages, None, None, None


class _DenseMlp(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, seen: Tensor, expand: Tensor, project: Tensor, keep: Tensor) -> Tensor:
        expand, project = expand.to(seen.dtype), project.to(seen.dtype)
        hidden = F.linear(seen, expand)
        kernels.rectify(_array(hidden), _array(hidden), _array(keep), lanes(len(expand)))
        ctx.save_for_backward(seen, expand, project, keep, hidden)
        return F.linear(hidden, project).add_(x)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        grad, (seen, expand, project, keep, hidden) = grads[0], ctx.saved_tensors
        grad_hidden = grad @ project
        kernels.rectify(_array(grad_hidden), _array(hidden), _array(keep), lanes(len(expand)))
        return grad, grad_hidden @ expand, grad_hidden.T @ seen, grad.T @ hidden, None


def _product(matrix: sparse.Sparse, dense: Tensor, rows: int, added: Tensor | None = None) -> Tensor:
    if padding := -dense.shape[1] % sparse.LANES:  # what a cell sees may have any width
        return _product(matrix, F.pad(dense, (0, padding)), rows)[:, :-padding]
    out = dense.new_zeros(rows, dense.shape[1]) if added is None else added.clone()
    sparse.add_product(matrix, _array(dense.contiguous()), lanes(sparse.LANES), _array(out))
    return out


class _Embed(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, codes: Tensor, field_starts: Tensor, weight: Tensor, keep: Tensor) -> Tensor:
        ctx.features = sparse.one_hot_entries(_array(codes), _array(field_starts), _array(keep))
        return _product(ctx.features, weight.T, len(codes))

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, _product(sparse.transpose(ctx.features)[0], grads[0], ctx.features.span).T, None


class _SparseMlp(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, seen: Tensor, expand: Tensor, project: Tensor, keep: Tensor) -> Tensor:
        ctx.hidden = sparse.positive_entries(_array(F.linear(seen, expand)), _array(keep))
        by_unit = project.T.contiguous()  # (H, D)
        ctx.save_for_backward(seen, expand, by_unit, keep)
        return _product(ctx.hidden, by_unit, len(x), x)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        grad, (seen, expand, by_unit, keep) = grads[0].contiguous(), ctx.saved_tensors
        grad_hidden = sparse.product_at(ctx.hidden, _array(grad), _array(by_unit), _array(keep))
        turned, origins = sparse.transpose(ctx.hidden)
        grad_seen = _product(ctx.hidden._replace(values=grad_hidden), expand, len(seen))
        grad_expand = _product(turned._replace(values=grad_hidden.take(origins)), seen, len(expand))
        return grad, grad_seen, grad_expand, _product(turned, grad, len(expand)).T, None
