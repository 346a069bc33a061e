"""An agent's memory: every step, and every press with its unweighted window of steps."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from basiltamer.learning.attention import Attention
from basiltamer.learning.credit import HORIZON_SECONDS, find_windows
from basiltamer.learning.estimate import Estimate
from basiltamer.learning.feedback import Feedback, Floats, Ints, Source, Windows
from basiltamer.learning.glitches import without_glitches
from basiltamer.learning.last_layer import design
from basiltamer_client.sdk.segment import Segment
from basiltamer_client.sdk.shape import Features, Shape

_NONE = np.empty(0, np.int64)


class View(NamedTuple):
    """How steps look to an estimator."""

    rows: Callable[[Features, Ints], Any] | None = None
    """From features and actions. By default, those of a linear model."""
    attentive: bool = False
    """Whether windows say how much each step is noticed."""


_LINEAR = View()


class LessonInfo(NamedTuple):
    key: str
    source: Source
    turn_based: bool
    """Every press is about the step on screen."""
    run: str = ""
    """Shared by lessons that watch one run."""


class Column:
    """An array that grows at its end."""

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


@dataclass
class Timeline:
    source: int
    times: Column = field(default_factory=lambda: Column(np.float64))
    steps: Column = field(default_factory=lambda: Column(np.int32))
    settled_time: float = 0.0
    attention: Attention = field(default_factory=Attention)

    def settled_steps(self) -> int:
        """How many steps have left the screen, with no press still to come."""
        return max(int(self.times.data.searchsorted(self.settled_time, side="right")) - 1, 0)


class Replay:
    """Takes each lesson's segments in order. How they were cut makes no difference."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.sources: list[Source] = []
        self._source_numbers: dict[Source, int] = {}
        self.timelines: dict[LessonInfo, Timeline] = {}
        self._features = Column(np.float32, shape.features)
        self._actions = Column(np.int32)
        self._attention = Column(np.float32)
        self._values = Column(np.float64)
        self.praises = 0
        """Presses above 0."""
        self._press_sources = Column(np.int32)
        self._press_ranks = Column(np.int32)
        self._source_presses: list[int] = []
        self._window_starts = Column(np.int64)
        self._window_starts.extend([0])
        self._window_steps = Column(np.int32)
        self._window_ages = Column(np.float32)
        self._timed_steps, self._timed_seconds = 0, 0.0

    @property
    def steps(self) -> int:
        return len(self._actions)

    @property
    def presses(self) -> int:
        return len(self._values)

    @property
    def features(self) -> Features:
        return self._features.data

    @property
    def actions(self) -> Ints:
        return self._actions.data

    @property
    def values(self) -> Floats:
        return self._values.data

    @property
    def press_sources(self) -> Ints:
        return self._press_sources.data

    def steps_per_second(self) -> float:
        """Of the lessons in real time; 0 if there are none."""
        return self._timed_steps / self._timed_seconds if self._timed_seconds else 0.0

    def add(self, lesson: LessonInfo, segment: Segment) -> None:
        timeline = self.timelines.get(lesson) or self._begin(lesson)
        timeline.settled_time = max(timeline.settled_time, segment.settled_time)
        if count := len(segment.step_times):
            if not lesson.turn_based:
                self._note_pace(np.concatenate([timeline.times.data[-1:], segment.step_times]))
            timeline.times.extend(segment.step_times)
            timeline.steps.extend(np.arange(self.steps, self.steps + count))
            self._features.extend(segment.features.reshape(count, -1))
            self._actions.extend(segment.actions if self.shape.actions else 0, count)
            if self.shape.actions and not lesson.turn_based:
                noticed = timeline.attention.watch(segment.actions, segment.step_times)
                self._attention.extend(noticed)
            else:
                self._attention.extend(1.0, count)
        if len(segment.press_times) and len(timeline.times):
            self._add_presses(timeline, segment, lesson.turn_based)

    def unseen(self, estimate: Estimate) -> Ints:
        """The presses that came after an estimate, which may be from another reader of the log."""
        counts = dict(zip(estimate.sources, estimate.source_terms.presses.tolist(), strict=True))
        seen = np.array([counts.get(source, 0) for source in self.sources], np.int32)
        return np.flatnonzero(self._press_ranks.data >= seen[self._press_sources.data])

    def feedback(self, view: View = _LINEAR, mended: bool = False) -> Feedback:
        """Everything; if `mended`, without glitches."""
        features = without_glitches(self.features)[0] if mended else self.features
        return Feedback(
            list(self.sources),
            self._rows(features, self.actions, view),
            self._values.data,
            self._press_sources.data,
            self._seen(self.windows, view),
            *self._silence(),
        )

    def excerpt(self, presses: Ints, view: View = _LINEAR) -> Feedback:
        """Some presses, with a row for each entry of their windows."""
        taken = self._seen(self.windows.take(presses), view)
        return Feedback(
            self.sources,
            self._rows(self.features[taken.steps], self.actions[taken.steps], view),
            self._values.data[presses],
            self._press_sources.data[presses],
            replace(taken, steps=np.arange(len(taken.steps))),
            _NONE,
            _NONE,
        )

    def _rows(self, features: Features, actions: Ints, view: View) -> Any:
        return view.rows(features, actions) if view.rows else design(features, actions, self.shape)

    def _seen(self, windows: Windows, view: View) -> Windows:
        if not view.attentive:
            return windows
        return replace(windows, attention=self._attention.data[windows.steps])

    @property
    def windows(self) -> Windows:
        return Windows(self._window_starts.data, self._window_steps.data, self._window_ages.data)

    def _begin(self, lesson: LessonInfo) -> Timeline:
        if lesson.source not in self._source_numbers:
            self._source_numbers[lesson.source] = len(self.sources)
            self.sources.append(lesson.source)
            self._source_presses.append(0)
        self.timelines[lesson] = Timeline(self._source_numbers[lesson.source])
        return self.timelines[lesson]

    def _note_pace(self, times: Floats) -> None:
        gaps = np.diff(times)
        gaps = gaps[gaps < HORIZON_SECONDS]  # A longer one is a pause.
        self._timed_steps += len(gaps)
        self._timed_seconds += float(gaps.sum())

    def _add_presses(self, timeline: Timeline, segment: Segment, turn_based: bool) -> None:
        step_times = timeline.times.data
        early = segment.press_times.searchsorted(step_times[0])  # These are about nothing.
        times, values = segment.press_times[early:], segment.press_values[early:]
        if turn_based:
            windows = Windows.single(step_times.searchsorted(times, side="right") - 1)
        else:
            windows = find_windows(step_times, times)
        self._window_starts.extend(windows.starts[1:] + len(self._window_steps))
        self._window_steps.extend(timeline.steps.data[windows.steps])
        self._window_ages.extend(windows.ages)
        self._values.extend(values)
        self.praises += int(np.count_nonzero(values > 0))
        self._press_sources.extend(timeline.source, len(values))
        before = self._source_presses[timeline.source]
        self._press_ranks.extend(np.arange(before, before + len(values)))
        self._source_presses[timeline.source] += len(values)

    def _silence(self) -> tuple[Ints, Ints]:
        watchers = np.full(self.steps, -1, np.int32)
        for timeline in self.timelines.values():
            watchers[timeline.steps.data[: timeline.settled_steps()]] = timeline.source
        watchers[self.windows.on_screen] = -1
        silent = np.flatnonzero(watchers >= 0)
        return silent, watchers[silent]
