from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from basiltamer.learning.crowd import correct, deviations, fit_crowd, posterior
from basiltamer.learning.feedback import Source
from tests.learning.crowd.crowds import cosine, delayed, presses, select, simulate


def test_the_closed_form_update_is_close_to_a_refit():
    feedback = simulate(0, each=100).feedback
    early, refit = fit_crowd(select(feedback, slice(600))), fit_crowd(feedback)
    mean, factor = posterior(early, select(feedback, slice(600, None)))
    assert (np.abs(mean - refit.weights) < 0.5 * deviations(refit)).all()
    spreads = [np.linalg.norm(part, axis=1) for part in (factor, posterior(refit)[1])]
    np.testing.assert_allclose(*spreads, rtol=0.15)


def test_fresh_presses_are_credited_by_the_learned_reaction_time():
    crowd = delayed(1, [1.0], steps=2000, step_seconds=1.0)
    early = fit_crowd(select(crowd.feedback, slice(300)))
    mean, _ = posterior(early, select(crowd.feedback, slice(300, None)))
    assert np.linalg.norm(mean - crowd.weights) < np.linalg.norm(early.weights - crowd.weights)


def test_a_new_sources_offset_is_not_taken_for_utility():
    crowd = simulate(2, offset=[0, 1, -1, 2, -2, 3, -3, 4, -4, 6])
    late = crowd.feedback.press_sources == 9
    rows = crowd.feedback.rows + np.outer(late, np.ones(5))
    feedback = replace(
        crowd.feedback, rows=rows, values=crowd.feedback.values + late * crowd.weights.sum()
    )
    early = fit_crowd(replace(select(feedback, ~late), sources=feedback.sources[:9]))
    assert cosine(posterior(early, select(feedback, late))[0], crowd.weights) > 0.99


def test_the_posterior_is_as_wide_as_it_is_wrong():
    scores = []
    for seed in range(30):
        crowd = simulate(seed, sources=1, each=100, width=10)
        mean, factor = posterior(fit_crowd(crowd.feedback))
        scores.append(np.linalg.solve(factor, mean - crowd.weights))
    assert np.std(scores) == pytest.approx(1, abs=0.12)


def test_fresh_ratings_move_an_item_among_thousands():
    rng, rows = np.random.default_rng(3), sparse.eye_array(3000, format="csr")
    item = rng.integers(1, 1000, size=5000)
    values = rng.normal(size=3000)[item] + 0.3 * rng.normal(size=5000)
    estimate = fit_crowd(presses(rows, values, np.arange(5000) % 20, steps=item))
    mean, factor = posterior(estimate, presses(rows, [1.5] * 5, range(5), steps=np.zeros(5, int)))
    assert mean[0] == pytest.approx(1.5, abs=0.2)
    assert factor.nnz == 3000


def test_corrected_presses_fit_the_weights_with_a_weight_of_about_one():
    crowd = simulate(4, each=200, gain=np.geomspace(0.5, 2, 10), noise=0.5)
    centred, gain, weight, credit = correct(fit_crowd(crowd.feedback), crowd.feedback)
    assert np.std(centred - gain * crowd.utility) == pytest.approx(0.5, rel=0.05)
    assert np.mean(weight * gain**2) == pytest.approx(1, rel=0.05)
    assert (credit == 1).all()


def test_sources_are_matched_by_name_and_strangers_by_circumstance():
    crowd = simulate(5, sources=6, offset=[0, 1, -1, 50, 51, 49])
    sources = [Source(f"t{n}", "ab"[n // 3]) for n in range(6)]
    estimate = fit_crowd(replace(crowd.feedback, sources=sources))
    others = [Source("new", "b"), sources[1], Source("new", "c")]
    corrected = correct(estimate, presses(np.zeros((3, 5)), [50, 1, 25], range(3), others))
    np.testing.assert_allclose(corrected.centred, 0, atol=0.5)
    assert corrected.weight[2] < 0.05 * corrected.weight[1]


def test_a_warm_start_ends_where_a_cold_one_does_and_sooner():
    feedback = simulate(6, gain=[1] * 8 + [0, -1], noise=np.geomspace(0.5, 2, 10)).feedback
    cold, warm = fit_crowd(feedback), fit_crowd(feedback, fit_crowd(select(feedback, slice(550))))
    assert warm.iterations < cold.iterations
    assert (np.abs(warm.weights - cold.weights) < 0.3 * deviations(cold)).all()


def test_a_warm_start_finds_a_newcomer_whose_offset_is_far_from_all_others():
    crowd = simulate(7, offset=[0] * 9 + [1000])
    early = fit_crowd(select(crowd.feedback, crowd.feedback.press_sources < 9))
    terms = fit_crowd(crowd.feedback, early).source_terms
    assert terms.offset[9] == pytest.approx(1000, abs=0.5)
    assert terms.noise[9] == pytest.approx(1, rel=0.3)
