import numpy as np
import pytest

from basiltamer.learning.agent import estimate_sources, make_learner
from basiltamer.learning.algorithms import Algorithm
from basiltamer.learning.feedback import Source
from basiltamer.learning.replay import LessonInfo, Replay
from basiltamer_client.sdk.policy_wire import write_policy
from basiltamer_client.sdk.shape import Shape
from tests.lessons import Desk

SHAPE = Shape(2, 2)
OFFSETS = {"generous": 4.0, "harsh": -3.0}


def taught(offsets=OFFSETS, unit=1.0, steps=300):
    """Action 1 is right where x[0] > 0. The generous mostly see action 0, the harsh action 1."""
    replay, rng = Replay(SHAPE), np.random.default_rng(0)
    for n, (name, offset) in enumerate(offsets.items()):
        desk = Desk(SHAPE)
        for desk.now in range(steps):
            features, action = rng.normal(size=2), int(rng.random() < (0.15, 0.85)[n])
            desk.lesson.record(features, action)
            desk.lesson.press(unit * (offset + features[0] * (2 * action - 1) + rng.normal(0, 0.1)))
        for segment in desk.segments():
            replay.add(LessonInfo(name, Source("t", name), True), segment)
    return replay


class Agent:
    def __init__(self, replay, **parts):
        self.replay, self.estimate = replay, None
        self.algorithm = Algorithm.model_validate({"replay_every": 1} | parts).for_task(False)
        self.learner = make_learner(self.algorithm, replay, np.random.default_rng(0))

    def learn(self, updates=10**6):
        while updates and self.learner.step():
            updates -= 1
        return self

    def correct(self):
        policy = self.learner.policy()
        self.estimate = estimate_sources(self.algorithm, self.replay, policy, self.estimate)
        self.learner.adopt(self.estimate)
        return self

    def choices(self):
        policy, grid = self.learner.policy(), np.linspace(-2, 2, 40)
        return np.array([policy.greedy(np.array([x, 0.3], "f4")) for x in grid])

    def accuracy(self):
        return np.mean(self.choices() == (np.arange(40) >= 20))


def test_offsets_by_circumstance_are_fitted_against_one_utility():
    estimate = Agent(taught(), name="basiltamer", bias="circumstance").correct().estimate
    assert estimate.converged
    assert -np.diff(estimate.circumstance_terms.offset) == pytest.approx(7, abs=0.05)
    assert estimate.source_terms.noise == pytest.approx(0.1, rel=0.2)


def test_tamer_takes_one_gradient_step_per_press():
    desk, replay = Desk(Shape(2)), Replay(Shape(2))
    for row, value in ([1, 2], 3), ([1, 0], 0):
        desk.lesson.record([row], 0)
        desk.lesson.press(value)
    replay.add(LessonInfo("l", Source("t", "c"), False), *desk.segments())
    weights = Agent(replay, name="tamer").learn().learner.policy().layers[0].weights.ravel()
    assert weights == pytest.approx([0.03 - 0.01 * 0.03, 0.06])


@pytest.mark.parametrize("loss", ["per-step", "sum"])
def test_a_new_estimate_mends_what_replay_had_learned_from_old_presses(loss):
    agent = Agent(taught(), name="multi-circumstance", loss=loss, rate=0.005).learn(300)
    assert agent.accuracy() < 0.7
    assert agent.correct().learn().accuracy() > 0.9


@pytest.mark.parametrize("name", ["deep-tamer", "deep-basiltamer"])
def test_one_offset_or_none_is_misled_by_two_circumstances_but_not_by_one(name):
    assert Agent(taught(), name=name).correct().learn(500).accuracy() < 0.7
    assert Agent(taught({"a": 1.0, "b": 1.0}), name=name).correct().learn(500).accuracy() > 0.9


@pytest.mark.parametrize("model", ["linear", "deep"])
def test_crowd_basil_needs_no_scale(model):
    def choices(shift, unit):
        replay = taught({name: offset + shift for name, offset in OFFSETS.items()}, unit)
        agent = Agent(replay, model=model).correct().learn(150).correct().learn(150)
        assert agent.accuracy() > 0.9
        return agent.choices().tolist()

    assert choices(0, 1) == choices(1000, 1) == choices(0, 1000)


@pytest.mark.parametrize("parts", [{"name": "tamer"}, {"name": "deep-tamer"}, {"model": "deep"}])
def test_a_resumed_learner_holds_the_same_model_and_owes_nothing(parts):
    replay = taught(steps=20)
    before, after = Agent(replay, **parts).correct().learn(), Agent(replay, **parts)
    after.learner.resume(before.learner.policy())
    assert not after.learner.step()
    np.testing.assert_equal(after.learner.policy().layers, before.learner.policy().layers)
    assert after.choices().tolist() == before.choices().tolist()


@pytest.mark.parametrize("name", ["tamer", "deep-tamer"])
def test_huge_presses_leave_the_policy_finite(name):
    policy = Agent(taught(unit=1e14, steps=50), name=name, rate=1.0).learn().learner.policy()
    assert all(np.isfinite(layer.weights).all() for layer in policy.layers)


def test_a_network_with_many_actions_hopes_most_for_those_that_no_press_was_about():
    shape, rng = Shape(2, 128), np.random.default_rng(0)
    desk, replay = Desk(shape), Replay(shape)
    for _ in range(400):
        desk.lesson.record(rng.normal(0, 0.1, 2), rng.integers(4))
        desk.lesson.press(rng.normal())
    replay.add(LessonInfo("l", Source("t", "c"), True), *desk.segments())
    policy = Agent(replay, model="deep").correct().learn(20).learner.policy()
    assert policy.samples[-1](policy.hidden(np.zeros(2, "f4"))).argmax() >= 4
    assert write_policy(policy).ByteSize() < 1.5 * 2**20
