"""The corrected presses of a deep learner's replay, and the steps that they are about."""

import numpy as np

from basiltamer.learning.crowd import Corrected
from basiltamer.learning.feedback import Floats, Ints, Windows
from basiltamer.learning.column import Column


class Targets:
    """In the replay's order."""

    def __init__(self) -> None:
        self.centred, self.gain, self.weight = (Column(np.float64) for _ in range(3))
        self._credit = Column(np.float32)
        self._credit_so_far = Column(np.float64)
        """Over all windows' entries. As a window's sums to 1, press n's rises from n to n + 1."""

    def __len__(self) -> int:
        return len(self.centred)

    def extend(self, corrected: Corrected) -> None:
        self._credit_so_far.extend(len(self) + np.cumsum(corrected.credit, dtype=np.float64))
        self._credit.extend(corrected.credit)
        self.centred.extend(corrected.centred)
        self.gain.extend(corrected.gain)
        self.weight.extend(corrected.weight)

    def all_steps(self, windows: Windows, presses: Ints) -> tuple[Ints, Floats]:
        """(N, K) the steps of each press and their credit, padded with credit 0."""
        first, last = windows.starts[presses, None], windows.starts[presses + 1, None] - 1
        entries = first + np.arange((last - first).max() + 1)
        inside = np.minimum(entries, last)
        return windows.steps[inside], self._credit.data[inside] * (entries <= last)

    def one_entry(self, presses: Ints, chances: Floats) -> Ints:
        """(N,) an entry of each press's window, drawn by its credit with chances from 0 to 1."""
        return self._credit_so_far.data.searchsorted(presses + chances)


def steps_of(windows: Windows, presses: Ints, entries: Ints) -> Ints:
    """A window's entries go back in time. One past its end means the oldest step."""
    first, last = windows.starts[presses], windows.starts[presses + 1] - 1
    return np.asarray(windows.steps[entries.clip(first, last)])
