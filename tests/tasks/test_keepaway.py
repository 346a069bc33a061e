from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from basiltamer_client.oracles.oracle import oracle_scores
from basiltamer_client.tasks import keepaway_field as field
from basiltamer_client.tasks.catalog import load_task
from basiltamer_client.tasks.core import play

TASK = load_task("keepaway")


def test_the_state_variables():
    state = field.describe(np.array([0, 3, 4j, 1 + 1j, -6, 0], complex))
    distances = [0, 3, 4, 2**0.5, 6, 3, 4, 2**0.5, 6, 5**0.5, 10**0.5]
    assert state == pytest.approx([*distances, 45, 45])


@settings(deadline=None)
@given(st.integers(0, 10**6))
def test_nobody_jumps_and_the_players_stay_in_order(seed):
    rng, lost = np.random.default_rng(seed), False
    places = field.kick_off(rng)
    while not lost:
        state, before = field.describe(places), places.copy()
        assert (state[[5, 7]] <= state[[6, 8]]).all()
        assert places[field.BALL] == places[0]
        cycles, after, lost = field.act(places, rng.integers(3), rng.random(field.DRAWS))
        assert abs(after - before)[: field.PLAYERS].max() <= 0.6 * cycles + 1e-9


@pytest.mark.parametrize("action", range(3))
def test_no_single_action_keeps_the_ball_half_as_long_as_the_oracle(action):
    always = np.mean(list(islice(play(TASK.start(0), lambda _: action), 50)))
    assert 2 * always < np.mean(oracle_scores("keepaway", TASK, None, 50, 0))


def test_the_picture_shows_the_choice():
    runs = [TASK.start(0) for _ in range(4)]
    for action in range(3):
        runs[action].step(action)
    assert len({run.render().tobytes() for run in runs}) == 4
