"""The dissertation's algorithms, against its pseudo-code written out plainly."""

import itertools
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from basiltamer.learning.agent import estimate_sources, make_learner, make_replay
from basiltamer.learning.algorithms import ALGORITHMS, Algorithm
from basiltamer.learning.arrivals import Arrivals
from basiltamer.learning.feedback import Source
from basiltamer.learning.replay import LessonInfo
from basiltamer_client import InvalidInput
from basiltamer_client.sdk.shape import Shape
from tests.lessons import Desk

TABLE, ROWS = Shape(3, 2), Shape(2)
states, actions = st.integers(0, 2), st.integers(0, 1)


class Session:
    """A learner that follows lessons step by step."""

    def __init__(self, shape, **parts):
        self.algorithm = Algorithm.model_validate(parts).for_task(False)
        self.replay = make_replay(self.algorithm, shape)
        self.learner = make_learner(self.algorithm, self.replay, np.random.default_rng(0))
        self.desks = defaultdict(lambda: Desk(shape))

    def show(self, features, action=0, value=None, circumstance="c"):
        desk = self.desks[circumstance]
        desk.now += 1
        desk.lesson.record(np.eye(3)[features] if self.replay.shape.actions else [features], action)
        if value is not None:
            desk.lesson.press(value)
        return desk.lesson

    def learn(self):
        for name, desk in self.desks.items():
            for segment in desk.segments():
                self.replay.add(LessonInfo(name, Source("t", name), True), segment)
        while self.learner.step():
            pass
        return self.learner

    def correct(self):
        policy = self.learn().policy()
        estimate = estimate_sources(self.algorithm, self.replay, policy, None)
        self.learner.adopt(estimate)
        return estimate

    def weights(self):
        return self.learn().policy().layers[0].weights.ravel()


@given(st.lists(st.tuples(states, actions, st.floats(-5, 5)), max_size=15))
def test_basil_is_algorithms_1_and_2(history):
    session, table = Session(TABLE, name="basil"), np.zeros((3, 2))
    for seen in range(1, len(history) + 1):
        session.show(*history[seen - 1])
        for _ in range(3):
            mean = np.mean([f - table[s, a] for s, a, f in history[:seen]])
            for s, a, _ in history[:seen]:
                table[s, a] = np.mean([h[2] for h in history[:seen] if h[:2] == (s, a)]) - mean
        assert session.learn().values == pytest.approx(table, abs=1e-9)


def test_basil_with_an_offset_for_each_circumstance():
    session = Session(TABLE, name="basil", bias="circumstance")
    for action, circumstance in (
        [(0, "kind")] * 5 + [(1, "kind"), (0, "harsh")] + [(1, "harsh")] * 5
    ):
        session.show(0, action, action + {"kind": 9, "harsh": -9}[circumstance], circumstance)
    assert np.diff(session.learn().values[0]) == pytest.approx(1, abs=1e-4)


@given(st.lists(st.tuples(actions, st.sampled_from([2.0, None, -0.1])), max_size=15))
def test_sabl_holds_the_posterior_odds(history):
    session = Session(TABLE, name="sabl", withheld_positive=0.3, withheld_negative=0.9)
    likelihoods = np.ones(2)
    for (action, value), right in itertools.product(history, range(2)):
        approval = 0.8 if action == right else 0.2
        praise, blame = approval * 0.7, (1 - approval) * 0.1
        likelihoods[right] *= {2.0: praise, -0.1: blame, None: 1 - praise - blame}[value]
    for action, value in [*history, (0, None)]:  # The last step may yet draw a press.
        session.show(0, action, value)
    assert np.diff(session.learn().values[0]) == pytest.approx(np.diff(np.log(likelihoods)))


@pytest.mark.parametrize(
    ("heard", "silence_is_praise"), [((1.0, None), False), ((None, -1.0), True)]
)
def test_isabl_infers_what_silence_means(heard, silence_is_praise):
    """Action 0 is right in states 0 and 1. In state 2, only action 1 is tried, to no response."""
    session = Session(TABLE, name="isabl")
    for _, state, action in itertools.product(range(10), range(2), range(2)):
        session.show(state, action, heard[action])
    session.show(2, 1)
    session.show(0, 0)
    policy = session.learn().policy()
    assert [policy.greedy(row) for row in np.eye(3, dtype="f4")] == [0, 0, silence_is_praise]


ends = st.sampled_from([None, None, "terminated", "truncated"])


@given(st.lists(st.tuples(states, actions, st.floats(-1, 1), ends, st.integers(0, 7)), max_size=20))
def test_q_learning_however_the_lesson_is_cut(history):
    session, table = Session(TABLE, name="q-learning", discount=0.9), np.zeros((3, 2))
    for n, (state, action, reward, end, cuts) in enumerate(history):
        lesson = session.show(state, action, value=100.0)
        session.show(0, 0, circumstance="another").end_episode(truncated=True)
        for bit in 1, 2:
            if cuts & bit:
                session.learn()
            lesson.reward(reward / 2)
        if cuts & 4:
            session.learn()
        if end:
            lesson.end_episode(truncated=end == "truncated")
        if end == "terminated" or (not end and n + 1 < len(history)):
            ahead = 0 if end else 0.9 * table[history[n + 1][0]].max()
            table[state, action] += 0.1 * (reward + ahead - table[state, action])
    assert session.learn().values == pytest.approx(table)


