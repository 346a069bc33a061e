"""Choosing for a policy that learns from reward, whose exploring lasts a whole episode."""

from dataclasses import replace

import numpy as np

from basiltamer_client.sdk.explorer import Explorer
from basiltamer_client.sdk.policy import Layer, Mask, Origin, Policy, best
from basiltamer_client.sdk.shape import Features


class Chooser(Explorer):
    """Chooses for one run. A policy of one model that holds still is left to the explorer."""

    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__(rng)
        self.end_episode()

    def end_episode(self) -> None:
        self._drawn: Layer | None = None
        self._trial_draw: float | None = None
        self._known: tuple[Policy, Policy] | None = None

    def choose(
        self, policy: Policy, features: Features, mask: Mask | None, explore: bool
    ) -> tuple[int, Origin]:
        if not (explore and (policy.guide or policy.spread or policy.temperature)):
            return super().choose(policy, features, mask, explore)
        played = self.played(policy)
        values = played.values(features)
        action = best(values, mask)
        greedy = action if played is policy.folded else policy.greedy(features, mask)
        if policy.epsilon and self.rng.random() < policy.epsilon:
            action = self._draw(np.zeros_like(values), mask)
        elif policy.temperature:
            action = self._draw((values - values[action]) / policy.temperature, mask)
        return action, Origin.GREEDY if action == greedy else Origin.EXPLORED

    def played(self, policy: Policy) -> Policy:
        """The policy with this episode's last layer, and this episode's weight on its guide."""
        if self._known and self._known[0] is policy:
            return self._known[1]
        played = policy
        if policy.spread:
            self._drawn = self._drawn or self._draw_layer(policy.layers[-1], policy.spread)
            played = replace(played, layers=[*policy.layers[:-1], self._drawn], spread=None)
        if (guide := policy.guide) and guide.trial_share:
            if self._trial_draw is None:
                self._trial_draw = self.rng.random()
            if self._trial_draw < guide.trial_share:
                played = replace(played, guide=replace(guide, weight=1.0))
        self._known = policy, played.folded
        return played.folded

    def _draw_layer(self, mean: Layer, spread: Layer) -> Layer:
        weights, biases = (
            self.rng.normal(*pair).astype(np.float32)
            for pair in zip(mean[:2], spread[:2], strict=True)
        )
        return Layer(weights, biases)

    def _draw(self, logs: Features, mask: Mask | None) -> int:
        chances = np.exp(logs if mask is None else np.where(mask, logs, -np.inf)).cumsum(
            dtype=float
        )
        return int(chances.searchsorted(self.rng.random() * chances[-1], side="right"))
