"""The BASIL estimator: one mean offset per group of sources, by EM against the last layer.

Algorithms 4, 11 and 13 of Watson (2023). All groups share one utility: fitted alone, a group's
own intercept would absorb its offset.
"""

from typing import Any

import numpy as np
from scipy import sparse

from basiltamer.learning import credit
from basiltamer.learning.algorithms import Algorithm
from basiltamer.learning.crowd.design import dense
from basiltamer.learning.estimate import Estimate, Terms
from basiltamer.learning.feedback import Feedback, Floats, Ints, Source

REACTIONS = {"instant": credit.instant, "uniform": credit.uniform}
_MEAN_DELAYS = {"instant": 0.0, "uniform": 2.1}
_TOLERANCE = 1e-6
_MOST_ITERATIONS = 3000


def fit_mean_offsets(feedback: Feedback, algorithm: Algorithm) -> Estimate:
    """From weights of 0, alternates offset = mean(value - prediction) with least squares."""
    shares = credit.credit(feedback.windows, REACTIONS[algorithm.credit])
    rows, gram = _regressors(feedback, shares, algorithm.loss == "per-step")
    values, sources = feedback.values, feedback.press_sources
    names = [_group(source, algorithm) for source in feedback.sources]
    source_groups = np.unique(names, return_inverse=True)[1]
    groups = source_groups[sources]
    counts = np.maximum(np.bincount(groups, minlength=source_groups.max() + 1), 1)
    members = sparse.csc_array(
        (np.ones(len(groups)), groups, np.arange(len(groups) + 1)), shape=(len(counts), len(groups))
    )

    inverse = np.linalg.pinv(gram, rcond=1e-10, hermitian=True)
    row_sums = dense(members @ rows)
    plain_weights, pull = inverse @ (rows.T @ values), inverse @ row_sums.T
    mean_values, mean_rows = members @ values / counts, row_sums / counts[:, None]
    weights, offsets = np.zeros(len(gram)), np.zeros(len(counts))
    iterations, change = 0, np.inf
    while change >= _TOLERANCE**2 and iterations < _MOST_ITERATIONS:
        if algorithm.bias != "none":
            offsets = mean_values - mean_rows @ weights
        step = plain_weights - pull @ offsets - weights
        weights, change, iterations = weights + step, step @ step, iterations + 1

    squares = (values - offsets[groups] - rows @ weights) ** 2
    margins = 1.96 * np.sqrt(members @ squares) / counts * (algorithm.bias != "none")
    circumstances, source_circumstances = np.unique(
        [source.circumstance for source in feedback.sources], return_inverse=True
    )

    def terms(owners: Ints) -> Terms:
        """Of the units that own the sources: the sources themselves, or the circumstances."""
        size, ones = np.bincount(owners), np.ones(owners.max() + 1)
        presses = np.bincount(owners[sources], minlength=len(size))
        offset = np.bincount(owners, offsets[source_groups]) / size
        margin = np.bincount(owners, margins[source_groups]) / size
        noise = np.sqrt(np.bincount(owners[sources], squares, len(size)) / np.maximum(presses, 1))
        interval = offset[:, None] + margin[:, None] * (-1, 1)
        delay = ones * _MEAN_DELAYS[algorithm.credit]
        return Terms(presses, offset, ones, noise, interval, np.ones_like(interval), ones, delay)

    return Estimate(
        feedback.sources,
        terms(np.arange(len(names))),
        circumstances.tolist(),
        terms(source_circumstances),
        weights,
        iterations,
        bool(change < _TOLERANCE**2),
    )


def offset_of(source: Source, estimate: Estimate | None, algorithm: Algorithm) -> float:
    """A source's offset; for one that the estimate has not met, its group's or circumstance's."""
    if estimate is None:
        return 0.0
    if algorithm.bias == "source" and source in estimate.sources:
        return float(estimate.source_terms.offset[estimate.sources.index(source)])
    offsets = estimate.circumstance_terms.offset
    if source.circumstance in estimate.circumstances:
        return float(offsets[estimate.circumstances.index(source.circumstance)])
    return float(offsets.mean())


def _group(source: Source, algorithm: Algorithm) -> str:
    return {"circumstance": source.circumstance, "source": repr(source)}.get(algorithm.bias, "")


def _regressors(feedback: Feedback, shares: Floats, per_step: bool) -> tuple[Any, Floats]:
    """Each press's credited sum of rows, and the Gram matrix of the loss."""
    windows, steps = feedback.windows, feedback.rows.shape[0]
    spread = sparse.csr_array(
        (shares.astype(np.float64), windows.steps, windows.starts),
        shape=(len(feedback.values), steps),
    )
    rows = spread @ feedback.rows
    if not per_step:
        return rows, dense(rows.T @ rows)
    weighted = sparse.diags_array(np.bincount(windows.steps, shares, steps)) @ feedback.rows
    return rows, dense(feedback.rows.T @ weighted)
