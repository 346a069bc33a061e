"""95% intervals for offsets and gains.

They rest on a source's own presses, with only a vague prior, so they hold whether or not it is like
the others. Each is stretched, if need be, to take in the pooled estimate.
"""

import numpy as np
from scipy.special import stdtrit

from basiltamer.learning.crowd.belief import Belief
from basiltamer.learning.crowd.gains import slope_posterior
from basiltamer.learning.crowd.noise import efficiency
from basiltamer.learning.crowd.panel import Panel
from basiltamer.learning.crowd.pooling import TINY, Groups, summing
from basiltamer.learning.crowd.sweep import Fit
from basiltamer.learning.crowd.weights import Gaussian
from basiltamer.learning.feedback import Floats

_VAGUE_GAIN = 2.0**2
_VAGUE_OFFSET = 3.0**2
_VAGUE_WEIGHTS = 2.0
_POOLED_PAIRS = 30.0
"""How many pairs of presses the crowd's serial correlation is worth beside a source's own."""
_POOLED_FREEDOM = 5.0


def source_intervals(
    fit: Fit, belief: Belief, growth: float, offset: Floats, average: float
) -> tuple[Floats, Floats]:
    """(S, 2) intervals of the offsets, in the panel's unit, and of the gains.

    Each source's values are regressed on the utilities, with drift counted as error.

    Args:
        belief, growth: what `update_sources` made of the fit.
        offset: (S,) the pooled estimates.
        average: the utility of the average step, which lies between a level and an offset.
    """
    panel, source = fit.panel, fit.panel.source
    size, present = len(panel.count), panel.count > 0
    weights = fit.weights.scaled(growth)
    precision = fit.precision * (fit.belief.noise / belief.noise)[source]
    total = np.maximum(panel.by_source(precision), TINY)
    mean_value = panel.by_source(precision * panel.values) / total
    mean_utility = panel.by_source(precision * fit.utility) * growth / total
    values, utility = panel.values - mean_value[source], fit.utility * growth - mean_utility[source]

    errors = np.sqrt(precision) * (values - belief.gain[source] * utility)
    serial = _serial_correlation(fit, errors)
    both = serial * _serial_correlation(fit, utility)
    long_run = (1 + serial) / (1 - serial)
    freedom = np.maximum(panel.count - fit.leverage - 2, panel.count / 3)
    scatter = (panel.by_source(errors**2) + _POOLED_FREEDOM) / (freedom + _POOLED_FREEDOM)
    # Correlated errors scatter less around their own mean than around the true one.
    seen = np.maximum(1 - (long_run - 1) / np.maximum(panel.count, 1), 1 / 3)
    scatter /= seen * efficiency(belief.tails)

    # What the weights could equally explain, as on states of a source's own, is no evidence.
    weighted = precision * utility
    held = panel.by_source(weighted * utility)
    explained = weights.variance(summing(source, weighted, size) @ fit.design.rows)
    telling = 1 - belief.gain_square * belief.discount * explained / np.maximum(held, TINY)
    rest = 1 - _say(panel, belief)
    worth = np.clip(telling / np.maximum(rest, TINY), 1e-6, 1) * (1 - both) / (1 + both) / scatter
    held += belief.discount * fit.doubt * growth**2
    shift = panel.by_source(weighted * values)
    _, gain, variance = slope_posterior(worth * shift, worth * held, 1.0, _VAGUE_GAIN)
    gain, variance = 1 + (gain - 1) * (rest > 1e-9), variance * rest**2

    mean_rows = summing(source, precision / total[source], size) @ fit.design.rows
    if fit.design.mean.any():
        mean_rows = mean_rows + fit.design.mean
    distance = mean_utility + average
    unsure = widened(fit, belief, growth, weights).variance(mean_rows)
    doubt = long_run * scatter / total + (gain**2 + variance) * unsure + variance * distance**2
    vague = _VAGUE_OFFSET * (belief.noise + belief.spreads[0].sum())
    own, own_precision = mean_value - gain * distance, present / doubt
    _, centre, offset_variance = slope_posterior(own * own_precision, own_precision, offset, vague)

    reach = stdtrit(freedom * seen + _POOLED_FREEDOM, 0.975)
    variance += _scale_variance(panel, belief) * belief.gain**2
    return (
        _interval(centre, reach * np.sqrt(offset_variance), offset),
        _interval(gain, reach * np.sqrt(variance), belief.gain),
    )


