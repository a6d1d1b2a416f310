import json

import numpy as np
import pytest

from solver.arc.submission import Candidate, best_attempts
from tests.helpers import write_json

SOLUTIONS = {"first": [[[1]]], "half": [[[1, 2]], [[3]]], "shape": [[[1, 1]]], "absent": [[[0]]]}
SUBMISSION = {
    "first": [{"attempt_1": [[1]], "attempt_2": [[2]]}],
    "half": [{"attempt_1": [[0]], "attempt_2": [[1, 2]]}],
    "shape": [{"attempt_1": [[1], [1]], "attempt_2": [[1]]}],
    "surplus": [{"attempt_1": [[0]], "attempt_2": [[0]]}],
}


@pytest.fixture
def score_command(cli, tmp_path):
    solutions = write_json(tmp_path / "solutions.json", SOLUTIONS)
    return lambda submission, *flags: cli(
        "score", write_json(tmp_path / "s.json", submission), "--solutions", solutions, *flags
    )


def test_the_score_is_a_mean_over_every_task_of_the_solutions(score_command):
    code, said = score_command(SUBMISSION, "--json")
    assert code == 0
    assert json.loads(said.splitlines()[0]) == {
        "score": 1.5 / 4,
        "pass_at_1": 1 / 4,
        "tasks": 4,
        "missing": 1,
        "per_task": {"first": 1, "half": 0.5, "shape": 0, "absent": 0},
    }


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--limit", 2], "pass@2 75.00% (1.5 of 2 tasks), pass@1 50.00%, on 2 chosen tasks and not on all 4"),
        (["--only", "absent", "half", "--limit", 1], "pass@2 50.00% (0.5 of 1 tasks)"),
        (["--only", "surplus"], "has no task surplus"),
        (["--limit", 0], "it must be at least 1"),
    ],
)
def test_a_partial_run_is_judged_on_its_own_tasks(score_command, flags, expected):
    assert expected in score_command(SUBMISSION, *flags)[1]


def test_another_solver_may_be_right_about_a_grid_too_large_for_ours(cli, tmp_path):
    wide = [[5] * 32]
    submission = write_json(tmp_path / "s.json", {"a": [{"attempt_1": wide, "attempt_2": [[0]]}]})
    assert (
        "pass@2 100.00%" in cli("score", submission, "--solutions", write_json(tmp_path / "a.json", {"a": [wide]}))[1]
    )


def test_the_user_is_told_when_a_submission_and_its_answers_do_not_belong_together(score_command):
    said = score_command(SUBMISSION)[1]
    assert "are not in the solutions, and are ignored: surplus" in said
    assert "have another number of test inputs than of answers: half" in said
    assert "warning" not in score_command({"first": SUBMISSION["first"]})[1]
    code, said = score_command({"surplus": SUBMISSION["surplus"]})
    assert (code, "do not belong together" in said) == (2, True)


def test_an_attempt_that_is_no_grid_counts_as_wrong_and_is_named(score_command):
    code, said = score_command({"first": [{"attempt_1": [[True]], "attempt_2": [[1]]}]})
    assert code == 0
    assert "pass@2 25.00% (1 of 4 tasks), pass@1 0.00%" in said
    assert "task first, test[0].attempt_1" in said


@pytest.mark.parametrize("submission", [[], {"first": {"attempt_1": [[1]]}}, SOLUTIONS])
def test_a_file_that_is_no_submission_is_refused(score_command, submission):
    code, said = score_command(submission)
    assert code == 2
    assert "s.json" in said


@pytest.mark.parametrize(
    ("grids", "expected"), [([], [0, 1]), ([0], [0, 1]), ([5], [5, 0]), ([5, 6, 7], [5, 6])], ids=str
)
def test_there_are_always_two_different_attempts(grids, expected):
    attempts = best_attempts([Candidate(np.full((1, 1), colour, np.uint8), 0.1) for colour in grids])
    assert attempts == {"attempt_1": [[expected[0]]], "attempt_2": [[expected[1]]]}
