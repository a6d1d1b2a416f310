"""Solve one task while watching, and show what happened."""

import base64
import time
import zlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from solver.arc.scoring import rank_of, solutions_for
from solver.arc.tasks import Grid, Solutions, Task, digit_rows
from solver.learning.loop import Step
from solver.methods.network.fine_tuner import FineTuner
from solver.methods.network.ttt import TrainingRun, Watcher, solve_tasks
from solver.models.interface import Attention
from solver.reports import charts
from solver.reports.pages import Page, demos_data, render
from solver.solving.effort import Allowance
from solver.solving.request import make_request
from solver.solving.worker import load_tuners

PREVIEW_GROWTH = 1.5  # each preview comes so many times as many steps into a run as the one before
PREVIEWED_RUNS, SHOWN_CANDIDATES = 4, 12


@dataclass
class _Trace:
    """Of one run."""

    name: str
    losses: list[torch.Tensor] = field(default_factory=list)
    previews: list[tuple[int, list[Grid | None]]] = field(default_factory=list)  # after so many steps, of each test


class _Observer(Watcher):
    def __init__(self, names: dict[FineTuner, str]) -> None:
        self._names = names
        self.traces: list[_Trace] = []
        self.attention: dict[FineTuner, tuple[int, list[Attention | None]]] = {}  # after its longest run's steps

    def began(self, run: TrainingRun) -> None:
        self.traces.append(_Trace(f"Run {len(self.traces) + 1}: {self._names[run.tuner]}"))
        self._preview(run)

    def stepped(self, run: TrainingRun, step: Step) -> None:
        trace = self.traces[-1]
        trace.losses.append(step.loss)
        if trace.previews and run.trainer.steps >= PREVIEW_GROWTH * trace.previews[-1][0]:
            self._preview(run)

    def trained(self, run: TrainingRun) -> None:
        previews, steps = self.traces[-1].previews, run.trainer.steps
        if previews and previews[-1][0] < steps:
            self._preview(run)
        if steps > self.attention.get(run.tuner, (-1,))[0]:
            self.attention[run.tuner] = steps, run.attention()

    def _preview(self, run: TrainingRun) -> None:
        if len(self.traces) <= PREVIEWED_RUNS:
            self.traces[-1].previews.append((run.trainer.steps, run.preview()))


def explain(task: Task, solutions: Solutions | None = None, launched: float | None = None, **options: Any) -> Page:
    """Solves in this process. `options` are those of `solve`; `solutions` serve only to mark the right grid."""
    launched = time.monotonic() if launched is None else launched
    request = make_request([task], **options)
    answers = solutions_for([task], solutions, "the solutions")[task.id] if solutions else None
    machine, setup, threads = request.machine(jobs=1), request.setup, torch.get_num_threads()
    device = torch.device(machine.devices[0])
    torch.set_num_threads(machine.threads)
    try:
        with torch.cuda.device(device.index if device.type == "cuda" else -1):
            tuners = load_tuners(setup, device)
            observer = _Observer({one: path.name for one, path in zip(tuners, setup.weights, strict=True)})
            left = launched + request.effort.solving_seconds - time.monotonic()
            allowance = request.effort.fixed_allowance(1, device.type) or Allowance(max(left, 0))
            answer = solve_tasks(tuners * setup.runs, request.tasks, setup.seed, *allowance, watcher=observer)
    finally:
        torch.set_num_threads(threads)

    traces = [trace for trace in observer.traces if trace.losses] or observer.traces[:1]
    tests = []
    for index, (grid, candidates) in enumerate(zip(task.test_inputs, answer.candidates[0], strict=True)):
        tests.append(
            {
                "input": digit_rows(grid),
                "answer": answers and digit_rows(answers[index]),
                "rank": answers and rank_of(answers[index], [one.grid for one in candidates]),
                "candidates": [(digit_rows(one.grid), one.share) for one in candidates[:SHOWN_CANDIDATES]],
                "runs": [_previews_data(trace, index) for trace in traces if trace.previews],
                "attention": [
                    {"name": path.name, "maps": _attention_data(observer.attention[tuner][1][index])}
                    for tuner, path in zip(tuners, setup.weights, strict=True)
                ],
            }
        )
    data = {"demos": demos_data(task), "tests": tests}
    return render("explain", f"Task {task.id}", data, answer=answer, device=device, loss_chart=_loss_chart(traces))


def _previews_data(trace: _Trace, test: int) -> dict[str, Any]:
    grids = ((steps, grids[test]) for steps, grids in trace.previews)
    return {"name": trace.name, "previews": [(steps, None if x is None else digit_rows(x)) for steps, x in grids]}


def _attention_data(attention: Attention | None) -> dict[str, Any] | None:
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
    if not traces[0].losses:
        return None
    figure, [axes] = charts.panels(width=7)
    curves = {one.name: torch.stack(one.losses).float().clamp(min=1e-6).tolist() for one in traces[:PREVIEWED_RUNS]}
    series = {name: (range(1, len(curve) + 1), curve) for name, curve in curves.items()}
    charts.draw_lines(axes, series, "Step", "Loss on the demos", log="y")
    return charts.inline(figure)
