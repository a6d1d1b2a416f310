import json
import os
import subprocess
import sys

import numpy as np
import pytest
import safetensors.torch

import solver
from solver.models.headers import read_header
from solver.solving.record import read_record
from tests.helpers import ROOT, make_task, run_solver, run_torchrun, task_json, write_json

RULES = {"a": np.flipud, "b": np.transpose, "c": lambda grid: np.tile(grid, (1, 2))}
MADE = [make_task(name, rule, seed) for seed, (name, rule) in enumerate(RULES.items())]
TASKS = [task for task, _ in MADE]


@pytest.fixture
def challenges(tmp_path):
    return write_json(tmp_path / "tasks" / "challenges.json", {task.id: task_json(task) for task in TASKS})


def test_answers_depend_on_neither_order_workers_other_tasks_nor_test_outputs(cli, challenges, tiny_weights, tmp_path):
    answered = write_json(
        tmp_path / "answered.json", {task.id: task_json(task, answer) for task, answer in MADE[:0:-1]}
    )
    submissions = []
    for source, workers in [(challenges, 2), (answered, 1)]:
        out = tmp_path / f"{workers}.json"
        options = "--weights", tiny_weights, "--devices", "cpu", "--workers", workers, "--steps", 3, "--seed", 7
        code, said = cli("--tasks", source, "--out", out, *options)
        assert code == 0, said
        submissions.append(json.loads(out.read_text()))
    assert [list(submission) for submission in submissions] == [["a", "b", "c"], ["c", "b"]]
    assert submissions[1] == {name: submissions[0][name] for name in "bc"}
    assert all(test["attempt_1"] != test["attempt_2"] for [test] in submissions[0].values())
    assert "2 trained, 0 failed, 0 skipped" in said
    assert "Steps: 6 in all" in said


def test_the_shipped_weights_solve_and_score_from_the_command_line(cli, challenges, tmp_path):
    solutions = write_json(tmp_path / "solutions.json", {task.id: [answer.tolist()] for task, answer in MADE})
    out = write_json(challenges.parent / "submission.json", {"old": [{"attempt_1": [[0]], "attempt_2": [[0]]}]})
    code, said = cli(
        "--tasks",
        challenges.parent,
        "--out",
        out,
        "--steps",
        40,
        "--methods",
        "network",
        "--only",
        "a",
        "c",
        "--solutions",
        solutions,
    )
    assert code == 0
    assert "Score on the 2 tasks of this run, not on all 3: pass@2 100.00%" in said
    assert "pass@2 66.67%" in cli("score", out, "--solutions", solutions)[1]


def test_the_api_works_in_a_script_with_no_main_guard_and_keeps_torch_out_of_it(challenges, tmp_path):
    (tmp_path / "torch.py").write_text("raise SystemExit('torch was imported')")  # first on the workers' path too
    script = tmp_path / "script.py"
    script.write_text(
        "import sys, solver\n"
        "run = solver.solve(solver.load_tasks(sys.argv[1]), seconds_per_task=0.2, methods='search', workers=1)\n"
        "solver.solve(sys.argv[1], budget=0.1, devices='cpu')  # both methods, with the shipped weights\n"
        "print(run.answered, 'torch' in sys.modules, 'numba' in sys.modules, 'arckit' in sys.modules)\n"
    )
    command, environment = [sys.executable, script, challenges], os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.stdout == "3 False False False\n", done.stderr


def test_runs_and_joint_training_multiply_the_steps(tiny_weights):
    run = solver.solve(TASKS, steps=2, runs=2, joint=True, weights=tiny_weights, settings={"views": 8}, progress=False)
    assert [(result.status, result.steps) for result in run.results.values()] == [("trained", 4)] * 3


def test_two_ranks_under_torchrun_share_the_tasks_and_write_what_one_process_writes(challenges, tmp_path):
    out, options = tmp_path / "out.json", {"steps": 3, "methods": "search", "progress": False}
    alone = solver.solve(TASKS, **options).submission
    solver.solve(TASKS[:1], out=out, **options)
    done = run_torchrun("--tasks", challenges, "--out", out, "--steps", 3, "--methods", "search")
    assert done.returncode == 0, done.stderr
    assert json.loads(out.read_text()) == alone
    assert "Solving 1 task with 1 worker on cpu in rank 0" in done.stderr
    assert done.stdout.count("3 searched") == done.stdout.count("Reused from the run record: 1 task") == 1
    assert sorted(entry.task_id for entry in read_record(tmp_path / "out.run.jsonl")) == ["a", "b", "c"]


def test_tasks_that_cannot_be_read_get_fillers_are_named_and_cost_the_others_nothing(cli, challenges, fake_workers):
    good = task_json(TASKS[0])
    write_json(challenges, {"wide": good | {"test": [{"input": [[0] * 31]}] * 2}, "a": good, "number": 3})
    (challenges.parent / "cut.json").write_text(json.dumps(good)[:-9])
    code, said = cli("--tasks", challenges.parent, "--out", out := challenges.parent / "out.json")
    submission, filler = json.loads(out.read_text()), {"attempt_1": [[0]], "attempt_2": [[1]]}
    assert code == 0
    assert submission == {"wide": [filler] * 2, "a": submission["a"], "number": [filler]}
    assert "1 trained, 3 failed" in said
    assert f"Task wide failed: {challenges}, task wide, test[0].input: the grid is 1x31" in said
    assert "Task cut failed" in said
    assert cli("--tasks", challenges, "--out", out, "--only", "wide")[0] == 2


