"""Which step a press is about, by more than its time: by where trainers look, and by its value.

A few suspects are drawn by the press's credit, and one of them by these further odds. So a batch
costs the same however long the replay is.
"""

from collections.abc import Callable

import numpy as np

from basiltamer.learning.deep_targets import Targets, steps_of
from basiltamer.learning.feedback import Floats, Ints
from basiltamer.learning.replay import Replay
from basiltamer.learning.salience import Salience
from basiltamer_client.sdk.shape import Features

_SUSPECTS, _SUSPECTS_OF_A_FIT = 8, 16
_FIRST_FIT, _GROWTH = 20, 1.12
"""From so many presses on, salience is fitted anew whenever there are a share more."""
_MOST_PRESSES = 1500
_ROUNDS, _MOST_ROUNDS = 2, 12
_MODEL_VARIANCE, _PRESS_VARIANCE = 0.4, 0.4
"""Of a value, and of a typical press, in units of the presses' spread."""

Values = Callable[[Features, Ints], Floats]
"""Q of each step, from its features and its action."""


class Attribution:
    def __init__(self, replay: Replay, values: Values, rng: np.random.Generator) -> None:
        self._replay, self._values, self._rng = replay, values, rng
        self._salience, self._fit_at = Salience(replay, rng), float(_FIRST_FIT)

    def catch_up(self, targets: Targets) -> None:
        """A log that is read at one go gets the rounds that it would have had while it grew."""
        if len(targets) < self._fit_at:
            return
        rounds = _ROUNDS * (1 + int(np.log(len(targets) / self._fit_at) / np.log(_GROWTH)))
        presses = self._rng.permutation(len(targets))[:_MOST_PRESSES]
        _, steps = self._suspects(targets, presses, _SUSPECTS_OF_A_FIT)
        self._salience.refit(steps, targets.worth(presses).clip(max=2), min(rounds, _MOST_ROUNDS))
        self._fit_at = _GROWTH * len(targets)

    def draw(self, targets: Targets, presses: Ints, draws: int) -> Ints:
        """(N, draws) entries of each press's window."""
        entries, steps = self._suspects(targets, presses, _SUSPECTS)
        steady, fresh = self._salience.odds(steps)
        # Values share out only the steady part. On fresh actions they made switches come late.
        fitting = steady * self._likelihood(targets, presses, steps)
        odds = fresh + fitting * (steady.sum(1) / fitting.sum(1))[:, None]
        so_far = odds.cumsum(1)
        chances = self._rng.random((len(presses), draws)) * so_far[:, -1:]
        return np.take_along_axis(entries, (so_far[:, None] < chances[..., None]).sum(2), 1)

    def _suspects(self, targets: Targets, presses: Ints, count: int) -> tuple[Ints, Ints]:
        """(N, count) entries, evenly spaced in credit, and their steps."""
        chances = (np.arange(count) + self._rng.random((len(presses), 1))) / count
        entries = targets.one_entry(presses[:, None], chances)
        return entries, steps_of(self._replay.windows, presses[:, None], entries)

    def _likelihood(self, targets: Targets, presses: Ints, steps: Ints) -> Floats:
        """(N, K) of each press's value, were it about that step; 1 for the likeliest."""
        distinct, places = np.unique(steps, return_inverse=True)
        values = self._values(self._replay.features[distinct], self._replay.actions[distinct])
        errors = (
            targets.values(presses)[:, None] - targets.gain.data[presses, None] * values[places]
        )
        variance = _PRESS_VARIANCE + _MODEL_VARIANCE * targets.worth(presses)
        misfit = errors**2 * (targets.weight.data[presses] / variance / 2)[:, None]
        return np.asarray(np.exp(misfit.min(1, keepdims=True) - misfit))
