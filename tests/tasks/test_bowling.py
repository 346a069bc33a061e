import numpy as np
import pytest

from basiltamer_client.oracles.habits import Group
from basiltamer_client.oracles.oracle import make_crowd, oracle_scores
from basiltamer_client.tasks.bowling import FIRE, NOOP
from basiltamer_client.tasks.catalog import load_task
from tests.lessons import Desk


@pytest.fixture(scope="module")
def bowling():
    return load_task("bowling")


def test_some_feature_follows_the_ball_down_the_lane(bowling):
    run, seen = bowling.start(0), []
    for step in range(90):
        run.step(FIRE if step < 4 else NOOP)
        seen.append([run.emulator.getRAM()[30], *run.features()])
    rolling = np.array(seen[30:])
    rolling = rolling[:, rolling.std(0) > 1e-3]
    assert np.corrcoef(rolling.T)[0, 1:].max() > 0.999


@pytest.mark.parametrize("goal", ["corner", "centre"])
def test_each_routine_beats_the_human_reference(bowling, goal):
    assert oracle_scores("bowling", bowling, goal, 1, 0)[0] > 161


def test_an_oracle_presses_at_a_human_rate(bowling):
    [oracle], desk = make_crowd([Group()], "bowling", bowling, 0), Desk(bowling.shape)
    for _ in range(3000):
        desk.now = oracle.clock() + oracle.step_seconds
        oracle.watch(desk.lesson)
    assert 0.2 < desk.lesson.presses / oracle.clock() < 0.7
