"""Partial pooling: a source borrows from its circumstance and from its trainer's other sources."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from basiltamer.learning.feedback import Floats, Ints, Source

TINY = 1e-300
_ROUNDING = 1e-13
"""A ridge that keeps a matrix invertible where its entries span all of a float's digits."""


@dataclass(frozen=True)
class Groups:
    """Who the S sources are. After the real ones come *newcomers*, who have no press.

    There is a newcomer to each named circumstance and one to a circumstance not yet seen, so what
    to expect of a new source is inferred like everything else.

    Attributes:
        names: the real circumstances, in order of first appearance.
        trainer, circumstance: (S,) indices.
        by_trainer, by_circumstance: (T, S) and (C, S) matrices that sum over sources.
    """

    names: list[str]
    trainer: Ints
    circumstance: Ints
    by_trainer: Any
    by_circumstance: Any

    @classmethod
    def of(cls, sources: list[Source]) -> "Groups":
        trainers: dict[str, int] = {}
        names: dict[str, int] = {}
        trainer = [trainers.setdefault(source.trainer, len(trainers)) for source in sources]
        circumstance = [names.setdefault(source.circumstance, len(names)) for source in sources]
        newcomers = np.arange(len(names) + 1)
        indices = (
            np.concatenate([np.array(trainer, np.intp), len(trainers) + newcomers]),
            np.concatenate([np.array(circumstance, np.intp), newcomers]),
        )
        return cls(list(names), *indices, summing(indices[0]), summing(indices[1]))

    def vote(self, present: Floats) -> Floats:
        """(S,) splits each trainer's one vote among its sources, in proportion to `present`."""
        share: Floats = present / np.maximum(self.by_trainer @ present, TINY)[self.trainer]
        return share


def summing(owners: Ints, weights: Floats | None = None, size: int | None = None) -> Any:
    """The (size, n) matrix that adds up weighted entries by their owner; dense where small."""
    entries, size = len(owners), size or int(owners.max()) + 1
    weights = np.ones(entries) if weights is None else weights
    if entries * size > 8192:
        return sparse.csc_array((weights, owners, np.arange(entries + 1)), shape=(size, entries))
    matrix = np.zeros((size, entries))
    matrix[owners, np.arange(entries)] = weights
    return matrix


class Prior(NamedTuple):
    """What is believed of a term before any press.

    Attributes:
        centre, vagueness: the mean and variance of the mean over circumstances.
        spreads: the variances between circumstances, between trainers and between sources.
        strength: how many groups' worth of belief there is in each spread.
    """

    centre: float
    vagueness: float
    spreads: tuple[float, float, float]
    strength: float