def weight_deviations(fit: Fit, belief: Belief, growth: float, weights: Gaussian) -> Floats:
    """(2, D) of the grown weights: of each, and of each less the average step's utility."""
    factor = widened(fit, belief, growth, weights).factor
    centred = factor - fit.design.mean @ factor if factor.ndim == 2 else factor
    variances = [Gaussian(weights.mean, part).variances() for part in (factor, centred)]
    return np.sqrt(variances + _scale_variance(fit.panel, belief) * weights.mean**2)


def _scale_variance(panel: Panel, belief: Belief) -> float:
    """Of the log of the typical gain, which is 1 by convention but is estimated all the same.

    It is in doubt as far as the sincere sources' gains are, and as far as it is open who they are.
    """
    size = np.maximum(np.abs(belief.gain), 0.25)
    say, sincerity = _say(panel, belief), belief.kinds[:, 0]
    if np.count_nonzero(say) < 2:
        return 0.0
    membership = np.log(size) ** 2 * (1 - sincerity) / np.maximum(sincerity, 1e-9)
    return float(say**2 @ (np.minimum(belief.gain_variance / size**2, 1) + membership))


def widened(fit: Fit, belief: Belief, growth: float, weights: Gaussian) -> Gaussian:
    """The grown weights' posterior, as wide as an interval needs it.

    EM counts E[gain^2] where the information goes with E[gain]^2 (Louis, 1982), and takes noise
    and tails as known. And what the presses leave to a tilted prior is given a vaguer, level one.
    """
    count = fit.panel.count
    held = count * belief.discount / belief.noise
    known = held @ (belief.gain**2 * (1 - 2 / (count + _POOLED_FREEDOM))) * efficiency(belief.tails)
    factor = weights.factor * np.sqrt(held @ belief.gain_square / known if known else 1)
    if fit.prior.ndim == 2:
        deviation = np.sqrt(_VAGUE_WEIGHTS * len(fit.prior) / fit.prior.trace()) / growth
        factor = np.hstack([factor, deviation * weights.covariance_times(fit.prior)])
    return Gaussian(weights.mean, factor)


def _say(panel: Panel, belief: Belief) -> Floats:
    """(S,) each source's share in the convention."""
    votes = panel.groups.vote(np.sign(panel.count)) * belief.kinds[:, 0]
    return np.asarray(votes / max(votes.sum(), TINY))


def circumstance_interval(
    groups: Groups, estimate: Floats, intervals: Floats, weight: Floats
) -> Floats:
    """(C, 2) around the (C,) estimates of a term's mean over each circumstance's sources.

    Student's, from how the sources' (S, 2) intervals scatter, and no narrower than they allow.
    """
    centres, margins = intervals.mean(1), np.diff(intervals)[:, 0] / 2
    deviations = centres - np.append(estimate, 0)[groups.circumstance]
    parts = weight[:, None] * np.stack([np.ones(len(weight)), deviations**2, margins**2], 1)
    members, scatter, doubt = (groups.by_circumstance @ parts)[:-1].T
    freedom = np.maximum(members - 1, 1)
    between = (members > 1.5) * stdtrit(freedom, 0.975) ** 2 * scatter / freedom
    margin = np.sqrt(
        np.maximum(between, doubt / np.maximum(members, 0.5)) / np.maximum(members, 0.5)
    )
    margin = np.where(members > 0.5, margin, margins[-len(estimate) - 1 : -1])
    return _interval(estimate, margin, estimate)


def _interval(centre: Floats, margin: Floats, estimate: Floats) -> Floats:
    return np.stack(
        [np.minimum(centre - margin, estimate), np.maximum(centre + margin, estimate)], 1
    )


def _serial_correlation(fit: Fit, centred: Floats) -> Floats:
    """(S,) the pooled lag-one correlation of (N,) numbers centred within sources, from 0 to 0.9.

    Centring n numbers lowers their correlation by (1 + 3 * correlation) / n, which is added back.
    """
    panel, order = fit.panel, fit.panel.order
    products = np.append(np.zeros(len(centred[:1])), order.follows * centred[1:] * centred[:-1])
    count = np.maximum(panel.count, 1)
    pairs = np.where(count > 3, count - 1, 0)
    own = panel.by_source(products) / np.maximum(panel.by_source(order.share * centred**2), TINY)
    own = (own + 1 / count) / np.maximum(1 - 3 / count, 0.25)
    crowd = pairs @ own / (pairs.sum() + _POOLED_PAIRS)
    pooled: Floats = (pairs * own + _POOLED_PAIRS * crowd) / (pairs + _POOLED_PAIRS)
    return pooled.clip(0, 0.9)
