import numpy as np
import pytest

from basiltamer.learning.algorithms import Algorithm
from basiltamer.learning.attribution import Attribution
from basiltamer.learning.credit import credit, gamma
from basiltamer.learning.crowd import Corrected
from basiltamer.learning.deep_losses import Losses
from basiltamer.learning.deep_targets import Targets
from basiltamer.learning.feedback import Source
from basiltamer.learning.replay import LessonInfo, Replay, View
from basiltamer_client.sdk.shape import Shape
from tests.lessons import Desk

SHAPE, STEPS = Shape(2, 3), 8000


def lesson(features, actions, rated, values, rng):
    """The rated steps draw late presses. Returns the replay, and its presses as they came."""
    desk, replay = Desk(SHAPE), Replay(SHAPE)
    due = np.flatnonzero(rated) / 20 + rng.gamma(2, 0.28, rated.sum())
    coming = sorted(zip(due, values[rated], strict=True), reverse=True)
    for step, (row, action) in enumerate(zip(features, actions, strict=True)):
        desk.now = step / 20
        desk.lesson.record(row, int(action))
        while coming and coming[-1][0] <= desk.now:
            desk.lesson.press(coming.pop()[1])
    for segment in desk.segments():
        replay.add(LessonInfo("l", Source("t", "c"), False), segment)
    ones, windows = np.ones(replay.presses), replay.feedback(View(attentive=True)).windows
    return replay, Corrected(replay.values, ones, ones, credit(windows, gamma))


def suspects(replay, corrected, values, rng, fitted=True):
    """(presses, 20) steps by attribution, and as many by credit alone."""
    targets, presses = Targets(), np.arange(replay.presses)
    targets.extend(corrected)
    attribution = Attribution(replay, values, rng)
    if fitted:
        attribution.catch_up(targets)
    timed = targets.one_entry(presses[:, None], rng.random((len(presses), 20)))
    return replay.windows.steps[[attribution.draw(targets, presses, 20), timed]]


def nothing(_, actions):
    return np.zeros(len(actions))


def brief_actions(rng):
    features, actions = rng.normal(size=(STEPS, 2)), rng.choice(3, STEPS, p=[0.9, 0.05, 0.05])
    rated = (actions == 1) & (features[:, 0] > 0)
    return rated, lesson(features, actions, rated, np.ones(STEPS), rng)


@pytest.mark.parametrize("seed", range(2))
def test_credit_gathers_on_the_action_and_the_place_that_draw_presses(seed):
    rng = np.random.default_rng(seed)
    rated, taught = brief_actions(rng)
    attributed, timed = rated[suspects(*taught, nothing, rng)].mean((1, 2))
    assert attributed > 1.5 * timed


def test_with_nothing_learned_steps_are_drawn_about_as_credit_has_it():
    rng = np.random.default_rng(0)
    rated, taught = brief_actions(rng)
    attributed, timed = rated[suspects(*taught, nothing, rng, fitted=False)].mean((1, 2))
    assert attributed == pytest.approx(timed, abs=0.05)


def test_among_steps_of_one_action_blame_goes_to_the_step_that_is_thought_bad():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(STEPS, 2))
    values = np.where(features[:, 0] > 1, -2.0, 0.5)
    replay, corrected = lesson(features, np.zeros(STEPS), rng.random(STEPS) < 0.03, values, rng)
    steps = suspects(replay, corrected, lambda x, _: np.where(x[:, 0] > 1, -2.0, 0.5), rng)
    attributed, timed = (values[steps[:, replay.values < 0]] < 0).mean((1, 2))
    assert attributed > 3 * timed


def test_a_step_that_changed_nothing_gets_no_floor():
    rng = np.random.default_rng(0)
    moves = rng.random(STEPS) < 0.5
    features = np.repeat(np.append(0, moves[:-1]).cumsum()[:, None] / 1000, 2, 1)
    replay, corrected = lesson(features, moves, rng.random(STEPS) < 0.03, np.ones(STEPS), rng)
    losses = Losses(Algorithm().for_task(deep=True), replay, nothing, rng)
    losses.extend(corrected)
    steps, batch = losses.batch(np.arange(replay.presses))
    floored = steps[batch.shares.size :][: len(batch.costs)]
    assert (batch.floor_weights > 0).tolist() == moves[floored].tolist()
