import logging

import numpy as np

from solver import Pair, load_solutions, load_tasks
from solver.arc.corpus import load_corpus
from solver.arc.files import read_json
from solver.arc.pairs import PairTable
from solver.learning.exclusions import EXCLUSIONS, is_excluded
from solver.training.fingerprints import fingerprints
from tests.helpers import make_task, shared_file
from tools.exclusions import build


def leave_out_measured(pairs):
    return pairs.select(~is_excluded(pairs, fingerprints(pairs)))


def test_the_shipped_lists_are_what_the_tool_builds():
    assert build() == read_json(EXCLUSIONS)


def test_the_held_out_ids_are_the_agreed_ones():
    assert read_json(EXCLUSIONS)["tasks"]["held-out"].split() == shared_file("data/held-out.txt").read_text().split()


def test_no_evaluation_task_is_left_of_arc2_training(caplog):
    caplog.set_level(logging.INFO)
    kept = leave_out_measured(load_corpus(["arc2-train", "arc2-eval"])).task_ids()
    assert not set(kept) & {*load_solutions("arc1-eval"), *load_solutions("arc2-eval"), "40853293", "caa06a1f"}
    assert "496 evaluation" in caplog.text
    assert len(kept) > 560


def test_disguised_pairs_and_renamed_tasks_are_left_out():
    [task] = load_tasks("arc1-eval", limit=1)
    disguised = [Pair(*((np.rot90(grid) + 3) % 10 for grid in pair)) for pair in task.demos]
    own = make_task("own", np.flipud, 0)[0].demos
    pairs = PairTable.from_groups([("mixed", [*own, disguised[0]]), ("renamed", [*disguised, *own]), (task.id, own)])
    kept = leave_out_measured(pairs)
    assert kept.task_ids() == ["mixed"]
    np.testing.assert_equal([kept.pair(row) for row in range(len(kept))], own)
