import numpy as np
import pytest

from basiltamer.analysis.check import check_study
from basiltamer.learning.agent import estimate_sources, make_learner
from basiltamer.learning.algorithms import Algorithm
from basiltamer.learning.feedback import Source
from basiltamer.learning.replay import LessonInfo, Replay
from basiltamer.study_file import StudyFile
from basiltamer_client import InvalidInput
from basiltamer_client.tasks.catalog import fingerprint, load_task
from basiltamer_client.tasks.core import greedy_scores
from tests.harness import basil, basil_json
from tests.lessons import Desk

DOT = "tests.tasks.environments:Dot"


def teach(task, rate, rounds, steps):
    """The policy after a trainer who sees only the environment has rated every step."""
    algorithm, replay, desk = Algorithm().for_task(task.deep), Replay(task.shape), Desk(task.shape)
    learner, estimate = make_learner(algorithm, replay, np.random.default_rng(0)), None
    run, desk.policy = task.start(0), learner.policy()
    for _ in range(rounds):
        for _ in range(steps):
            action, judge = desk.lesson.act(run.features()), rate(run.env.unwrapped)
            outcome = run.step(action)
            desk.lesson.press(5 + judge(action))
            if outcome.terminated or outcome.truncated:
                run.reset()
        replay.add(LessonInfo("l", Source("t", "c"), True), *desk.segments())
        learner.adopt(estimate := estimate_sources(algorithm, replay, desk.policy, estimate))
        while learner.step():
            pass
        desk.policy = learner.policy()
    return desk.policy


@pytest.mark.parametrize(
    ("sees", "acts"),
    [
        ("vector", "discrete"),
        ("discrete", "discrete"),
        ("picture", "discrete"),
        ("stack", "discrete"),
        ("vector", "box"),
        ("dict", "several"),
    ],
)
def test_each_kind_of_observation_and_action_can_be_taught(sees, acts):
    def closer(env):
        before = abs(env.x - 8)
        return lambda _: before - abs(env.x - 8)

    task = load_task(DOT, {"sees": sees, "acts": acts})
    # Standing still scores about -92, and the best play about -9.
    assert np.mean(greedy_scores(task, teach(task, closer, 12, 40), 20, 1)) > -35


@pytest.mark.parametrize(("given", "passed"), [(84, 84), ("grey", "grey"), ("objects", None)])
def test_a_tasks_own_keyword_pixels_reaches_it(given, passed):
    assert load_task(DOT, {"pixels": given}).start(0).env.pixels == passed


def test_too_many_actions_to_list_become_candidates():
    task = load_task(DOT, {"acts": "many"})
    run = task.start(0)
    assert (task.shape.actions, len(run.features())) == (None, 64)
    assert run.step(63).reward <= 0


def test_mountain_car_reaches_the_flag():
    def with_the_swing(env):
        direction = np.sign(env.state[1])
        return lambda action: direction * (action - 1)

    task = load_task("gym:MountainCar-v0")
    assert np.mean(greedy_scores(task, teach(task, with_the_swing, 10, 30), 5, 1)) > -170


def test_the_fingerprint_covers_options_and_encoder():
    def of(**options):
        task = load_task(DOT, options)
        return fingerprint(DOT, {}, task.shape, task.encoder)

    assert of() == of() != of(sees="dict")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("tetros", "unknown task"),
        ("gym:MountainCr-v0", "Did you mean"),
        ("no.such:thing", "No module named"),
        ("builtins:object", "must return a Gymnasium environment"),
    ],
)
def test_a_task_that_cannot_be_made_says_why(name, cause):
    with pytest.raises(InvalidInput, match=cause):
        load_task(name)


@pytest.mark.parametrize(
    ("flaw", "check", "fix"),
    [
        ("blind", "renders", "rgb_array"),
        ("still", "renders", "always the same"),
        ("unseeded", "seeds", "self.np_random"),
        ("slow", "speed", "turn by turn"),
        ("nan", "loads", "NaN"),
    ],
)
def test_check_finds_each_flaw_and_says_what_to_fix(flaw, check, fix):
    file = StudyFile.model_validate({"name": "s", "task": DOT, "task_options": {"flaw": flaw}})
    problems = {
        found.check: found.detail for found in check_study(file) if found.level == "problem"
    }
    assert list(problems) == [check]
    assert fix in problems[check]


def test_check_finds_a_module_in_the_current_folder(tmp_path):
    (tmp_path / "study.toml").write_text('name = "s"\ntask = "mine:make"')
    assert basil("check", "study.toml", cwd=tmp_path).returncode == 1
    (tmp_path / "mine.py").write_text(
        "import gymnasium\nprint('noise')\n"
        "def make(render_mode): return gymnasium.make('FrozenLake-v1', render_mode=render_mode)"
    )
    assert basil_json("check", "study.toml", cwd=tmp_path)["ok"]
