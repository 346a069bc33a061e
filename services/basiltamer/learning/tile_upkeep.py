"""Keeps a network's tiles in step with the presses: where its grids lie, and what they doubt."""

import math

import numpy as np

from basiltamer.learning.deep_losses import Losses
from basiltamer.learning.relevance import rechoose
from basiltamer.learning.tiling import Tiling

_FIRST_CHOICE, _LAST_CHOICE, _GROWTH = 60, 2000, 1.15
"""Between so many presses, grids choose their features anew whenever there are a share more."""
_MOST_DRAWS, _DRAWS_IN_ALL = 16, 16_000
_PRESSES_AT_ONCE = 256


class TileUpkeep:
    """`learned` is the number of presses that the tiling's grids were chosen on."""

    def __init__(
        self, tiling: Tiling, losses: Losses, rng: np.random.Generator, learned: int = 0
    ) -> None:
        self._tiling, self._losses, self._rng = tiling, losses, rng
        self._choose_at, self._counted = max(_FIRST_CHOICE, _GROWTH * learned), 0

    def catch_up(self) -> bool:
        """Says whether grids have moved."""
        presses = len(self._losses.targets)
        moved = self._choose_at <= min(presses, _LAST_CHOICE)
        if moved:
            self._choose(presses)
        draws = int(np.clip(_DRAWS_IN_ALL / max(presses, 1), 1, _MOST_DRAWS))
        for start in range(self._counted, presses, _PRESSES_AT_ONCE):
            some = np.arange(start, min(start + _PRESSES_AT_ONCE, presses))
            worth = self._losses.targets.worth(some).repeat(draws) / draws
            self._tiling.count(*self._losses.rated(some, draws), worth)
        self._counted = max(self._counted, presses)
        return moved

    def _choose(self, presses: int) -> None:
        """A log that is read at one go gets the rounds that it would have had while it grew."""
        grids, sample = self._tiling.grids, np.arange(presses)
        for _ in range(1 + int(math.log(min(presses, _LAST_CHOICE) / self._choose_at, _GROWTH))):
            if presses > _LAST_CHOICE:
                sample = self._rng.choice(presses, _LAST_CHOICE, replace=False)
            draws = [self._losses.evidence(sample) for _ in range(2)]
            grids = rechoose(grids, draws, self._rng)
        self._tiling.move(grids)
        self._choose_at, self._counted = _GROWTH * presses, 0
