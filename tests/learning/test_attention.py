import numpy as np
import pytest

from basiltamer.learning.attention import Attention
from basiltamer.learning.feedback import Source
from basiltamer.learning.replay import LessonInfo, Replay
from basiltamer_client.sdk.shape import Shape
from tests.learning.test_learners import Agent
from tests.lessons import Desk

SHAPE = Shape(2, 3)


def watched(delays, steps, utility, draws_press=lambda action, rng: action):
    """Action 1 is taken now and then, in place of 0, and each time draws a late press."""
    replay, rng = Replay(SHAPE), np.random.default_rng(0)
    for n, delay in enumerate(delays):
        desk, coming = Desk(SHAPE), []
        for step in range(steps):
            desk.now, features, action = step / 20, rng.normal(size=2), int(rng.random() < 0.04)
            desk.lesson.record(features, action)
            if draws_press(action, rng):
                coming.append((desk.now + rng.gamma(6, delay / 6), utility(features)))
            for press in sorted(press for press in coming if press[0] <= desk.now):
                desk.lesson.press(press[1])
                coming.remove(press)
        for segment in desk.segments():
            replay.add(LessonInfo(str(n), Source(str(n), "c"), False), segment)
    return replay


def test_how_steps_are_cut_into_segments_changes_no_attention():
    rng = np.random.default_rng(0)
    actions, times, cut = rng.integers(3, size=200), np.cumsum(rng.random(200) / 10), Attention()
    parts = [cut.watch(actions[n : n + 7], times[n : n + 7]) for n in range(0, 200, 7)]
    np.testing.assert_allclose(np.concatenate(parts), Attention().watch(actions, times))


def test_a_held_action_fades_and_is_fresh_again_after_a_while():
    noticed = Attention().watch(np.array([1] * 20 + [0] * 80 + [1]), np.arange(101) / 20)
    assert noticed[0] > 10 * noticed[19]
    assert noticed[100] == pytest.approx(noticed[0], rel=0.05)


def test_a_network_learns_each_reaction_time_from_when_presses_come():
    agent = Agent(watched([0.4, 1.3], 20_000, lambda x: x[0]), model="deep").correct()
    assert agent.estimate.source_terms.delay == pytest.approx([0.4, 1.3], rel=0.25)


def test_presses_that_follow_no_action_do_not_drive_reaction_times_to_the_longest():
    replay = watched([0.7], 40_000, lambda x: x[0], lambda _, rng: rng.random() < 0.04)
    [delay] = Agent(replay, model="deep").correct().estimate.source_terms.delay
    assert 0.7 / 2 < delay < 0.7 * 2


def test_a_late_press_teaches_the_value_of_the_brief_action_that_drew_it():
    agent = Agent(watched([0.7], 8000, lambda x: x[0]), model="deep", replay_every=40)
    policy = agent.correct().learn().learner.policy()
    brief = [policy.values(np.array([x, 0], "f4"))[1] for x in (1, -1)]
    assert brief[0] - brief[1] > 1


def test_an_unrated_action_loses_only_where_trainers_also_praise():
    def unrated(shift):
        agent = Agent(watched([0.7], 8000, lambda x: x[0] + shift), model="deep", replay_every=100)
        policy = agent.correct().learn().learner.policy()
        values = policy.layers[-1](policy.hidden(np.random.default_rng(0).normal(size=(500, 2))))
        return np.mean(values[:, 2] - values[:, :2].mean(1))

    assert unrated(0) < unrated(-10) - 0.05
