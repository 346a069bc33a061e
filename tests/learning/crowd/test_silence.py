from dataclasses import replace

import numpy as np
import pytest

from basiltamer.learning.crowd import fit_crowd
from tests.learning.crowd.crowds import cosine, select, simulate, withhold


def error_ratio(is_silent, seeds=10, **terms):
    """The error with the silences over the error without them."""
    errors = np.zeros(2)
    for seed in range(seeds):
        crowd = simulate(seed, **{"sources": 1, "each": 800, "width": 10, "offset": 0} | terms)
        silent = is_silent(crowd.feedback, np.random.default_rng([seed, 1]))
        for n, told in enumerate(
            [withhold(crowd.feedback, silent), select(crowd.feedback, ~silent)]
        ):
            errors[n] += 1 - cosine(fit_crowd(told).weights, crowd.weights)
    return errors[0] / errors[1]


@pytest.mark.parametrize("side", [-1, 1])
def test_withheld_praise_or_blame_is_heard(side):
    assert error_ratio(lambda feedback, _: side * feedback.values > 0) < 0.6


def test_a_crowd_may_withhold_on_both_sides():
    def is_silent(feedback, _):
        return np.where(feedback.press_sources % 2, 1, -1) * feedback.values > 0

    assert error_ratio(is_silent, sources=8, each=150) < 0.6


@pytest.mark.parametrize(("share", "each"), [(0.5, 300), (40 / 41, 6000)])
def test_random_silence_does_no_harm(share, each):
    assert error_ratio(lambda _, rng: rng.random(each) < share, each=each) < 1.05


def test_silence_that_follows_something_else_does_little_harm():
    assert error_ratio(lambda feedback, _: feedback.rows[:, 0] < 0.5, each=1500) < 1.25


@pytest.mark.parametrize("key", [-1, 1])
def test_a_clicker_with_one_key_teaches_by_when_it_is_pressed(key):
    crowd = simulate(0, sources=1, each=500, offset=0)
    clicks = replace(crowd.feedback, values=np.full(500, float(key)))
    estimate = fit_crowd(withhold(clicks, key * crowd.feedback.values < 0.5))
    assert cosine(estimate.weights, crowd.weights) > 0.95
