"""Tile coding: many coarse grids over a few features each, and a table of what their cells hold."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from basiltamer_client.sdk.shape import Features

_FARTHEST = np.float32(2**15)
"""Keeps the mixing exact in 32-bit floats."""
_MIXER = 37


@dataclass(frozen=True)
class Grids:
    """T grids, each over M features. A grid's cells are hashed into 2^n buckets, 64 at most.

    Attributes:
        columns: (T, M) which features.
        scales, offsets: (T, M) a cell's edges are where feature * scale + offset is whole.
    """

    columns: NDArray[np.intp]
    scales: Features
    offsets: Features
    buckets: int

    def locate(self, rows: Features) -> NDArray[np.intp]:
        """(..., T) each grid's bucket for (..., features) rows, counted through all grids."""
        columns, scales, offsets, mixers = self._by_feature
        places = rows.take(columns, -1)
        places *= scales
        places += offsets
        np.floor(places.clip(-_FARTHEST, _FARTHEST, out=places), out=places)
        mixed = (mixers @ places).astype(np.intp)
        mixed &= self.buckets - 1
        mixed += self._starts
        return mixed

    def places(
        self, rows: Features, actions: NDArray[np.integer[Any]], outputs: int
    ) -> NDArray[np.intp]:
        """(N, T) where each step lies in a flattened (T, buckets, outputs) table."""
        places = self.locate(rows)
        places *= outputs
        places += actions[:, None]
        return places

    @cached_property
    def _by_feature(self) -> tuple[NDArray[np.intp], Features, Features, Features]:
        powers = range(self.columns.shape[1] - 1, -1, -1)
        mixers = np.array([pow(_MIXER, power, self.buckets) for power in powers], np.float32)
        return self.columns.T.copy(), self.scales.T.copy(), self.offsets.T.copy(), mixers

    @cached_property
    def _starts(self) -> NDArray[np.intp]:
        return np.arange(len(self.columns)) * self.buckets


@dataclass(frozen=True)
class Tiles:
    grids: Grids
    table: NDArray[np.float16]
    """(T, buckets, sums)."""

    def __call__(self, rows: Features) -> Features:
        """(..., sums) what each row's cells hold, over all grids."""
        held = self._flat.take(self.grids.locate(rows), 0)
        return np.asarray(np.ones(held.shape[-2], np.float32) @ held)

    @cached_property
    def _flat(self) -> Features:
        return self.table.reshape(-1, self.table.shape[2]).astype(np.float32)
