"""People notice change: a step that begins an action draws more presses than one that goes on."""

import math

import numpy as np

from basiltamer.learning.feedback import Floats, Ints

_MEMORY_SECONDS = 0.75
_CONTRAST = 3.2
"""The logarithm of how much more a fresh action is noticed than a familiar one."""
_HABITUATION = 0.5
"""How much of its freshness an action loses each time that it is taken."""


class Attention:
    """Follows the actions of one lesson."""

    def __init__(self) -> None:
        self._familiar: dict[int, tuple[float, float]] = {}

    def watch(self, actions: Ints, times: Floats) -> Floats:
        """(T,) how much each of the next steps is noticed, from 1 up."""
        fresh = []
        for action, time in zip(actions.tolist(), times.tolist(), strict=True):
            familiar, then = self._familiar.get(action, (0.0, time))
            fresh.append(1 - familiar * math.exp((then - time) / _MEMORY_SECONDS))
            self._familiar[action] = 1 - (1 - _HABITUATION) * fresh[-1], time
        return np.asarray(np.exp(_CONTRAST * np.array(fresh)))
