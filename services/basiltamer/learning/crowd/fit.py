"""EM for value = offset[s] + gain[s] * rows[step] @ weights + noise[s] * e."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from basiltamer.learning.credit import credit, instant
from basiltamer.learning.estimate import Estimate, Terms
from basiltamer.learning.feedback import Feedback, Floats


class Corrected(NamedTuple):
    """The terms of the replay loss `weight * (centred - gain * Q)^2`, and the (E,) credit."""

    centred: Floats
    gain: Floats
    weight: Floats
    credit: Floats


def fit_crowd(feedback: Feedback, start: Estimate | None = None) -> Estimate:
    """Fits the shared weights and each source's terms."""
    rows = sparse.csr_array(feedback.rows[feedback.windows.on_screen], dtype=float)
    who, size = feedback.press_sources, len(feedback.sources)
    centre, scale = feedback.values.mean(), feedback.values.std() or 1.0
    values = (feedback.values - centre) / scale
    counts = np.bincount(who, minlength=size)
    offset, gain, noise = np.zeros(size), np.ones(size), np.ones(size)
    prior = np.eye(rows.shape[1]) * (rows.power(2).sum() / len(values) or 1.0)
    for _ in range(10):
        weighted = rows.T * (gain / noise)[who]
        precision = prior + ((weighted * gain[who]) @ rows).toarray()
        weights = np.linalg.solve(precision, weighted @ (values - offset[who]))
        utility = rows @ weights
        offset = np.bincount(who, values - gain[who] * utility, size) / (counts + 0.1)
        information = np.bincount(who, utility**2, size) / noise + 4
        gain = (np.bincount(who, utility * (values - offset[who]), size) / noise + 4) / information
        residual = values - offset[who] - gain[who] * utility
        noise = (np.bincount(who, residual**2, size) + 5) / (counts + 5)
    reach = np.array([-1.96, 1.96])
    columns = [
        counts,
        centre + scale * offset,
        gain,
        scale * np.sqrt(noise),
        centre + scale * (offset[:, None] + reach * np.sqrt(noise / (counts + 0.1))[:, None]),
        gain[:, None] + reach / np.sqrt(information)[:, None],
        np.median(noise) / noise,
        np.zeros(size),
    ]
    names, group = np.unique([s.circumstance for s in feedback.sources], return_inverse=True)
    pooled = [np.array([c[group == g].mean(0) for g in range(len(names))]) for c in columns]
    pooled[0] = np.bincount(group, counts).astype(int)
    state = {"factor": scale * np.linalg.cholesky(np.linalg.inv(precision))}
    terms = Terms(*columns), Terms(*pooled)
    return Estimate(
        list(feedback.sources), terms[0], names.tolist(), terms[1], scale * weights, 10, True, state
    )


def correct(estimate: Estimate, feedback: Feedback) -> Corrected:
    """Each press's terms under the estimate."""
    terms, new = estimate.source_terms, len(feedback.sources) - len(estimate.sources)
    offset, gain, weight = (
        np.append(column, np.full(max(new, 0), column.mean()))[feedback.press_sources]
        for column in (terms.offset, terms.gain, terms.weight)
    )
    return Corrected(feedback.values - offset, gain, weight, credit(feedback.windows, instant))


def posterior(estimate: Estimate, fresh: Feedback | None = None) -> tuple[Floats, Floats]:
    """The mean and a factor of the covariance of the weights, after the fresh presses."""
    factor = estimate.state["factor"]
    if fresh is None:
        return estimate.weights, factor
    centred, gain, weight, _ = correct(estimate, fresh)
    root = np.sqrt(weight) / np.median(estimate.source_terms.noise)
    rows = fresh.rows[fresh.windows.on_screen]
    seen = (root * gain)[:, None] * (rows @ factor)
    factor = factor @ np.linalg.cholesky(np.linalg.inv(np.eye(len(factor)) + seen.T @ seen))
    surprise = root**2 * gain * (centred - gain * (rows @ estimate.weights))
    return estimate.weights + factor @ (factor.T @ (rows.T @ surprise)), factor
