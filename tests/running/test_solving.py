import json
import multiprocessing
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import solver
from solver.running.effort import Effort
from solver.running.pool import Pool
from solver.running.setup import Setup
from tests.helpers import ROOT, make_task, run_solver, solver_command, task_json, write_json

RULES = {"a": np.flipud, "b": np.transpose, "c": lambda grid: np.tile(grid, (1, 2))}
MADE = [make_task(name, rule, seed) for seed, (name, rule) in enumerate(RULES.items())]
TASKS = [task for task, _ in MADE]


def pooled(tasks, weights, **effort):
    pool = Pool(Setup(weights=(weights,), settings={}), 1, Effort(**effort), time.monotonic())
    return pool.solve([[task] for task in tasks], ["cpu"])


@pytest.fixture
def challenges(tmp_path):
    return write_json(tmp_path / "tasks" / "challenges.json", {task.id: task_json(task) for task in TASKS})


def test_answers_depend_on_neither_order_workers_other_tasks_nor_test_outputs(challenges, tiny_weights, tmp_path):
    answered = write_json(
        tmp_path / "answered.json", {task.id: task_json(task, answer) for task, answer in MADE[:0:-1]}
    )
    submissions = []
    for source, workers in [(challenges, 2), (answered, 1)]:
        out = tmp_path / f"{workers}.json"
        options = "--weights", tiny_weights, "--devices", "cpu", "--workers", workers, "--steps", 3, "--seed", 7
        done = run_solver("--tasks", source, "--out", out, *options)
        assert done.returncode == 0, done.stderr
        submissions.append(json.loads(out.read_text()))
    assert [list(submission) for submission in submissions] == [["a", "b", "c"], ["c", "b"]]
    assert submissions[1] == {name: submissions[0][name] for name in "bc"}
    assert all(test["attempt_1"] != test["attempt_2"] for [test] in submissions[0].values())
    assert "2 trained, 0 failed, 0 skipped" in done.stdout
    assert "Steps: 6 in all" in done.stdout


def test_the_shipped_weights_solve_and_score_from_the_command_line(cli, challenges, tmp_path):
    solutions = write_json(tmp_path / "solutions.json", {task.id: [answer.tolist()] for task, answer in MADE})
    out = write_json(challenges.parent / "submission.json", {"old": [{"attempt_1": [[0]], "attempt_2": [[0]]}]})
    code, said = cli(
        "--tasks", challenges.parent, "--out", out, "--steps", 40, "--only", "a", "c", "--solutions", solutions
    )
    assert code == 0
    assert "Score on the 2 tasks of this run, not on all 3: pass@2 100.00%" in said
    assert "pass@2 66.67%" in cli("score", out, "--solutions", solutions)[1]


def test_the_api_works_in_a_script_with_no_main_guard_and_keeps_torch_out_of_it(challenges, tiny_weights, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import sys, solver\n"
        "run = solver.solve(solver.load_tasks(sys.argv[1]), seconds_per_task=0.2, weights=sys.argv[2], devices='cpu')\n"
        "print(run.answered, 'torch' in sys.modules, 'numba' in sys.modules, 'arckit' in sys.modules)\n"
    )
    command, environment = [sys.executable, script, challenges, tiny_weights], os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.stdout == "3 False False False\n", done.stderr


def test_runs_and_joint_training_multiply_the_steps(tiny_weights):
    run = solver.solve(TASKS, steps=2, runs=2, joint=True, weights=tiny_weights, settings={"views": 8}, progress=False)
    assert [(result.status, result.steps) for result in run.results.values()] == [("trained", 4)] * 3


def test_a_failing_task_costs_the_others_nothing(tiny_weights):
    tasks = [solver.Task("no demos", (), TASKS[0].test_inputs), TASKS[0]]
    results = pooled(tasks, tiny_weights, steps=1)
    run = solver.Run({task.id: result for task, result in results})
    assert [result.status for result in run.results.values()] == [solver.Status.FAILED, solver.Status.TRAINED]
    assert run.submission["no demos"] == [{"attempt_1": [[0]], "attempt_2": [[1]]}]
    assert "Task no demos failed" in run.summary()


def test_a_task_built_by_a_program_is_checked_like_a_file():
    task = solver.Task("mine", (solver.Pair(np.eye(2, dtype=int), [[1]]),), (np.array([[256]]),))
    with pytest.raises(solver.InputError, match=r"task mine, test\[0\].input: row 0, column 0 is 256"):
        solver.solve([task])


def test_a_killed_worker_is_replaced(tiny_weights):
    results = pooled(TASKS, tiny_weights, seconds_per_task=0.5)
    next(results)
    [worker] = multiprocessing.active_children()
    worker.kill()
    assert [(task.id, result.status == "failed") for task, result in results] == [("b", True), ("c", False)]
    assert not multiprocessing.active_children()


def test_a_budget_too_short_to_start_fails_loudly_and_replaces_nothing(cli, challenges, tmp_path):
    out = tmp_path / "out.json"
    code, said = cli("--tasks", challenges, "--out", out, "--budget", "0.1s")
    assert code == 1
    assert "3 skipped" in said
    assert "the budget ended during start-up" in said
    assert list(json.loads(out.read_text())) == ["a", "b", "c"]
    out.write_text("earlier answers")
    cli("--tasks", challenges, "--out", out, "--budget", "0.1s")
    assert out.read_text() == "earlier answers"


def test_sigterm_keeps_the_answers_so_far(challenges, tiny_weights, tmp_path):
    out = tmp_path / "out.json"
    options = "--out", out, "--weights", tiny_weights, "--workers", 1, "--seconds-per-task", 2
    with subprocess.Popen(solver_command("--tasks", challenges, *options), cwd=ROOT) as process:
        while not out.exists() and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGTERM)
    submission = json.loads(out.read_text())
    assert process.returncode == 130
    assert submission["a"] != submission["c"] == [{"attempt_1": [[0]], "attempt_2": [[1]]}]


@pytest.mark.parametrize("victim", ["tasks", "in the folder", "link", "solutions", "weights"])
def test_out_never_overwrites_an_input(cli, challenges, tiny_weights, tmp_path, victim):
    solutions = write_json(tmp_path / "solutions.json", {task.id: [answer.tolist()] for task, answer in MADE})
    (tmp_path / "link").symlink_to(challenges)
    out = {"link": tmp_path / "link", "solutions": solutions, "weights": tiny_weights}.get(victim, challenges)
    source, before = challenges.parent if victim == "in the folder" else challenges, out.read_bytes()
    code, said = cli("--tasks", source, "--solutions", solutions, "--weights", tiny_weights, "--out", out)
    assert (code, out.read_bytes()) == (2, before)
    assert "is an input" in said


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--tasks", "nowhere.json"], "nowhere.json: no such file"),
        (["--weights", "nowhere"], "nowhere: no such weight file"),
        (["--budget", "90"], "not a duration"),
        (["--limit", "0"], "at least 1"),
        (["--runs", "0"], "from 1 to 1000"),
        (["--set", "width=64"], "width cannot be set here; the settings are batch_cells, clip_norm"),
        (["--set", "views=many"], "views=many must be a whole number from 1"),
        (["--out", "."], "must be a regular file"),
        (["--solutions", "arc2-eval"], "arc2-eval, task a: has 0 answers"),
    ],
)
def test_bad_input_gets_one_line_before_any_work(cli, challenges, tmp_path, options, message):
    code, said = cli("--tasks", challenges, "--out", tmp_path / "out.json", *options)
    assert (code, said.count("\n")) == (2, 1)
    assert message in said
    assert not (tmp_path / "out.json").exists()
