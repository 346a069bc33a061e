"""Steps and presses as the mathematics sees them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]

_ENTRIES_AT_ONCE = 2**16


class Source(NamedTuple):
    """One trainer under one circumstance."""

    trainer: str
    circumstance: str


@dataclass(frozen=True)
class Windows:
    """For each of N presses, the steps that it may be about, newest first (E entries in all).

    Attributes:
        starts: (N + 1,) press n owns entries `starts[n]:starts[n + 1]`, at least one. The first
            is the step that was on screen.
        steps: (E,) the entry's step.
        ages: (E,) seconds from the start of that step to the press. A reaction time between the
            previous entry's age (0 for the first) and this one points at this step. A window's
            last age is infinite, so a window of one step takes all the credit.
        attention: (E,) how much each entry's step is noticed. None is all alike.
    """

    starts: Ints
    steps: Ints
    ages: Floats
    attention: Floats | None = None

    @classmethod
    def single(cls, steps: Ints) -> "Windows":
        """Windows of presses that are each known to be about one step."""
        return cls(np.arange(len(steps) + 1), steps, np.full(len(steps), np.inf, np.float32))

    @property
    def on_screen(self) -> Ints:
        """(N,) the newest step of each window."""
        return self.steps[self.starts[:-1]]

    @property
    def sizes(self) -> Ints:
        """(N,) the number of steps in each window."""
        return np.diff(self.starts)

    @property
    def owners(self) -> Ints:
        """(E,) the press of each entry."""
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), self.sizes)

    def parts(self) -> Iterator[tuple[slice, "Windows"]]:
        """The entries and windows of a few presses at a time, so that little room is needed."""
        presses = len(self.starts) - 1 or 1
        count = _ENTRIES_AT_ONCE * presses // max(len(self.steps), 1) + 1
        for start in range(0, presses, count):
            starts = self.starts[start : start + count + 1]
            entries = slice(starts[0], starts[-1])
            yield entries, self._of(starts - starts[0], entries)

    def take(self, presses: Ints) -> "Windows":
        """The windows of the given presses, in that order."""
        first = self.starts[presses]
        sizes = self.starts[presses + 1] - first
        starts = np.concatenate([[0], np.cumsum(sizes)])
        entries = np.repeat(first - starts[:-1], sizes)
        entries += np.arange(starts[-1], dtype=np.min_scalar_type(-starts[-1] - 1))
        return self._of(starts, entries)

    def _of(self, starts: Ints, entries: Ints | slice) -> "Windows":
        attention = None if self.attention is None else self.attention[entries]
        return Windows(starts, self.steps[entries], self.ages[entries], attention)


@dataclass(frozen=True)
class Feedback:
    """N presses by S sources about T steps. A step's value is `rows[step] @ weights`.

    Attributes:
        sources: (S,) who pressed. A source may have no press yet.
        rows: (T, D) the inputs of the model's last layer: a NumPy array or a SciPy CSR array.
            Presses of many sources may share a row, as ratings of one item do.
        values: (N,) what was pressed. One source's presses stand in the order it made them.
        press_sources: (N,) indices into `sources`.
        windows: the steps that each press may be about.
        silent_steps: (M,) steps that left the screen with no press, where none can still arrive.
        silent_sources: (M,) who let each of them pass.
    """

    sources: list[Source]
    rows: Any
    values: Floats
    press_sources: Ints
    windows: Windows
    silent_steps: Ints
    silent_sources: Ints
