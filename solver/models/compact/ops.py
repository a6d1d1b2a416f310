"""The compact model's two memory-bound operations: plain torch on any device, and fused kernels on the CPU.

N cells, C chunks, B examples, D width.
"""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from solver.grids.packing import CHUNK
from solver.models.compact import kernels


def modulate(x: Tensor, film: Tensor, owner: Tensor) -> Tensor:
    """Normalise (N, D) cells, then scale and shift them by the (B, 2, D) `film` of their chunk's (C,) `owner`."""
    return (_Modulate.apply if _has_kernels(x) else modulate_plain)(x, film, owner)


def gather(own: Tensor, messages: Tensor, links: Tensor, pools: Tensor, pool_width: int) -> Tensor:
    """What each cell sees, side by side: itself, the message of each of its links, and each of its pools.

    The last `pool_width` columns of `messages` per pool go to that pool, half by maximum and half by mean.
    The columns before those travel over every link. A missing link gives zeros.
    """
    return (_Gather.apply if _has_kernels(own) else gather_plain)(own, messages, links, pools, pool_width)


def modulate_plain(x: Tensor, film: Tensor, owner: Tensor) -> Tensor:
    scale, shift = film.index_select(0, owner)[:, None].unbind(2)  # (C, 1, D) each
    unit = F.rms_norm(x.float(), x.shape[1:], eps=kernels.EPSILON).unflatten(0, (-1, CHUNK))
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
        index = slots[:, None].expand(-1, pool_width // 2)
        halves = pooled.float().reshape(cells * count, pool_width).chunk(2, dim=1)
        for half, how in zip(halves, ("amax", "mean"), strict=True):
            totals = torch.full_like(half, -torch.inf).scatter_reduce(0, index, half, how, include_self=False)
            parts.append(totals.index_select(0, slots).to(own.dtype))
        parts[2:] = [torch.cat(parts[2:], dim=1).view(cells, -1)]
    return torch.cat(parts, dim=1)


def _has_kernels(x: Tensor) -> bool:
    return x.is_cpu and x.dtype in (torch.float32, torch.bfloat16)


def _array(tensor: Tensor) -> np.ndarray:
    """The same memory as the kernels take it."""
    tensor = tensor.detach()
    return (tensor.view(torch.uint16) if tensor.dtype == torch.bfloat16 else tensor).numpy()


class _Modulate(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, film: Tensor, owner: Tensor) -> Tensor:
        out, inverse = torch.empty_like(x), np.empty(len(x), np.float32)
        kernels.modulate(_array(x), _array(film), _array(owner), _array(out), inverse)
        ctx.save_for_backward(x, film, owner, torch.from_numpy(inverse))
        return out

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        grad = grads[0].contiguous()
        x, film, owner, inverse = map(_array, ctx.saved_tensors)
        grad_x, grad_film = torch.empty_like(grad), np.zeros_like(film)
        kernels.modulate_backward(_array(grad), x, film, owner, inverse, _array(grad_x), grad_film)
        return grad_x, torch.from_numpy(grad_film), None


class _Gather(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, own: Tensor, messages: Tensor, links: Tensor, pools: Tensor, pool_width: int) -> Tensor:
        pooled = pools.shape[1] * pool_width
        link_width = messages.shape[1] - pooled
        out = own.new_empty(len(own), own.shape[1] + links.shape[1] * link_width + pooled)
        own_words, message_words, out_words = (_array(part).view(np.int64) for part in (own, messages, out))
        kernels.copy_links(own_words, message_words, _array(links), link_width * own.element_size() // 8, out_words)
        if pooled:
            kernels.pool(_array(messages), _array(pools), pool_width // 2, _array(out))
        ctx.save_for_backward(messages, out, links, pools)
        ctx.widths = own.shape[1], link_width, pool_width
        return out

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        grad = grads[0].contiguous()
        messages, out, links, pools = map(_array, ctx.saved_tensors)
        own_width, link_width, pool_width = ctx.widths
        grad_messages = np.zeros(messages.shape, np.float32)
        kernels.copy_links_backward(_array(grad), own_width, links, link_width, grad_messages)
        if pools.shape[1]:
            kernels.pool_backward(_array(grad), messages, out, pools, pool_width // 2, grad_messages)
        return grad[:, :own_width], torch.from_numpy(grad_messages).to(grad.dtype), None, None, None
