"""The forward and backward pass of one batch: called plainly, or replayed from a CUDA graph."""

import logging
from collections.abc import Callable
from contextlib import nullcontext
from typing import NamedTuple, Protocol

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from solver.arc.errors import one_line
from solver.learning.precision import autocast
from solver.models.interface import Batch

log = logging.getLogger(__name__)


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
    """Records the pass once for each shape of batch, and goes on plainly if that ever fails.

    The recordings hold for as long as the parameters are only changed in place, so they outlive a task.
    """

    few_shapes = True

    def __init__(self, model: nn.Module, dtype: torch.dtype, dropout: float, recorder: Recorder) -> None:
        super().__init__(model, dtype, dropout)
        self._recorder = recorder
        self.recordings: dict[tuple[torch.Size, ...], _Recording] | None = {}  # None after a failure
        self._gradients = []
        for parameter in model.parameters():
            if parameter.requires_grad:
                parameter.grad = torch.zeros_like(parameter)
                self._gradients.append(parameter.grad)

    def __call__(self, batch: Batch, weight: Tensor, last: bool = True) -> Tensor:
        shapes = tuple(tensor.shape for tensor in batch.tensors())
        if self.recordings is not None and shapes not in self.recordings:
            try:
                self.recordings[shapes] = self._record(batch, weight)
            except Exception as error:
                log.warning("Going on without CUDA graphs, more slowly: %s", one_line(error))
                self.recordings = None
        if self.recordings is None:
            return super().__call__(batch, weight)
        inputs, replay = self.recordings[shapes]
        for kept, given in zip(inputs, [*batch.tensors(), weight], strict=True):
            kept.copy_(given)
        return replay().clone()

    def _record(self, batch: Batch, weight: Tensor) -> _Recording:
        # At weight 0, the trial runs add nothing to the gradients of a step that is under way.
        kept, kept_weight = batch.map(Tensor.clone), torch.zeros_like(weight)
        replay = self._recorder(lambda: Backward.__call__(self, kept, kept_weight))
        return _Recording([*kept.tensors(), kept_weight], replay)

    def clear(self) -> None:
        torch._foreach_zero_(self._gradients)


class CudaGraphs:
    """Records on the current device. The graphs share their memory, so an output lasts until the next replay."""

    def __init__(self) -> None:
        self._stream, self._pool = torch.cuda.Stream(), torch.cuda.graph_pool_handle()

    def __call__(self, work: Callable[[], Tensor]) -> Callable[[], Tensor]:
        graph, generator = torch.cuda.CUDAGraph(), torch.cuda.default_generators[torch.cuda.current_device()]
        torch.cuda.synchronize()
        try:
            with torch.cuda.stream(self._stream):
                work()  # loads libraries and kernels, which cannot be recorded
                # Other threads go on pinning memory meanwhile.
                with torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local"):
                    output = work()
        except Exception:
            generator.graphsafe_set_state(generator.clone_state())  # else it believes that it is still being recorded
            raise
        finally:
            torch.cuda.synchronize()

        def replay() -> Tensor:
            graph.replay()
            return output

        return replay


def fastest_backward(model: nn.Module, dtype: torch.dtype, dropout: float) -> Backward:
    if next(model.parameters()).is_cuda and not isinstance(model, DistributedDataParallel):
        return ReplayedBackward(model, dtype, dropout, CudaGraphs())
    return Backward(model, dtype, dropout)
