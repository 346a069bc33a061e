from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from basiltamer_client.sdk.chooser import Chooser
from basiltamer_client.sdk.policy import Combination, Guide, Origin, Policy
from basiltamer_client.sdk.policy_wire import read_policy, write_policy
from basiltamer_client.sdk.shape import Shape
from tests.lessons import Desk

ONE = np.float32([1])


def guided(own, human, **guide):
    return replace(Policy.linear([own]), guide=Guide(Policy.linear([human]), **guide))


@pytest.mark.parametrize(
    ("combination", "values"),
    [(Combination.LINEAR, [-3.25, 1.25, 3]), (Combination.EXPONENTIAL, [2 * 0.5, 6 * 1.5, 8])],
)
def test_equation_3_comes_through_the_wire(combination, values):
    guide = {"weight": 0.5, "scale": 0.25, "unit": 2.0, "combination": combination}
    policy = guided([-4.25, -0.25, 1.75], [4, 6, 5], **guide)
    assert read_policy(write_policy(policy)).values(ONE) == pytest.approx(values)


@given(st.integers(0, 10**6), st.sampled_from(Combination), st.sampled_from([0, 0.3, 1]))
def test_folding_changes_no_value(seed, combination, weight):
    own, human = np.random.default_rng(seed).normal(size=(2, 4))
    policy = guided(own, human, weight=weight, scale=2, combination=combination)
    assert policy.folded.values(ONE) == pytest.approx(policy.values(ONE), abs=1e-5)


def actions_by_episode(policy, episodes=200):
    """A new version of the policy arrives at every step."""
    desk, seen = Desk(Shape(1, 2)), []
    for _ in range(episodes):
        seen.append(set())
        for _ in range(3):
            desk.policy = replace(policy)
            seen[-1].add(desk.lesson.act(ONE))
        desk.lesson.end_episode()
    return seen


def test_drawn_weights_and_trials_last_an_episode():
    searching = replace(Policy.linear([[0, 0]]), spread=Policy.linear([[1, 1]]).layers[0])
    trying = guided([1, 0], [0, 5], scale=1, trial_share=0.25)
    for policy, share in (searching, 0.5), (trying, 0.25):
        seen = actions_by_episode(policy)
        assert all(len(actions) == 1 for actions in seen)
        assert seen.count({1}) / len(seen) == pytest.approx(share, abs=0.1)


def test_a_softmax_keeps_to_the_mask_and_says_when_it_explored():
    chooser = Chooser(np.random.default_rng(0))
    policy = replace(Policy.linear([[1000, 0, 2 * np.log(3)]]), temperature=2)
    chosen = [chooser.choose(policy, ONE, np.arange(3) > 0, True) for _ in range(1000)]
    assert set(chosen) == {(1, Origin.EXPLORED), (2, Origin.GREEDY)}
    assert chosen.count((2, Origin.GREEDY)) == pytest.approx(750, abs=50)
