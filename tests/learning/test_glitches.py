import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from basiltamer import fit
from basiltamer.learning.glitches import without_glitches
from tests.learning.test_learners import Agent, taught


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


def test_a_failed_sensor_does_not_wreck_a_linear_agent():
    replay = taught()
    replay.features[100:110] *= 1e9
    assert Agent(replay).correct().learn().accuracy() > 0.9
