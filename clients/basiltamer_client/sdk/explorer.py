"""Exploring by a policy's own instructions."""

import numpy as np

from basiltamer_client.sdk.policy import Mask, Origin, Policy, best
from basiltamer_client.sdk.shape import Features

_STRETCHES_OF_A_SHIFT = 10
_SHARE_SHIFTED = 0.6
_LEAST_SHIFT = 0.2
"""As a share of the policy's jitter."""


class Explorer:
    """Chooses for one run, and remembers what it is trying out."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self._steps = self._steps_left = 0
        self._sample = self._random = 0.0
        self._at_random = False
        self._shift: Features | None = None
        self._last = -1
        self._taken_at: dict[int, int] = {}

    def choose(
        self, policy: Policy, features: Features, mask: Mask | None, explore: bool
    ) -> tuple[int, Origin]:
        if not explore:
            return policy.greedy(features, mask), Origin.GREEDY
        if not self._steps_left:
            self._begin_stretch(policy, features.shape[-1])
        self._steps, self._steps_left = self._steps + 1, self._steps_left - 1
        hidden = policy.hidden(features)
        values = policy.layers[-1](hidden).ravel()
        greedy = best(values, mask)
        if self._at_random:
            allowed = np.arange(len(values)) if mask is None else np.flatnonzero(mask)
            action = int(allowed[int(self._random * len(allowed))])
        elif policy.samples:
            if self._shift is not None:
                hidden = policy.hidden(features + self._shift)
            sample = policy.samples[int(self._sample * len(policy.samples))]
            action = best(self._steadied(policy, sample(hidden).ravel()), mask)
        else:
            action = greedy
        if policy.rest_steps:
            self._last, self._taken_at[action] = action, self._steps
        return action, Origin.GREEDY if action == greedy else Origin.EXPLORED

    def _begin_stretch(self, policy: Policy, width: int) -> None:
        rng = self.rng
        length, self._sample, chance, self._random = rng.random(4).tolist()
        self._steps_left = 1 + int(length * policy.hold_steps)
        self._at_random = chance < policy.epsilon
        if policy.jitter and rng.random() < 1 / _STRETCHES_OF_A_SHIFT:
            size = policy.jitter * _LEAST_SHIFT ** rng.random()
            shift = rng.normal(0, size, width).astype(np.float32)
            self._shift = shift if rng.random() < _SHARE_SHIFTED else None

    def _steadied(self, policy: Policy, values: Features) -> Features:
        """Nobody can rate an agent that flickers between two actions."""
        for action, step in self._taken_at.items():
            if action == self._last:
                values[action] += policy.inertia
            elif self._steps - step <= policy.rest_steps:
                values[action] = np.finfo(np.float32).min
        return values
