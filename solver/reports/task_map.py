"""A map of a weight file's task embeddings."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.manifold import TSNE

from solver.arc.errors import InputError
from solver.arc.files import PathLike
from solver.arc.tasks import Task
from solver.models.headers import shipped_weights
from solver.models.store import load_model
from solver.reports.pages import Page, demos_data, render

FEWEST_TASKS, MOST_TASKS = 3, 10_000
SHOWN_DEMOS, NEIGHBOURS = 3, 5


def task_map(tasks: Sequence[Task], weights: PathLike | None = None, seed: int = 0) -> Page:
    """By t-SNE of the cosine distances. Embeddings whose task is not among `tasks` show their id alone."""
    path = Path(weights or shipped_weights())
    model = load_model(path)
    count = len(model.task_ids)
    if not FEWEST_TASKS <= count <= MOST_TASKS:
        raise InputError(f"{path}: has {count:,} task embeddings; a map needs {FEWEST_TASKS} to {MOST_TASKS:,}")
    vectors = model.get_parameter(model.task_tables[0]).detach().flatten(1).numpy()
    vectors = vectors - vectors.mean(axis=0)
    if not (lengths := np.linalg.norm(vectors, axis=1, keepdims=True)).max() > 1e-5:
        raise InputError(f"{path}: its task embeddings are all alike; train it first")
    vectors /= np.maximum(lengths, 1e-12)
    places = TSNE(perplexity=min(20, (count - 1) / 2), random_state=seed % 2**32).fit_transform(vectors)
    places = (places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 1e-12)
    known = {task.id: task for task in tasks}
    points = [
        {
            "id": task_id,
            "place": place,
            "near": [
                other for other in np.argsort(-(vectors @ vectors[row]))[: NEIGHBOURS + 1].tolist() if other != row
            ],
            "demos": demos_data(known[task_id])[:SHOWN_DEMOS] if task_id in known else [],
        }
        for row, (task_id, place) in enumerate(zip(model.task_ids, places.astype(float).round(4).tolist(), strict=True))
    ]
    pictured = sum(task_id in known for task_id in model.task_ids)
    return render("map", f"Task embeddings of {path.name}", {"points": points}, total=count, pictured=pictured)
