"""What silence means. A source may keep silent at random, or withhold its blame, or its praise.

Whether a step drew a press is a second, binary rating of it, whose slope on the utility is 0 for
random silence. The slopes are judged against weights that were fitted to the values alone, so
silence cannot vouch for itself, and it counts for less where it disagrees with the values.
"""

from typing import Any

import numpy as np

from basiltamer.learning.crowd.design import Columns, Design, dense
from basiltamer.learning.crowd.gains import SIGNS, expected_kinds, slope_posterior
from basiltamer.learning.crowd.panel import Panel
from basiltamer.learning.crowd.pooling import TINY, normalise, summing
from basiltamer.learning.crowd.weights import Gaussian, inverse_factor
from basiltamer.learning.feedback import Feedback, Floats

_HABITS = np.array([0.1, 0.8, 0.1])
"""The prior shares of sources that withhold blame, nothing in particular, and praise."""
_SLOPE, _SLOPE_VARIANCE = 0.6, 0.4**2
"""Of a withholder's standardised indicator on its standardised verdict."""
_SILENCES_PER_PRESS = 4
"""More than this many add next to nothing, so the rest are left out at random."""
_NEGLIGIBLE_SLOPE = 1e-3
_FEWEST_CLICKS = 8
_MOST_ENTRIES = 1 << 21
_DISPERSIONS = np.geomspace(1, 1e4, 25)[:, None]


def heed_silence(
    feedback: Feedback,
    panel: Panel,
    columns: Columns,
    design: Design,
    weights: Gaussian,
    noise: float,
) -> Gaussian:
    """The posterior of the scaled weights, given also which steps drew no press.

    Args:
        noise: a typical source's noise variance.
    """
    if not (len(feedback.silent_steps) and len(panel.values) and columns.dense):
        return weights
    most = _MOST_ENTRIES // len(weights.mean)
    pressed = _some(len(panel.values), most // 2)
    silent = _some(len(feedback.silent_steps), min(most, _SILENCES_PER_PRESS * len(panel.values)))
    silent_rows = dense(feedback.rows[feedback.silent_steps[silent]]) / columns.scale - design.mean
    rows = np.vstack([design.rows[pressed], silent_rows])
    source = np.append(panel.source[pressed], feedback.silent_sources[silent])
    drew = np.append(np.ones(len(rows) - len(silent_rows)), np.zeros(len(silent_rows)))
    share = np.append(panel.order.share[pressed], np.ones(len(silent_rows)))

    by_source = summing(source, share, len(panel.count))
    seen = np.maximum(by_source @ np.ones(len(rows)), TINY)
    rate = by_source @ drew / seen
    deviation = np.sqrt(np.maximum(rate * (1 - rate), 0))
    drew = (drew - rate[source]) / np.maximum(deviation, 1e-6)[source]
    rows -= (by_source @ rows / seen[:, None])[source]
    rows[deviation[source] < 1e-6] = 0

    if panel.varied:
        slopes = _slopes(panel, by_source, rows, share, drew, weights, noise)
    else:  # A clicker's one value says nothing but by its sign, so here alone 0 has a meaning.
        slopes = np.full(len(seen), np.sign(panel.centre) * (len(panel.values) >= _FEWEST_CLICKS))
        weights = Gaussian(weights.mean, np.eye(len(weights.mean)) / np.sqrt(columns.breadth))
    if np.abs(slopes[deviation > 0]).max(initial=0) < _NEGLIGIBLE_SLOPE:
        return weights
    whitened = (rows * (slopes[source] * np.sqrt(share))[:, None]) @ weights.factor
    surprise = np.sqrt(share) * (drew - slopes[source] * (rows @ weights.mean))
    information, score = whitened.T @ whitened, whitened.T @ surprise
    dispersion = _dispersion(information, score)
    narrowing = inverse_factor(np.eye(len(score)) + information / dispersion)
    factor = weights.factor @ narrowing
    return Gaussian(weights.mean + factor @ (narrowing.T @ score) / dispersion, factor)


def _some(size: int, most: int) -> Any:
    """An index of at most so many entries, the same on every call."""
    if size <= most:
        return slice(None)
    return np.sort(np.random.default_rng(0).choice(size, most, replace=False, shuffle=False))


def _slopes(
    panel: Panel,
    by_source: Any,
    rows: Floats,
    share: Floats,
    drew: Floats,
    weights: Gaussian,
    noise: float,
) -> Floats:
    """(S,) the expected slope of each source's indicator on the utility."""
    utility = rows @ weights.mean
    shift, precision = by_source @ (drew * utility), by_source @ utility**2
    reach = 1 / np.sqrt(noise + precision.sum() / share.sum())
    # The error of the weights is common to all steps, so more silences do not average it out.
    common = weights.variance((share * utility @ rows)[None])[0] / max(precision.sum(), TINY)
    temper = 1 + common * (_SLOPE * reach) ** 2
    evidence, means, _ = slope_posterior(
        shift[:, None] / temper,
        precision[:, None] / temper,
        _SLOPE * reach * SIGNS,
        _SLOPE_VARIANCE * (reach * SIGNS) ** 2,
    )
    habits, present = normalise(evidence + np.log(_HABITS)), (precision > 0).astype(np.float64)
    for _ in range(3):
        habits = normalise(
            evidence + np.log(expected_kinds(panel.groups, habits, present, _HABITS))
        )
    slopes: Floats = (habits * means).sum(1)
    return slopes


def _dispersion(information: Floats, score: Floats) -> float:
    """The likeliest factor, at least 1, by which silence is noisier than the model says.

    Along an axis with information l, the whitened score has the variance l * (factor + l).
    """
    sizes, axes = np.linalg.eigh(information)
    telling = sizes > 1e-3
    squares, sizes = (score @ axes)[telling] ** 2 / sizes[telling], sizes[telling]
    misfit = (squares / (_DISPERSIONS + sizes) + np.log(_DISPERSIONS + sizes)).sum(1)
    return float(_DISPERSIONS[misfit.argmin(), 0])
