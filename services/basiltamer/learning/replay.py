"""An agent's memory: steps, and presses with their unweighted windows of steps."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from basiltamer.learning.column import Column
from basiltamer.learning.credit import HORIZON_SECONDS
from basiltamer.learning.estimate import Estimate
from basiltamer.learning.feedback import Feedback, Floats, Ints, Source, Windows
from basiltamer.learning.glitches import MendedFeatures
from basiltamer.learning.last_layer import design, stack
from basiltamer.learning.shares import newest_within
from basiltamer.learning.timeline import Stretch, Timeline, windows_of
from basiltamer_client.sdk.policy import Mask
from basiltamer_client.sdk.segment import Segment
from basiltamer_client.sdk.shape import Features, Shape

_STEP_BYTES, _PRESS_BYTES, _ENTRY_BYTES, _LESSON_BYTES = 24, 24, 8, 1200
"""A step's are beside its features."""
_LEAST_WINDOWS, _LEAST_STEPS = 7, 16
"""Together, the least share of the room that is worth having."""
_FEW_PRESSES, _PRESSES_AT_ONCE, _STEPS_AT_ONCE = 16, 512, 2**15
_NONE = np.empty(0, np.int64)


class View(NamedTuple):
    """How steps look to an estimator."""

    rows: Callable[[Features, Ints], Any] | None = None
    """From features and actions. By default, those of a linear model."""
    attentive: bool = False
    """Whether windows say how much each step is noticed."""

    def blind(self) -> "View":
        """With rows that cost nothing, for a reader that needs only presses and their windows."""
        return self._replace(rows=lambda _, actions: actions[:, None])


_LINEAR = View()


class LessonInfo(NamedTuple):
    key: str
    source: Source
    turn_based: bool
    """Every press is about the step on screen."""
    run: str = ""
    """Shared by lessons that watch one run."""


