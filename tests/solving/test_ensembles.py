"""Merging submissions, judging other solvers' attempts, and adding to a run."""

import json
from dataclasses import replace

import numpy as np
import pytest

import solver
from solver import InputError, Run, Status, TaskResult
from solver.arc.submission import write_submission
from solver.methods import mixing
from solver.methods.ensemble import combine
from solver.methods.interface import Findings, Work
from solver.methods.likelihood import Averager, surprise
from solver.methods.voting import credited, vote
from solver.models.headers import shipped_weights
from solver.solving import record
from solver.solving import run as running
from solver.solving.history import standing_results
from solver.solving.request import make_request
from tests.helpers import make_task, task_json, write_json
from tools.bench import ensembles as bench

MADE = [make_task(f"t{seed}", np.flipud, seed, side=6) for seed in range(60)]
TASKS, SOLUTIONS = [task for task, _ in MADE], {task.id: [answer] for task, answer in MADE}
(TASK, RIGHT), IDS = MADE[0], list(SOLUTIONS)

pytestmark = pytest.mark.usefixtures("fixed_vote")


def near(answer, variant):
    """Wrong, but as like the demos as the answer is."""
    return np.roll(answer, 1 + variant)


def result_of(task, *votes):
    grids, weights = zip(*votes, strict=True)
    return TaskResult.of(combine(task, [Findings([credited(vote(grids, weights), "network", 40)], Work(10, 40, 1))]))


def our_run(seed):
    """Sure of a third of the tasks, torn on a third, and wrong on the rest."""
    rng, results = np.random.default_rng(seed), {}
    for number, (task, answer) in enumerate(MADE):
        weights = rng.dirichlet([[60, 0.5, 0.5, 0.5], [3, 2, 2, 2], [1e-3, *[9] * 12]][number % 3])
        grids = [answer, *(near(answer, variant) for variant in rng.permutation(16)[: len(weights) - 1])]
        results[task.id] = result_of(task, *((grid, w) for grid, w in zip(grids, weights, strict=True) if w > 1e-3))
    return Run(results)


def theirs(first, second=lambda task, answer: [[0]]):
    return {task.id: [{"attempt_1": first(task, answer), "attempt_2": second(task, answer)}] for task, answer in MADE}


def saved(run, path):
    write_submission(run.submission, path)
    lines = [record.encode(record.Entry(task.id, task.digest(), "key", run.results[task.id])) for task in TASKS]
    record.append(record.record_path(path), lines, 0)
    return path


def scored(run):
    return solver.score(run.submission, SOLUTIONS).score


def test_merging_two_runs_scores_at_least_their_mean_and_pools_their_votes():
    runs = our_run(0), our_run(1)
    merged = solver.merge(runs, TASKS)
    assert scored(merged) >= np.mean([scored(run) for run in runs])
    [origin] = merged.results["t0"].candidates[0][0].origins
    assert origin.views == 80
    assert not solver.merge(runs, TASKS[:2]).trusts
    assert origin.weight == pytest.approx(np.mean([run.results["t0"].candidates[0][0].share for run in runs]))


USELESS = {
    "blank": theirs(lambda task, answer: [[0, 0], [0, 0]]),
    "the input": theirs(lambda task, answer: task.test_inputs[0]),
    "noise": theirs(lambda task, answer: answer[:, ::-1] * 2, lambda task, answer: answer[:3] + 1),
    "nearly right": theirs(lambda task, answer: near(answer, 20), lambda task, answer: near(answer, 21)),
    "empty": {},
}


@pytest.mark.parametrize("name", USELESS)
def test_a_useless_submission_costs_nothing(name):
    run = our_run(0)
    assert scored(solver.merge([USELESS[name], run], TASKS)) >= scored(run)


@pytest.mark.parametrize("name", ["blank", "the input", "noise"])
def test_nor_does_one_that_is_unlike_the_demos_where_there_is_no_record(name):
    run = our_run(0)
    assert scored(solver.merge([USELESS[name], run.submission], TASKS)) >= scored(run) - 0.02


def test_of_two_files_whose_grids_differ_by_a_cell_the_one_that_is_less_like_the_demos_gives_way():
    tasks, ours, copies = [], {}, {}
    for number, (task, _) in enumerate(MADE[:30]):
        blocks = [np.kron(grid[:2, :2] % 2, np.ones((4, 4), np.uint8)) + 1 for grid in task.grids()]
        tasks.append(solver.Task(task.id, tuple(solver.Pair(x, x.T.copy()) for x in blocks[:-1]), (blocks[-1],)))
        answer, spoilt = blocks[-1].T, blocks[-1].T.copy()
        spoilt[2, 1] = 3 - spoilt[2, 1]
        first, second = (answer, 3 - answer)[:: 1 if number % 5 else -1]
        ours[task.id], copies[task.id] = [{"attempt_1": first, "attempt_2": second}], [{"attempt_1": spoilt}]
    merged = solver.merge([copies, ours], tasks).submission
    assert solver.score(merged, {task.id: [task.test_inputs[0].T] for task in tasks}).score > 0.95


