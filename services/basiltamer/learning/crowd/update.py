"""Using an estimate on presses that it may not have seen."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from basiltamer.learning.crowd.belief import kept_levels, locate
from basiltamer.learning.crowd.design import credited, dense, precision_of
from basiltamer.learning.crowd.noise import trust
from basiltamer.learning.crowd.panel import Order
from basiltamer.learning.crowd.pooling import summing
from basiltamer.learning.crowd.reaction import Timing
from basiltamer.learning.crowd.weights import inverse_factor
from basiltamer.learning.estimate import Estimate
from basiltamer.learning.feedback import Feedback, Floats, Ints

_FRESH_SHARE = 0.1
_WARY_TAILS = 8.0
"""Presses that no estimate has weighed are trusted no further than under tails this heavy."""


class Corrected(NamedTuple):
    """The terms of the replay loss `weight * (centred - gain * Q)^2`, for N presses.

    Attributes:
        centred: (N,) the value less its source's offset at that press.
        gain: (N,) never to be divided by: it may be 0 or negative.
        weight: (N,) for noise, outliers, repeats and the bound on influence. Over the estimate's
            presses, weight * gain^2 averages about 1.
        credit: (E,) each window entry's share of its press.
    """

    centred: Floats
    gain: Floats
    weight: Floats
    credit: Floats


def correct(estimate: Estimate, feedback: Feedback, utility: Floats | None = None) -> Corrected:
    """Corrects any presses of any sources. A new source is a newcomer to its circumstance.

    Drift is followed where `feedback` is the estimate's log from its start. Other presses get their
    source's latest offset. Given the presses' `utilities`, it does not read the rows.
    """
    state, rows = estimate.state, locate(estimate, feedback.sources)
    order, own = Order.of(feedback, len(rows)), rows[feedback.press_sources]
    place = np.empty_like(order.presses)
    place[order.presses] = np.arange(len(place))
    level = kept_levels(estimate, feedback, order, rows)[place]
    shares = Timing(feedback.windows, own).credit(state["reactions"])
    if utility is None:
        utility = _utilities(estimate, feedback, shares)
    gain = state["gain"][own]
    centred = feedback.values - level + gain * (state["mean_row"] @ estimate.weights)
    variance = state["noise"][own] + state["level_variance"][own] * (own >= len(estimate.sources))
    weight = order.share[place] * state["discount"][own] / (variance * state["typical_precision"])
    if state["varied"][0]:
        squares = ((centred - gain * utility) / state["unit"]) ** 2 / variance
        weight *= trust(squares, state["tails"][0], order.habitual[place])
    return Corrected(centred, gain, weight, shares)


def utilities(estimate: Estimate, feedback: Feedback) -> Floats:
    """(N,) the value of each press's steps, summed by their credit."""
    own = locate(estimate, feedback.sources)[feedback.press_sources]
    timing, reactions = Timing(feedback.windows, own), estimate.state["reactions"]
    return _utilities(estimate, feedback, timing.credit(reactions, precision_of(feedback.rows)))


