"""The weight on human feedback, and what it does for a reward learner."""

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.stats import gamma

from basiltamer.analysis.classroom import Classroom
from basiltamer.learning import credit
from basiltamer.learning.algorithms import Algorithm
from basiltamer.learning.arl import Weigher
from basiltamer.learning.policy_search import PolicyGradient
from basiltamer.learning.rewards import Episode, Steps, Stretch
from basiltamer_client import Policy
from basiltamer_client.oracles.habits import Group
from basiltamer_client.sdk.shape import Shape
from basiltamer_client.tasks.catalog import load_task
from basiltamer_client.tasks.core import greedy_scores

LIKES_THE_LAST = Policy.linear([[0, 1, 2]])


def weight(episodes, model=LIKES_THE_LAST, **parts):
    """After episodes of (score, actions)."""
    algorithm, shape = Algorithm(name="arl-policy-gradient", **parts), Shape(1, 3)
    learner = PolicyGradient(algorithm, shape, np.random.default_rng(0))
    weigher = Weigher(algorithm, shape, learner)
    for score, actions in episodes:
        zeros, rows = np.zeros(len(actions), int), np.ones((len(actions), 1), "f4")
        steps = Steps(rows, np.array(actions), zeros, zeros, rows[:0])
        weigher.learn(Stretch(steps, None, True, Episode(score, steps)))
    return weigher.guide(model, learner.policy()).weight


EPISODES = [(-10, [0]), (-7, [2, 2]), (-9, [2, 1, 1, 1]), (-8, [2, 2, 2, 0])]
"""Their performances are 0, 3, 1 and 2, and their matches -1, 1, 1/4 and 1/2."""


def test_equation_4_weighs_the_best_episodes_matches_by_their_performance():
    assert weight(EPISODES) == pytest.approx((3 * 1 + 1 / 4 + 2 / 2) / 6)
    assert weight(EPISODES, best_episodes=2) == pytest.approx((3 * 1 + 2 / 2) / 5)


def test_equation_5_moves_from_the_last_weight_to_the_newest_match():
    third = (3 * 1 + 1 / 4) / (3 + 1)
    assert weight(EPISODES, weighting="incremental") == pytest.approx((third + 2 / 2) / (1 + 2))


@pytest.mark.parametrize("weighting", ["bootstrapped", "incremental"])
def test_people_decide_until_reward_tells_episodes_apart(weighting):
    assert weight([(-200, [0]), (-200, [1])], weighting=weighting) == 1


def test_an_annealed_weight_falls_whatever_happens():
    assert weight(EPISODES, weighting="annealed", annealing=0.5) == 0.5**4


@pytest.mark.parametrize("model", [[[2, 1, 0]], [[1, 1, 1]]])
def test_a_model_that_is_upside_down_or_blank_gets_no_weight(model):
    assert weight(EPISODES, Policy.linear(model)) == 0


def test_gamma_credit_is_that_distribution():
    ages = np.float32([0, 0.1, 0.5, 2, np.inf])
    assert credit.gamma(ages) == pytest.approx(gamma(2, scale=0.28).cdf(ages), abs=1e-6)


def taught(task_name, episodes, algorithm, seed, **group):
    task, crowd = load_task(task_name), [Group(trainers=4, presses_per_episode=2, **group)]
    room = Classroom(task_name, task, Algorithm.model_validate(algorithm), crowd, seed)
    for _ in range(episodes):
        room.teach_episode(meanwhile=False)
    return room.policy, np.mean(greedy_scores(task, room.policy, 5, seed))


def test_sparse_biased_feedback_gives_policy_gradient_a_head_start():
    alone, helped = (
        np.median([taught("tetris", 12, name, seed, offset=5.0, noise=1.0)[1] for seed in range(3)])
        for name in ("policy-gradient", "arl-policy-gradient")
    )
    assert helped > max(3 * alone, 30)


def test_trainers_who_are_all_wrong_lose_their_weight():
    right, wrong = (
        taught("keepaway", 70, {"name": "arl-sarsa-lambda", "epsilon": 0.05}, 0, gain=gain)[0]
        for gain in (1.0, -1.0)
    )
    assert wrong.guide.weight < 0.1 < 0.3 < right.guide.weight


@pytest.mark.parametrize("human", ["basil", "isabl", "zero-silence", "deep-basiltamer"])
def test_any_feedback_model_can_be_the_guide(human):
    parts = {"name": "arl-sarsa-lambda", "human": human, "estimate_every": 5}
    room = Classroom("gridworld", load_task("gridworld"), Algorithm(**parts), [Group()], 0)
    for _ in range(3):
        room.teach_episode(meanwhile=False)
    assert room.policy.guide.scale > 0


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"name": "sarsa-lambda", "human": "tamer"}, "begins with arl-"),
        ({"name": "arl-sarsa-lambda", "human": "q-learning"}, "human must be one of"),
        ({"name": "cross-entropy", "epsilon": 0.1}, "takes no epsilon"),
        ({"name": "sarsa-lambda", "reward": "ignored"}, "cannot both"),
    ],
)
def test_parts_that_do_not_fit_are_refused(parts, message):
    with pytest.raises(ValidationError, match=message):
        Algorithm.model_validate(parts)
