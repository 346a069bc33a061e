"""The tiles beside a network: a value for each cell and action, and how little is known of it."""

import math
from typing import Any

import numpy as np
import torch

from basiltamer.learning.feedback import Floats, Ints
from basiltamer_client.sdk.shape import Features, Shape
from basiltamer_client.sdk.tiles import Grids, Tiles

_FEATURES_OF_A_GRID = (2, 4)
_NARROWEST, _WIDEST = 0.075, 2.5
"""Of a cell, for features of about unit scale."""
_BUCKETS = 64
_MOST_NUMBERS = 400_000
"""In a policy's table. With many actions, grids get fewer buckets."""
_SHARED = 0.5
"""The scale of what a cell adds to all actions, against what it adds to one."""
_RATE = 0.03
_PRECISION = 0.7
"""Of the normal prior on a cell's value."""


def draw_grids(count: int, shape: Shape, rng: np.random.Generator) -> Grids:
    fewest, most = _FEATURES_OF_A_GRID
    scales = np.exp(-rng.uniform(np.log(_NARROWEST), np.log(_WIDEST), (count, most)))
    scales *= np.arange(most) < rng.integers(fewest, most + 1, (count, 1))
    return Grids(
        rng.integers(shape.features, size=(count, most), dtype=np.intp),
        scales.astype(np.float32),
        rng.random((count, most), np.float32),
        min(_BUCKETS, 2 ** int(np.log2(_MOST_NUMBERS / (count * 2 * shape.outputs)))),
    )


class Tiling:
    """Q(s, a) = sum over T grids of (the cell's value for a + its value for all actions) / √T."""

    def __init__(self, grids: Grids, values: Floats) -> None:
        """`values` is (T, buckets, outputs): what each cell adds to Q."""
        self.grids, self._gain = grids, 1 / math.sqrt(len(values))
        cells = np.pad(values.astype(np.float32), ((0, 0), (0, 0), (0, 1))) / self._gain
        self._cells = torch.tensor(cells, requires_grad=True)
        self._average = self._cells.detach().clone()
        self._presses: Features = np.zeros(values.shape, np.float32)

    def parameter_group(self) -> dict[str, Any]:
        """For Adam, on a loss that is the negative log-likelihood of all presses."""
        settings = {"lr": _RATE, "weight_decay": _PRECISION, "betas": (0.9, 0.99), "eps": 0.01}
        return {"params": [self._cells], **settings}

    def __call__(self, features: Features, actions: Ints) -> torch.Tensor:
        """(N,) of the steps."""
        outputs = self._cells.shape[2] - 1
        own = self.grids.places(features, actions, outputs + 1)
        places = torch.from_numpy(np.stack([own, own + (outputs - actions[:, None])]))
        sums = self._cells.view(-1).gather(0, places.view(-1)).view(places.shape).sum(2)
        return (sums[0] + _SHARED * sums[1]) * self._gain

    def values(self, features: Features, actions: Ints) -> Floats:
        """(N,) of the steps, as published."""
        places = self.grids.places(features, actions, self._presses.shape[-1])
        return np.asarray(self._published().numpy().take(places).sum(1))

    def count(self, features: Features, actions: Ints, presses: Floats) -> None:
        """Notes that so many presses were about each of these steps."""
        places = self.grids.places(features, actions, self._presses.shape[-1])
        shares = np.repeat(presses.astype(np.float32), places.shape[1])
        np.add.at(self._presses.reshape(-1), places.ravel(), shares)

    def move(self, grids: Grids) -> None:
        """Grids that have changed start from 0, and all presses must be counted anew."""
        changed = torch.from_numpy((grids.columns != self.grids.columns).any(1))
        self._cells.detach()[changed] = self._average[changed] = 0
        self.grids, self._presses = grids, np.zeros_like(self._presses)

    def follow(self, share: float) -> None:
        """Moves the published values this far towards the trained ones."""
        self._average.lerp_(self._cells.detach(), share)

    def tiles(self) -> Tiles:
        """The sums are each action's value, then its doubt: 1 where no press was about it."""
        doubt = (1 + torch.from_numpy(self._presses)).rsqrt() / len(self._presses)
        return Tiles(self.grids, torch.cat([self._published(), doubt], 2).half().numpy())

    def _published(self) -> torch.Tensor:
        return (self._average[..., :-1] + _SHARED * self._average[..., -1:]) * self._gain
