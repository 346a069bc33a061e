"""The presses in the order and the units that the fit works in."""

from dataclasses import dataclass

import numpy as np

from basiltamer.learning.crowd.pooling import Groups
from basiltamer.learning.feedback import Feedback, Floats, Ints
from basiltamer_client.sdk.policy import Mask

BLOCK = 8
"""A source's offset holds still for this many presses."""

_HABIT_SHARE, _HABIT_PRESSES = 0.03, 2
_RESOLUTION = 2.0**-30
"""Standardised values are rounded to this, so a change of scale leaves the very same numbers."""
_MEDIAN_DIFFERENCE = 0.954
"""Between two standard normal draws."""


@dataclass(frozen=True)
class Order:
    """N presses of S sources, sorted by source and then by time.

    Attributes:
        presses: (N,) where each stands in the feedback.
        source, rank: (N,) who made it, and how many that source had made before.
        counts: (S,) presses.
        repeat: (N,) numbers the runs of one value by one source on one step, as of a held key.
        share: (N,) one over the length of its run: a run counts as one press.
        habitual: (N,) whether its source often presses this very value, so it is no outlier.
    """

    presses: Ints
    source: Ints
    rank: Ints
    counts: Ints
    repeat: Ints
    share: Floats
    habitual: Mask

    @classmethod
    def of(cls, feedback: Feedback, sources: int) -> "Order":
        keys = feedback.press_sources.astype(np.min_scalar_type(sources))  # Short keys sort fast.
        presses = np.argsort(keys, kind="stable")
        counts = np.bincount(keys, minlength=sources)
        source = np.repeat(np.arange(sources), counts)
        rank = np.arange(len(source)) - (np.cumsum(counts) - counts)[source]
        values, steps = feedback.values[presses], feedback.windows.on_screen[presses]
        fresh, tied = rank == 0, values[1:] == values[:-1]
        fresh[1:] |= ~tied | (steps[1:] != steps[:-1])
        repeat = np.cumsum(fresh) - 1
        share = 1 / np.bincount(repeat)[repeat]
        has_keys = np.bincount(source[1:][tied & fresh[1:] & (rank[1:] > 0)], minlength=sources) > 0
        keyed, habitual = has_keys[source], np.zeros(len(source), bool)
        if keyed.any():
            habitual[keyed] = _habitual(values[keyed], source[keyed], share[keyed])
        return cls(presses, source, rank, counts, repeat, share, habitual)

    @property
    def follows(self) -> Mask:
        """(N - 1,) whether the next press is by the same source, and no mere repeat."""
        return (self.rank[1:] > 0) & (np.diff(self.repeat) > 0)


@dataclass(frozen=True)
class Panel:
    """Sorted presses, standardised and cut into B blocks. S counts the newcomers of `Groups`.

    Attributes:
        values: (N,) (value - centre) / unit.
        centre, unit: a typical value, and a typical source's standard deviation.
        varied: whether any two values differ. If none do, the unit is arbitrary.
        count: (S,) presses, a run of repeats counted once.
        coarseness: (S,) the variance of rounding to the steps of a source's scale.
        block: (N,) each press's block. Every source has a block, if only an empty one.
        block_source: (B,).
        blocks, first_block, last_block: (S,) how many a source has, and which.
    """

    groups: Groups
    order: Order
    values: Floats
    centre: float
    unit: float
    varied: bool
    count: Floats
    coarseness: Floats
    block: Ints
    block_source: Ints
    blocks: Ints
    first_block: Ints
    last_block: Ints

    @classmethod
    def of(cls, feedback: Feedback) -> "Panel":
        groups = Groups.of(feedback.sources)
        size = len(groups.trainer)
        order = Order.of(feedback, size)
        values = feedback.values[order.presses].astype(np.float64)
        centre = middle(values)
        follows = order.follows
        unit = _unit(values - centre, follows)
        values = np.round((values - centre) / (unit or 1.0) / _RESOLUTION) * _RESOLUTION
        blocks = np.maximum(-(-order.counts // BLOCK), 1)
        first_block = np.cumsum(blocks) - blocks
        return cls(
            groups,
            order,
            values,
            centre,
            unit or 1.0,
            unit > 0,
            np.bincount(order.source, order.share, size).astype(np.float64),
            _coarseness(np.abs(np.diff(values))[follows], order.source[1:][follows], size),
            first_block[order.source] + order.rank // BLOCK,
            np.repeat(np.arange(size), blocks),
            blocks,
            first_block,
            first_block + blocks - 1,
        )

    @property
    def source(self) -> Ints:
        """(N,) who made each press."""
        return self.order.source

    def by_source(self, per_press: Floats) -> Floats:
        """(N,) summed to (S,)."""
        return np.bincount(self.source, per_press, len(self.count)).astype(np.float64, copy=False)

    def by_block(self, per_press: Floats) -> Floats:
        """(N,) summed to (B, 1)."""
        sums = np.bincount(self.block, per_press, len(self.block_source))
        return sums.astype(np.float64, copy=False)[:, None]

    def over_blocks(self, per_block: Floats) -> Floats:
        """(B, ...) summed to (S, ...)."""
        sums: Floats = np.add.reduceat(per_block, self.first_block)
        return sums

    def medians(self, per_press: Floats) -> Floats:
        """(S,) each source's median; 0 without a press."""
        counts = self.order.counts
        first = np.cumsum(counts) - counts
        ranked = np.append(per_press[np.lexsort((per_press, self.source))], 0.0)
        medians = (ranked[first + (counts - 1) // 2] + ranked[first + counts // 2]) / 2
        return np.where(counts > 0, medians, 0.0)


def middle(values: Floats) -> float:
    """The upper median; 0 of nothing."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2]) if len(values) else 0.0


def _habitual(values: Floats, source: Ints, share: Floats) -> Mask:
    """(n,) whether a press's value makes up a fair share of its source's.

    Heavy tails would otherwise explain a trainer who mostly presses one key as exact, and discard
    the presses of its other keys, which are all that it has to say.
    """
    keys = np.unique(values)
    key = source * len(keys) + keys.searchsorted(values)
    if key.max() > 4 * len(key):  # Counting needs no sort where the keys are few.
        key = np.unique(key, return_inverse=True)[1]
    needed = np.maximum(_HABIT_SHARE * np.bincount(source, share), _HABIT_PRESSES)
    return np.asarray(np.bincount(key, share)[key] >= needed[source])


def _unit(deviations: Floats, follows: Mask) -> float:
    """From differences within sources, which offsets do not touch; else from any; else 0."""
    rounding = 1e-9 * middle(np.abs(deviations))
    for differences in np.abs(np.diff(deviations))[follows], np.abs(deviations):
        if unit := middle(differences[differences > rounding]):
            return unit / _MEDIAN_DIFFERENCE
    return 0.0


def _coarseness(jumps: Floats, source: Ints, size: int) -> Floats:
    """(S,) step^2 / 12 for sources that repeat values, where step is their least jump.

    No source is taken to be more exact than its scale lets it be.
    """
    tied = jumps == 0
    step = np.full(size, np.inf)
    np.minimum.at(step, source, np.where(tied, np.inf, jumps))
    step[np.isinf(step)] = 2.0
    return np.where(np.bincount(source[tied], minlength=size) > 0, step**2 / 12, 0.0)
