"""Offsets and their drift. A *level* is what a source presses for an average step, in one block."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpttrf, dpttrs

from basiltamer.learning.crowd.panel import Panel
from basiltamer.learning.crowd.pooling import TINY, Pool, Prior, pool_choices
from basiltamer.learning.feedback import Floats

PRIOR = Prior(centre=0.0, vagueness=1e6, spreads=(1.0, 0.1, 0.1), strength=1.0)

DRIFT_RATES = np.array([1e-8, 5e-4, 3e-3, 0.015, 0.08])
"""The variance that a level may gain in a block, as a share of the source's noise variance."""
_LONG_RUN = 8.0
"""People's errors linger, and their ratings follow the agent's progress. So only wandering beyond
this many times the variance of independent errors is taken for drift, and removed."""
_DRIFT_PRIOR = np.array([0.7, 0.15, 0.1, 0.04, 0.01])
_DRIFT_LIKENESS = 0.9 * np.eye(len(DRIFT_RATES)) + 0.1 * _DRIFT_PRIOR


class _Walks(NamedTuple):
    """The tridiagonal posterior precision K of every source's random walk from 0.

    Attributes:
        diagonal, beside: (B,) and (B - 1,) the entries of K.
        pivots, multipliers: its LDL' factors.
        carried: (B, 1) how much of a change in the source's offset each level keeps.
    """

    diagonal: Floats
    beside: Floats
    pivots: Floats
    multipliers: Floats
    carried: Floats

    @classmethod
    def of(cls, panel: Panel, precision: Floats, stiffness: Floats) -> "_Walks":
        """From each block's (B,) precision and each source's (S,) inverse variance of a stride."""
        backward = stiffness[panel.block_source]
        forward = backward.copy()
        forward[panel.last_block] = 0
        diagonal = precision + backward + forward
        pivots, multipliers, _ = dpttrf(diagonal, -forward[:-1])
        anchors = np.zeros((len(diagonal), 1))
        anchors[panel.first_block, 0] = stiffness
        return cls(
            diagonal, -forward[:-1], pivots, multipliers, dpttrs(pivots, multipliers, anchors)[0]
        )

    def solve(self, sums: Floats) -> Floats:
        solution: Floats = dpttrs(self.pivots, self.multipliers, sums)[0]
        return solution

    def variance(self) -> Floats:
        """(B,) the diagonal of K's inverse, from the pivots of both directions."""
        backward = dpttrf(self.diagonal[::-1], self.beside[::-1])[0][::-1]
        variance: Floats = 1 / (self.pivots + backward - self.diagonal)
        return variance


class Levels:
    """The posterior mean of all B levels, as a linear map of the blocks' weighted sums.

    level[b] = pooled offset[source] + a random walk over that source's blocks. Every argument
    named `sums` is (B, K): K targets, each summed over a block with the presses' precisions.
    """

    def __init__(self, panel: Panel, precision: Floats, stride: Floats, spreads: Floats) -> None:
        """Takes each press's (N,) precision and each source's (S,) variance of drift a block."""
        self._panel = panel
        self._precision = panel.by_block(precision)[:, 0]
        self._walks = _Walks.of(panel, self._precision, 1 / stride)
        self._pool = Pool(panel.groups, self._shift(self._precision[:, None])[:, 0], spreads, PRIOR)
        self._own_variance = (spreads[2] * self._pool.borrowed)[:, None]

    def own(self, sums: Floats) -> Floats:
        """(B, K) the part of the levels that each source's own presses account for."""
        return self._walks.solve(sums) + self._spread_out(self._own_variance * self._shift(sums))

    def shared(self, sums: Floats) -> Floats:
        """(B, K) the rest, which comes by way of circumstances and trainers."""
        expected = self._pool.expected(self._shift(sums))
        return self._spread_out(self._pool.borrowed[:, None] * expected)

    def fit(self, sums: Floats) -> Floats:
        """(B, K) the levels."""
        return self.own(sums) + self.shared(sums)

    def respread(self, sums: Floats) -> Floats:
        """(3,) better spreads of the offsets, from one target."""
        return self._pool.respread(self._shift(sums)[:, 0])

    def drift_freedom(self) -> Floats:
        """(S,) the degrees of freedom that drift takes from the residuals."""
        return self._panel.over_blocks(self._precision * self._walks.variance()) * (
            1 - 1 / self._panel.blocks
        )

    def latest_variance(self) -> Floats:
        """(S,) the posterior variance of each source's last level, given the weights."""
        last, pool = self._panel.last_block, self._pool
        offset = self._own_variance[:, 0] + pool.borrowed**2 * pool.expected_variance()
        return np.asarray(1 / self._walks.pivots[last] + self._walks.carried[last, 0] ** 2 * offset)

    def _shift(self, sums: Floats) -> Floats:
        return self._panel.over_blocks(self._walks.carried * sums)

    def _spread_out(self, per_source: Floats) -> Floats:
        return self._walks.carried * per_source[self._panel.block_source]


def drift_rates(panel: Panel, precision: Floats, errors: Floats, noise: Floats) -> Floats:
    """(S,) each source's rate of drift, by the pooled evidence for each of `DRIFT_RATES`.

    Args:
        precision: (N,) of each press.
        errors: (N,) values less gain * utility, with drift still in them.
        noise: (S,) variances.
    """
    blocks = panel.blocks
    if blocks.max() <= 2:
        return np.full(len(noise), (_DRIFT_PRIOR @ np.sqrt(DRIFT_RATES)) ** 2)
    weight = panel.by_block(precision)
    total = np.maximum(panel.over_blocks(weight), TINY)
    sums = panel.by_block(precision * errors) / np.sqrt(_LONG_RUN)
    sums -= weight * (panel.over_blocks(sums) / total)[panel.block_source]
    evidence = np.zeros((len(noise), len(DRIFT_RATES)))
    for k, rate in enumerate(DRIFT_RATES):
        walks = _Walks.of(panel, weight[:, 0], 1 / (rate * noise))
        fits = sums * walks.solve(sums) - np.log(walks.pivots)[:, None]
        parts = np.hstack([fits, walks.carried * sums, walks.carried * weight])
        fit, shift, held = panel.over_blocks(parts).T
        held = np.maximum(held, TINY)
        evidence[:, k] = (fit + shift**2 / held - np.log(held) - blocks * np.log(rate * noise)) / 2
    chances = pool_choices(panel.groups, evidence, _DRIFT_PRIOR, _DRIFT_LIKENESS)
    rates: Floats = (chances @ np.sqrt(DRIFT_RATES)) ** 2
    return rates
