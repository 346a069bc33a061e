"""One trainer whose rows are far larger than the others', or whose presses vary far less.

Its presses then set the units of the fit, and if they are random they say very precisely that all
weights are 0. Nothing here changes a crowd without such a trainer.
"""

from dataclasses import replace

import numpy as np

from basiltamer.learning.crowd.belief import Belief
from basiltamer.learning.crowd.design import Columns, Design
from basiltamer.learning.crowd.panel import Panel
from basiltamer.learning.crowd.pooling import TINY, summing
from basiltamer.learning.estimate import Estimate
from basiltamer.learning.feedback import Floats

_TIMES_THE_REST = 10.0
_TIMES_THE_USUAL = 2.0
_FEWEST_OTHERS = 20
"""Presses. Fewer are those of passers-by, and say little of what is usual."""


def loosened(panel: Panel, design: Design, belief: Belief) -> Belief:
    """A start at which no trainer holds the weights more firmly than all others together.

    From weights that are pinned to 0 no gain can be told, so EM would never find that trainer
    random. From the others' weights it does in one sweep.
    """
    trainer, counts, rows = panel.groups.trainer, panel.order.counts, design.rows
    if isinstance(rows, np.ndarray):  # A source's offset takes up the mean of its rows.
        sums = summing(panel.source, size=len(counts)) @ rows
        squares = panel.by_source(np.einsum("nd,nd->n", rows, rows))
        squares -= (sums**2).sum(1) / np.maximum(counts, 1)
    else:
        squares = panel.by_source(rows.power(2).sum(1))
    firmness = squares / belief.noise
    held = firmness * belief.discount
    own = trainer == np.bincount(trainer, held).argmax()
    grip, rest = held[own].sum(), held[~own].sum()
    if panel.count[~own].sum() < _FEWEST_OTHERS or not grip > _TIMES_THE_REST * rest > 0:
        return belief
    usual = firmness[~own].sum() / counts[~own].sum()
    if firmness[own].sum() < _TIMES_THE_USUAL * usual * counts[own].sum():
        return belief
    return replace(
        belief,
        discount=belief.discount * np.where(own, rest / grip, 1),
        signal=belief.signal * max(squares.sum() / counts.sum() / usual, 1),
    )


def has_tightened(start: Estimate, panel: Panel, columns: Columns) -> bool:
    """Whether newer presses have so changed a crowd's units that it needs such a start.

    A lone column may be a network's values, whose size changes by itself.
    """
    seen, sources = start.source_terms.presses.sum(), np.count_nonzero(panel.count)
    if len(columns.scale) == 1 or sources < 2 or seen < _FEWEST_OTHERS:
        return False
    growth = columns.scale / start.state["scale"] * (start.state["unit"] / panel.unit)
    return bool(np.mean(growth**2) > _TIMES_THE_USUAL**2)


def spans(panel: Panel, utility: Floats) -> Floats:
    """(S,) the variance of the (N,) utilities that each source saw, over that of all.

    It is 1 unless a single trainer has doubled the variance. The others would then be taken to hold
    far more information than they do, and be discounted for it.
    """
    trainer = panel.groups.trainer
    moments = [panel.order.counts, panel.by_source(utility), panel.by_source(utility**2)]
    own = panel.groups.by_trainer @ np.column_stack(moments)
    others = own.sum(0) - own
    overall, without = _variance(own.sum(0)), _variance(others)
    leeway = np.exp(4 / np.sqrt(np.maximum(others[:, 0], 1)))
    bars = np.where(others[:, 0] < _FEWEST_OTHERS, np.inf, _TIMES_THE_USUAL * leeway * without)
    if overall <= bars[widest := bars.argmin()]:
        return np.ones(len(trainer))
    return np.where(trainer == widest, _variance(own[widest]), without[widest]) / overall


def _variance(moments: Floats) -> Floats:
    """From counts, sums and sums of squares along the last axis."""
    _, mean, square = moments.T / np.maximum(moments.T[0], 1)
    variance: Floats = np.maximum(square - mean**2, 1e-12 * square + TINY)
    return variance