class Pool:
    """term[s] = mean[circumstance] + effect[trainer] + own[s], all Gaussian, solved exactly.

    Source s has the log-likelihood `shift[s] * term - precision[s] * term^2 / 2`. Terms are
    measured from the prior's centre. The cost is linear in sources and trainers.
    """

    def __init__(self, groups: Groups, precision: Floats, spreads: Floats, prior: Prior) -> None:
        self._groups, self._spreads, self._prior = groups, spreads, prior
        trainers, size = groups.by_trainer.shape[0], groups.by_circumstance.shape[0]
        self.borrowed = 1 / (1 + precision * spreads[2])
        """(S,) how far a source's term follows its groups."""
        self._passed = precision * self.borrowed
        cells = groups.trainer * size + groups.circumstance
        crossed = np.bincount(cells, self._passed, trainers * size).reshape(trainers, size)
        self._effect_variance = spreads[1] / (1 + crossed.sum(1) * spreads[1])
        self._coupling = crossed * self._effect_variance[:, None]
        own = crossed.sum(0) + 1 / spreads[0]
        joint = np.diag(own) - crossed.T @ self._coupling
        joint += (1 / (prior.vagueness * size) - 1 / spreads[0]) / size
        joint += np.diag(_ROUNDING * (own + joint.diagonal()))
        self._covariance = np.linalg.inv(joint)

    def expected(self, shift: Floats) -> Floats:
        """(S, K) mean[circumstance] + effect[trainer], for each column of (S, K) shifts."""
        means, effects = self._solve(shift)
        return means[self._groups.circumstance] + effects[self._groups.trainer]

    def expected_variance(self) -> Floats:
        """(S,) the posterior variance of mean[circumstance] + effect[trainer]."""
        trainer, circumstance = self._groups.trainer, self._groups.circumstance
        reach = self._coupling @ self._covariance
        effects = self._effect_variance + (reach * self._coupling).sum(1)
        means = self._covariance.diagonal()[circumstance]
        variance: Floats = means + effects[trainer] - 2 * reach[trainer, circumstance]
        return variance

    def from_others(self, shift: Floats) -> tuple[Floats, Floats]:
        """(S,) the mean and variance of each term, given all sources but its own."""
        mean, variance = self.expected(shift[:, None])[:, 0], self.expected_variance()
        left = np.maximum(1 - variance * self._passed, 1e-9)
        return (mean - variance * shift * self.borrowed) / left, variance / left + self._spreads[2]

    def respread(self, shift: Floats) -> Floats:
        """(3,) spreads of greater evidence: squared effects over their degrees of freedom.

        The fixed point of MacKay (1992), with the prior's spreads as pseudo-observations.
        """
        groups, spreads, covariance = self._groups, self._spreads, self._covariance
        means, effects = (part[:, 0] for part in self._solve(shift[:, None]))
        expected = means[groups.circumstance] + effects[groups.trainer]
        own = spreads[2] * (shift * self.borrowed - self._passed * expected)
        means = means - means.sum() / len(means)
        unsure = self._effect_variance.sum() + np.vdot(self._coupling @ covariance, self._coupling)
        freedom = [
            len(means) - 1 - (covariance.trace() - covariance.sum() / len(means)) / spreads[0],
            len(effects) - unsure / spreads[1],
            spreads[2] * self._passed @ (1 - self._passed * self.expected_variance()),
        ]
        strength = self._prior.strength
        squares = np.array([means @ means, effects @ effects, own @ own])
        updated: Floats = squares + strength * np.array(self._prior.spreads)
        return updated / (np.maximum(freedom, 0) + strength)

    def _solve(self, shift: Floats) -> tuple[Floats, Floats]:
        passed = shift * self.borrowed[:, None]
        by_trainer = self._groups.by_trainer @ passed
        means = self._covariance @ (
            self._groups.by_circumstance @ passed - self._coupling.T @ by_trainer
        )
        return means, self._effect_variance[:, None] * by_trainer - self._coupling @ means


def normalise(log_odds: Floats) -> Floats:
    """Probabilities along the last axis."""
    odds = np.exp(log_odds - log_odds.max(-1, keepdims=True))
    chances: Floats = odds / odds.sum(-1, keepdims=True)
    return chances


def pool_choices(groups: Groups, evidence: Floats, prior: Floats, likeness: Floats) -> Floats:
    """(S, K) the posterior over K choices of each source, by belief propagation.

    The crowd draws a choice from `prior`; each circumstance draws from the crowd's row of
    `likeness`, and each source from its circumstance's. A trainer's sources also lean together.

    Args:
        evidence: (S, K) log-likelihoods.
        prior: (K,) probabilities.
        likeness: (K, K) rows of probabilities, none 0.
    """
    own = np.log(normalise(evidence) @ likeness.T)
    within = groups.by_circumstance @ own
    up = np.log(normalise(within) @ likeness.T)
    down = np.log(normalise(np.log(prior) + up.sum(0) - up) @ likeness)
    expected = normalise((down + within)[groups.circumstance] - own) @ likeness
    siblings = (groups.by_trainer @ own)[groups.trainer] - own
    return normalise(np.log(expected) + siblings + evidence)