def posterior(estimate: Estimate, fresh: Feedback | None = None) -> tuple[Floats, Any]:
    """The (D,) mean and a (D, D) factor of the weights: mean + factor @ normals is a draw.

    `fresh` holds only presses that the estimate has not seen. They enter in closed form, with their
    sources' levels integrated out and all other terms held still. While all of the estimate's
    values are equal there is no scale to read them on, and they wait for the next estimate.

    Where the estimate keeps only variances, as of thousands of items, the factor is a sparse
    diagonal array, and fresh presses move only the mean.
    """
    state = estimate.state
    mean, factor = estimate.weights, state["factor"]
    diagonal = factor.ndim == 1
    if fresh is None or not len(fresh.values) or not state["varied"][0]:
        return mean, sparse.diags_array(factor, format="csr") if diagonal else factor
    sources, source = _number(fresh.press_sources)
    own = locate(estimate, fresh.sources)[sources]
    unit, gain = state["unit"][0], state["gain"][own]
    rows = _rows(fresh, state["reactions"][own], source)
    level = state["levels"][state["last_block"][own].astype(np.intp)]
    utility = rows @ mean - state["mean_row"] @ mean
    errors = (fresh.values - level[source] - gain[source] * utility) / unit
    if diagonal:
        whitened = (
            sparse.diags_array(gain[source] / unit)
            @ sparse.csr_array(rows)
            @ sparse.diags_array(factor)
        )
        doubt = whitened.power(2).sum(1)
    else:
        slopes = gain[source, None] * (dense(rows) - state["mean_row"])
        whitened = (slopes - state["level_slopes"][own[source]]) @ factor / unit
        doubt = np.einsum("nd,nd->n", whitened, whitened)
    precision = _precision(estimate, fresh, sources, own, source, errors, utility / unit, doubt)

    # A source's presses share the error of its level: a rank-one correction for each source.
    by_source = summing(source, precision, len(own))
    level_variance = state["level_variance"][own]
    level_variance = level_variance / (1 + level_variance * np.bincount(source, precision))
    score = whitened.T @ (precision * (errors - (level_variance * (by_source @ errors))[source]))
    if diagonal:
        spread = np.sqrt(1 + abs(whitened).T @ (precision * abs(whitened).sum(1)))
        return mean + factor * score / spread**2, sparse.diags_array(factor, format="csr")
    sums = by_source @ whitened
    information = (whitened.T * precision) @ whitened - (sums.T * level_variance) @ sums
    narrowing = inverse_factor(information + np.eye(len(mean)))
    factor = factor @ narrowing
    return mean + factor @ (score @ narrowing), factor


def condense(estimate: Estimate, fresh: Feedback) -> Any:
    """(N, D) each press's credited sum of rows. As its only step, it gives the same `posterior`."""
    sources, source = _number(fresh.press_sources)
    own = locate(estimate, [fresh.sources[n] for n in sources])
    return _rows(fresh, estimate.state["reactions"][own], source)


def deviations(estimate: Estimate, centred: bool = False) -> Floats:
    """(D,) the posterior standard deviation of each weight, the doubt in its scale included.

    With `centred`, of each weight less their mean over the presses. That suits items, whose common
    part cannot be told from the offsets and cancels once an offset is added back.
    """
    return np.asarray(estimate.state["deviations"][int(centred)])


def _utilities(estimate: Estimate, feedback: Feedback, shares: Floats) -> Floats:
    rows, weights = feedback.rows, estimate.weights
    values = None if len(shares) < rows.shape[0] else rows @ weights
    parts = []
    for entries, windows in feedback.windows.parts():
        own = rows[windows.steps] @ weights if values is None else values[windows.steps]
        parts.append(np.bincount(windows.owners, shares[entries] * own, len(windows.starts) - 1))
    return np.concatenate(parts)


def _number(sources: Ints) -> tuple[Ints, Ints]:
    """The distinct sources, and each entry's place among them."""
    present = np.bincount(sources) > 0
    return np.flatnonzero(present), np.cumsum(present)[sources] - 1


def _rows(fresh: Feedback, reactions: Floats, source: Ints) -> Any:
    if len(fresh.windows.steps) == len(source):
        return fresh.rows[fresh.windows.steps]
    return credited(fresh.rows, fresh.windows, Timing(fresh.windows, source).credit(reactions))


def _precision(
    estimate: Estimate,
    fresh: Feedback,
    sources: Ints,
    own: Ints,
    source: Ints,
    errors: Floats,
    utility: Floats,
    doubt: Floats,
) -> Floats:
    """(N,) of each fresh press, within its trainer's allowance.

    Between estimates a trainer may add as much information as it holds, or a tenth of what all do.
    """
    state = estimate.state
    variance = state["noise"][own][source] + state["gain_variance"][own][source] * utility**2
    squares = errors**2 / (variance + state["level_variance"][own][source] + doubt)
    precision = np.minimum(trust(squares, min(state["tails"][0], _WARY_TAILS)), 1)
    precision *= state["discount"][own][source] / variance
    offered = np.bincount(source, precision) * state["gain"][own] ** 2 * state["signal"]
    offered *= state["span"][own]
    allowance = max(state["all_held"][0] * _FRESH_SHARE, len(estimate.weights))
    if offered.sum() <= allowance:
        return precision
    names = [fresh.sources[n].trainer for n in sources]
    trainer = np.unique(names, return_inverse=True)[1]
    allowances = np.maximum(state["held"][own], allowance)
    kept: Floats = allowances / np.maximum(np.bincount(trainer, offered)[trainer], allowances)
    return precision * kept[source]
