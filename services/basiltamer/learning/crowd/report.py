"""The last sweep as an estimate: terms and intervals in the units of the presses."""

from dataclasses import fields

import numpy as np

from basiltamer.learning.crowd.belief import Belief, fingerprint
from basiltamer.learning.crowd.design import Columns
from basiltamer.learning.crowd.intervals import (
    circumstance_interval,
    source_intervals,
    weight_deviations,
)
from basiltamer.learning.crowd.panel import Panel, middle
from basiltamer.learning.crowd.pooling import TINY, summing
from basiltamer.learning.crowd.silence import heed_silence
from basiltamer.learning.crowd.sweep import Fit, information
from basiltamer.learning.estimate import Estimate, Terms
from basiltamer.learning.feedback import Feedback, Floats


def report(
    feedback: Feedback, columns: Columns, lags: Floats, fit: Fit, belief: Belief, growth: float
) -> Estimate:
    """`belief` and `growth` are what `update_sources` made of the fit; `lags` are `Timing`'s."""
    panel, real = fit.panel, len(feedback.sources)
    typical_noise = middle(belief.noise[panel.count > 0]) or 1.0
    grown = fit.weights.scaled(growth)
    scaled = heed_silence(feedback, panel, columns, fit.design, grown, typical_noise)
    weights = scaled.scaled(panel.unit / columns.scale)
    average = float(fit.design.mean @ scaled.mean)
    terms = _terms(lags, fit, belief, growth, average)
    state = belief.arrays() | _state(columns, fit, belief, growth)
    state |= {"factor": weights.factor, "fingerprint": fingerprint(feedback, len(panel.values))}
    state["deviations"] = (
        weight_deviations(fit, belief, growth, scaled) * panel.unit / columns.scale
    )
    return Estimate(
        sources=list(feedback.sources),
        source_terms=Terms(*(getattr(terms, term.name)[:real] for term in fields(Terms))),
        circumstances=panel.groups.names,
        circumstance_terms=_circumstance_terms(panel, belief, terms, average),
        weights=weights.mean,
        iterations=0,
        converged=False,
        state={name: np.ascontiguousarray(array, np.float64) for name, array in state.items()},
    )


def _terms(lags: Floats, fit: Fit, belief: Belief, growth: float, average: float) -> Terms:
    """Of all S sources, newcomers included. `average` is the utility of the average step."""
    panel, present = fit.panel, fit.panel.count > 0
    sizes = panel.by_block(panel.order.share)[:, 0] + 1e-12
    level = panel.over_blocks(sizes * fit.level) / panel.over_blocks(sizes)
    offset = level - belief.gain * average
    offset_interval, gain_interval = source_intervals(fit, belief, growth, offset, average)
    worth, sincerity = belief.gain**2 * belief.discount / belief.noise, belief.kinds[:, 0]
    sincere = present & (sincerity >= min(0.5, sincerity[present].max(initial=0)))
    delay = panel.by_source(lags) / np.maximum(panel.order.counts, 1)
    groups = panel.groups
    usual = groups.by_circumstance @ delay / np.maximum(groups.by_circumstance @ present, 1)
    return Terms(
        presses=panel.order.counts,
        offset=panel.centre + panel.unit * offset,
        gain=belief.gain,
        noise=panel.unit * np.sqrt(belief.noise),
        offset_interval=panel.centre + panel.unit * offset_interval,
        gain_interval=gain_interval,
        weight=worth / (middle(worth[sincere]) or 1.0),
        delay=np.where(present, delay, usual[groups.circumstance]),
    )


def _circumstance_terms(panel: Panel, belief: Belief, terms: Terms, average: float) -> Terms:
    """Each circumstance's newcomer, given the gain of the typical sincere source there."""
    groups, present = panel.groups, (panel.count > 0).astype(np.float64)
    newcomer = slice(-len(groups.names) - 1, -1)
    sincere = present * belief.kinds[:, 0]
    members = (groups.by_circumstance @ sincere)[:-1]
    logs = (groups.by_circumstance @ (sincere * np.log(np.maximum(belief.gain, 0.1))))[:-1]
    expected = terms.gain[newcomer]
    gain = np.where(members > 0.5, np.exp(logs / np.maximum(members, 0.5)), expected)
    offset = terms.offset[newcomer] - panel.unit * average * (gain - expected)
    return Terms(
        presses=(groups.by_circumstance @ terms.presses)[:-1].astype(np.int64),
        offset=offset,
        gain=gain,
        noise=terms.noise[newcomer],
        offset_interval=circumstance_interval(groups, offset, terms.offset_interval, present),
        gain_interval=circumstance_interval(groups, gain, terms.gain_interval, sincere),
        weight=terms.weight[newcomer] * gain**2 / np.maximum(expected**2, TINY),
        delay=terms.delay[newcomer],
    )


def _state(columns: Columns, fit: Fit, belief: Belief, growth: float) -> dict[str, Floats]:
    """What `update` and the next fit need beside the belief."""
    panel, groups = fit.panel, fit.panel.groups
    held = belief.discount * information(panel, belief)
    slopes = np.zeros((len(held), 0))
    if columns.dense:  # How far each source's last level falls as each weight rises.
        weight = fit.discounted * fit.belief.gain[panel.source] / growth
        sums = summing(panel.block, weight, len(panel.block_source)) @ fit.design.rows
        slopes = fit.levels.fit(sums)[panel.last_block] * columns.scale
    numbers = {
        "typical_precision": (held / belief.span).sum() / belief.signal / max(panel.count.sum(), 1)
        or 1.0,
        "all_held": held.sum(),
        "random_share": np.average(
            belief.kinds[:, 1], weights=groups.vote(np.sign(panel.count)) + TINY
        ),
        "freedom": fit.freedom,
        "unit": panel.unit,
        "varied": panel.varied,
    }
    return {name: np.array([number], np.float64) for name, number in numbers.items()} | {
        "scale": columns.scale,
        "mean_row": fit.design.mean * columns.scale,
        "levels": panel.centre + panel.unit * fit.level,
        "first_block": panel.first_block.astype(np.float64),
        "last_block": panel.last_block.astype(np.float64),
        "level_variance": fit.levels.latest_variance() + belief.drift * belief.noise,
        "level_slopes": slopes,
        "held": (groups.by_trainer @ held)[groups.trainer],
    }
