"""A model that learns one task after another, each time from its offline weights."""

from collections.abc import Sequence

import torch

from solver.learning.backward import Backward, fastest_backward
from solver.learning.loop import Trainer
from solver.models.interface import Model
from solver.models.settings import TTTConfig


class FineTuner:
    """Takes over `model`. Its parameters are reset in place, so that what was recorded for them stays valid."""

    def __init__(
        self, model: Model, config: TTTConfig, dtype: torch.dtype, graphs: bool = True, loaders: int = 1
    ) -> None:
        """`graphs` and `loaders`, the threads that draw batches ahead, matter only on a GPU."""
        model.adjust(config.config)
        self._graphs, self.loaders = graphs, loaders * (model.device.type == "cuda")
        self.model, self.config, self.dtype = model, config, dtype
        self._usual = config, dtype
        self._offline = {name: tensor.clone() for name, tensor in model.state_dict().items()}
        self._backward: Backward | None = None

    def use_fallback(self, halvings: int, float32: bool) -> None:
        """From the next run on, use the usual batch halved so often, and float32 or the usual precision."""
        config, dtype = self._usual
        wanted = config.smaller(halvings), torch.float32 if float32 else dtype
        if wanted != (self.config, self.dtype):
            (self.config, self.dtype), self._backward = wanted, None

    def begin(self, task_ids: Sequence[str], seed: int) -> Trainer:
        """A run on new tasks, with new optimisers. It ends the run before."""
        model = self.model
        if self._backward is None or len(task_ids) != len(model.task_ids):
            model.set_tasks(task_ids)
            self._backward = fastest_backward(model, self.dtype, self.config.recipe.dropout, self._graphs)
        torch.manual_seed(seed)  # for new embeddings and dropout
        tables = model.new_tables(self._offline, len(task_ids))
        model.load_state_dict(self._offline | tables)
        return Trainer(model, self.config.recipe, self._backward)
