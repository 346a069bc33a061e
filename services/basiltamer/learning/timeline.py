"""One lesson's steps within a replay, and the windows of its presses."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from basiltamer.learning.attention import Attention
from basiltamer.learning.column import Column
from basiltamer.learning.credit import HORIZON_STEPS, window_ends, windows_between
from basiltamer.learning.feedback import Floats, Ints, Windows
from basiltamer_client.sdk.policy import Mask


class PressGroup(NamedTuple):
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

    def press_group(self, press_times: Floats) -> PressGroup:
        """For presses that are no earlier than its first step."""
        times = self.times.data
        shown = times.searchsorted(press_times[0], side="right")
        near = slice(max(shown - HORIZON_STEPS, 0), times.searchsorted(press_times[-1], "right"))
        times = times[near]
        return PressGroup(
            self.steps.data[near], times, press_times, *window_ends(times, press_times)
        )

    def keep(self, kept: Mask, numbers: Ints, bereft: Mask) -> None:
        """Drops its oldest steps. All three are over the replay's steps, by their old numbers.

        Args:
            bereft: those whose presses are forgotten. They must not pass for silent.
        """
        steps = self.steps.data
        gone = len(steps) - int(np.count_nonzero(kept[steps]))
        doubtful = np.flatnonzero(bereft[steps[gone:]])
        self.lead_in = max(self.lead_in - gone, int(doubtful.max(initial=-1)) + 1)
        self.steps.replace(numbers[steps[gone:]])
        self.times.replace(self.times.data[gone:].copy())


def windows_of(groups: list[PressGroup]) -> Windows:
    """Of all their presses in one pass, which costs hardly more than that of one."""
    steps, times, presses, oldest, newest = map(np.concatenate, zip(*groups, strict=True))
    sizes = np.array([(len(one.steps), len(one.press_times)) for one in groups])
    first = np.repeat(np.cumsum(sizes[:, 0]) - sizes[:, 0], sizes[:, 1])
    found = windows_between(times, presses, first + np.maximum(oldest, 0), first + newest)
    return Windows(found.starts, steps[found.steps], found.ages)
