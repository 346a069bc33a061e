"""One agent in one process: a replay, its learner, and when its estimator runs."""

import numpy as np

from basiltamer.learning.agent import estimate_sources, make_learner, make_replay
from basiltamer.learning.algorithms import Algorithm
from basiltamer.learning.estimate import Estimate
from basiltamer_client.sdk.shape import Shape

_GROWTH_BETWEEN_ESTIMATES = 0.1
"""Estimates that cost as much as the whole replay wait until it has grown by this share."""


class Pupil:
    def __init__(self, shape: Shape, algorithm: Algorithm, rng: np.random.Generator) -> None:
        """The algorithm is one `for_task`."""
        self.algorithm = algorithm
        self.replay = make_replay(self.algorithm, shape)
        self.estimate: Estimate | None = None
        self.learner = make_learner(self.algorithm, self.replay, rng)
        self.policy = self.learner.policy()
        self._estimated_presses = self._estimated_steps = 0

    def catch_up(self, estimate: bool = False) -> None:
        """Learns all that the replay has gained; with `estimate`, whether or not one is due."""
        if estimate or self._estimate_is_due():
            self.estimate = estimate_sources(
                self.algorithm, self.replay, self.policy, self.estimate
            )
            self._estimated_presses, self._estimated_steps = self.replay.presses, self.replay.steps
            self.learner.adopt(self.estimate)
        if self.learner.step():
            while self.learner.step():
                pass
            self.policy = self.learner.policy()

    def _estimate_is_due(self) -> bool:
        algorithm, replay = self.algorithm, self.replay
        if algorithm.bias == "none" or algorithm.is_table or not replay.presses:
            return False
        presses = replay.presses - self._estimated_presses
        grown = _GROWTH_BETWEEN_ESTIMATES * self._estimated_presses
        if algorithm.bias == "crowd":
            return presses >= max(1, grown)
        if algorithm.model == "deep":
            return presses >= max(algorithm.estimate_every, grown)
        news = presses > 0 or algorithm.silence != "ignored"
        return news and replay.steps - self._estimated_steps >= algorithm.estimate_every
