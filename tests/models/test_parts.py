import numpy as np
import pytest
import torch

from solver import Pair
from solver.arc.pairs import PairTable
from solver.arc.parts import Part, parts_of
from solver.grids.views import draw_views, unchanged_views
from solver.models.compact.batches import make_batch
from solver.models.examples import Dataset
from tests.helpers import random_grids, tiny_model

IDS = ["plain", "sampled-0-1+ray+paint@3", "sampled-0-2+ray+paint@5", "sampled-0-3+ray"]


def embeddings(views):
    model = tiny_model(tiny_model().embedding_ids(IDS))
    pairs = PairTable.from_groups([(task_id, [Pair(*random_grids(2)[-2:])]) for task_id in IDS])
    batch = make_batch(Dataset(pairs, model.task_ids).examples, np.arange(len(IDS)), views, landmarks=4)
    return model, *model.viewed_tasks(batch)


@pytest.mark.parametrize("task_id", ["0ca9ddb6", "mine+yours", "sampled-by-hand"])
def test_only_a_sampled_id_has_parts(task_id):
    assert parts_of(task_id) == [Part(task_id)]


def test_a_sampled_tasks_embedding_is_a_mixture_of_its_parts():
    model, vectors, roles = embeddings(unchanged_views(len(IDS)))
    assert model.task_ids == ["plain", "+ray", "+paint@"]
    (plain, ray, paint), mean = model.task_vectors, model.task_vectors.mean(0)
    mixture = mean + (ray + paint - 2 * mean) / 2**0.5
    torch.testing.assert_close(vectors, torch.stack([plain, mixture, mixture, ray]))
    torch.testing.assert_close(roles[0], model.task_roles[0])


def test_a_parts_colour_follows_the_view():
    views = draw_views(np.random.default_rng(0), len(IDS))
    model, _, roles = embeddings(views)
    mean = model.task_roles.mean(0)
    for row, colour in ((1, 3), (2, 5)):
        seen, (_, ray, paint) = views.colours[row, colour].item(), model.task_roles
        wanted = mean[colour] + (ray[colour] - mean[colour] + paint[1] - mean[1]) / 2**0.5
        torch.testing.assert_close(roles[row, seen], wanted)
