"""Solve one task while watching, and show what happened."""

import base64
import time
import zlib
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any, SupportsFloat

import numpy as np

from solver.arc.errors import InputError
from solver.arc.scoring import rank_of, solutions_for
from solver.arc.submission import Candidate
from solver.arc.tasks import Grid, Solutions, Task, digit_rows
from solver.methods.ensemble import run_methods
from solver.methods.interface import Allowance, Assignment, Watcher
from solver.methods.search import best_by_grid
from solver.methods.voting import grid_key
from solver.reports import charts
from solver.reports.pages import Page, demos_data, render
from solver.solving.request import Request, make_request
from solver.solving.results import TaskResult

if TYPE_CHECKING:  # each method imports only what it needs
    from solver.learning.loop import Step
    from solver.methods.network.fine_tuner import FineTuner
    from solver.methods.network.ttt import TrainingRun
    from solver.models.interface import Attention
    from solver.programs.program import Program
    from solver.programs.search import Solution

PREVIEW_GROWTH = 1.5  # each preview comes so many times as many steps into a run as the one before
PREVIEWED_RUNS, SHOWN_CANDIDATES, SHOWN_PROGRAMS = 4, 12, 3


@dataclass
class _Trace:
    """Of one run."""

    name: str
    losses: list[SupportsFloat] = field(default_factory=list)
    previews: list[tuple[int, list[Grid | None]]] = field(default_factory=list)  # after so many steps, of each test


class _Observer(Watcher):
    def __init__(self, weights: Sequence[Path]) -> None:
        self._unseen = iter(weights)  # the tuners take their first turns in this order
        self.names: dict[FineTuner, str] = {}
        self.solutions: Sequence[Solution] = ()
        self.traces: list[_Trace] = []
        self.attention: dict[FineTuner, tuple[int, list[Attention | None]]] = {}  # after its longest run's steps

    def searched(self, solutions: Sequence["Solution"]) -> None:
        self.solutions = solutions

    def began(self, run: "TrainingRun") -> None:
        if run.tuner not in self.names:
            self.names[run.tuner] = next(self._unseen).name
        self.traces.append(_Trace(f"Run {len(self.traces) + 1}: {self.names[run.tuner]}"))
        self._preview(run)

    def stepped(self, run: "TrainingRun", step: "Step") -> None:
        trace = self.traces[-1]
        trace.losses.append(step.loss)
        if trace.previews and run.trainer.steps >= PREVIEW_GROWTH * trace.previews[-1][0]:
            self._preview(run)

    def trained(self, run: "TrainingRun") -> None:
        previews, steps = self.traces[-1].previews, run.trainer.steps
        if previews and previews[-1][0] < steps:
            self._preview(run)
        if steps > self.attention.get(run.tuner, (-1,))[0]:
            self.attention[run.tuner] = steps, run.attention()

    def _preview(self, run: "TrainingRun") -> None:
        if len(self.traces) <= PREVIEWED_RUNS:
            self.traces[-1].previews.append((run.trainer.steps, run.preview()))


def explain(task: object, solutions: Solutions | None = None, launched: float | None = None, **options: Any) -> Page:
    """Solves in this process. `options` are those of `solve`; `solutions` serve only to mark the right grid."""
    launched = time.monotonic() if launched is None else launched
    request = make_request(task, **options)
    if len(request.entries) > 1:
        raise InputError(f"explain takes one task, and was given {len(request.entries)}")
    return explain_request(request, solutions, launched)


