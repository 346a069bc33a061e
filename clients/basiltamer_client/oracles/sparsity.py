"""When a trainer presses who does so only a few times an episode, however long that lasts."""

import math

import numpy as np

_FIRST_LENGTH = 30.0
_RECENT_SHARE = 0.2
_MOST_TIMES_THE_MEAN = 2.5


class Sparsity:
    """Each step has the same chance, which follows the length of the trainer's recent episodes.

    Attributes:
        wait: how many steps pass before the next that is rated.
    """

    def __init__(self, presses_per_episode: float, rng: np.random.Generator) -> None:
        self._mean, self._rng = presses_per_episode, rng
        self._length, self._steps, self._presses = _FIRST_LENGTH, 0, 0
        self.wait = self._draw()

    def watch(self, steps: int = 1) -> bool:
        """Whether the last of these steps is rated. None before it may be due."""
        self._steps, self.wait = self._steps + steps, self.wait - steps
        if self.wait >= 0:
            return False
        self._presses += 1
        self.wait = self._draw()
        return True

    def end_episode(self) -> None:
        self._length += _RECENT_SHARE * (self._steps - self._length)
        self._steps = self._presses = 0
        self.wait = self._draw()

    def _draw(self) -> float:
        if self._presses >= _MOST_TIMES_THE_MEAN * self._mean:
            return math.inf
        return self._rng.geometric(min(self._mean / self._length, 1)) - 1
