"""What an agent could have done at some steps, and which linear policy explains what it did.

The log does not hold the weights that played an episode, but its choices give them away. So
policy search follows from the log alone, whoever did the acting.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from basiltamer.learning import last_layer
from basiltamer.learning.crowd.design import dense
from basiltamer.learning.feedback import Floats
from basiltamer.learning.rewards import Steps
from basiltamer_client.sdk.policy import Policy
from basiltamer_client.sdk.shape import Features, Shape

_MOST_ITERATIONS = 30
_LEAST_STEP = 1e-3


class Softmax(NamedTuple):
    """A policy that takes option k with a chance in proportion to exp(row[k] @ weights).

    Attributes:
        scores: (T, D) the gradient of the log chance of each step's choice.
        information: (D, D) the covariance of such gradients, summed over the steps.
    """

    weights: Floats
    scores: Floats
    information: Floats


class Choices:
    """The N options of T steps, one step's after another's.

    Attributes:
        counts, starts, taken: (T,) how many options a step had, its first, and the chosen one.
    """

    def __init__(self, steps: Steps, shape: Shape) -> None:
        self._shape, self._inputs = shape, steps.features
        self.counts = steps.rejected_counts.astype(np.intp) + shape.outputs
        self.starts = np.cumsum(self.counts) - self.counts
        self.taken = self.starts + steps.actions
        if not shape.actions:
            places = self.starts - np.arange(steps.length)
            self._inputs = np.insert(steps.rejected, places, steps.features, 0)

    def values(self, policy: Policy) -> Floats:
        """(N,) by the policy's own model, without its guide."""
        return policy.layers[-1](policy.hidden(self._inputs)).ravel()

    def added(self, policy: Policy) -> Floats:
        """(N,) what the policy's guide adds to those."""
        each = self._inputs if self._shape.actions else np.split(self._inputs, self.starts[1:])
        return np.concatenate([policy.folded.values(rows) for rows in each]) - self.values(policy)

    def centred(self, values: Floats) -> Floats:
        """(N,) less each step's mean."""
        means = np.add.reduceat(values, self.starts) / self.counts
        return np.asarray(values - means.repeat(self.counts))

    def shares_of_best(self, values: Floats) -> Floats:
        """(N,) 1 for each step's best option and 0 for the others; equals share it."""
        best = values >= np.maximum.reduceat(values, self.starts).repeat(self.counts)
        return np.asarray(best / np.add.reduceat(best, self.starts).repeat(self.counts))

    @cached_property
    def breadth(self) -> float:
        """How far an option's row typically lies from the mean of its step's."""
        means = np.add.reduceat(self.rows, self.starts) / self.counts[:, None].astype(np.float32)
        return rms(self.rows - means.repeat(self.counts, 0)) * math.sqrt(self.rows.shape[1])

    @cached_property
    def rows(self) -> Features:
        """(N, D) each option's inputs to a linear model, less those of the one that was taken."""
        rows = self._inputs
        if actions := self._shape.actions:
            every = np.tile(np.arange(actions), len(rows))
            design = last_layer.design(rows.repeat(actions, 0), every, self._shape)
            rows = np.asarray(dense(design), np.float32)
        return rows - rows[self.taken].repeat(self.counts, 0)

    def explain(self, mean: Floats, spread: Floats, start: Floats, tolerance: float) -> Softmax:
        """The likeliest weights under the prior N(mean, spread^2), by Newton's method.

        It ends where a further step would gain less than `tolerance` in log likelihood.
        """
        precision, entries = spread**-2.0, np.arange(len(self.rows))
        bounds = np.append(self.starts, len(entries))

        def judge(weights: Floats) -> tuple[float, Floats]:
            logs = self.rows @ weights.astype(np.float32)
            tops = np.maximum.reduceat(logs, self.starts)
            odds = np.exp(np.maximum(logs - tops.repeat(self.counts), -30))
            totals = np.add.reduceat(odds, self.starts)
            loss = (tops + np.log(totals)).sum(dtype=float) + precision @ (weights - mean) ** 2 / 2
            return loss, odds / totals.repeat(self.counts)

        weights, (loss, chances) = start, judge(start)
        for _ in range(_MOST_ITERATIONS):
            scores = -(sparse.csr_array((chances, entries, bounds)) @ self.rows)
            centred = self.rows + scores.repeat(self.counts, 0)
            centred *= np.sqrt(chances)[:, None]
            information = (centred.T @ centred).astype(np.float64)
            slope = scores.sum(0, dtype=float) - precision * (weights - mean)
            step = np.linalg.solve(information + np.diag(precision), slope)
            if slope @ step / 2 < tolerance:
                break
            length = 1.0
            while not (tried := judge(weights + length * step))[0] < loss and length > _LEAST_STEP:
                length /= 3
            if not tried[0] < loss:
                break
            weights, (loss, chances) = weights + length * step, tried
        return Softmax(weights, scores, information)


def rms(values: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(values, dtype=float))))
