"""95% intervals for offsets and gains.

They rest on a source's own presses, with only a vague prior, so they hold whether or not it is like
the others. Each is stretched, if need be, to take in the pooled estimate.
"""

import numpy as np
from scipy.special import stdtrit

from basiltamer.learning.crowd.belief import Belief
from basiltamer.learning.crowd.gains import slope_posterior
from basiltamer.learning.crowd.pooling import TINY, Groups, summing
from basiltamer.learning.crowd.sweep import Fit
from basiltamer.learning.feedback import Floats

_VAGUE_GAIN = 2.0**2
_VAGUE_OFFSET = 3.0**2
_POOLED_PAIRS = 30.0
"""How many pairs of presses the crowd's serial correlation is worth beside a source's own."""
_POOLED_FREEDOM = 5.0


def source_intervals(
    fit: Fit, belief: Belief, growth: float, offset: Floats, average: float
) -> tuple[Floats, Floats]:
    """(S, 2) intervals of the offsets, in the panel's unit, and of the gains.

    Args:
        belief, growth: what `update_sources` made of the fit.
        offset: (S,) the pooled estimates.
        average: the utility of the average step, which lies between a level and an offset.
    """
    panel, source = fit.panel, fit.panel.source
    size, present = len(panel.count), panel.count > 0
    weights = fit.weights.scaled(growth)
    efficiency = (belief.tails + 1) / (belief.tails + 3)
    precision = fit.precision * (fit.belief.noise / belief.noise)[source]
    total = np.maximum(panel.by_source(precision), TINY)
    mean_value = panel.by_source(precision * panel.values) / total
    mean_utility = panel.by_source(precision * fit.utility) * growth / total
    values, utility = panel.values - mean_value[source], fit.utility * growth - mean_utility[source]
    serial = _serial_correlation(fit, np.sqrt(precision) * (values - belief.gain[source] * utility))
    both = serial * _serial_correlation(fit, utility)

    # What the weights could equally explain, as on states of a source's own, is no evidence.
    weighted = precision * utility
    held = panel.by_source(weighted * utility)
    explained = weights.variance(summing(source, weighted, size) @ fit.design.rows)
    telling = 1 - belief.gain_square * belief.discount * explained / np.maximum(held, TINY)
    votes = panel.groups.vote(present * 1.0) * belief.kinds[:, 0]
    votes /= max(votes.sum(), TINY)
    telling = np.clip(telling / np.maximum(1 - votes, TINY), 1e-6, 1)
    worth = telling * efficiency * (1 - both) / (1 + both)
    held += belief.discount * fit.doubt * growth**2
    shift = panel.by_source(weighted * values)
    _, gain, variance = slope_posterior(worth * shift, worth * held, 1.0, _VAGUE_GAIN)
    # The convention that fixes the gains' scale is itself estimated, from all of them.
    scale_variance = votes**2 @ (belief.gain_variance / np.maximum(belief.gain_square, 0.1))
    gain_variance = variance * (1 - votes) ** 2 + scale_variance * belief.gain**2
    if present.sum() == 1:
        gain[present] = 1

    mean_rows = summing(source, precision / total[source], size) @ fit.design.rows
    if fit.design.mean.any():
        mean_rows = mean_rows + fit.design.mean
    distance = mean_utility + average
    own_variance = (1 + serial) / (1 - serial) / (total * efficiency)
    own_variance += (
        belief.gain_square * weights.variance(mean_rows) + belief.gain_variance * distance**2
    )
    own_precision = present / own_variance
    vague = _VAGUE_OFFSET * (belief.noise + belief.spreads[0].sum())
    own = mean_value - belief.gain * distance
    _, centre, offset_variance = slope_posterior(own * own_precision, own_precision, offset, vague)

    reach = stdtrit(panel.count + _POOLED_FREEDOM, 0.975)
    return (
        _interval(centre, reach * np.sqrt(offset_variance), offset),
        _interval(gain, reach * np.sqrt(gain_variance), belief.gain),
    )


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
