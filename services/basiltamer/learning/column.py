"""An array that grows at its end."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from basiltamer_client.sdk.policy import Mask

_AT_ONCE = 2**15


class Column:
    def __init__(self, dtype: DTypeLike, *row_shape: int) -> None:
        self._room = np.empty((8, *row_shape), dtype)
        self.data: NDArray[Any] = self._room[:0]

    def __len__(self) -> int:
        return len(self.data)

    def extend(self, entries: Any, count: int | None = None) -> None:
        """Appends an array, or one entry `count` times."""
        start = len(self.data)
        end = start + (len(entries) if count is None else count)
        if end > len(self._room):
            self._room = np.empty((end * 3 // 2, *self._room.shape[1:]), self._room.dtype)
            self._room[:start] = self.data
        self._room[start:end] = entries
        self.data = self._room[:end]

    def replace(self, entries: NDArray[Any]) -> None:
        """Takes over these entries in place of its own."""
        self.data = self._room = entries.astype(self._room.dtype, copy=False)

    def keep(self, kept: Mask) -> None:
        """In place, a part at a time, so that this takes no more room."""
        count, kept = 0, kept[: len(self.data)]
        for start in range(0, len(kept), _AT_ONCE):
            part = self.data[start : start + _AT_ONCE].compress(kept[start : start + _AT_ONCE], 0)
            self._room[count : count + len(part)] = part
            count += len(part)
        self.data = self._room[:count]