def test_the_networks_likelihood_outlasts_it_and_chooses_among_grids_that_it_never_gave(tmp_path):
    def sure_of(grid):
        (averager := Averager()).add(np.log(0.99 * np.eye(10)[grid] + 0.001), 20)
        return replace(result_of(TASK, (near(RIGHT, 0), 1)), likelihoods=(averager.likelihood(),))

    grids = near(RIGHT, 5), RIGHT
    others = [{TASK.id: [{"attempt_1": grid}]} for grid in grids]
    for number, grid in enumerate(grids):
        path = saved(Run(our_run(0).results | {TASK.id: sure_of(grid)}), tmp_path / f"{number}.json")
        merged = solver.merge([*others, path, Run({TASK.id: sure_of(grid)})], [TASK]).results[TASK.id]
        assert merged.attempts[0]["attempt_2"] == grid.tolist()
        [[pooled]] = merged.likelihoods
        assert (pooled.views, surprise([pooled], grid)) == (40, 0)


def test_two_solvers_that_agree_expose_a_third():
    members = [USELESS["nearly right"], our_run(0).submission, our_run(1).submission]
    useless, *others = solver.merge(members, TASKS).trusts.values()
    assert useless < 0.1 < min(others)


@pytest.mark.parametrize("elsewhere", ["answers", "gives up"])
def test_a_solver_that_is_right_where_we_are_not_adds_its_tasks(elsewhere):
    def first(task, answer):
        return answer if elsewhere == "answers" or IDS.index(task.id) % 3 == 2 else task.test_inputs[0]

    run = our_run(0)
    assert scored(solver.merge([run, theirs(first)], TASKS)) >= scored(run) + 0.3


def test_the_command_writes_a_submission_with_its_record_and_can_be_repeated(cli, tmp_path):
    content = {task.id: task_json(task, answer) for task, answer in MADE} | {"bad": {"train": [], "test": [{}]}}
    tasks, out = write_json(tmp_path / "tasks.json", content), tmp_path / "merged.json"
    solutions = write_json(tmp_path / "solutions.json", {key: [grid.tolist()] for key, [grid] in SOLUTIONS.items()})
    (tmp_path / "a").mkdir()
    ours = saved(our_run(0), tmp_path / "a" / "submission.json")
    attempts = theirs(lambda task, answer: answer.tolist()) | {"bad": [{"attempt_1": [[7]], "attempt_2": [[8]]}]}
    other = write_json(tmp_path / "submission.json", attempts)
    for _ in range(2):
        code, said = cli("merge", ours, other, ours, "--tasks", tasks, "--solutions", solutions, "--out", out)
        assert (code, "pass@2 100.00%" in said, "Expected score" in said) == (0, True, True)
    merged = solver.read_submission(out)
    assert merged["bad"] == attempts["bad"]
    best = standing_results(out, merged, TASKS)["t0"].candidates[0][0]
    assert {origin.method: origin.views for origin in best.origins} == {"network": 40, "file submission.json (2)": 0}

    code, said = cli("merge", ours, other, "--tasks", tasks, "--out", other)
    assert (code, json.loads(other.read_text())) == (2, attempts)


def test_a_record_is_not_believed_where_its_submission_was_edited(tmp_path):
    path = saved(run := our_run(0), tmp_path / "ours.json")
    edited = run.submission | {"t2": [{"attempt_1": SOLUTIONS["t2"][0].tolist(), "attempt_2": [[0]]}]}
    write_submission(edited, path)
    assert solver.merge(path, TASKS).submission == edited


@pytest.mark.parametrize(
    ("members", "message"),
    [([], "no submissions"), ([{"other": []}], "has none of the tasks"), ([{"t0": 3}], "expected a list")],
)
def test_what_cannot_be_merged_is_refused(members, message):
    with pytest.raises(InputError, match=message):
        solver.merge(members, TASKS)


