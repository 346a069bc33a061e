"""What a replay has gained since a learner last looked: presses, and steps that drew none."""

from collections.abc import Iterable
from typing import NamedTuple

from basiltamer.learning.feedback import Source
from basiltamer.learning.replay import LessonInfo, Replay


class Rating(NamedTuple):
    """Of the step on screen. A value of None is silence."""

    step: int
    source: Source
    value: float | None


def ratings(replay: Replay, presses: Iterable[int]) -> list[Rating]:
    """These presses of a replay."""
    windows, sources, values = replay.windows, replay.press_sources, replay.values
    return [
        Rating(windows.steps.item(windows.starts[n]), replay.sources[sources[n]], values.item(n))
        for n in presses
    ]


class Arrivals:
    """Gives each press once, and if asked each silence, without reading the old ones again."""

    def __init__(self, replay: Replay, silences: bool) -> None:
        self._replay, self._with_silences = replay, silences
        self._presses = self._steps = 0
        self._pressed: set[int] = set()
        self._judged: dict[LessonInfo, int] = {}

    def take(self) -> list[Rating]:
        """Silences come first: a step is known to be one only once the next has begun."""
        replay, known = self._replay, (self._presses, self._steps)
        self._presses, self._steps = replay.presses, replay.steps
        if known == (self._presses, self._steps):
            return []
        presses = ratings(replay, range(known[0], self._presses))
        if not self._with_silences:
            return presses
        self._pressed.update(press.step for press in presses)
        return self._silences() + presses

    def _silences(self) -> list[Rating]:
        silences = []
        for lesson, timeline in self._replay.timelines.items():
            judged = max(self._judged.get(lesson, 0), timeline.lead_in)
            if judged + 1 >= len(timeline.times):
                continue
            self._judged[lesson] = timeline.settled_steps()
            for step in timeline.steps.data[judged : self._judged[lesson]].tolist():
                if step in self._pressed:
                    self._pressed.remove(step)
                else:
                    silences.append(Rating(step, lesson.source, None))
        return silences
