"""Which features a grid of tiles should lie over, by how well its cells predict presses.

Among many features, few random grids hold just the two or three that a trainer goes by.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from basiltamer.learning.feedback import Floats, Ints
from basiltamer_client.sdk.shape import Features
from basiltamer_client.sdk.tiles import Grids

_SHARE_ON_TRIAL = 0.25
_RIVALS = 8
"""The grid itself is the first."""
_SHRINKAGE = 5.0
"""In presses."""


class Evidence(NamedTuple):
    """N presses, each with one step that it may be about, and what is left to explain of it."""

    features: Features
    actions: Ints
    values: Floats
    weights: Floats


def explained(grids: Grids, evidence: Evidence) -> Floats:
    """(T,) the squared error that each grid alone would save on presses that it has not seen.

    That is the sum over cells and actions of ((sum of e)^2 - sum of e^2) / (n + shrinkage), where
    e is a press less its action's mean. A press never vouches for itself.
    """
    features, actions, values, weights = evidence
    outputs, count = int(actions.max()) + 1, len(grids.columns)
    means = np.bincount(actions, weights * values) / (np.bincount(actions, weights) + 1e-12)
    errors = weights * (values - means[actions])
    places = grids.places(features, actions, outputs).ravel()
    sums, squares, presses = (
        np.bincount(places, np.repeat(each, count), count * grids.buckets * outputs)
        for each in (errors, errors**2, weights)
    )
    return np.asarray(((sums**2 - squares) / (presses + _SHRINKAGE)).reshape(count, -1).sum(1))


def rechoose(grids: Grids, draws: list[Evidence], rng: np.random.Generator) -> Grids:
    """Some grids try their own cell widths on other features, and keep those that do best.

    Widths stay as drawn, or coarse grids would drive out the fine ones that place a switch.
    """
    count, width = len(grids.columns), draws[0].features.shape[1]
    on_trial = rng.permutation(count)[: int(_SHARE_ON_TRIAL * count)]
    each = np.repeat(on_trial, _RIVALS)
    size = grids.columns[each].shape
    popular = rng.choice(grids.columns[grids.scales > 0], size)
    others = np.where(rng.random(size) < 0.5, popular, rng.integers(width, size=size))
    changed = (rng.random(size) < 0.5) & (grids.scales[each] > 0)
    changed[::_RIVALS] = False
    tried = np.where(changed, others, grids.columns[each])
    rivals = Grids(tried, grids.scales[each], grids.offsets[each], grids.buckets)
    merit = np.sum([explained(rivals, evidence) for evidence in draws], 0).reshape(-1, _RIVALS)
    columns = grids.columns.copy()
    columns[on_trial] = tried[np.arange(len(on_trial)) * _RIVALS + merit.argmax(1)]
    return replace(grids, columns=columns)
