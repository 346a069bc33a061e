"""Experience, and the learners from reward."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from basiltamer.learning import rewards
from basiltamer.learning.agent import make_learner, make_replay
from basiltamer.learning.algorithms import Algorithm
from basiltamer.learning.choices import Choices
from basiltamer.learning.feedback import Source
from basiltamer.learning.replay import LessonInfo
from basiltamer.learning.rewards import Experience, Steps
from basiltamer_client import InvalidInput, Policy
from basiltamer_client.sdk.policy_wire import read_policy, write_policy
from basiltamer_client.sdk.shape import Shape
from tests.lessons import Desk

LEARNERS = ["cross-entropy", "policy-gradient", "sarsa-lambda"]


def info(key="l", run=""):
    return LessonInfo(key, Source(key, "c"), True, run)


class Ear:
    stretch_steps = 3

    def __init__(self):
        self.heard, self.experience = [], Experience(Shape(1))
        self.experience.listener = self

    def learn(self, stretch):
        steps, following, terminated, episode = stretch
        rows = (
            steps.features,
            steps.rejected,
            steps.rewards,
            following.features if following else [],
        )
        told = [np.ravel(column).tolist() for column in rows]
        self.heard.append((*told, terminated, episode and episode.score))


def segments(episodes, cuts=()):
    """Step n takes the row [n], leaves [-n] and earns n. An episode is (length, truncated)."""
    desk, taken = Desk(Shape(1), Policy(Policy.linear([1]).layers, wants_candidates=True)), []
    calls = itertools.count()

    def perhaps_cut():
        if next(calls) in cuts:
            taken.extend(desk.segments())

    for length, truncated in episodes:
        for _ in range(length):
            desk.now += 1
            desk.lesson.act([[desk.now], [-desk.now]])
            perhaps_cut()
            desk.lesson.reward(desk.now)
            perhaps_cut()
        if truncated is not None:
            desk.lesson.end_episode(truncated=truncated)
    return taken + desk.segments()


@given(st.sets(st.integers(0, 30)))
def test_stretches_are_the_same_however_the_segments_were_cut(cuts):
    ear = Ear()
    for segment in segments([(4, False), (1, True), (4, True), (3, None)], cuts):
        ear.experience.add(info(), segment)
    assert ear.heard == [
        ([1, 2, 3], [-1, -2, -3], [1, 2, 3], [4], False, None),
        ([4], [-4], [4], [], True, 10),
        ([5], [-5], [5], [], False, None),  # Broken off, so it has no score.
        ([6, 7, 8], [-6, -7, -8], [6, 7, 8], [9], False, None),
        ([9], [-9], [9], [], False, 30),
    ]


@pytest.mark.parametrize(("runs", "times"), [("aaa", 1), ("abc", 3), (["", "", ""], 3)])
def test_an_episode_counts_once_however_many_watch_its_run(runs, times):
    ear = Ear()
    for key, run in zip("xyz", runs, strict=True):
        ear.experience.add(info(key, run), *segments([(2, False)]))
    assert len(ear.heard) == times


def test_abandoned_episodes_make_room(monkeypatch):
    monkeypatch.setattr(rewards, "_MOST_OPEN_BYTES", 100)
    ear, (start, end) = Ear(), segments([(3, False)], cuts={3})
    for key in range(50):
        ear.experience.add(info(str(key)), start)
    for key in "0", "49":
        ear.experience.add(info(key), end)
    assert [stretch[0] for stretch in ear.heard] == [[3], [1, 2, 3]]


@pytest.mark.parametrize("shape", [Shape(4), Shape(2, 3)])
def test_choices_give_away_the_softmax_that_made_them(shape):
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(shape.features, shape.outputs))
    desk = Desk(shape, Policy(Policy.linear(weights).layers, wants_candidates=True, temperature=1))
    for desk.now in range(1500):
        desk.lesson.act(rng.normal(size=2 if shape.actions else (5, 4)))
    choices = Choices(Steps.join([Steps.of(s, shape) for s in desk.segments()]), shape)
    zeros = np.zeros(choices.rows.shape[1])
    explained = choices.rows @ choices.explain(zeros, zeros + 10, zeros, 1e-3).weights
    true = choices.centred(choices.values(desk.policy))
    assert np.abs(choices.centred(explained) - true).mean() < 0.1 < np.abs(true).mean() / 3


class Agent:
    """Each of five steps shows x. Action 1 earns x, and action 0 nothing."""

    def __init__(self, shape=None, **parts):
        self.shape, self.rng = shape or Shape(1, 2), np.random.default_rng(0)
        self.algorithm = Algorithm.model_validate(parts).for_task(False)
        self.replay, self.log = make_replay(self.algorithm, self.shape), []
        self.learner = make_learner(self.algorithm, self.replay, np.random.default_rng(0))
        self.desk = Desk(self.shape, self.learner.policy())

    def play(self, episodes, size=1.0):
        desk = self.desk
        for _ in range(episodes):
            for x in self.rng.permutation(np.linspace(-size, size, 5)):
                desk.now += 1
                earned = x * desk.lesson.act([x] if self.shape.actions else [[0], [x]])
                desk.lesson.reward(earned)
                desk.lesson.press(earned)
            desk.lesson.end_episode()
            self.read(desk.segments())
            desk.policy = read_policy(write_policy(self.learner.policy()))
        return desk.policy

    def read(self, segments):
        for segment in segments:
            self.replay.add(info(), segment)
            self.log.append(segment)
        while self.learner.step():
            pass


@pytest.mark.parametrize("shape", [Shape(1, 2), Shape(1)])
@pytest.mark.parametrize("name", LEARNERS)
def test_each_learns_and_the_log_alone_gives_the_same_policy(name, shape):
    parts = {"name": name, "batch": 10, "discount": 0.0, "elite": 0.3}
    parts |= {"epsilon": 0.3} if name == "sarsa-lambda" else {}
    live, rebuilt = Agent(shape, **parts), Agent(shape, **parts)
    policy = live.play(100)
    for x in -0.8, 0.8:
        assert policy.greedy(np.float32([x] if shape.actions else [[0], [x]])) == (x > 0)
    rebuilt.read(live.log)
    assert write_policy(rebuilt.learner.policy()) == write_policy(policy)


@pytest.mark.parametrize("name", LEARNERS)
def test_a_learner_made_anew_on_a_replay_that_forgot_keeps_what_reward_taught(name):
    agent = Agent(name=f"arl-{name}", human="tamer", batch=5)
    policy = agent.play(12)
    agent.replay.forget(100)
    learner = make_learner(agent.algorithm, agent.replay, agent.rng)
    learner.resume(policy)
    again = learner.policy()
    assert again.guide.weight == pytest.approx(policy.guide.weight)
    assert again.values(np.float32([0.5])) == pytest.approx(policy.values(np.float32([0.5])), 1e-4)


@settings(max_examples=25, deadline=None)
@given(st.sampled_from(LEARNERS), st.sampled_from([0.0, 1e-30, 1e-9, 1e7, 1e15]), st.booleans())
def test_any_size_of_features_and_rewards_gives_a_finite_policy(name, size, candidates):
    agent = Agent(Shape(1, None if candidates else 2), name=name, batch=3)
    assert np.isfinite(agent.play(10, size).values(np.float32([[1.0]]))).all()


def test_a_search_refuses_too_many_weights():
    with pytest.raises(InvalidInput, match="cannot search the 2,000 weights"):
        Agent(Shape(1000, 2), name="cross-entropy")
