import os
import time
from pathlib import Path

import pytest

from basiltamer.analysis import check
from basiltamer.study_file import StudyFile
from basiltamer_client.tasks.gridworld import Gridworld, GridworldRun
from tests.harness import basil


def findings(**settings):
    file = StudyFile.model_validate({"name": "s", "task": "gridworld"} | settings)
    return {found.check: found for found in check.check_study(file)}


@pytest.mark.parametrize(
    ("settings", "name", "cause"),
    [
        ({"circumstances": {"lab": {"picture": "cat"}}}, "picture", "lab: unknown picture"),
        ({"algorithm": "basil", "task_options": {"features": "changes"}}, "loads", "one-hot"),
        ({"algorithm": "tamer", "task": {"features": 5000}}, "loads", "choose a deep algorithm"),
    ],
)
def test_what_serve_would_refuse_is_a_problem(settings, name, cause):
    found = findings(**settings)[name]
    assert found.level == "problem"
    assert cause in found.detail


def test_speed_is_judged_by_the_pace_of_the_page(monkeypatch):
    monkeypatch.setattr(check, "_STEPS", 3)
    monkeypatch.setattr(Gridworld, "step_seconds", 1e-9)
    assert findings()["speed"].level == "problem"
    assert findings(page={"step_seconds": 60})["speed"].detail.endswith("of 60000")
    assert findings(page={"mode": "turn-based"})["speed"].level != "problem"


def test_a_slow_first_step_is_not_taken_for_a_still_observation(monkeypatch):
    step, delays = GridworldRun.step, [0.03]

    def compiling(run, action):
        time.sleep(delays.pop() if delays else 0)
        return step(run, action)

    monkeypatch.setattr(GridworldRun, "step", compiling)
    monkeypatch.setattr(check, "_MOST_SECONDS", 0.02)
    assert findings()["steps"].level == "ok"


def test_it_draws_without_looking_for_a_screen():
    hidden = "DISPLAY", "XDG_RUNTIME_DIR", "SDL_VIDEODRIVER"
    headless = {name: value for name, value in os.environ.items() if name not in hidden}
    done = basil("check", Path(__file__).parents[2] / "examples/mountain-car.toml", env=headless)
    assert (done.returncode, done.stderr) == (0, "")
    assert "600 by 400 pixels" in done.stdout
