"""Where an offline run starts (from random weights, from given ones, or from its checkpoint), and how it saves."""

import logging
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from solver.arc.errors import InputError
from solver.arc.files import write_atomically
from solver.models.headers import OPTIMISER_PREFIX, Header, read_header
from solver.models.interface import Model
from solver.models.store import UNTRAINED, grown, load_model, load_optimiser_state, new_model, write_tensors
from solver.training.plan import TrainingPlan

log = logging.getLogger(__name__)

type Record = dict[str, Any]  # what the weights say of one run


@dataclass(kw_only=True)
class Progress:
    """Of a run so far, over all its resumptions."""

    steps: int = 0
    samples: int = 0
    seconds: float = 0.0
    curve: list[list[float | None]] = field(default_factory=list)  # step, loss and exact match at each report
    earlier_settings: list[dict[str, Any]] = field(default_factory=list)  # those that a resumption changed


@dataclass(frozen=True)
class Start:
    model: Model
    history: list[Record]  # of earlier runs
    progress: Progress = field(default_factory=Progress)
    optimiser_state: dict[str, Tensor] = field(default_factory=dict)


def find_start(plan: TrainingPlan) -> Start | None:
    """None if the run is finished. Refuses to replace the results of any run but this one."""
    written = read_header(plan.out) if plan.out.exists() and plan.out.stat().st_size else None
    if not plan.checkpoint.exists():
        if written:
            raise _in_the_way(plan.out, "there is no checkpoint to resume")
        if plan.start_from is None:
            return Start(new_model(plan.config, plan.seed), [])
        return Start(grown(load_model(plan.start_from), plan.config, plan.seed), read_header(plan.start_from).training)

    path, header = plan.checkpoint, read_header(plan.checkpoint)
    if what := _difference(header, plan):
        raise InputError(f"{path}: belongs to a run with {what}; choose another --out")
    if written and _difference(written, plan):
        raise _in_the_way(plan.out, f"was not written by the run of {path.name}")
    *history, record = header.training
    progress = Progress(**{key: record[key] for key in asdict(Progress()) if key in record})
    so_far = f"{progress.steps} steps in {progress.seconds / 60:.1f} min"
    done = progress.steps >= (plan.steps or 0) if plan.seconds is None else progress.seconds >= plan.seconds
    # Weights that are missing, or older than the checkpoint, are written again without a step.
    if done and written and written.training[-1]["steps"] >= progress.steps:
        log.info(f"{plan.out} has had {so_far}; ask for more to train on.")
        return None
    if earlier := _changed_settings(path, record, plan):
        progress.earlier_settings.append({"until_step": progress.steps} | earlier)
    log.info(f"Resuming after {so_far}.")
    model = load_model(path)
    return Start(model, history, progress, load_optimiser_state(path, model))


def _in_the_way(out: Path, reason: str) -> InputError:
    return InputError(
        f"{out}: exists, and {reason}; choose another --out, and give this file as --weights to continue from it"
    )


def _difference(header: Header, plan: TrainingPlan) -> str | None:
    """Between the run that last shaped a file and the planned one, apart from their recipes and lengths."""
    record = header.training[-1] if header.training else {}
    differences = {
        "other data": record.get("data_sha256") != plan.identity["data_sha256"],
        f"another --mix ({record.get('mix') or 'none'})": record.get("mix") != plan.identity.get("mix"),
        "other starting weights": record.get("start_sha256") != plan.identity["start_sha256"],
        "another seed": record.get("seed") != plan.seed,
        f"another model ({header.config.family}, {asdict(header.config)})": header.config != plan.config,
    }
    return next((what for what, differs in differences.items() if differs), None)


def _changed_settings(path: Path, record: Record, plan: TrainingPlan) -> dict[str, Any]:
    """Their earlier values. A setting changes only where it is named, never by a default that takes its place."""
    recipe = asdict(plan.recipe)
    earlier = {name: value for name, value in record["recipe"].items() if recipe.get(name, value) != value}
    unnamed = [name for name in earlier if name not in plan.named_settings]
    before, now = (" ".join(f"{name}={values[name]}" for name in unnamed or earlier) for values in (earlier, recipe))
    if unnamed:
        raise InputError(
            f"{path}: was trained with {before}, where this command would use {now}; give --set with the one you want"
        )
    if earlier:
        log.info(f"From here on {now}, in place of {before}.")
    return earlier


class Saver:
    """Writes a run's files. It holds the embeddings of the tasks that the run lacks, out of weight decay's reach."""

    def __init__(self, plan: TrainingPlan, start: Start, trained_ids: list[str]) -> None:
        """Call it before the model's tables are cut to `trained_ids`."""
        self._plan, self._history, model = plan, start.history, start.model
        self._saved_steps = start.progress.steps
        left_out = {UNTRAINED, *trained_ids}
        rows = [row for row, task_id in enumerate(model.task_ids) if task_id not in left_out]
        self._other_ids = [model.task_ids[row] for row in rows]
        self._other_tables = {name: model.get_parameter(name).detach()[rows] for name in model.task_tables}

    def save(self, model: Model, record: Record, optimiser_state: dict[str, Tensor]) -> None:
        """The checkpoint comes first, since the weights can be written again from it."""
        plan, weights = self._plan, model.state_dict()
        weights |= {name: torch.cat([weights[name].cpu(), table]) for name, table in self._other_tables.items()}
        header = Header(
            config=model.config,
            task_ids=model.task_ids + self._other_ids,
            training=[*self._history, record],
            inputs=model.config.inputs,
        )
        if self._saved_steps != record["steps"] and plan.checkpoint.exists():
            write_atomically(plan.previous_checkpoint, plan.checkpoint.read_bytes())
        state = {OPTIMISER_PREFIX + name: value for name, value in optimiser_state.items()}
        write_tensors(plan.checkpoint, header, weights | state)
        self._saved_steps = record["steps"]
        write_tensors(plan.out, header, weights)
