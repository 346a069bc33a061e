"""The corrected presses of a deep learner's replay, and the steps that they are about."""

import numpy as np

from basiltamer.learning.column import Column
from basiltamer.learning.crowd import Corrected
from basiltamer.learning.feedback import Floats, Ints, Windows


class Targets:
    """In the replay's order. A corrected press is gain * (zero + unit * Q)."""

    def __init__(self, zero: float = 0.0, unit: float = 1.0) -> None:
        self._zero, self._unit = zero, unit
        self.centred, self.gain, self.weight = (Column(np.float64) for _ in range(3))
        self._credit_so_far = Column(np.float64)
        """Over all windows' entries. As a window's sums to 1, press n's rises from n to n + 1."""

    @classmethod
    def scaled_to(cls, corrected: Corrected) -> "Targets":
        """Empty, and such that these presses will have a mean of 0 and a spread of 1."""
        centred, gain, weight = corrected.centred, corrected.gain, corrected.weight + 1e-12
        zero = float((weight * gain) @ centred / (weight @ gain**2 + 1e-300))
        return cls(zero, np.average((centred - gain * zero) ** 2, weights=weight) ** 0.5 or 1.0)

    def __len__(self) -> int:
        return len(self.centred)

    def extend(self, corrected: Corrected) -> None:
        known = len(self._credit_so_far)
        self._credit_so_far.extend(0, len(corrected.credit))
        added = np.cumsum(corrected.credit, dtype=np.float64, out=self._credit_so_far.data[known:])
        added += len(self)
        self.centred.extend(corrected.centred)
        self.gain.extend(corrected.gain)
        self.weight.extend(corrected.weight)

    def values(self, presses: Ints) -> Floats:
        """(N,) what gain * Q should be."""
        centred = self.centred.data[presses] - self.gain.data[presses] * self._zero
        return np.asarray(centred / self._unit)

    def worth(self, presses: Ints) -> Floats:
        """(N,) how much each says about Q, where a typical press says 1."""
        return np.asarray(self.weight.data[presses] * self.gain.data[presses] ** 2)

    def all_steps(self, windows: Windows, presses: Ints) -> tuple[Ints, Floats]:
        """(N, K) the steps of each press and their credit, padded with credit 0."""
        first, last = windows.starts[presses, None], windows.starts[presses + 1, None] - 1
        entries = first + np.arange((last - first).max() + 1)
        inside = np.minimum(entries, last)
        credit = np.diff(self._credit_so_far.data[inside], prepend=presses[:, None])
        return windows.steps[inside], credit

    def one_entry(self, presses: Ints, chances: Floats) -> Ints:
        """(N,) an entry of each press's window, drawn by its credit with chances from 0 to 1."""
        return self._credit_so_far.data.searchsorted(presses + chances)


def steps_of(windows: Windows, presses: Ints, entries: Ints) -> Ints:
    """A window's entries go back in time. One past its end means the oldest step."""
    first, last = windows.starts[presses], windows.starts[presses + 1] - 1
    return np.asarray(windows.steps[entries.clip(first, last)])
