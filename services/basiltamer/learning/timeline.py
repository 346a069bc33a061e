"""One lesson's steps within a replay, and the windows of its presses."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from basiltamer.learning.attention import Attention
from basiltamer.learning.column import Column
from basiltamer.learning.credit import HORIZON_STEPS, window_ends, windows_between
from basiltamer.learning.feedback import Floats, Ints, Windows


class Stretch(NamedTuple):
    """N presses of one lesson, and the K steps that they may be about.

    Attributes:
        steps, step_times: (K,) their numbers in the replay, and when each began.
        press_times: (N,).
        oldest, newest: (N,) as `window_ends` gives them, among the K.
    """

    steps: Ints
    step_times: Floats
    press_times: Floats
    oldest: Ints
    newest: Ints


@dataclass
class Timeline:
    """Attributes:
    source, trainer: their numbers in the replay.
    steps: the number in the replay of each of its steps.
    lead_in: how many of the first may have lost a press that was forgotten.
    """

    source: int
    trainer: int
    times: Column = field(default_factory=lambda: Column(np.float64))
    steps: Column = field(default_factory=lambda: Column(np.int32))
    settled_time: float = 0.0
    lead_in: int = 0
    attention: Attention = field(default_factory=Attention)

    def settled_steps(self) -> int:
        """How many steps have left the screen, with no press still to come."""
        return max(int(self.times.data.searchsorted(self.settled_time, side="right")) - 1, 0)

    def stretch(self, press_times: Floats) -> Stretch:
        """For presses that are no earlier than its first step."""
        times = self.times.data
        shown = times.searchsorted(press_times[0], side="right")
        near = slice(max(shown - HORIZON_STEPS, 0), times.searchsorted(press_times[-1], "right"))
        times = times[near]
        return Stretch(self.steps.data[near], times, press_times, *window_ends(times, press_times))


def windows_of(stretches: list[Stretch]) -> Windows:
    """Of all their presses in one pass, which costs hardly more than that of one."""
    steps, times, presses, oldest, newest = map(np.concatenate, zip(*stretches, strict=True))
    sizes = np.array([(len(one.steps), len(one.press_times)) for one in stretches])
    first = np.repeat(np.cumsum(sizes[:, 0]) - sizes[:, 0], sizes[:, 1])
    found = windows_between(times, presses, first + np.maximum(oldest, 0), first + newest)
    return Windows(found.starts, steps[found.steps], found.ages)
