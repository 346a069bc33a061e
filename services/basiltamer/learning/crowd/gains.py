"""Gains. A source is sincere, or clicks at random, or has the scale upside down."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from basiltamer.learning.crowd.pooling import TINY, Groups, Pool, Prior, normalise
from basiltamer.learning.feedback import Floats

PRIOR = Prior(centre=1.0, vagueness=0.1, spreads=(0.05, 0.08, 0.08), strength=3.0)

SIGNS = np.array([1.0, 0.0, -1.0])
"""Of the kinds: sincere, random, upside down."""
KINDS = np.array([0.9, 0.07, 0.03])
"""Their shares, before any press."""
_KINDS_STRENGTH = 6.0
_RANDOM_VARIANCE = 0.05**2
_LEAST_SIZE = 0.25


class Gains(NamedTuple):
    """The posterior of S gains.

    Attributes:
        mean, variance: (S,).
        kinds: (S, 3) the probability of each kind.
    """

    mean: Floats
    variance: Floats
    kinds: Floats


def slope_posterior(
    shift: Floats, precision: Floats, mean: Floats | float, variance: Floats | float
) -> tuple[Floats, Floats, Floats]:
    """The log evidence, mean and variance of a slope with the prior N(mean, variance).

    Elementwise. The log-likelihood is `shift * slope - precision * slope^2 / 2`.
    """
    narrowing = 1 + precision * variance
    surprise = shift - precision * mean
    evidence = mean * (shift + surprise) + variance * surprise**2 / narrowing - np.log(narrowing)
    return evidence / 2, mean + variance * surprise / narrowing, variance / narrowing


def expected_kinds(groups: Groups, kinds: Floats, present: Floats, prior: Floats) -> Floats:
    """(S, K) the shares of the kinds among the other sources: crowd, circumstance, trainer."""
    own = kinds * present[:, None]
    crowd = own.sum(0) - own + _KINDS_STRENGTH * prior
    shares: Floats = crowd / crowd.sum(1, keepdims=True)
    for members, group, strength in (
        (groups.by_circumstance, groups.circumstance, 5 * _KINDS_STRENGTH),
        (groups.by_trainer, groups.trainer, 0.5),
    ):
        shares = np.maximum((members @ own)[group] - own, 0) + strength * shares
        shares /= shares.sum(1, keepdims=True)
    return shares


def update_gains(
    groups: Groups,
    shift: Floats,
    precision: Floats,
    noise: Floats,
    kinds: Floats,
    spreads: Floats,
) -> tuple[Gains, Floats, float]:
    """The gains, better spreads, and the factor by which the weights must grow to match.

    Scale and sign are conventions: most trainers are sincere, and the geometric mean of the sincere
    trainers' gains is 1. Someone who uses more of the scale has both more gain and more noise, so
    what is pooled is a gain over the square root of the noise's standard deviation.

    Args:
        shift, precision: (S,) each gain's likelihood, as in `slope_posterior`.
        noise: (S,) variances.
        kinds: (S, 3) from the last iteration.
    """
    present = (precision > 0).astype(np.float64)
    if present.sum() < 2:
        return first_gains(len(shift), variance=1 - present if present.any() else 0.0), spreads, 1.0
    votes = groups.vote(present)
    either = slope_posterior(shift[:, None] * SIGNS, precision[:, None], 1.0, 0.5)[0]
    support = np.log(normalise(either) @ np.array([KINDS, KINDS[::-1]]).T)
    sign = 1.0 if votes @ (support[:, 0] - support[:, 1]) > -1e-9 else -1.0
    shift, kinds = sign * shift, kinds[:, :: int(sign)]

    logs = np.log(noise)
    stretch = np.exp((logs - np.average(logs, weights=votes * kinds[:, 0] + TINY)) / 4)
    pooled_precision = precision * stretch**2 * (1 - kinds[:, 1])
    pooled_shift = shift * stretch * (kinds @ SIGNS) - PRIOR.centre * pooled_precision
    pool = Pool(groups, pooled_precision, spreads, PRIOR)
    expected, doubt = pool.from_others(pooled_shift)
    expected = stretch * np.maximum(PRIOR.centre + expected, _LEAST_SIZE)

    evidence, means, variances = slope_posterior(
        shift[:, None],
        precision[:, None],
        expected[:, None] * SIGNS,
        np.where(SIGNS, (doubt * stretch**2)[:, None], _RANDOM_VARIANCE),
    )
    # A sincere gain is not next to nothing, or precise clickers would drag the convention down.
    beyond = (means[:, ::2] * SIGNS[::2] - _LEAST_SIZE) / np.sqrt(variances[:, ::2])
    evidence[:, ::2] += log_ndtr(beyond)
    kinds = normalise(evidence + np.log(expected_kinds(groups, kinds, present, KINDS)))
    mean = (kinds * means).sum(1)
    variance = (kinds * (variances + (means - mean[:, None]) ** 2)).sum(1)
    size = np.maximum(means[:, 0], _LEAST_SIZE)
    logs = np.log(size) - np.minimum(variances[:, 0] / size**2, 0.5) / 2
    typical = float(np.exp(np.average(logs, weights=votes * kinds[:, 0] + TINY)))
    gains = Gains(mean / typical, variance / typical**2, kinds)
    return gains, pool.respread(pooled_shift), sign * typical


def first_gains(size: int, variance: Floats | float = 0.0) -> Gains:
    """All 1, as a lone source's is by convention. `variance` is in units of the prior's."""
    ones = np.ones(size)
    return Gains(ones, ones * variance * sum(PRIOR.spreads), np.tile(KINDS, (size, 1)))
