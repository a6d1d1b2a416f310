"""A map of a weight file's task embeddings."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.manifold import TSNE
from sklearn.neighbors import NearestNeighbors

from solver.arc.errors import InputError
from solver.arc.files import PathLike
from solver.arc.tasks import Task
from solver.models.headers import read_header
from solver.models.store import load_model
from solver.reports.pages import Page, demos_data, render
from solver.solving.request import SHIPPED, weight_file

FEWEST_TASKS, MOST_TASKS = 3, 10_000
SHOWN_DEMOS, NEIGHBOURS = 3, 5


def task_map(tasks: Sequence[Task], weights: PathLike | None = None, seed: int = 0) -> Page:
    """By t-SNE of the cosine distances. Embeddings whose task is not among `tasks` show their id alone."""
    path = weight_file(weights or SHIPPED)
    task_ids, vectors = _directions(path)
    known = {task.id: task for task in tasks}
    pictured = np.flatnonzero([task_id in known for task_id in task_ids])
    near, near_pictured = nearest(vectors, np.arange(len(vectors))), nearest(vectors, pictured)
    points = [
        {
            "id": task_id,
            "place": place,
            "near": near[row],
            "nearPictured": [] if near_pictured[row] == near[row] else near_pictured[row],
            "demos": demos_data(known[task_id])[:SHOWN_DEMOS] if task_id in known else [],
        }
        for row, (task_id, place) in enumerate(zip(task_ids, _places(vectors, seed), strict=True))
    ]
    return render(
        "map", f"Task embeddings of {path.name}", {"points": points}, total=len(points), pictured=len(pictured)
    )


def _directions(path: Path) -> tuple[list[str], np.ndarray]:
    """The ids of the tasks, and unit vectors from the mean of their embeddings to each."""
    count = len(read_header(path).task_ids)
    if not FEWEST_TASKS <= count <= MOST_TASKS:
        raise InputError(f"{path}: has {count:,} task embeddings; a map needs {FEWEST_TASKS} to {MOST_TASKS:,}")
    model = load_model(path)
    vectors = model.get_parameter(model.task_tables[0]).detach().flatten(1).numpy()
    vectors = vectors - vectors.mean(axis=0)
    if not (lengths := np.linalg.norm(vectors, axis=1, keepdims=True)).max() > 1e-5:
        raise InputError(f"{path}: its task embeddings are all alike; train it first")
    return model.task_ids, vectors / np.maximum(lengths, 1e-12)


def nearest(vectors: np.ndarray, among: np.ndarray) -> list[list[int]]:
    """For each vector, the nearest others among these rows, nearest first."""
    if not len(among):
        return [[] for _ in vectors]
    index = NearestNeighbors(n_neighbors=min(NEIGHBOURS + 1, len(among)), algorithm="brute").fit(vectors[among])
    found = among[index.kneighbors(vectors, return_distance=False)].tolist()
    return [[other for other in others if other != row][:NEIGHBOURS] for row, others in enumerate(found)]


def _places(vectors: np.ndarray, seed: int) -> list[list[float]]:
    """From 0 to 100 on each axis."""
    tsne = TSNE(perplexity=min(20, (len(vectors) - 1) / 2), max_iter=500, angle=0.8, random_state=seed % 2**32)
    places = tsne.fit_transform(vectors).astype(float)
    return (100 * (places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 1e-12)).round(3).tolist()
