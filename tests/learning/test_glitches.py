import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from basiltamer import fit
from basiltamer.learning.feedback import Source
from basiltamer.learning.glitches import without_glitches
from basiltamer.learning.replay import LessonInfo, Replay
from tests.learning.test_learners import SHAPE, Agent
from tests.lessons import Desk


@given(st.integers(0, 10**6))
def test_honest_features_in_any_units_are_left_alone(seed):
    rng = np.random.default_rng(seed)
    rare, skewed = rng.random(500) < 0.01, rng.lognormal(size=500)
    columns = [
        1e6 + rng.normal(size=500),
        1e-6 * rng.normal(size=500),
        900 * rare,
        skewed,
        0 * skewed,
    ]
    assert without_glitches(np.column_stack(columns))[1] == 0


def test_a_sentinel_in_a_table_does_not_change_its_fit_and_gets_a_note():
    rng = np.random.default_rng(0)
    x1, x2 = rng.normal(size=(2, 400))
    table = {"trainer": np.arange(400) % 8, "value": 2 * x1 - x2 + rng.normal(0, 0.3, 400)}
    x1[[7, 90]] = -999_999
    fitted = fit(table | {"x1": x1, "x2": x2})
    assert fitted.weights == pytest.approx([2, -1], abs=0.15)
    assert "2 features" in fitted.notes[0]


def teach(replay, trainer, steps, size=1.0, seed=0):
    """Action 1 is right where x[0] > 0. Features of any other size come with random presses."""
    rng, desk = np.random.default_rng([seed, len(replay.timelines)]), Desk(SHAPE)
    features, actions = rng.normal(size=(steps, 2)), rng.integers(2, size=steps)
    values = features[:, 0] * (2 * actions - 1) * (size == 1) + rng.normal(0, 0.2, steps)
    desk.lesson.record_many(np.arange(steps), features * size, actions, values)
    for segment in desk.segments():
        replay.add(LessonInfo(str(len(replay.timelines)), Source(trainer, "c"), True), segment)
    return features.astype("f4")


def test_a_failed_sensor_does_not_wreck_a_linear_agent():
    replay = Replay(SHAPE)
    for size, steps in (1, 100), (1e9, 10), (1, 200):
        teach(replay, "t", steps, size)
    assert Agent(replay).correct().learn().accuracy() > 0.9


@pytest.mark.parametrize("size", [1e-9, 9, 20, 1e14])
@pytest.mark.parametrize("others", [1, 4])
def test_one_client_cannot_wreck_the_agent_even_with_most_of_the_steps(size, others):
    replay = Replay(SHAPE)
    honest = np.vstack([teach(replay, str(n), 200) for n in range(others)])
    agent = Agent(replay).correct().learn()
    teach(replay, "hostile", 5000, size)
    assert agent.learn().accuracy() > 0.9, "between estimates"
    assert agent.correct().learn().accuracy() > 0.9
    np.testing.assert_array_equal(replay.features[: len(honest)], honest)


def test_a_network_never_sees_absurd_features():
    replay = Replay(SHAPE)
    teach(replay, "honest", 300)
    agent = Agent(replay, model="deep").correct().learn(200)
    teach(replay, "hostile", 300, 1e14)
    assert agent.learn(200).correct().learn(200).accuracy() > 0.85
    assert np.abs(replay.features).max() < 10
    assert not replay.retractions


def test_what_came_first_is_judged_again_once_others_show_what_is_usual():
    replay = Replay(SHAPE)
    teach(replay, "hostile", 500, 1e9)
    assert replay.features.max() > 1e9
    teach(replay, "honest", 100)
    assert np.abs(replay.features).max() < 10
    assert replay.retractions == 1


def test_what_looked_absurd_comes_back_once_it_is_usual():
    replay = Replay(SHAPE)
    teach(replay, "t", 500)
    grown = teach(replay, "t", 10, 1e3)
    assert np.abs(replay.features).max() < 200
    teach(replay, "t", 500, 1e3)
    np.testing.assert_allclose(replay.features[500:510], grown * 1e3, rtol=1e-6)
