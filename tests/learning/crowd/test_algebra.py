"""The fast solvers against the same Gaussians written out in full."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from basiltamer.learning.crowd import levels
from basiltamer.learning.crowd.design import Design
from basiltamer.learning.crowd.panel import Panel
from basiltamer.learning.crowd.pooling import Pool
from basiltamer.learning.crowd.weights import Problem, solve
from basiltamer.learning.feedback import Source
from tests.learning.crowd.crowds import presses

SOURCES = [Source(*names) for names in ("ax", "ay", "bx", "cy", "dz")]
seeds = st.integers(0, 2**32)


def draw(seed):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(70, 3))
    panel = Panel.of(presses(rows, rng.normal(size=70), rng.integers(5, size=70), SOURCES))
    return rng, rows, panel, rng.lognormal(size=3)


def term_covariance(groups, spreads, vagueness):
    circumstances = groups.circumstance.max() + 1
    same = [labels[:, None] == labels for labels in (groups.circumstance, groups.trainer)]
    shared = vagueness + spreads[0] * (same[0] - 1 / circumstances) + spreads[1] * same[1]
    return shared + spreads[2] * np.eye(len(groups.trainer))


@settings(max_examples=20)
@given(seeds)
def test_a_pool_predicts_each_source_from_the_others(seed):
    rng, _, panel, spreads = draw(seed)
    prior = levels.PRIOR._replace(vagueness=3.0)
    covariance = term_covariance(panel.groups, spreads, prior.vagueness)
    precision, shift = rng.lognormal(size=len(covariance)), rng.normal(size=len(covariance))
    means, variances = Pool(panel.groups, precision, spreads, prior).from_others(shift)
    for source, others in enumerate(1 - np.eye(len(covariance))):
        expected = np.linalg.inv(np.linalg.inv(covariance) + np.diag(precision * others))[source]
        np.testing.assert_allclose(means[source], expected @ (shift * others), atol=1e-8)
        np.testing.assert_allclose(variances[source], expected[source], rtol=1e-8)


@settings(max_examples=20)
@given(seeds, st.booleans())
def test_the_weights_are_those_of_generalised_least_squares(seed, is_sparse):
    rng, rows, panel, spreads = draw(seed)
    source, size = panel.source, len(panel.count)
    precision, stride, gain = (
        rng.lognormal(size=70),
        rng.lognormal(size=size),
        rng.normal(size=size),
    )
    strides = panel.block - panel.first_block[source] + 1
    covariance = term_covariance(panel.groups, spreads, levels.PRIOR.vagueness)[source][:, source]
    covariance += (source[:, None] == source) * np.minimum.outer(strides, strides) * stride[source]
    gained = rows * gain[source, None]
    weighted = np.linalg.solve(covariance + np.diag(1 / precision), gained)
    expected = np.linalg.inv(gained.T @ weighted + np.eye(3))

    design = Design(sparse.csr_array(rows) if is_sparse else rows, np.zeros(3))
    offsets = levels.Levels(panel, precision, stride, spreads)
    problem = Problem(panel, design, offsets, precision, gain, gain**2, np.ones(3))
    weights = solve(problem, np.zeros(3)).weights
    np.testing.assert_allclose(weights.mean, expected @ weighted.T @ panel.values, atol=1e-3)
    if not is_sparse:
        np.testing.assert_allclose(weights.factor @ weights.factor.T, expected, atol=1e-6)
