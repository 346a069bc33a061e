"""What must hold of any feedback at all."""

from dataclasses import fields, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import load, save
from scipy import sparse

from basiltamer.learning.credit import find_windows
from basiltamer.learning.crowd import correct, deviations, fit_crowd, posterior
from basiltamer.learning.feedback import Feedback, Source
from tests.learning.crowd.crowds import presses, select, simulate

pytestmark = pytest.mark.filterwarnings("error")


@st.composite
def feedbacks(draw, tame=False):
    """Small and often degenerate: ties, empty and collinear columns, sources with no press."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    size, steps = draw(st.integers(0, 60)), draw(st.integers(1, 40))
    width = draw(st.sampled_from([1, 2, 5, 30, 300]))
    rows = rng.normal(size=(steps, width)) * (rng.random(width) < 0.8)
    if width == 300:
        rows = np.eye(width)[rng.integers(width, size=steps)]
    elif not tame:
        rows = draw(st.sampled_from([rows, rows * 0, rows[:, :1] + rows * 0, rows.round() + 1e6]))
        rows = rows * 10.0 ** rng.integers(-6, 7, width)
    names = st.builds(Source, st.sampled_from("abcdef"), st.sampled_from("xyz"))
    sources = draw(st.lists(names, min_size=1, max_size=8, unique=True))
    values, who = rng.normal(size=size), rng.integers(len(sources), size=size)
    if not tame:
        wild = rng.standard_cauchy(size) ** 3
        apart = values + 1e15 * (rng.random(len(sources)) < 0.3)[who]
        values = draw(st.sampled_from([values, np.sign(values), values * 0 + 3, wild, apart]))
    times = np.arange(steps) * draw(st.sampled_from([1e-6, 0.3, 10.0]))
    windows = find_windows(times, np.sort(rng.uniform(0, times[-1] + 1e-6, size)))
    silences = draw(st.sampled_from([0, 1, 50]))
    return Feedback(
        sources,
        draw(st.sampled_from([rows, rows.astype(np.float32), sparse.csr_array(rows)])),
        values,
        who,
        windows,
        rng.integers(steps, size=silences),
        rng.integers(len(sources), size=silences),
    )


def assert_sane(estimate):
    for terms in estimate.source_terms, estimate.circumstance_terms:
        assert all(np.isfinite(getattr(terms, term.name)).all() for term in fields(terms))
        for point, ends in (terms.offset, terms.offset_interval), (terms.gain, terms.gain_interval):
            assert (ends[:, 0] <= point).all()
            assert (point <= ends[:, 1]).all()
        assert (terms.noise > 0).all()
        assert (terms.weight >= 0).all()
    assert np.isfinite(estimate.weights).all()
    assert all(np.isfinite(array).all() for array in estimate.state.values())
    assert np.isfinite(deviations(estimate)).all()


@settings(max_examples=100)
@given(feedbacks())
def test_any_feedback_gives_finite_and_ordered_answers(feedback):
    half = len(feedback.values) // 2
    early = fit_crowd(select(feedback, slice(half)))
    later = replace(feedback, sources=[*feedback.sources, Source("new", "elsewhere")])
    for estimate in early, fit_crowd(later, early):
        assert_sane(estimate)
        corrected = correct(estimate, later)
        assert all(np.isfinite(part).all() for part in corrected)
        assert (corrected.weight >= 0).all()
        owner = np.repeat(np.arange(len(later.values)), later.windows.sizes)
        np.testing.assert_allclose(np.bincount(owner, corrected.credit), 1, atol=1e-6)
    mean, factor = posterior(early, select(later, slice(half, None)))
    assert np.isfinite(mean + factor @ np.ones(factor.shape[1])).all()


@given(feedbacks(tame=True), st.sampled_from([1e-3, 1, 1000]), st.sampled_from([-7, 0, 1000]))
def test_the_scale_and_zero_of_the_values_change_no_action(feedback, stretch, shift):
    def weights(feedback):
        half = len(feedback.values) // 2
        early = fit_crowd(select(feedback, slice(half)))
        fresh = posterior(early, select(feedback, slice(half, None)))[0]
        return np.concatenate([early.weights, fresh, fit_crowd(feedback, early).weights])

    moved = replace(feedback, values=stretch * feedback.values + shift)
    np.testing.assert_allclose(weights(moved) / stretch, weights(feedback), rtol=1e-3, atol=1e-5)


@settings(max_examples=15)
@given(st.integers(0, 2**32))
def test_no_sign_of_a_feature_is_favoured(seed):
    feedback = simulate(seed, sources=4, each=10).feedback
    signs = np.random.default_rng(seed).choice([-1, 1], 5)
    mirrored = fit_crowd(replace(feedback, rows=feedback.rows * signs))
    np.testing.assert_allclose(mirrored.weights * signs, fit_crowd(feedback).weights, atol=1e-8)


@settings(max_examples=15)
@given(st.integers(0, 2**32))
def test_how_the_sources_interleave_changes_nothing(seed):
    feedback = simulate(seed, sources=4, each=20).feedback
    grouped = select(feedback, np.argsort(-feedback.press_sources, kind="stable"))
    np.testing.assert_allclose(fit_crowd(grouped).weights, fit_crowd(feedback).weights, atol=1e-8)


def test_one_press_teaches_nothing_and_leaves_every_weight_open():
    estimate = fit_crowd(presses(np.array([[1.0, 2.0, 0.0]]), [7.0], [0]))
    mean, factor = posterior(estimate)
    assert not mean.any()
    assert np.linalg.matrix_rank(factor) == 3
    assert estimate.source_terms.offset == pytest.approx([7.0])


def test_a_fit_is_repeatable_and_its_state_can_be_stored():
    feedback = simulate(0).feedback
    early = fit_crowd(select(feedback, slice(300)))
    stored = replace(early, state=load(save(early.state)))
    assert np.array_equal(fit_crowd(feedback, stored).weights, fit_crowd(feedback, early).weights)


def test_a_fit_leaves_its_feedback_untouched():
    feedback = simulate(0).feedback
    rows, values = feedback.rows.copy(), feedback.values.copy()
    fit_crowd(feedback)
    assert np.array_equal(feedback.rows, rows)
    assert np.array_equal(feedback.values, values)
