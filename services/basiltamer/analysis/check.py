"""Tries a study's task before anyone is paid to teach it."""

import contextlib
import functools
import time
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import numpy as np

from basiltamer.study import check_algorithms, check_script
from basiltamer.study_file import OwnTask, StudyFile
from basiltamer_client.sdk.errors import BasilError
from basiltamer_client.sdk.shape import Features
from basiltamer_client.tasks.catalog import load_task
from basiltamer_client.tasks.core import Outcome, Run, Task
from basiltamer_client.web.page import Page

Level = Literal["ok", "warning", "problem"]

_STEPS = 200
_MOST_SECONDS = 3.0
_LEAST_RUNS_PER_CORE = 2
_TURN_SECONDS = 1.0


class Finding(NamedTuple):
    check: str
    level: Level
    detail: str


def check_study(file: StudyFile) -> Iterator[Finding]:
    circumstances = ", ".join(file.circumstances)
    algorithms = file.algorithms.values()
    labels = ", ".join(algorithm.label for algorithm in algorithms)
    yield Finding("file", "ok", f"{labels}; circumstances: {circumstances}")
    yield from _design(file)
    yield from _pictures(file)
    try:
        task = load_task(file.task, file.task_options) if isinstance(file.task, str) else file.task
        model = " or ".join(sorted({str(one.model) for one in check_algorithms(file, task)}))
    except BasilError as error:
        yield Finding("loads", "problem", str(error))
        return
    if isinstance(task, OwnTask):
        yield Finding("loads", "ok", "your own program runs the task, so there is no more to try")
        return
    choices = f"{task.shape.actions} actions" if task.shape.actions else "a row per candidate"
    yield Finding("loads", "ok", f"{task.shape.features} features, {choices}, a {model} model")
    checks: dict[str, Callable[[Task], tuple[Level, str]]] = {
        "steps": _steps,
        "renders": _renders,
        "seeds": _seeds,
        "speed": functools.partial(_speed, file.page),
    }
    if any(algorithm.reward != "ignored" for algorithm in algorithms):
        checks["rewards"] = _rewards
    if file.course.script:
        checks["script"] = functools.partial(_script, file)
    for name, check in checks.items():
        try:
            yield Finding(name, *check(task))
        except BasilError as error:
            yield Finding(name, "problem", str(error))
        except Exception as error:
            yield Finding(name, "problem", f"{type(error).__name__}: {error}")


def _design(file: StudyFile) -> Iterator[Finding]:
    if not file.flow:
        return
    cells, agents = len(file.plan.cells), file.design.agents
    yield Finding("design", "ok", f"{cells} cells, with {agents} agents")
    if agents == "shared" and file.design.algorithms:
        advice = 'one agent each is a single sample: set design.agents = "per-trainer", or a number'
        yield Finding("design", "warning", f"the algorithms cannot be compared, as {advice}")
    if isinstance(file.task, OwnTask) and len(file.plan.agents) != 1:
        reason = "a shared run has one agent, so your program must enrol and teach by the protocol"
        yield Finding("design", "warning", f"the pages cannot show this study: {reason}")
    for name, pool in file.pools.items():
        if pool.cap and pool.cap % cells:
            yield Finding("design", "warning", f"the cap of {name} is no multiple of {cells} cells")


def _pictures(file: StudyFile) -> Iterator[Finding]:
    for name, circumstance in file.circumstances.items():
        if "picture" in circumstance.model_fields_set:
            from basiltamer_client.web.assets import picture_url  # aiohttp is slow to import.

            try:
                picture_url(circumstance.picture)
            except BasilError as error:
                yield Finding("picture", "problem", f"{name}: {error}")


def _script(file: StudyFile, task: Task) -> tuple[Level, str]:
    return "ok", "; ".join(check_script(file, task))


def _wander(task: Task, run: Run, outcomes: list[Outcome] | None = None) -> Iterator[Features]:
    """The features before each of some random steps; fewer if the task is slow.

    The first does not count against the time, as it may compile the task.
    """
    rng, deadline = np.random.default_rng(0), 0.0
    for _ in range(_STEPS):
        yield (features := task.shape.check(run.features()))
        outcome = run.step(int(rng.integers(task.shape.actions or len(features))))
        if outcomes is not None:
            outcomes.append(outcome)
        if outcome.terminated or outcome.truncated:
            run.reset()
        deadline = deadline or time.monotonic() + _MOST_SECONDS
        if time.monotonic() > deadline:
            return


def _steps(task: Task) -> tuple[Level, str]:
    seen = [features.tobytes() for features in _wander(task, task.start(0))]
    if len(set(seen)) == 1:
        return "warning", "the observation never changed: give the agent what the trainer can see"
    return "ok", f"{len(seen)} random steps gave finite features"


def _rewards(task: Task) -> tuple[Level, str]:
    outcomes: list[Outcome] = []
    list(_wander(task, task.start(0), outcomes))
    paid, ends = sum(bool(o.reward) for o in outcomes), sum(any(o[1:]) for o in outcomes)
    counts = f"{len(outcomes)} random steps gave {paid} rewards and ended {ends} episodes"
    if not ends:
        return "warning", f"{counts}: most learning from reward waits for the end of one"
    return "ok", counts


def _renders(task: Task) -> tuple[Level, str]:
    run = task.start(0)
    first = run.render().copy()
    size = f"{first.shape[1]} by {first.shape[0]} pixels"
    if all(np.array_equal(run.render(), first) for _ in _wander(task, run)):
        return "problem", f"{size}, but always the same: have render() draw the current state"
    return "ok", size


def _seeds(task: Task) -> tuple[Level, str]:
    first, second = (list(_wander(task, task.start(1))) for _ in range(2))
    for step, (one, other) in enumerate(zip(first, second, strict=False)):
        if not np.array_equal(one, other):
            return "problem", (
                f"two runs with one seed differ at step {step}: call super().reset(seed=seed) and "
                "draw all chance from self.np_random"
            )
    return "ok", "one seed gives one run"


def _speed(page: Page, task: Task) -> tuple[Level, str]:
    run, moments = task.start(0), []
    for _ in _wander(task, run):
        with contextlib.suppress(Exception):  # Reported under "renders".
            run.render()
        moments.append(time.perf_counter())
    seconds = float(np.mean(np.diff(moments)))
    pace = _TURN_SECONDS if page.turn_based else page.step_seconds or task.step_seconds
    timing = f"a step and its picture take {seconds * 1e3:.1f} ms of {pace * 1e3:.0f}"
    if seconds * _LEAST_RUNS_PER_CORE < pace:
        return "ok", timing
    if page.turn_based:
        return "warning", f"{timing}, for which trainers wait: draw a smaller picture"
    fix = "draw a smaller picture, raise page.step_seconds, or teach turn by turn"
    return "problem" if seconds > pace else "warning", f"{timing}: {fix}"
