import numpy as np
import pytest

from solver import Pair, Status, TaskResult
from solver.arc.pairs import PairTable
from solver.arc.submission import Candidate, Origin
from solver.methods.voting import credited, vote
from tests.helpers import make_task, pair_json, task_json, write_json
from tools.evaluate.__main__ import main
from tools.evaluate.exams import make_exam, unseen_pairs
from tools.evaluate.misses import causes
from tools.evaluate.signals import SIGNALS, paired_difference, signals

TASK, RIGHT = make_task("a", np.flipud, 0, demos=1)
WRONG = RIGHT + np.eye(4, dtype=np.uint8) * np.uint8([1, 1, 1, 0])


def result_of(*tests):
    return TaskResult(Status.TRAINED, [credited(vote(grids, [1] * len(grids)), "network") for grids in tests])


def test_signals_leave_out_the_demos():
    exam = make_exam(TASK, [RIGHT], [], with_demos=True)
    found = dict(zip(SIGNALS, signals(exam, result_of([WRONG, RIGHT[:1], RIGHT + 1, RIGHT], [])), strict=True))
    bits = -3 * np.log2(0.26 / 1.01) - 13 * np.log2(0.51 / 1.01)
    wanted = {"pass@2": 0, "1/rank": 25, "share": 25, "right size": 100, "log2 wrong": 2, "surprise": np.log2(1 + bits)}
    assert {name: found[name] for name in wanted} == pytest.approx(wanted)


@pytest.mark.parametrize(
    ("grids", "fitted", "cause"),
    [
        ([WRONG, RIGHT], False, "solved"),
        ([WRONG, WRONG + 1, RIGHT], True, "outvoted"),
        ([RIGHT[:1]], True, "wrong size"),
        ([WRONG], True, "not generalised"),
        ([WRONG], False, "demos not fitted"),
    ],
)
def test_misses_are_counted_by_cause(grids, fitted, cause):
    demo = TASK.demos[0].output if fitted else WRONG
    assert causes([make_exam(TASK, [RIGHT], [], with_demos=True)], [result_of(grids, [demo])]) == {cause: 1}


def test_a_demo_that_is_only_looked_up_does_not_count_as_fitted():
    looked_up = Candidate(TASK.demos[0].output, 0.999, (Origin("demo", 1), Origin("network", 0.1)))
    asked = [*result_of([WRONG]).candidates, [looked_up, Candidate(WRONG, 0.001, (Origin("network", 0.9),))]]
    exam = make_exam(TASK, [RIGHT], [], with_demos=True)
    assert causes([exam], [TaskResult(Status.TRAINED, asked)]) == {"demos not fitted": 1}


def test_generated_questions_are_never_the_tasks_own():
    pairs = [TASK.demos[0], Pair(WRONG, RIGHT), Pair(WRONG + 1, RIGHT)]
    [found] = unseen_pairs(TASK, PairTable.from_groups([("b", pairs[2:]), ("a", pairs)]), 1)
    np.testing.assert_array_equal(found.input, WRONG)


def test_pairing_finds_a_gain_that_the_spread_of_tasks_would_hide():
    rng = np.random.default_rng(0)
    before = 100 * rng.random((400, 1))
    mean, low, high = paired_difference(before, before + rng.normal(1, 2, before.shape))
    assert low < 1 < high
    assert [mean - low, high - mean] == pytest.approx([1.96 * 2 / 20] * 2, rel=0.15)


def test_an_arm_is_solved_once_and_can_then_be_compared_by_name(tmp_path, tiny_weights, capsys):
    source = write_json(tmp_path / "a.json", task_json(TASK, RIGHT))
    pairs = write_json(tmp_path / "pairs" / "a.json", [pair_json(Pair(WRONG, WRONG))])
    shared = ["--tasks", str(source), "--pairs", str(pairs), "--misses", "--out", str(tmp_path / "out")]
    assert main([f"old=--methods network --steps 2 --weights {tiny_weights}", *shared]) == 0
    assert main(["old", f"new=--methods network --steps 5 --weights {tiny_weights}", *shared]) == 0
    said = capsys.readouterr().out
    assert "1 tasks, 2 questions" in said
    assert "+3.00 (+3.00 to +3.00)" in said
    assert (tmp_path / "out" / "new.html").exists()
    assert main(["absent", *shared]) == 2
