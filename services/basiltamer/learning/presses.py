"""The presses of a replay, each with its unweighted window of steps."""

import numpy as np

from basiltamer.learning.column import Column
from basiltamer.learning.feedback import Ints, Windows
from basiltamer.learning.timeline import PressGroup, Timeline, windows_of
from basiltamer_client.sdk.policy import Mask
from basiltamer_client.sdk.segment import Segment

PRESS_BYTES, ENTRY_BYTES = 24, 8
_PRESSES_AT_ONCE = 512


class Presses:
    """In order of arrival.

    Attributes:
        ranks: how many presses its source had made before each.
        praises: how many are above 0.
    """

    def __init__(self) -> None:
        self.values, self.praises = Column(np.float64), 0
        self.sources, self.ranks = Column(np.int32), Column(np.int32)
        self._starts, self._steps, self._ages = map(Column, (np.int64, np.int32, np.float32))
        self._starts.extend([0])
        self._windowless: list[PressGroup] = []

    @property
    def nbytes(self) -> int:
        return PRESS_BYTES * len(self.values) + ENTRY_BYTES * len(self._steps)

    @property
    def windows(self) -> Windows:
        self._find_windows()
        return Windows(self._starts.data, self._steps.data, self._ages.data)

    def add(self, timeline: Timeline, segment: Segment, turn_based: bool, heard: int) -> None:
        """Of a lesson that has steps. `heard` counts its source's presses, these included."""
        step_times, times, values = timeline.times.data, segment.press_times, segment.press_values
        if times[0] < step_times[0]:
            early = times.searchsorted(step_times[0])  # These are about nothing.
            times, values = times[early:], values[early:]
        if not (count := len(times)):
            return
        if turn_based:
            self._find_windows()
            on_screen = step_times.searchsorted(times, side="right") - 1
            self._add_windows(Windows.single(timeline.steps.data[on_screen]))
        else:
            self._windowless.append(timeline.press_group(times))
        self.values.extend(values)
        self.praises += int(np.count_nonzero(values > 0))
        self.sources.extend(timeline.source, count)
        self.ranks.extend(np.arange(heard - count, heard))
        if len(self.values) - len(self._starts) > _PRESSES_AT_ONCE:
            self._find_windows()

    def keep(self, steps: Mask, numbers: Ints) -> Ints:
        """Keeps those whose whole window is among the (T,) `steps`, which get the new `numbers`.

        Returns:
            The steps that were on screen at the others, by their old numbers.
        """
        windows = self.windows
        kept = steps[windows.steps[windows.starts[1:] - 1]]
        bereft, entries = windows.on_screen[~kept], np.repeat(kept, windows.sizes)
        for column in self.values, self.sources, self.ranks:
            column.keep(kept)
        self._starts.replace(np.append(0, np.cumsum(windows.sizes[kept])))
        self._ages.keep(entries)
        self._steps.keep(entries)
        self._steps.data[:] = numbers[self._steps.data]
        self.praises = int(np.count_nonzero(self.values.data > 0))
        return bereft

    def _find_windows(self) -> None:
        if self._windowless:
            self._add_windows(windows_of(self._windowless))
            self._windowless.clear()

    def _add_windows(self, windows: Windows) -> None:
        self._starts.extend(windows.starts[1:] + len(self._steps))
        self._steps.extend(windows.steps)
        self._ages.extend(windows.ages)
