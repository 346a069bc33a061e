"""Each source's terms are recovered, and the intervals are honest."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.signal import lfilter

from basiltamer.learning.crowd import correct, deviations, fit_crowd
from basiltamer.learning.feedback import Source
from tests.learning.crowd.crowds import cosine, presses, select, simulate


def test_offsets_gains_and_noise_are_recovered():
    crowd = simulate(0, sources=4, each=2000, gain=[0.5, 1, 1, 2], noise=[0.3, 1, 2, 0.5])
    estimate = fit_crowd(crowd.feedback)
    terms = estimate.source_terms
    assert estimate.converged
    np.testing.assert_allclose(terms.offset, crowd.offset, atol=0.12)
    np.testing.assert_allclose(terms.gain, crowd.gain, rtol=0.1)
    np.testing.assert_allclose(terms.noise, crowd.noise, rtol=0.08)
    np.testing.assert_allclose(estimate.weights, crowd.weights, atol=0.05)


def test_a_lone_noise_free_trainer_is_matched_exactly():
    crowd = simulate(1, sources=1, each=60, width=21, offset=80, noise=0)
    estimate = fit_crowd(crowd.feedback)
    np.testing.assert_allclose(estimate.weights, crowd.weights, atol=1e-4)
    assert estimate.source_terms.gain.tolist() == [1]


def test_clickers_and_contrarians_move_neither_the_scale_nor_the_sign():
    crowd = simulate(2, sources=12, each=300, gain=[1] * 6 + [0] * 4 + [-1] * 2)
    estimate = fit_crowd(crowd.feedback)
    np.testing.assert_allclose(estimate.source_terms.gain, crowd.gain, atol=0.2)
    np.testing.assert_allclose(estimate.weights, crowd.weights, atol=0.08)
    assert estimate.source_terms.weight[6:10].max() < 0.02


def test_the_sign_goes_by_trainers_and_not_by_presses():
    crowd = simulate(3, sources=5, each=1000, gain=[-1, 1, 1, 1, 1], noise=[0.1, 1, 1, 1, 1])
    who = crowd.feedback.press_sources
    estimate = fit_crowd(select(crowd.feedback, (who == 0) | (np.arange(len(who)) < 200)))
    assert cosine(estimate.weights, crowd.weights) > 0.95
    assert estimate.source_terms.gain[0] < -0.5


def test_outliers_are_found_and_light_tails_are_left_alone():
    crowd = simulate(4, sources=3, each=300, noise=0.3)
    assert fit_crowd(crowd.feedback).state["tails"][0] > 20
    spoilt = replace(crowd.feedback, values=crowd.feedback.values.copy())
    spoilt.values[::25] += 30
    spoilt.values[7] = 1e9
    estimate = fit_crowd(spoilt)
    np.testing.assert_allclose(estimate.weights, crowd.weights, atol=0.06)
    assert correct(estimate, spoilt).weight[::25].max() < 0.01


def test_a_trainer_who_mostly_presses_one_key_still_teaches():
    crowd = simulate(5, sources=1, each=600)
    keys = replace(crowd.feedback, values=np.where(crowd.utility > 1.3, 1.0, -1.0))
    assert cosine(fit_crowd(keys).weights, crowd.weights) > 0.95


def test_a_common_key_is_no_outlier_though_a_rare_one_is():
    crowd = simulate(5, sources=3, each=600, offset=0, noise=0.5)
    keys = np.where(crowd.feedback.values < -1.4, -1.0, 1.0) + (np.arange(1800) % 11 == 0)
    keys[::100] = 30
    feedback = replace(crowd.feedback, values=keys)
    estimate = fit_crowd(feedback)
    weight = correct(estimate, feedback).weight
    assert weight[keys == -1].mean() == pytest.approx(weight[keys == 1].mean(), rel=0.1)
    assert weight[keys == 30].max() < 0.01
    assert cosine(estimate.weights, crowd.weights) > 0.97


def test_a_held_key_counts_once():
    feedback = simulate(6, sources=1, each=80).feedback
    held = select(feedback, np.sort(np.append(np.arange(80), [40] * 30)))
    np.testing.assert_allclose(fit_crowd(held).weights, fit_crowd(feedback).weights, atol=0.03)


def test_drift_is_followed():
    crowd = simulate(7, sources=2, each=800, noise=0.5)
    drift = np.linspace(0, 5, 1600) * (crowd.feedback.press_sources == 0)
    feedback = replace(crowd.feedback, values=crowd.feedback.values + drift)
    estimate = fit_crowd(feedback)
    np.testing.assert_allclose(estimate.source_terms.noise, 0.5, rtol=0.1)
    assert np.std(correct(estimate, feedback).centred - crowd.utility) < 0.55
    latest = correct(estimate, select(feedback, slice(-100, None)))
    assert abs(np.mean(latest.centred - crowd.utility[-100:])) < 0.2


def test_a_late_joiner_who_sees_a_better_agent_is_not_called_generous():
    crowd = simulate(8, sources=6, each=200, offset=0, noise=0.5)
    better = 2.0 * (crowd.feedback.press_sources == 5)
    rows = crowd.feedback.rows + np.outer(better, crowd.weights)
    estimate = fit_crowd(replace(crowd.feedback, rows=rows, values=crowd.feedback.values + better))
    assert np.abs(estimate.source_terms.offset).max() < 0.2


def test_a_source_without_presses_borrows_from_its_circumstance_and_its_trainer():
    crowd = simulate(9, sources=12, offset=np.tile([0, 20], 6) + np.repeat([0, 1, -1, 2, -2, 4], 2))
    sources = [Source(f"t{n // 2}", "ab"[n % 2]) for n in range(12)] + [Source("new", "b")]
    feedback = replace(crowd.feedback, sources=sources)
    estimate = fit_crowd(select(feedback, feedback.press_sources != 11))
    assert estimate.source_terms.offset[11] == pytest.approx(24, abs=0.7)
    assert estimate.source_terms.offset[12] == pytest.approx(20.7, abs=0.7)
    np.testing.assert_allclose(estimate.circumstance_terms.offset, [0.7, 20.7], atol=0.7)


def test_features_may_be_in_any_units():
    crowd = simulate(10)
    units = np.array([1e-6, 1e-3, 1, 1e3, 1e6])
    moved = replace(crowd.feedback, rows=(crowd.feedback.rows + 2000) * units)
    expected = fit_crowd(crowd.feedback).weights
    np.testing.assert_allclose(fit_crowd(moved).weights * units, expected, atol=0.02)


@pytest.mark.parametrize("items", [100, 5000])
def test_items_are_rated_better_than_by_their_means(items):
    rng = np.random.default_rng(11)
    truth, raters = rng.normal(size=items), items // 5
    item, who = np.repeat(np.arange(items), 6), rng.integers(raters, size=6 * items)
    noise = rng.lognormal(-0.7, 0.6, raters)[who] * rng.normal(size=len(who))
    values = rng.normal(0, 0.7, raters)[who] + truth[item] + noise
    estimate = fit_crowd(presses(sparse.eye_array(items, format="csr"), values, who, steps=item))
    errors = estimate.weights - truth
    assert errors.std() < 0.65 * np.std(np.bincount(item, values) / 6 - truth)
    covered = np.abs(errors - errors.mean()) < 1.96 * deviations(estimate, centred=True)
    assert 0.85 < covered.mean() < 0.995


def test_an_offset_that_cannot_be_told_from_the_utility_gets_a_wide_interval():
    def widths(item):
        rng = np.random.default_rng(12)
        who = np.arange(600) % 2
        values = rng.normal(size=6)[item(who)] + 0.2 * rng.normal(size=600)
        terms = fit_crowd(presses(np.eye(6), values, who, steps=item(who))).source_terms
        return np.diff(terms.gain_interval).min(), np.diff(terms.offset_interval).min()

    own = widths(lambda who: np.arange(600) // 2 % 3 + 3 * who)
    shared = widths(lambda who: np.arange(600) // 2 % 6)
    assert own[0] > 5 * shared[0]
    assert own[1] > 1


@pytest.mark.parametrize("correlation", [0, 0.5])
def test_intervals_cover_the_truth(correlation):
    covered = []
    for seed in range(15):
        rng = np.random.default_rng([seed, 1])
        gain = np.exp(0.4 * (logs := rng.normal(size=20)) - 0.4 * logs.mean())
        crowd = simulate(seed, sources=20, gain=gain, noise=0)
        errors = lfilter([1], [1, -correlation], rng.normal(size=(60, 20)), axis=0).ravel()
        terms = fit_crowd(
            replace(crowd.feedback, values=crowd.feedback.values + errors)
        ).source_terms
        truths, ends = (
            np.array([crowd.offset, gain]),
            np.array([terms.offset_interval, terms.gain_interval]),
        )
        covered.append((ends[..., 0] <= truths) & (truths <= ends[..., 1]))
    assert np.mean(covered, axis=(0, 2)) == pytest.approx([0.95, 0.95], abs=0.04)