@pytest.fixture
def solve(monkeypatch, tmp_path, tiny_weights):
    """The workers' results are `given`, twice each. `solve.asked` has each run's seed and tasks."""

    def run(given, **options):
        def arrivals(request, tasks, *_):
            run.asked.append((request.seed, [task.id for task in tasks]))
            for _ in range(2):
                yield [(task.id, given[task.id]) for task in tasks if task.id in given]

        monkeypatch.setattr(running, "_arrivals", arrivals)
        usual = {"weights": tiny_weights, "out": tmp_path / "out.json", "progress": False}
        return solver.solve(TASKS, **usual | options)

    run.asked = []
    monkeypatch.setattr(mixing, "is_sure", lambda tests: all(test and test[0].share > 0.9 for test in tests))
    return run


def test_candidates_join_a_finished_run_without_solving_again_and_leave_it_again(solve, tmp_path):
    own, good = our_run(0), write_json(tmp_path / "good.json", theirs(lambda task, answer: answer.tolist()))
    solve(own.results)
    assert scored(solve({}, candidates=[good])) == 1
    size = (tmp_path / "out.run.jsonl").stat().st_size
    assert scored(solve({}, candidates=good)) == 1
    assert (tmp_path / "out.run.jsonl").stat().st_size == size
    assert solve({}).submission == own.submission == solver.read_submission(tmp_path / "out.json")
    assert not list(tmp_path.glob("*kept*"))


def test_candidates_answer_the_tasks_that_a_run_skips_and_are_checked_at_its_end(solve, tmp_path):
    reached = dict(list(our_run(0).results.items())[:30])
    run = solve(reached, candidates=[USELESS["nearly right"], theirs(lambda task, answer: answer)])
    assert solver.score(solver.read_submission(tmp_path / "out.json"), SOLUTIONS).score == 1
    assert run.trusts["submission 1"] < 0.2 < run.trusts["submission 2"]
    assert run.results["t59"].status is Status.SKIPPED


def test_added_votes_go_to_unsettled_tasks_with_new_seeds_and_outlast_the_first_command(solve, tmp_path):
    first = our_run(0)
    unsettled = [task_id for task_id, result in first.results.items() if not result.settled]
    assert 0 < len(unsettled) < len(TASKS)
    solve(first.results, steps=10)
    solve(our_run(1).results, steps=20, add=True)
    added = solve(our_run(2).results, steps=20, add=True)
    assert solve.asked[1][1] == unsettled
    assert len({seed for seed, _ in solve.asked}) == 3
    assert (added.results["t2"].steps, added.results["t2"].candidates[0][0].origins[0].views) == (30, 120)
    assert solve({}, steps=10).submission == added.submission == solver.read_submission(tmp_path / "out.json")
    assert not solve.asked[-1][1]


def test_a_failure_while_adding_takes_nothing_away(solve):
    first = solve(our_run(0).results)
    failed = replace(TaskResult.unanswered(TASK, Status.FAILED, "no room"), faults=("no room",))
    added = solve(dict.fromkeys(IDS, failed), add=True)
    assert added.submission == first.submission
    assert (added.results["t2"].status, added.results["t2"].faults) == (Status.TRAINED, ("no room",))


@pytest.mark.parametrize("options", [{"out": None}, {"fresh": True}])
def test_adding_needs_a_record(solve, options):
    with pytest.raises(InputError, match="needs the run record"):
        solve({}, add=True, **options)


def test_the_command_line_adds_and_judges(cli, fake_workers, weights, tmp_path):
    tasks, out = write_json(tmp_path / "tasks.json", {TASK.id: task_json(TASK)}), tmp_path / "out.json"
    other = write_json(tmp_path / "other.json", {TASK.id: [{"attempt_1": RIGHT.tolist()}]})
    command = "--tasks", tasks, "--out", out, "--weights", weights, "--devices", "cpu", "--steps", 3
    assert cli(*command)[0] == 0
    code, said = cli(*command, "--add", "--candidates", other)
    assert (code, "Steps: 6 in all" in said, "Trust in file other.json" in said) == (0, True, True)
    assert RIGHT.tolist() in solver.read_submission(out)[TASK.id][0].values()


@pytest.mark.usefixtures("cli")
def test_the_benchmark_runs_each_command(monkeypatch):
    monkeypatch.setattr(bench, "load_tasks", lambda name: TASKS if name == "arc1-train" else solver.load_tasks(name))
    assert [row["command"] for row in bench.ensembles("cpu", [2])["rows"]] == list(bench.COMMANDS)


def test_the_shipped_weights_have_a_name_that_a_file_overrides(tiny_weights, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert make_request(TASK, weights=["shipped", tiny_weights]).weights == (shipped_weights(), tiny_weights)
    (tmp_path / "shipped").symlink_to(tiny_weights)
    assert make_request(TASK, weights="shipped").weights[0].samefile(tiny_weights)
