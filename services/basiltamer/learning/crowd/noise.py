"""Noise: a variance per source, and Student-t tails of one weight for all."""

import numpy as np
from scipy.special import digamma, gammaln, wrightomega, zeta

from basiltamer.learning.crowd.panel import middle
from basiltamer.learning.crowd.pooling import TINY, Groups, Pool, Prior
from basiltamer.learning.feedback import Floats
from basiltamer_client.sdk.policy import Mask

PRIOR = Prior(centre=-0.5, vagueness=2.0, spreads=(0.2, 0.3, 0.3), strength=2.0)
"""Of the log of a variance."""
LEAST_NOISE = 1e-7
_FARTHEST_POOLED = 5.0
"""No log variance moves the pool more than one this far from the median would."""

_FREEDOMS = np.geomspace(1000, 2.05, 64)
_GEARY_RATIOS = (
    np.pi / (_FREEDOMS - 2) * np.exp(2 * (gammaln(_FREEDOMS / 2) - gammaln((_FREEDOMS - 1) / 2)))
)
"""E[e^2] / E[|e|]^2 of Student's t with each of these degrees of freedom."""
_GEARY_ERROR = 0.84
"""The standard deviation of that ratio over n normal draws, times the root of n."""
_ROOMY_SPAN = 12.0
LIGHTEST_TAILS = float(_FREEDOMS[0])


def update_noise(
    groups: Groups, squares: Floats, freedom: Floats, floor: Floats, spreads: Floats
) -> tuple[Floats, Floats]:
    """(S,) noise variances, as 1 / E[1 / variance], and better spreads.

    The other sources give each one a log-normal prior, as narrow as they are alike.

    Args:
        squares, freedom: (S,) residual sums of squares and their degrees of freedom.
        floor: (S,) the least variance that a source's scale allows.
    """
    squares = np.maximum(squares, freedom * np.maximum(floor, LEAST_NOISE))
    known, half = freedom > 0.01, np.maximum(freedom, 1) / 2
    logs = np.log(np.where(known, squares, 1) / np.where(known, freedom, 1))
    logs += np.log(half) - digamma(half) - PRIOR.centre
    median = middle(logs[known])
    precision = known * np.minimum(freedom, 1) / zeta(2, half)
    shift = precision * logs.clip(median - _FARTHEST_POOLED, median + _FARTHEST_POOLED)
    pool = Pool(groups, precision, spreads, PRIOR)
    expected, doubt = pool.from_others(shift)
    noise = _harmonic_mean(squares, freedom, PRIOR.centre + expected, doubt)
    return np.maximum(noise, np.maximum(floor, LEAST_NOISE)), pool.respread(shift)


def _harmonic_mean(squares: Floats, freedom: Floats, mean: Floats, variance: Floats) -> Floats:
    """1 / E[1 / noise] = exp(x) under the prior log noise ~ N(mean, variance), where

        (squares * exp(-x) - freedom) / 2 = (x + posterior variance / 2 - mean) / variance.

    Wright's omega function solves that.
    """
    least = mean - 1 / (freedom + 2 / variance) - variance * freedom / 2
    pull = np.log(np.maximum(variance * squares / 2, TINY))
    omega = np.real(wrightomega(pull - least))
    noise: Floats = np.exp(np.where(omega > 1, pull - np.log(np.maximum(omega, 1)), least + omega))
    return noise


def estimate_tails(squares: Floats, span: float) -> float:
    """The degrees of freedom of a t distribution, from (n,) squared standardised residuals.

    By Geary's ratio, which needs no scale, less its standard error so that chance makes no tails.
    A scale only a few noise deviations long, its `span`, has no room for tails: what looks like
    them there is a ceiling, and discounting the presses far from it would bias every term.
    """
    size, spread = len(squares), np.sqrt(squares).sum()
    if not spread:
        return LIGHTEST_TAILS
    ratio = size * squares.sum() / spread**2 - _GEARY_ERROR / size**0.5
    least = min((_ROOMY_SPAN / max(span, 1)) ** 4, LIGHTEST_TAILS)
    return max(float(np.interp(ratio, _GEARY_RATIOS, _FREEDOMS)), least)


def trust(squares: Floats, tails: float, habitual: Mask | bool = False) -> Floats:
    """The Student-t weight of each press, (tails + 1) / (tails + residual^2 / variance)."""
    return np.where(habitual, 1.0, (tails + 1) / (tails + squares))


def efficiency(tails: float) -> float:
    """The information in a Student-t press, over what its average weight would suggest."""
    return (tails + 1) / (tails + 3)
