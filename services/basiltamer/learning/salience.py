"""Where trainers look: how often a step draws a press, learned from when the presses came.

That rate has two parts. Every step has the steady one, and a step that begins an action also has
the fresh one. Each part varies over the cells of some grids, for each action.
"""

import numpy as np

from basiltamer.learning.feedback import Floats, Ints
from basiltamer.learning.replay import Replay
from basiltamer.learning.tiling import draw_grids

_GRIDS = 32
_FAMILIAR = 2.0
"""Attention above this is that of a fresh action."""
_FIRST_RATES = 1.5, 1.0
"""Together they are about the attention itself."""
_PRIOR_PRESSES = np.array([5.0, 1.0])[:, None]
_CONTRASTS = np.array([0.5, 1.8])[:, None]
"""Powers of the grids' geometric mean. That mean is too smooth for the few moments that count."""
_PRESSES_TO_FADE = 900
"""Sharp credit finds a routine sooner. With many presses, even credit places a switch better."""
_MOST_STEPS = 20_000


class Salience:
    def __init__(self, replay: Replay, rng: np.random.Generator) -> None:
        self._replay, self._rng = replay, rng
        self._grids = draw_grids(_GRIDS, replay.shape, rng)
        self._rates = np.array(_FIRST_RATES)[:, None]
        self._logs = np.zeros((2, _GRIDS * self._grids.buckets * replay.shape.outputs), np.float32)

    def odds(self, steps: Ints) -> Floats:
        """(2, N, K) the steady and the fresh rate of (N, K) steps, over their attention."""
        return self._odds(steps, self._places(steps.ravel()))

    def refit(self, suspects: Ints, weights: Floats, rounds: int) -> None:
        """By EM, from (N, K) steps that were drawn by the credit of N presses with such weights."""
        seen = self._rng.permutation(self._replay.steps)[:_MOST_STEPS]
        exposure = self._by_cell(self._places(seen), self._parts(seen))
        places = self._places(suspects.ravel())
        contrasts = _CONTRASTS / (1 + (self._replay.presses / _PRESSES_TO_FADE) ** 2)
        for _ in range(rounds):
            shares = self._odds(suspects, places)
            shares *= (weights / shares.sum((0, 2)))[:, None]
            drawn = self._by_cell(places, shares.reshape(2, -1))
            self._rates = (drawn.sum(1, keepdims=True) + 1) / (exposure.sum(1, keepdims=True) + 1)
            ratios = (drawn + _PRIOR_PRESSES) / (self._rates * exposure + _PRIOR_PRESSES)
            self._logs[:] = np.log(ratios) * contrasts / _GRIDS

    def _odds(self, steps: Ints, places: Ints) -> Floats:
        logs = self._logs.take(places, 1) @ np.ones(_GRIDS, np.float32)
        rates = self._rates * self._parts(steps.ravel()) * np.exp(logs)
        return np.asarray(rates.reshape(2, *steps.shape) / self._replay.attention[steps])

    def _parts(self, steps: Ints) -> Floats:
        """(2, N) how much each step has of either part."""
        fresh = np.maximum(self._replay.attention[steps] - _FAMILIAR, 0)
        return np.stack([np.ones_like(fresh), fresh])

    def _places(self, steps: Ints) -> Ints:
        """(N, grids) the cell and action of each step."""
        replay = self._replay
        return self._grids.places(
            replay.features[steps], replay.actions[steps], replay.shape.outputs
        )

    def _by_cell(self, places: Ints, amounts: Floats) -> Floats:
        size = self._logs.shape[1]
        return np.array([np.bincount(places.ravel(), one.repeat(_GRIDS), size) for one in amounts])
