"""The BASIL estimator: one mean offset per group of sources, by EM against the last layer.

Algorithms 4, 6, 9, 11 and 13 of Watson (2023). All groups share one utility: fitted alone, a
group's own intercept would absorb its offset.
"""

import math
from typing import Any

import numpy as np
from scipy import sparse

from basiltamer.learning import credit
from basiltamer.learning.algorithms import Algorithm
from basiltamer.learning.crowd.design import dense
from basiltamer.learning.crowd.pooling import summing
from basiltamer.learning.estimate import Estimate, Terms
from basiltamer.learning.feedback import Feedback, Floats, Ints, Source

REACTIONS = {"instant": credit.instant, "uniform": credit.uniform, "gamma": credit.gamma}
TOLERANCE = 1e-6
MOST_ITERATIONS = 3000
_DIVERGED = 1000
"""A round of EM that moves the weights so many times further than the first did."""
_MEAN_DELAYS = {"instant": 0.0, "uniform": 2.1, "gamma": 0.56}


def fit_mean_offsets(feedback: Feedback, algorithm: Algorithm) -> Estimate:
    """From weights of 0, alternates offset = mean(value - prediction) with least squares.

    Silence that counts is a press of 0, or of the mean prediction for all silent steps.
    """
    rows, gram = _regressors(feedback, algorithm)
    values, sources = feedback.values, feedback.press_sources
    names = [group_of(source, algorithm) for source in feedback.sources]
    source_groups = np.unique(names, return_inverse=True)[1]
    groups, size = source_groups[sources], source_groups.max() + 1
    counts, sums = np.bincount(groups, minlength=size), np.bincount(groups, values, size)
    row_sums, moments = _sum_by(groups, rows, size), rows.T @ values
    corrected_sums, filled_sum = row_sums, np.zeros(len(gram))
    silences = len(feedback.silent_steps) * (algorithm.silence != "ignored")
    if silences:
        silent_rows = feedback.rows[feedback.silent_steps].astype(np.float64)
        silent_groups = source_groups[feedback.silent_sources]
        silent_sums = _sum_by(silent_groups, silent_rows, size)
        gram = gram + dense(silent_rows.T @ silent_rows)
        if algorithm.silence != "unbiased-average":
            corrected_sums = row_sums + silent_sums
        if algorithm.silence == "zero":
            counts, row_sums = counts + np.bincount(silent_groups, minlength=size), corrected_sums
        else:
            filled_sum = silent_sums.sum(0)

    # The unknowns are each group's offset, and last what silence stands for.
    inverse = np.linalg.pinv(gram, rcond=1e-10, hermitian=True)
    counts, share = np.maximum(counts, 1), algorithm.bias != "none"
    mean_silent_row = filled_sum / max(silences, 1)
    weights, unknowns, iterations, converged = _alternate(
        inverse @ moments,
        inverse @ np.vstack([-corrected_sums, filled_sum]).T,
        np.append(share * sums / counts, 0),
        np.vstack([share * -row_sums / counts[:, None], mean_silent_row]),
    )
    offsets = unknowns[:-1]

    squares = (values - offsets[groups] - rows @ weights) ** 2
    margins = 1.96 * np.sqrt(np.bincount(groups, squares, size)) / counts * share
    presses = np.bincount(sources, minlength=len(names))
    source_squares = np.bincount(sources, squares, len(names))
    circumstances, source_circumstances = np.unique(
        [source.circumstance for source in feedback.sources], return_inverse=True
    )

    def terms(owners: Ints) -> Terms:
        """Of the units that own the sources: the sources themselves, or the circumstances."""
        owned, count = np.bincount(owners), np.bincount(owners, presses).astype(np.int64)
        offset = np.bincount(owners, offsets[source_groups]) / owned
        margin = np.bincount(owners, margins[source_groups]) / owned
        noise = np.sqrt(np.bincount(owners, source_squares) / np.maximum(count, 1))
        interval, ones = offset[:, None] + margin[:, None] * (-1, 1), np.ones(len(owned))
        delay = ones * _MEAN_DELAYS[algorithm.credit]
        return Terms(count, offset, ones, noise, interval, np.ones_like(interval), ones, delay)

    return Estimate(
        feedback.sources,
        terms(np.arange(len(names))),
        circumstances.tolist(),
        terms(source_circumstances),
        weights,
        iterations,
        converged,
        {"noise": np.sqrt(squares.mean(keepdims=True)), "silence": unknowns[-1:]},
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


def silence_of(source: Source, estimate: Estimate | None, algorithm: Algorithm) -> float:
    """The corrected value of a step that this source let pass (Algorithms 7 and 8)."""
    value = float(estimate.state["silence"][0]) if estimate else 0.0
    if algorithm.silence == "unbiased-average":
        return value
    return value - offset_of(source, estimate, algorithm)


def rate_of(estimate: Estimate | None, algorithm: Algorithm) -> float:
    """SGD's rate, lowered for noise where the algorithm has a beta (Algorithm 5)."""
    if not (estimate and algorithm.beta):
        return algorithm.rate
    widths = float(estimate.state["noise"][0]) / algorithm.beta
    return algorithm.rate * math.exp(-widths * widths / 2)


def group_of(source: Source, algorithm: Algorithm) -> str:
    """Sources of one group share an offset."""
    if algorithm.bias == "source":
        return repr(source)
    return source.circumstance if algorithm.bias == "circumstance" else ""


def _alternate(
    plain: Floats, pull: Floats, means: Floats, slopes: Floats
) -> tuple[Floats, Floats, int, bool]:
    """Iterates unknowns = means + slopes @ weights and weights = plain + pull @ unknowns.

    Feeding the mean prediction for silence back in can make this diverge. One round then stands.
    """
    unknowns, first = means, plain + pull @ means
    weights, change = first, first @ first
    limit, iterations = _DIVERGED**2 * change, 1
    while change >= TOLERANCE**2 and iterations < MOST_ITERATIONS:
        unknowns = means + slopes @ weights
        step = plain + pull @ unknowns - weights
        weights, change, iterations = weights + step, step @ step, iterations + 1
        if change > limit:
            return first, means, iterations, False
    return weights, unknowns, iterations, bool(change < TOLERANCE**2)


def _sum_by(groups: Ints, rows: Any, size: int) -> Floats:
    """(size, D) each group's sum of rows."""
    ones = np.ones(len(groups))
    return dense((ones[None] if size == 1 else summing(groups, ones, size)) @ rows)


def _regressors(feedback: Feedback, algorithm: Algorithm) -> tuple[Any, Floats]:
    """Each press's credited sum of rows, and the Gram matrix of the loss."""
    windows, steps = feedback.windows, feedback.rows.shape[0]
    if algorithm.credit == "instant":
        rows = feedback.rows[windows.on_screen].astype(np.float64)
        return rows, dense(rows.T @ rows)
    shares = credit.credit(windows, REACTIONS[algorithm.credit])
    spread = sparse.csr_array(
        (shares.astype(np.float64), windows.steps, windows.starts),
        shape=(len(feedback.values), steps),
    )
    rows = spread @ feedback.rows
    if algorithm.loss != "per-step":
        return rows, dense(rows.T @ rows)
    weighted = sparse.diags_array(np.bincount(windows.steps, shares, steps)) @ feedback.rows
    return rows, dense(feedback.rows.T @ weighted)