class Replay:
    """Takes each lesson's segments in order. How they were cut makes no difference."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.sources: list[Source] = []
        self._source_numbers: dict[Source, int] = {}
        self._trainer_numbers: dict[str, int] = {}
        self.timelines: dict[LessonInfo, Timeline] = {}
        self._features = MendedFeatures(shape.features)
        self._step_sources = Column(np.int32)
        self._actions = Column(np.int32)
        self._attention = Column(np.float32)
        self._unattended: dict[LessonInfo, Timeline] = {}
        self._values = Column(np.float64)
        self.praises = 0
        """Presses above 0."""
        self._press_sources = Column(np.int32)
        self._press_ranks = Column(np.int32)
        self.heard: list[int] = []
        """How many presses each source has made, be they forgotten or about no step at all."""
        self._stretches: list[Stretch] = []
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
    def nbytes(self) -> int:
        steps = self._features.nbytes + _STEP_BYTES * self.steps
        presses = _PRESS_BYTES * self.presses + _ENTRY_BYTES * len(self._window_steps)
        return steps + presses + _LESSON_BYTES * len(self.timelines)

    @property
    def features(self) -> Features:
        """Without glitches."""
        return self._features.data

    @property
    def retractions(self) -> int:
        """When this rises, what was learned from the features so far is not to be trusted."""
        return self._features.retractions()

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
            timeline.times.extend(segment.step_times)
            timeline.steps.extend(np.arange(first := self.steps, first + count))
            self._features.extend(segment.features.reshape(count, -1), timeline.trainer)
            self._step_sources.extend(timeline.source, count)
            self._actions.extend(segment.actions if self.shape.actions else 0, count)
            if not lesson.turn_based:
                self._note_pace(timeline.times.data[-count - 1 :])
                if self.shape.actions:
                    self._unattended[lesson] = timeline
        self.heard[timeline.source] += len(segment.press_times)
        if len(segment.press_times) and len(timeline.times):
            self._add_presses(timeline, segment, lesson.turn_based)

    def forget(self, most_bytes: float) -> None:
        """Drops each trainer's oldest steps, and presses about them, until so much is left.

        That renumbers all steps and presses, so whatever follows this replay must be made anew.
        """
        windows, steps = self.windows, self._staying(most_bytes)
        presses = steps[windows.steps[windows.starts[1:] - 1]]
        numbers = np.cumsum(steps, dtype=np.int32) - 1
        self._shorten_timelines(steps, numbers, windows.on_screen[~presses])
        for column in self._features, self._step_sources, self._actions, self._attention:
            column.keep(steps)
        for column in self._values, self._press_sources, self._press_ranks:
            column.keep(presses)
        entries = np.repeat(presses, windows.sizes)
        self._window_starts.replace(np.append(0, np.cumsum(windows.sizes[presses])))
        self._window_steps.keep(entries)
        self._window_steps.data[:] = numbers[self._window_steps.data]
        self._window_ages.keep(entries)
        self.praises = int(np.count_nonzero(self.values > 0))

    def stamp(self, estimate: Estimate) -> Estimate:
        """An estimate of all that this holds, told how many presses there have been."""
        return replace(estimate, state=estimate.state | {"heard": np.array(self.heard, float)})

    def press_names(self, sources: list[Source]) -> Floats:
        """(N,) numbers on which all readers of a log agree. Other sources get negative ones."""
        places = {source: n for n, source in enumerate(sources)}
        numbers = np.array([places.get(source, -1) for source in self.sources], float)
        return np.asarray(numbers[self.press_sources] * 2**32 + self._press_ranks.data)

    def unseen(self, estimate: Estimate) -> Ints:
        """The presses that came after an estimate, which may be from another reader of the log."""
        counts = dict(zip(estimate.sources, estimate.heard.tolist(), strict=True))
        seen = np.array([counts.get(source, 0) for source in self.sources], np.int32)
        return np.flatnonzero(self._press_ranks.data >= seen[self._press_sources.data])

    def feedback(self, view: View = _LINEAR) -> Feedback:
        """Everything."""
        return Feedback(
            list(self.sources),
            self._rows(self.features, self.actions, view),
            self._values.data,
            self._press_sources.data,
            self._seen(self.windows, view),
            *self._silence(),
        )

    def excerpt(self, presses: Ints, view: View = _LINEAR) -> Feedback:
        """Some presses, with a row for each entry of their windows."""
        taken = self._seen(self.windows.take(presses), view)
        if view.rows and len(presses) > _FEW_PRESSES:  # Windows overlap, and a network is slow.
            steps, places = np.unique(taken.steps, return_inverse=True)
            rows = self._rows(self.features[steps], self.actions[steps], view)[places]
        else:
            rows = self._rows(self.features[taken.steps], self.actions[taken.steps], view)
        return Feedback(
            self.sources,
            rows,
            self._values.data[presses],
            self._press_sources.data[presses],
            replace(taken, steps=np.arange(len(taken.steps))),
            _NONE,
            _NONE,
        )

    def _rows(self, features: Features, actions: Ints, view: View) -> Any:
        if not view.rows:
            return design(features, actions, self.shape)
        parts = (slice(n, n + _STEPS_AT_ONCE) for n in range(0, len(actions) or 1, _STEPS_AT_ONCE))
        return stack([view.rows(features[part], actions[part]) for part in parts])

    def _seen(self, windows: Windows, view: View) -> Windows:
        if not view.attentive:
            return windows
        return replace(windows, attention=self.attention[windows.steps])

    @property
    def attention(self) -> Floats:
        """(T,) how much each step is noticed, from 1 up."""
        known = len(self._attention)
        self._attention.extend(1.0, self.steps - known)
        while self._unattended:
            _, timeline = self._unattended.popitem()
            first = timeline.steps.data.searchsorted(np.int32(known))
            steps, times = timeline.steps.data[first:], timeline.times.data[first:]
            self._attention.data[steps] = timeline.attention.watch(self.actions[steps], times)
        return self._attention.data

    @property
    def windows(self) -> Windows:
        self._find_windows()
        return Windows(self._window_starts.data, self._window_steps.data, self._window_ages.data)

    def _begin(self, lesson: LessonInfo) -> Timeline:
        source, trainers = lesson.source, self._trainer_numbers
        if source not in self._source_numbers:
            self._source_numbers[source] = len(self.sources)
            self.sources.append(source)
            self.heard.append(0)
        trainer = trainers.setdefault(source.trainer, len(trainers))
        self.timelines[lesson] = Timeline(self._source_numbers[source], trainer)
        return self.timelines[lesson]

    def _note_pace(self, times: Floats) -> None:
        count, seconds = len(times) - 1, times.item(-1) - times.item(0)
        if seconds >= HORIZON_SECONDS:
            gaps = np.diff(times)
            gaps = gaps[gaps < HORIZON_SECONDS]  # A longer one is a pause.
            count, seconds = len(gaps), float(gaps.sum())
        self._timed_steps += count
        self._timed_seconds += seconds

    def _add_presses(self, timeline: Timeline, segment: Segment, turn_based: bool) -> None:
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
            self._stretches.append(timeline.stretch(times))
        self._values.extend(values)
        self.praises += int(np.count_nonzero(values > 0))
        self._press_sources.extend(timeline.source, count)
        heard = self.heard[timeline.source]
        self._press_ranks.extend(np.arange(heard - count, heard))
        if self.presses - len(self._window_starts) > _PRESSES_AT_ONCE:
            self._find_windows()

    def _find_windows(self) -> None:
        if self._stretches:
            self._add_windows(windows_of(self._stretches))
            self._stretches.clear()

    def _add_windows(self, windows: Windows) -> None:
        self._window_starts.extend(windows.starts[1:] + len(self._window_steps))
        self._window_steps.extend(windows.steps)
        self._window_ages.extend(windows.ages)

    def _staying(self, room: float) -> Mask:
        """(T,) the steps that fit. A press weighs on the step on screen, a lesson on its last."""
        if not self.steps:
            return np.zeros(0, bool)
        windows, step_bytes = self.windows, self._features.nbytes / self.steps + _STEP_BYTES
        sizes = np.full(self.steps, step_bytes)
        np.add.at(
            sizes, windows.on_screen, _PRESS_BYTES + _ENTRY_BYTES * windows.sizes.astype(float)
        )
        sizes[[one.steps.data[-1] for one in self.timelines.values() if len(one.steps)]] += (
            _LESSON_BYTES
        )
        window = len(windows.steps) / max(self.presses, 1)
        least_share = min((_LEAST_WINDOWS * window + _LEAST_STEPS) * sizes.mean(), room / 2)
        return newest_within(sizes, self._features.trainers, room, least_share)

    def _shorten_timelines(self, kept: Mask, numbers: Ints, bereft: Ints) -> None:
        """`bereft` are the steps whose presses are forgotten. They must not pass for silent."""
        doubtful = np.zeros(len(kept), bool)
        doubtful[bereft] = True
        for lesson, timeline in list(self.timelines.items()):
            steps = timeline.steps.data
            if not (left := int(np.count_nonzero(kept[steps]))):
                del self.timelines[lesson]
                self._unattended.pop(lesson, None)
                continue
            lead_in = doubtful[steps[-left:]].nonzero()[0][-1:].tolist() or [-1]
            timeline.lead_in = max(timeline.lead_in - (len(steps) - left), lead_in[0] + 1)
            timeline.steps.replace(numbers[steps[-left:]])
            timeline.times.replace(timeline.times.data[-left:].copy())

    def _silence(self) -> tuple[Ints, Ints]:
        silent = np.zeros(self.steps, bool)
        for timeline in self.timelines.values():
            silent[timeline.steps.data[timeline.lead_in : timeline.settled_steps()]] = True
        silent[self.windows.on_screen] = False
        return np.flatnonzero(silent), self._step_sources.data[silent]
