"""Trainers who press a few times an episode, and the quick way through the steps between."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from basiltamer.learning.rewards import Steps
from basiltamer_client import Policy
from basiltamer_client.oracles.habits import Group, Habits
from basiltamer_client.oracles.judge import Verdict
from basiltamer_client.oracles.oracle import make_crowd
from basiltamer_client.oracles.quick import QuickLesson
from basiltamer_client.oracles.sparsity import Sparsity
from basiltamer_client.oracles.tetris import GOALS
from basiltamer_client.tasks.catalog import load_task
from basiltamer_client.tasks.core import greedy_scores, play
from tests.lessons import Desk

TETRIS = load_task("tetris")
PLAYER = Policy.linear(np.round(GOALS["lines"] * 256) / 4)
"""Its sums are exact, in whatever order they are taken."""


@pytest.mark.parametrize("length", [10, 300])
def test_about_two_presses_an_episode_and_five_at_most(length):
    sparsity, counts = Sparsity(2, np.random.default_rng(0)), []
    for _ in range(300):
        counts.append(sum(sparsity.watch() for _ in range(length)))
        sparsity.end_episode()
    assert (np.mean(counts), max(counts)) == (pytest.approx(2, abs=0.25), 5)


@pytest.mark.parametrize(("group", "agreement"), [({"wrong": 0.2}, 0.6), ({"shuffled": True}, 0)])
def test_wrong_and_shuffled_presses(group, agreement):
    rng = np.random.default_rng(0)
    habits, utilities = Habits(Group(**group), 0, rng), rng.normal(size=3000)
    values = [habits.react(Verdict(utility), 0)[0][1] for utility in utilities]
    assert np.corrcoef(utilities, values)[0, 1] == pytest.approx(agreement, abs=0.06)
    assert np.std(values) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("delay", [0.0, 1.5])
@pytest.mark.parametrize("temperature", [0.0, 10.0])
def test_a_quick_lesson_records_what_a_plain_one_does(temperature, delay):
    def record(quick):
        [oracle] = make_crowd([Group(presses_per_episode=3, delay=delay)], "tetris", TETRIS, 0)
        desk = Desk(TETRIS.shape, replace(PLAYER, wants_candidates=True, temperature=temperature))
        lesson = QuickLesson(TETRIS.shape, desk, oracle.clock, np.random.default_rng(0))
        for _ in range(3):
            if quick:
                oracle.watch_episode(lesson)
            while not quick and not oracle.watch(lesson):
                pass
        segments = list(iter(lesson.take, None))
        names = "step_times actions press_times press_values reward_steps rewards terminated_steps"
        columns = [np.concatenate([getattr(s, n) for s in segments]) for n in names.split()]
        return [*columns, *Steps.join([Steps.of(s, TETRIS.shape) for s in segments])]

    np.testing.assert_equal(record(True), record(False))


def test_quick_games_score_what_plain_ones_do():
    plain = list(islice(play(TETRIS.start(0), PLAYER.greedy), 5))
    assert greedy_scores(TETRIS, PLAYER, 5, 0) == plain
