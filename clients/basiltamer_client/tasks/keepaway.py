"""Keepaway as a semi-Markov decision process: a step is one choice of the keeper with the ball."""

import numpy as np

from basiltamer_client.sdk.shape import Features, Shape
from basiltamer_client.tasks import keepaway_field as field
from basiltamer_client.tasks.core import Outcome, Picture, Weights

MOST_STEPS = 300
_KINDS = (field.DISTANCES, field.ANGLES)
_TYPICAL = np.repeat(np.array([9, 30], np.float32), _KINDS)
_UNITS = np.repeat(np.array([6, 20], np.float32), _KINDS)
"""Half a unit is the usual width of a tile: 3 metres, or 10 degrees."""


class KeepawayRun:
    """A step is worth the seconds that it takes. An episode ends when the ball is lost.

    Attributes:
        state: the state variables, in metres and degrees.
    """

    def __init__(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self.reset()

    def reset(self) -> None:
        self._places = field.kick_off(self._rng)
        self._before = self._after = self._places.copy()
        self._steps, self._action, self._lost = 0, -1, False
        self.state = field.describe(self._places)

    def features(self) -> Features:
        return (self.state - _TYPICAL) / _UNITS

    def step(self, action: int) -> Outcome:
        self._before, self._action = self._places.copy(), action
        draws = self._rng.random(field.DRAWS)
        cycles, self._after, self._lost = field.act(self._places, action, draws)
        self._steps += 1
        self.state = field.describe(self._places)
        return Outcome(cycles * field.CYCLE_SECONDS, self._lost, self._steps >= MOST_STEPS)

    def render(self) -> Picture:
        from basiltamer_client.tasks.keepaway_picture import draw

        return draw(self._before, self._after, self._action, self._lost)


class Keepaway:
    shape = Shape(sum(_KINDS), field.KEEPERS)
    step_seconds = 0.5
    deep = False

    def __init__(self, encoder: Weights | None = None) -> None:
        self.encoder: Weights = {}

    def start(self, seed: int) -> KeepawayRun:
        return KeepawayRun(seed)
