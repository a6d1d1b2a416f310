"""Where an offline run starts: from random weights, from given ones, or from its checkpoint."""

import logging
from dataclasses import asdict, dataclass, field
from typing import Any

from torch import Tensor

from solver.arc.errors import InputError
from solver.models.headers import read_header
from solver.models.interface import Model
from solver.models.store import load_model, load_optimiser_state, new_model
from solver.training.plan import TrainingPlan

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Start:
    model: Model
    history: list[dict[str, Any]]  # the records of earlier runs
    steps: int = 0  # of this run so far, like the next two
    samples: int = 0
    seconds: float = 0.0
    curve: list[list[float | None]] = field(default_factory=list)  # step, loss and exact match at each report
    optimiser_state: dict[str, Tensor] = field(default_factory=dict)


def find_start(plan: TrainingPlan) -> Start | None:
    """None if the run is finished. Refuses to replace the results of any run but this one."""
    if not plan.checkpoint.exists():
        if plan.out.exists() and plan.out.stat().st_size:
            raise InputError(
                f"{plan.out}: exists, and there is no checkpoint to resume; "
                "choose another --out, and give this file as --weights to continue from it"
            )
        if plan.start_from is None:
            return Start(new_model(plan.config, plan.seed), [])
        return Start(load_model(plan.start_from, plan.config), read_header(plan.start_from).training)

    header = read_header(plan.checkpoint)
    *history, record = header.training
    differences = {
        "other data": record["data_sha256"] != plan.identity["data_sha256"],
        "other starting weights": record["start_sha256"] != plan.identity["start_sha256"],
        "another seed": record["seed"] != plan.seed,
        f"another model ({header.config.family}, {asdict(header.config)})": header.config != plan.config,
    }
    if what := next((what for what, differs in differences.items() if differs), None):
        raise InputError(f"{plan.checkpoint}: belongs to a run with {what}; choose another --out")
    so_far = f"{record['steps']} steps in {record['seconds'] / 60:.1f} min"
    done = record["steps"] >= plan.steps if plan.seconds is None else record["seconds"] >= plan.seconds
    if done and plan.out.exists():  # without the weights, no step is taken and they are written again
        log.info(f"{plan.out} has had {so_far}; ask for more to train on.")
        return None
    log.info(f"Resuming after {so_far}.")
    progress = {key: record[key] for key in ("steps", "samples", "seconds", "curve")}
    return Start(
        load_model(plan.checkpoint), history, **progress, optimiser_state=load_optimiser_state(plan.checkpoint)
    )
