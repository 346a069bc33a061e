"""Ratings by real people. benchmarks/real_ratings.py measures these over more seeds."""

import numpy as np

from basiltamer.analysis.ratings import read_ratings
from basiltamer.learning.crowd import fit_crowd
from basiltamer_client.sdk.policy import Policy
from basiltamer_client.tasks.core import greedy_scores
from basiltamer_client.tasks.tetris import Tetris
from tests.learning.crowd.crowds import select


def test_four_people_teach_tetris_with_their_lag_unknown(real_ratings):
    feedback, lines = read_ratings(real_ratings / "tetris-humans.csv").feedback(), []
    for seed in range(10):
        kept = np.random.default_rng(seed).random(len(feedback.values)) < 0.8
        policy = Policy.linear(fit_crowd(select(feedback, kept)).weights)
        lines.append(np.mean(greedy_scores(Tetris(), policy, 10, seed)))
    assert np.median(lines) >= 38


def test_shuffled_raters_get_the_least_weight(real_ratings):
    estimate = fit_crowd(read_ratings(real_ratings / "video-ratings-shuffled.csv").feedback())
    least = np.argsort(estimate.source_terms.weight)[:5]
    assert {estimate.sources[n].trainer for n in least} == {f"t00{n}" for n in range(1, 6)}