def explain_request(request: Request, solutions: Solutions | None, launched: float) -> Page:
    [task], machine, observer = request.tasks, request.machine(jobs=1), _Observer(request.weights)
    answers = solutions_for([task], solutions, "the solutions")[task.id] if solutions else None
    [device] = machine.devices
    with ExitStack() as stack:
        methods = [stack.enter_context(config.open(device, machine.threads)) for config in request.methods]
        left = launched + request.effort.solving_seconds - time.monotonic()
        allowance = request.effort.fixed_allowance(1, device) or Allowance(max(left, 0))
        [findings] = run_methods(methods, Assignment([task], allowance, request.seed), observer)

    traces = [trace for trace in observer.traces if trace.losses] or observer.traces[:1]
    tests = []
    for index, (grid, candidates) in enumerate(zip(task.test_inputs, findings.candidates, strict=True)):
        tests.append(
            {
                "input": digit_rows(grid),
                "answer": answers and digit_rows(answers[index]),
                "rank": answers and rank_of(answers[index], [one.grid for one in candidates]),
                "candidates": list(map(_candidate_data, candidates[:SHOWN_CANDIDATES])),
                "programs": _programs_data(task, index, candidates, observer.solutions),
                "runs": [_previews_data(trace, index) for trace in traces if trace.previews],
                "attention": [
                    {"name": name, "maps": _attention_data(observer.attention[tuner][1][index])}
                    for tuner, name in observer.names.items()
                ],
            }
        )
    return render(
        "explain",
        f"Task {task.id}",
        {"demos": demos_data(task), "tests": tests},
        answer=TaskResult.of(findings),
        methods=[config.name for config in request.methods],
        device=device,
        loss_chart=_loss_chart(traces),
    )


def _candidate_data(candidate: Candidate) -> tuple[list[str], float, list[dict[str, Any]], float | None]:
    origins = [origin._asdict() for origin in candidate.origins]
    return digit_rows(candidate.grid), candidate.share, origins, candidate.confidence


def _programs_data(
    task: Task, test: int, ranked: Sequence[Candidate], solutions: Sequence["Solution"]
) -> list[dict[str, Any]]:
    """The best program for each of the leading grids that has one."""
    best = best_by_grid(solutions, test)
    shown = [best[key] for candidate in ranked if (key := grid_key(candidate.grid)) in best][:SHOWN_PROGRAMS]
    return [
        {
            "fits": bool(solution.fits),
            "bits": float(solution.bits),
            "steps": _steps_data(solution.program, task.test_inputs[test]),
            "demo_steps": _steps_data(solution.program, task.demos[0].input),
        }
        for solution in shown
    ]


def _steps_data(program: "Program", grid: Grid) -> list[tuple[str, list[str] | None]]:
    """A step that cannot be taken on this grid has none."""
    steps = zip_longest(program.describe(), program.trace(grid))
    return [(words, None if after is None else digit_rows(after)) for words, after in steps]


def _previews_data(trace: _Trace, test: int) -> dict[str, Any]:
    grids = ((steps, grids[test]) for steps, grids in trace.previews)
    return {"name": trace.name, "previews": [(steps, None if x is None else digit_rows(x)) for steps, x in grids]}


def _attention_data(attention: "Attention | None") -> dict[str, Any] | None:
    """Each row of weights is scaled to bytes by its greatest."""
    if attention is None:
        return None
    weights = np.stack([np.vstack([layer, layer.mean(axis=0)]) for layer in attention.layers.values()])
    peaks = weights.max(axis=2, keepdims=True)
    levels = np.rint(255 * weights / np.maximum(peaks, 1e-30)).astype(np.uint8)
    return {
        "layers": list(attention.layers),
        "keys": attention.keys.tolist(),
        "peaks": peaks[..., 0].astype(float).round(3).tolist(),
        "levels": base64.b64encode(zlib.compress(levels.tobytes())).decode(),
    }


def _loss_chart(traces: list[_Trace]) -> str | None:
    if not (traces and traces[0].losses):
        return None
    figure, [axes] = charts.panels(width=7)
    curves = {one.name: [max(float(loss), 1e-6) for loss in one.losses] for one in traces[:PREVIEWED_RUNS]}
    series = {name: (range(1, len(curve) + 1), curve) for name, curve in curves.items()}
    charts.draw_lines(axes, series, "Step", "Loss on the demos", log="y")
    return charts.inline(figure)
