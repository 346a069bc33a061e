"""Learners that search a linear policy's weights: noisy cross-entropy, and policy gradient."""

import heapq
from dataclasses import replace

import numpy as np
from scipy.signal import lfilter

from basiltamer.learning import last_layer
from basiltamer.learning.algorithms import Algorithm
from basiltamer.learning.choices import Choices
from basiltamer.learning.feedback import Floats
from basiltamer.learning.reward_learner import RewardLearner
from basiltamer.learning.rewards import Episode, Steps, Stretch
from basiltamer_client.sdk.policy import Policy
from basiltamer_client.sdk.shape import Shape

_FIRST_SPREAD = 10.0
_SHARPNESS = 30.0
"""A greedy player is read as a softmax whose options differ by about so many nats."""
_MOST_BATCH_STEPS = 2048
_MOST_BATCH_NUMBERS = 2**22
_VAGUENESS = 30.0
_DAMPING = 1e-3


class CrossEntropy(RewardLearner):
    """Noisy cross-entropy (Szita and Lorincz, 2006). Each episode draws its own weights.

    After a generation, the mean and variance become those of its best episodes' weights, and noise
    is added to the variance. Choices show only the direction of those weights, so each is given the
    length that a draw is expected to have.
    """

    def __init__(self, algorithm: Algorithm, shape: Shape, rng: np.random.Generator) -> None:
        super().__init__(algorithm, shape, rng)
        width = last_layer.width(shape.features, shape)
        self._mean: Floats = np.zeros(width)
        self._spread: Floats = np.full(width, _FIRST_SPREAD)
        self._elite: list[tuple[float, int, Episode]] = []
        self._played, self._published = 0, False

    def learn(self, stretch: Stretch) -> None:
        if not (episode := stretch.episode):
            return
        self._played += 1
        heapq.heappush(self._elite, (episode.score, self._played, episode))
        if len(self._elite) > max(1, round(self._algorithm.elite * self._algorithm.batch)):
            heapq.heappop(self._elite)
        if self._played % self._algorithm.batch == 0:
            self._breed([episode.opening for *_, episode in self._elite])
            self._elite, self._changed = [], True

    def policy(self) -> Policy:
        self._published = True
        mean, spread = (last_layer.to_layer(v, self._shape) for v in (self._mean, self._spread))
        return Policy([mean], wants_candidates=True, spread=spread)

    def resume(self, policy: Policy) -> None:
        """The log does not say how much of the best weights came from the guide."""
        if policy.spread and not self._published:
            self._mean = last_layer.to_vector(policy.layers[-1], self._shape)
            self._spread = last_layer.to_vector(policy.spread, self._shape)

    def unit(self, choices: Choices) -> float:
        """How much the options differ to a player of the first generation."""
        return _FIRST_SPREAD * choices.breadth

    def _breed(self, openings: list[Steps]) -> None:
        guided = self._guided(openings)
        centre = self._mean + guided
        length = float(np.sqrt(centre @ centre + self._spread @ self._spread))
        drawn = np.array([self._direction(steps, centre, length) for steps in openings]) * length
        self._mean = drawn.mean(0) - guided
        self._spread = np.sqrt(drawn.var(0) + self._algorithm.search_noise)

    def _direction(self, steps: Steps, centre: Floats, length: float) -> Floats:
        choices = Choices(steps, self._shape)
        scale = _SHARPNESS * len(centre) ** 0.5 / (length * choices.breadth or 1)
        weights = choices.explain(scale * centre, scale * self._spread, 0 * centre, 0.1).weights
        return np.asarray(weights / (np.linalg.norm(weights) or 1))

    def _guided(self, openings: list[Steps]) -> Floats:
        """The weights that come nearest to what the guide adds."""
        if not (self.guide and self.guide.weight):
            return np.zeros_like(self._mean)
        choices = Choices(Steps.join(openings), self._shape)
        added = choices.added(replace(self.policy(), guide=self.guide))
        added = added - added[choices.taken].repeat(choices.counts)
        rows = choices.rows.astype(np.float64)
        return np.asarray(np.linalg.lstsq(rows.T @ rows, rows.T @ added, 1e-10)[0])


class PolicyGradient(RewardLearner):
    """The natural gradient (Kakade, 2001) of a softmax policy's discounted return.

    A batch's steps are scored against the softmax that explains them best, so it does not matter
    which version of the policy took them, nor how much a guide had to say.
    """

    def __init__(self, algorithm: Algorithm, shape: Shape, rng: np.random.Generator) -> None:
        super().__init__(algorithm, shape, rng)
        self._weights: Floats = np.zeros(last_layer.width(shape.features, shape))
        self._behaviour: Floats = self._weights
        self._batch: list[Stretch] = []
        self._episodes = self._steps = self._options = 0

    def learn(self, stretch: Stretch) -> None:
        self._batch.append(stretch)
        self._episodes += stretch.following is None
        self._steps += stretch.steps.length
        self._options += stretch.steps.length * self._shape.outputs + len(stretch.steps.rejected)
        if (
            self._episodes >= self._algorithm.batch
            or self._steps >= _MOST_BATCH_STEPS
            or self._options * len(self._weights) >= _MOST_BATCH_NUMBERS
        ):
            self._climb()
            self._batch, self._changed = [], True
            self._episodes = self._steps = self._options = 0

    def policy(self) -> Policy:
        layer = last_layer.to_layer(self._weights, self._shape)
        return Policy([layer], wants_candidates=True, temperature=1.0)

    def _climb(self) -> None:
        steps = Steps.join([stretch.steps for stretch in self._batch])
        choices, advantages = Choices(steps, self._shape), self._advantages()
        if not (breadth := choices.breadth):
            return
        vague = np.full(len(self._weights), _VAGUENESS * len(self._weights) ** 0.5 / breadth)
        played = choices.explain(0 * vague, vague, self._behaviour, len(vague) / 20)
        self._behaviour, information = played.weights, played.information / steps.length
        information += np.eye(len(vague)) * _DAMPING * breadth**2 / len(vague)
        slope = advantages @ played.scores
        direction = np.linalg.solve(information, slope)
        # What noise gives along one weight. A policy that hardly explores then hardly moves.
        if gain := slope @ direction + advantages @ advantages:
            step = direction * np.sqrt(2 * self._algorithm.reward_rate / gain)
            self._weights = self._weights + step

    def _advantages(self) -> Floats:
        """Each step's return less the mean. An episode that goes on is worth that mean."""
        discount, returns, reaches = self._algorithm.discount, [], []
        for steps, _, terminated, _ in self._batch:
            returns.append(lfilter([1], [1, -discount], steps.rewards[::-1])[::-1])
            reaches.append(discount ** np.arange(steps.length, 0, -1) * (not terminated))
        known, share = np.concatenate(returns), 1 - np.concatenate(reaches)
        return np.asarray(known - share * known.sum() / max(share.sum(), 1e-9))
