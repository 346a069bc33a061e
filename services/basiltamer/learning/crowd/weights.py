"""The Gaussian posterior of the shared weights, with every level integrated out.

With W the presses' precisions, g their sources' gains and L the map of `Levels`,

    precision = prior + X' E[g (W - W L W) g] X,    mean = precision^-1 X' g (W - W L W) y.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dpotrf, dtrtri

from basiltamer.learning.crowd.design import Design
from basiltamer.learning.crowd.levels import Levels
from basiltamer.learning.crowd.panel import Panel
from basiltamer.learning.crowd.pooling import summing
from basiltamer.learning.feedback import Floats

_MOST_CG_STEPS = 50
_CG_REDUCTION = 1e-3


@dataclass(frozen=True)
class Gaussian:
    """mean + factor @ standard normals. A (D,) factor stands for a diagonal one."""

    mean: Floats
    factor: Floats

    def variance(self, rows: Any) -> Floats:
        """(n,) the variance of `rows @ weights`, for (n, D) rows."""
        if self.factor.ndim == 1:
            return np.asarray((rows * rows) @ self.factor**2)
        whitened = rows @ self.factor
        return np.einsum("nd,nd->n", whitened, whitened)  # type: ignore[no-any-return]

    def variances(self) -> Floats:
        """(D,) of each weight."""
        squares = self.factor**2
        return squares if squares.ndim == 1 else squares.sum(1)

    def covariance_times(self, columns: Floats) -> Floats:
        """(D, K) from (D, K)."""
        if self.factor.ndim == 1:
            return self.factor[:, None] ** 2 * columns
        return self.factor @ (self.factor.T @ columns)

    def scaled(self, by: Floats | float) -> "Gaussian":
        """With each weight multiplied by its entry of `by`."""
        return Gaussian(self.mean * by, (self.factor.T * by).T)


class Problem(NamedTuple):
    """Everything else, held still.

    Attributes:
        precision: (N,) of each press.
        gain, gain_square: (S,) the posterior means of a gain and of its square.
        prior: the weights' (D, D) prior precision, or its (D,) diagonal.
    """

    panel: Panel
    design: Design
    levels: Levels
    precision: Floats
    gain: Floats
    gain_square: Floats
    prior: Floats


class Solution(NamedTuple):
    """Attributes:
    doubt: (S,) the variance of the utilities of each source's presses, less what its own levels
        take up, summed with their precisions.
    freedom: how many weights the presses determine.
    """

    weights: Gaussian
    doubt: Floats
    freedom: float


def solve(problem: Problem, start: Floats) -> Solution:
    """Exactly for dense rows; for sparse ones by conjugate gradients from the (D,) `start`."""
    panel, precision = problem.panel, problem.precision
    fitted = problem.levels.fit(panel.by_block(precision * panel.values))[panel.block, 0]
    target = precision * problem.gain[panel.source] * (panel.values - fitted)
    shift = problem.design.rows.T @ target
    if sparse.issparse(problem.design.rows):
        weights, doubt = _solve_sparse(problem, shift, start)
    else:
        weights, doubt = _solve_dense(problem, shift)
    if problem.prior.ndim == 1:
        freedom = len(shift) - weights.variances() @ problem.prior
    else:
        freedom = len(shift) - np.vdot(weights.factor, problem.prior @ weights.factor)
    return Solution(weights, np.maximum(doubt, 0), max(float(freedom), 0.0))


def inverse_factor(precision: Floats) -> Floats:
    """F with F F' = precision^-1. Where rounding has spoilt the matrix, a ridge mends it."""
    ridge = 1e-14 * np.abs(precision.diagonal()).max(initial=1e-100)
    upper, failed = dpotrf(precision)
    while failed and np.isfinite(ridge):
        upper, failed = dpotrf(precision + ridge * np.eye(len(precision)))
        ridge *= 100
    factor: Floats = np.ascontiguousarray(dtrtri(upper)[0])
    return factor


def _solve_dense(problem: Problem, shift: Floats) -> tuple[Gaussian, Floats]:
    panel, design, levels, precision, gain, gain_square, prior = problem
    sums = summing(panel.block, precision, len(panel.block_source)) @ design.rows
    own, gained = levels.own(sums), gain[panel.block_source, None] * sums
    joint = (np.diag(prior) if prior.ndim == 1 else prior) - gained.T @ levels.shared(gained)
    joint -= sums.T @ (gain_square[panel.block_source, None] * own)
    roots = np.sqrt(precision * gain_square[panel.source])[:, None]
    for chunk in design.chunks():
        weighted = design.rows[chunk] * roots[chunk]
        joint += weighted.T @ weighted
    factor = inverse_factor(joint)
    weights = Gaussian(factor @ (factor.T @ shift), factor)
    variance = np.empty(len(precision))
    for chunk in design.chunks():
        variance[chunk] = weights.variance(design.rows[chunk])
    absorbed = np.einsum("bd,bd->b", sums @ factor, own @ factor)
    return weights, panel.by_source(precision * variance) - panel.over_blocks(absorbed)


def _solve_sparse(problem: Problem, shift: Floats, start: Floats) -> tuple[Gaussian, Floats]:
    panel, design, levels, precision, gain, gain_square, prior = problem
    rows, columns = design.rows, design.rows.T
    weight = precision * gain_square[panel.source]
    block_gain, block_square = gain[panel.block_source, None], gain_square[panel.block_source, None]

    def precision_times(vector: Floats) -> Floats:
        utility = rows @ vector
        sums = panel.by_block(precision * utility)
        fitted = block_square * levels.own(sums) + block_gain * levels.shared(block_gain * sums)
        product: Floats = columns @ (weight * utility - precision * fitted[panel.block, 0])
        return product + vector * prior

    kept = 1 - 1 / np.maximum(panel.count, 2)  # A source's offset takes up one press's worth.
    variance = 1 / (columns.power(2) @ (weight * kept[panel.source]) + prior)
    mean, residual = start.copy(), shift - precision_times(start)
    direction = variance * residual
    gap = first_gap = residual @ direction
    for _ in range(_MOST_CG_STEPS):
        if gap <= _CG_REDUCTION**2 * first_gap + 1e-6:
            break
        image = precision_times(direction)
        length = gap / (direction @ image)
        mean += length * direction
        residual -= length * image
        gap, previous = residual @ (variance * residual), gap
        direction = variance * residual + gap / previous * direction
    weights = Gaussian(mean, np.sqrt(variance))
    return weights, kept * panel.by_source(precision * weights.variance(rows))
