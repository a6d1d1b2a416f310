"""The forward and backward pass of one batch: called plainly, or replayed from a CUDA graph."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import NamedTuple, Protocol

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from solver.arc.errors import one_line
from solver.learning.errors import GraphError
from solver.learning.memory import memory_errors
from solver.learning.precision import autocast
from solver.models.interface import Batch

WARM_UP_PASSES = 3  # before a recording, as in `torch.cuda.make_graphed_callables`


class Backward:
    """Adds the gradient of a batch's loss, times a weight, to the model's. The model may be wrapped for DDP."""

    few_shapes = False  # whether batches should be padded so that their shapes recur

    def __init__(self, model: nn.Module, dtype: torch.dtype, dropout: float) -> None:
        self.model, self.dtype, self._dropout = model, dtype, dropout
        self.device = next(model.parameters()).device

    def __call__(self, batch: Batch, weight: Tensor, last: bool = True) -> Tensor:
        """Gives the loss. Processes average their gradients in the `last` pass of a step."""
        alone = self.model.no_sync if isinstance(self.model, DistributedDataParallel) and not last else nullcontext
        with alone():
            with autocast(self.device, self.dtype):
                loss = self.model(batch, self._dropout)
            (loss * weight).backward()
        return loss.detach()

    def clear(self) -> None:
        self.model.zero_grad()


class Recorder(Protocol):
    def __call__(self, work: Callable[[], Tensor]) -> Callable[[], Tensor]:
        """A faster `work`, which reads and writes the very same memory. Recording may call `work` several times."""


class _Recording(NamedTuple):
    inputs: list[Tensor]
    replay: Callable[[], Tensor]


class ReplayedBackward(Backward):
    """Records the pass once for each shape of batch.

    The recordings hold for as long as the parameters are only changed in place, so they outlive a task.
    """

    few_shapes = True

    def __init__(self, model: nn.Module, dtype: torch.dtype, dropout: float, recorder: Recorder) -> None:
        super().__init__(model, dtype, dropout)
        self._recorder = recorder
        self.recordings: dict[tuple[torch.Size, ...], _Recording] = {}
        self._gradients = []
        for parameter in model.parameters():
            if parameter.requires_grad:
                parameter.grad = torch.zeros_like(parameter)
                self._gradients.append(parameter.grad)

    def __call__(self, batch: Batch, weight: Tensor, last: bool = True) -> Tensor:
        shapes = tuple(tensor.shape for tensor in batch.tensors())
        if shapes not in self.recordings:
            self.recordings[shapes] = self._record(batch, weight)
        inputs, replay = self.recordings[shapes]
        for kept, given in zip(inputs, [*batch.tensors(), weight], strict=True):
            kept.copy_(given)
        return replay().clone()

    def _record(self, batch: Batch, weight: Tensor) -> _Recording:
        # At weight 0, the trial runs add nothing to the gradients of a step that is under way.
        kept, kept_weight = batch.map(Tensor.clone), torch.zeros_like(weight)
        try:
            with memory_errors():
                replay = self._recorder(lambda: Backward.__call__(self, kept, kept_weight))
        except RuntimeError as error:
            raise GraphError(one_line(error)[:300]) from error
        return _Recording([*kept.tensors(), kept_weight], replay)

    def clear(self) -> None:
        torch._foreach_zero_(self._gradients)


class CudaGraphs:
    """Records on the current device. The graphs share their memory, so an output lasts until the next replay."""

    def __init__(self) -> None:
        self._stream, self._pool = torch.cuda.Stream(), torch.cuda.graph_pool_handle()

    def __call__(self, work: Callable[[], Tensor]) -> Callable[[], Tensor]:
        graph = torch.cuda.CUDAGraph()
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            for _ in range(WARM_UP_PASSES):
                work()  # loads libraries and kernels, which cannot be recorded
        torch.cuda.current_stream().wait_stream(self._stream)
        # Other threads go on pinning memory meanwhile.
        with torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local"):
            output = work()

        def replay() -> Tensor:
            graph.replay()
            return output

        return replay


def fastest_backward(model: nn.Module, dtype: torch.dtype, dropout: float, graphs: bool = True) -> Backward:
    if graphs and next(model.parameters()).is_cuda and not isinstance(model, DistributedDataParallel):
        return ReplayedBackward(model, dtype, dropout, CudaGraphs())
    return Backward(model, dtype, dropout)
