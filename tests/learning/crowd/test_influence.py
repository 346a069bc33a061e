from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from basiltamer.learning.crowd import fit_crowd, posterior
from basiltamer.learning.crowd.influence import bound
from basiltamer.learning.feedback import Source
from tests.learning.crowd.crowds import cosine, joined, presses, select, simulate


def with_dissenter(seed, agreement, identities=1):
    """Twenty trainers, after a noise-free one with another goal and two thirds of the presses."""
    crowd, rng = simulate(seed, sources=20, each=50, width=21), np.random.default_rng([seed, 1])
    other = rng.normal(size=21)
    other -= (other @ crowd.weights) * crowd.weights
    goal = agreement * crowd.weights + np.sqrt(1 - agreement**2) * other / np.linalg.norm(other)
    rows, honest = rng.normal(size=(2000, 21)), crowd.feedback
    feedback = presses(
        np.vstack([rows, honest.rows]),
        np.append(rows @ goal, honest.values),
        np.append(np.arange(2000) % identities, honest.press_sources + identities),
        [Source("eve", f"room {n}") for n in range(identities)] + honest.sources,
    )
    return feedback, crowd.weights


@pytest.mark.parametrize("agreement", [-0.7, 0, 0.5, 0.8])
@pytest.mark.parametrize("identities", [1, 8])
def test_one_trainer_cannot_capture_the_agent(agreement, identities):
    feedback, goal = with_dissenter(0, agreement, identities)
    assert cosine(fit_crowd(feedback).weights, goal) > 0.97


@pytest.mark.parametrize("agreement", [-0.7, 0, 0.8])
def test_a_crowd_takes_the_agent_back_from_a_trainer_who_came_first(agreement):
    feedback, goal = with_dissenter(1, agreement)
    estimate = None
    for seen in range(2000, 3001, 250):
        estimate = fit_crowd(select(feedback, slice(seen)), estimate)
    assert cosine(estimate.weights, goal) > 0.96


def test_a_flood_of_fresh_presses_is_bounded_too():
    feedback, goal = with_dissenter(2, 0)
    estimate = fit_crowd(select(feedback, slice(2000, None)))
    assert cosine(posterior(estimate, select(feedback, slice(2000)))[0], goal) > 0.95


@pytest.mark.parametrize("honest", [1, 2])
@pytest.mark.parametrize(("size", "noise"), [(8, 0.2), (1, 0.005)])
def test_random_presses_that_are_precise_or_of_large_rows_do_no_harm(honest, size, noise):
    crowd = simulate(4, honest, each=100, width=4, noise=0.5)
    before, feedback = fit_crowd(crowd.feedback), joined(crowd, 4, 275 * honest, size, noise)
    for start in None, before:
        assert fit_crowd(feedback, start).weights == pytest.approx(before.weights, abs=0.06)


def test_an_honest_trainer_whose_rows_are_large_is_heard():
    crowd = simulate(4, 1, each=100, width=4, noise=0.5)
    alone = fit_crowd(crowd.feedback)
    both = fit_crowd(joined(crowd, 4, 275, size=8, noise=0.5, gain=1))
    assert both.source_terms.gain == pytest.approx([1, 1], abs=0.15)
    assert cosine(both.weights, crowd.weights) > cosine(alone.weights, crowd.weights)


def test_large_rows_buy_a_dissenter_no_greater_say():
    crowd = simulate(4, 2, each=100, width=4, noise=0.5)
    other = replace(crowd, weights=crowd.weights[[1, 0, 3, 2]] * [1, -1, 1, -1])
    assert cosine(fit_crowd(joined(other, 4, 2500, size=8, gain=1)).weights, crowd.weights) > 0.97


def test_passers_by_do_not_hold_back_the_one_trainer_who_stayed():
    crowd = simulate(3, sources=5, each=3000, width=21)
    who = crowd.feedback.press_sources
    together = fit_crowd(select(crowd.feedback, (who == 0) | (np.arange(len(who)) < 15)))
    alone = fit_crowd(select(replace(crowd.feedback), who == 0))
    assert 1 - cosine(together.weights, crowd.weights) < 1.5 * (
        1 - cosine(alone.weights, crowd.weights)
    )


@given(st.lists(st.floats(1e3, 1e12), min_size=5, max_size=40))
def test_among_five_well_informed_trainers_none_holds_more_than_a_fifth(information):
    held = bound(np.array(information), freedom=21) * information
    assert held.max() <= 0.2 * held.sum() * (1 + 1e-9)


@given(st.floats(0, 1e12))
def test_a_lone_trainer_is_not_bounded(information):
    assert bound(np.array([information]), freedom=21) == pytest.approx([1])