def test_a_task_built_by_a_program_is_checked_like_a_file(fake_solve):
    task = solver.Task("mine", (solver.Pair(np.eye(2, dtype=int), [[1]]),), (np.array([[256]]),))
    with pytest.raises(solver.InputError, match=r"task mine, test\[0\].input: row 0, column 0 is 256"):
        solver.solve([task])
    assert fake_solve(solver.Task("mine", task.demos, ([[2, 3]],))).submission["mine"][0]["attempt_1"] == [[2, 3]]


def test_the_command_says_nothing_after_its_last_line(challenges, tmp_path):
    done = run_solver("--tasks", challenges, "--out", tmp_path / "out.json", "--budget", "0.1s", "--devices", "cpu")
    assert done.stderr.splitlines()[-1].startswith("error: no task was trained")


@pytest.mark.parametrize(
    ("task_id", "options", "why"),
    [("a", ["--budget", "0.1s"], "the budget ended during start-up"), ("buggy", [], "1 failed, most with error (Ind")],
)
def test_a_run_that_trains_nothing_fails_says_why_and_leaves_a_complete_file(
    cli, fake_workers, tmp_path, task_id, options, why
):
    tasks = write_json(tmp_path / "t.json", {task_id: task_json(TASKS[0])})
    code, said = cli("--tasks", tasks, "--out", tmp_path / "out.json", *options)
    assert code == 1
    assert f"error: no task was trained: {why}" in said
    assert list(json.loads((tmp_path / "out.json").read_text())) == [task_id]


def test_weights_that_do_not_match_their_header_are_refused_before_any_task(cli, challenges, tiny_weights, tmp_path):
    safetensors.torch.save_file({}, tmp_path / "w", read_header(tiny_weights).metadata())
    code, said = cli("--tasks", challenges, "--out", tmp_path / "out.json", "--weights", tmp_path / "w", "--workers", 1)
    assert code == 2
    assert "does not match its own configuration" in said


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
        (["--set", "width=64"], "width cannot be set here; the settings are band, batch_cells"),
        (["--set", "views=many"], "views=many must be a whole number from 1"),
        (["--out", "new/"], "must be a regular file"),
        (["--methods", "search", "--steps", "0"], "would do nothing"),
        (["--out", "."], "must be a regular file"),
        (["--solutions", "arc2-eval"], "arc2-eval, task a: has 0 answers"),
    ],
)
def test_bad_input_gets_one_line_before_any_work(cli, challenges, tmp_path, options, message):
    code, said = cli("--tasks", challenges, "--out", tmp_path / "out.json", *options)
    assert (code, said.count("\n")) == (2, 1)
    assert message in said
    assert not (tmp_path / "out.json").exists()


def test_the_search_alone_solves_repeatably_and_its_program_is_in_the_result_and_the_record(cli, challenges, tmp_path):
    code, said = cli("--tasks", challenges, "--out", tmp_path / "out.json", "--methods", "search", "--steps", 20)
    assert code == 0
    assert "Tasks: 3 searched, 0 failed, 0 skipped." in said
    assert "tasks with a program that fits: 3 of 3." in said
    recorded = {entry.task_id: entry.result for entry in read_record(tmp_path / "out.run.jsonl")}
    run = solver.solve(challenges, methods=["search"], steps=20, progress=False)
    for task, answer in MADE:
        [[best, *_]], [[same, *_]] = run.results[task.id].candidates, recorded[task.id].candidates
        [origin] = best.origins
        assert (best.grid.tolist(), origin.method, origin.fits) == (answer.tolist(), "search", True)
        assert origin.program
        assert (best.origins, run.results[task.id].search_work) == (same.origins, recorded[task.id].search_work)


def test_added_time_goes_to_the_search_only_where_it_gets_further(tmp_path):
    task = make_task("a", lambda grid: np.random.default_rng(grid.sum()).integers(0, 9, (5, 5), np.uint8), 0, side=9)[0]
    options = {"methods": "search", "out": tmp_path / "out.json", "progress": False}
    first, same, longer = (solver.solve(task, steps=steps, add=True, **options) for steps in (1, 1, 9))
    assert first.results["a"].search_work == same.results["a"].search_work < longer.results["a"].reach.work
    assert ["The search was left out" in run.summary() for run in (first, same, longer)] == [False, True, False]


@pytest.mark.parametrize("methods", [[], "both", ["search", 3], 3])
def test_unknown_methods_are_refused(methods):
    with pytest.raises(solver.InputError, match="expected one or more of network, search"):
        solver.solve(TASKS, methods=methods)


@pytest.mark.parametrize("options", [{"steps": 0}, {"steps": 2}, {"steps": 2, "methods": "search"}])
def test_a_test_input_that_repeats_a_demo_gets_its_output_first(tiny_weights, options):
    demos = make_task("a", lambda grid: np.random.default_rng(grid.sum()).permutation(grid), 0)[0].demos
    run = solver.solve(solver.Task("a", demos, (demos[1].input,)), weights=tiny_weights, progress=False, **options)
    assert run.submission["a"][0]["attempt_1"] == demos[1].output.tolist()
    assert run.results["a"].candidates[0][0].origins[0].method == "demo"
