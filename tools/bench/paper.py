"""ViT-18M's test-time training, packed against dense."""

from functools import partial
from typing import Any

from tqdm import tqdm

from solver import load_tasks
from solver.learning.ttt import warm_up
from solver.models.catalogue import PRESETS
from solver.models.paper.config import ViTConfig
from solver.models.paper.vit import ViT
from solver.models.store import new_model
from tools.bench.stepping import Stepper, student_of, use_device
from tools.bench.workload import seconds_for

TASKS = 12


def paper(device_name: str, config: Any = PRESETS["vit-18m"]) -> dict[str, Any]:
    """Both take steps of 8 views with the same kernels, dropout, clipping and Adam, in turn on each task.

    A dense step costs the same whatever its views, so the CPU takes fewer of those.
    """
    assert isinstance(config, ViTConfig)
    device = use_device(device_name)
    on_gpu = device.type == "cuda"
    steps = {"dense": 40, "packed": 40} if on_gpu else {"dense": 1, "packed": 3}
    packed = new_model(config, seed=0)
    dense = ViT(config, packed.task_ids)
    dense.load_state_dict(packed.state_dict())
    students = {
        "dense": student_of(dense, device),
        "packed": student_of(packed, device),
    }
    for student in students.values():
        warm_up(student)

    rows: list[dict[str, Any]] = []
    for seed, task in enumerate(tqdm(load_tasks("arc1-eval", limit=TASKS), unit="task", leave=False, disable=None)):
        row: dict[str, Any] = {"task": task.id}
        for name, student in students.items():
            stepper = Stepper(student, [task], seed)
            if on_gpu:
                stepper.train(steps[name])  # records the graphs
            row[f"{name}_seconds"] = seconds_for(partial(stepper.train, steps[name])) / steps[name]
        rows.append(row | {"speedup": row["dense_seconds"] / row["packed_seconds"]})
    means = {key: sum(row[key] for row in rows) / len(rows) for key in ("dense_seconds", "packed_seconds")}
    speedup = means["dense_seconds"] / means["packed_seconds"]
    return {"dtype": str(students["packed"].dtype).removeprefix("torch."), **means, "speedup": speedup, "rows": rows}
