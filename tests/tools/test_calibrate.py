import json
import re

import numpy as np
import pytest

from solver import Run, TaskResult
from solver.arc.files import read_json
from solver.arc.submission import write_submission
from solver.learning.exclusions import EXCLUSIONS
from solver.methods.confidence import probabilities
from solver.methods.ensemble import combine
from solver.methods.evidence import Features
from solver.methods.interface import Findings, Work
from solver.methods.voting import credited, vote
from solver.solving import record
from tests.helpers import make_task, task_json, write_json
from tools.calibrate.__main__ import main
from tools.calibrate.figures import calibration_error
from tools.calibrate.fitting import PRIOR, Choice, fit


def test_the_fit_finds_the_coefficients_that_drew_the_answers():
    rng, choices = np.random.default_rng(0), []
    true = rng.normal(0, 0.5, len(PRIOR))
    for count in rng.integers(1, 5, 3000):
        features = rng.normal(size=(count, len(true)))
        chances = probabilities(features @ true)
        choices.append(Choice(features, rng.multinomial(1, [*chances, 0])[:-1], 1))
    assert np.array(fit(choices)) == pytest.approx(true, abs=0.12)


def test_the_calibration_error_is_the_mean_gap_within_bins():
    confidences, right = np.array([1.0, 0.9, 0.25, 0.25]), np.array([1, 0, 1, 0])
    assert calibration_error(confidences, right) == pytest.approx((0.9 + 0.5) / 4)


def test_it_reports_on_any_tasks_and_fits_on_held_out_ones_only(tmp_path, capsys, monkeypatch):
    held_out = read_json(EXCLUSIONS)["tasks"]["held-out"].split()[:4]
    made = [make_task(name, np.flipud, seed) for seed, name in enumerate([*held_out, "other"])]
    run, path, out = Run(), tmp_path / "run.json", tmp_path / "fitted.json"
    for task, answer in made:
        grid = answer.T.copy() if task.id == "other" else answer
        votes = Findings([credited(vote([grid], [1]), "network", 9)], Work(9, 9))
        run.results[task.id] = result = TaskResult.of(combine(task, [votes]))
        record.append(record.record_path(path), [record.encode(record.Entry(task.id, task.digest(), "", result))], 0)
    write_submission(run.submission, path)
    tasks = write_json(tmp_path / "tasks.json", {task.id: task_json(task, answer) for task, answer in made})
    command = list(map(str, [path, "--tasks", tasks, "--out", out]))

    assert (main(command), out.exists()) == (0, False)
    assert "| 5 | recorded | 80.0% |" in " ".join(capsys.readouterr().out.split())
    assert (main([*command, "--fit", "--only", "other"]), out.exists()) == (2, False)

    def arrivals(request, tasks, *_):
        yield [(task.id, run.results[task.id]) for task in tasks]

    monkeypatch.setattr("solver.solving.run._arrivals", arrivals)
    assert main([*command[1:], "--fit", "--folder", str(tmp_path / "runs")]) == 0
    said = " ".join(capsys.readouterr().out.split())
    assert "| steps-80.json | 4 | network | 100.0% |" in said
    assert re.search(r"near-copies \| 0.\d+ \| 0.0% \| 100.0% \| 100.0% \|", said)
    assert Features(**json.loads(out.read_text())).unanimity > PRIOR.unanimity