@given(st.lists(st.tuples(st.sampled_from("ab"), st.booleans(), st.booleans()), max_size=25))
def test_each_press_and_each_silence_arrives_once(history):
    session = Session(ROWS, name="tamer")
    arrivals, taken = Arrivals(session.replay, silences=True), []
    for lesson, pressed, looked in [*history, ("a", True, True)]:
        session.show([0, 0], value=1.0 if pressed else None, circumstance=lesson)
        if looked:
            session.learn()
            taken += arrivals.take()
    log = session.replay.feedback()
    assert sorted(r.step for r in taken if r.value is None) == log.silent_steps.tolist()
    assert [r.step for r in taken if r.value] == log.windows.on_screen.tolist()


def withheld(noise=0.5, **parts):
    """A trainer with an offset of 1 keeps the lowest third of its ratings to itself."""
    rng, session = np.random.default_rng(0), Session(ROWS, **parts)
    rows = rng.normal(size=(200, 2)).astype("f4").astype(float)
    values = rows @ (1, -2) + 1 + noise * rng.normal(size=200)
    values[:-1][values[:-1] < 0] = np.nan
    for row, value in zip(rows, values, strict=True):
        session.show(row, value=None if np.isnan(value) else value)
    return session, rows, values


@pytest.mark.parametrize("silence", ["ignored", "zero", "average", "unbiased-average"])
def test_the_estimates_are_algorithms_4_and_9(silence):
    session, rows, values = withheld(name="basiltamer", silence=silence)
    values = np.nan_to_num(values) if silence == "zero" else values
    silent, weights = np.isnan(values), np.zeros(2)
    used = ~silent | (silence != "ignored")
    for _ in range(100):
        mean = np.mean((values - rows @ weights)[~silent])
        stand_in = (rows @ weights)[silent].sum() / max(silent.sum(), 1)
        stand_in -= mean * (silence != "unbiased-average")
        targets = np.where(silent, stand_in, values - mean)
        weights = np.linalg.lstsq(rows[used], targets[used])[0]
    estimate = session.correct()
    assert estimate.converged
    assert estimate.source_terms.offset == pytest.approx(mean, abs=1e-4)
    assert session.weights() == pytest.approx(weights, abs=1e-4)

    session.show([1, 0])
    session.show([0, 1])
    weights[0] += 0.01 * (stand_in - weights[0]) * (silence != "ignored")
    assert session.weights() == pytest.approx(weights, abs=1e-4)


def test_average_silence_stays_finite_where_its_em_diverges():
    session = Session(ROWS, name="average-silence")
    for first, value in [(1, None)] * 20 + [(3, 1.0), (3, 2.0)]:
        session.show([first, 0], value=value)
    assert not session.correct().converged
    assert np.abs(session.weights()).max() < 10


@pytest.mark.parametrize("noise", [0.0, 0.5, 1.0])
def test_adaptive_variance_slows_down_with_the_noise(noise):
    session = withheld(noise, name="adaptive-variance")[0]
    terms = session.correct().source_terms
    before = session.weights()[0]
    session.show([1, 0], value=float(before + terms.offset[0] + 100))
    assert terms.noise[0] == pytest.approx(noise, abs=0.15)
    assert session.weights()[0] - before == pytest.approx(np.exp(-2 * terms.noise[0] ** 2), 1e-4)


def test_a_table_refuses_features_that_are_not_one_hot():
    session = Session(TABLE, name="basil")
    session.desks["c"].lesson.record([0.5, 0.2, 0], 0)
    session.desks["c"].lesson.press(1)
    with pytest.raises(InvalidInput, match="one-hot"):
        session.learn()


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"name": "basil", "model": "deep"}, "a table needs"),
        ({"name": "sabl", "bias": "global"}, 'needs bias = "none"'),
        ({"name": "tamer", "beta": 1.0}, "beta needs"),
        ({"name": "deep-tamer", "silence": "zero"}, "silence must be ignored"),
        ({"name": "isabl", "withheld_positive": 0.5}, 'need silence = "stated"'),
        ({"name": "tamer", "silence": "average"}, "needs a bias"),
        ({"name": "tamer", "reward": "q-learning"}, 'needs presses = "ignored"'),
    ],
)
def test_parts_that_do_not_fit_are_refused(parts, message):
    with pytest.raises(ValidationError, match=message):
        Algorithm.model_validate(parts)


@pytest.mark.parametrize("name", ALGORITHMS)
def test_a_row_survives_being_stored(name):
    algorithm = Algorithm.model_validate(name)
    assert Algorithm.model_validate(algorithm.model_dump()) == algorithm
