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
from basiltamer.learning.presses import Presses
from basiltamer.learning.shares import LESSON_BYTES, staying
from basiltamer.learning.timeline import Timeline
from basiltamer_client.sdk.segment import Segment
from basiltamer_client.sdk.shape import Features, Shape

_STEP_BYTES = 24
"""Beside its features."""
_FEW_PRESSES, _STEPS_AT_ONCE = 16, 2**15
_NONE = np.empty(0, np.int64)


class View(NamedTuple):
    """How steps look to an estimator."""

    rows: Callable[[Features, Ints], Any] | None = None
    """From features and actions. By default, those of a linear model."""
    attentive: bool = False
    """Whether windows say how much each step is noticed."""
    silent: bool = True
    """Whether the steps that drew no press are listed."""

    def blind(self) -> "View":
        """With rows that cost nothing, for a reader that needs only presses and their windows."""
        return self._replace(rows=lambda _, actions: actions[:, None], silent=False)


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
        self._presses = Presses()
        self.heard: list[int] = []
        """How many presses each source has made, be they forgotten or about no step at all."""
        self._timed_steps, self._timed_seconds = 0, 0.0

    @property
    def steps(self) -> int:
        return len(self._actions)

    @property
    def presses(self) -> int:
        return len(self._presses.values)

    @property
    def praises(self) -> int:
        """Presses above 0."""
        return self._presses.praises

    @property
    def nbytes(self) -> int:
        steps = self._features.nbytes + _STEP_BYTES * self.steps
        return steps + self._presses.nbytes + LESSON_BYTES * len(self.timelines)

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
        return self._presses.values.data

    @property
    def press_sources(self) -> Ints:
        return self._presses.sources.data

    @property
    def windows(self) -> Windows:
        return self._presses.windows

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
            self._presses.add(timeline, segment, lesson.turn_based, self.heard[timeline.source])

    def forget(self, most_bytes: float) -> None:
        """Drops each trainer's oldest steps, and presses about them, until so much is left.

        That renumbers all steps and presses, so whatever follows this replay must be made anew.
        """
        kept = np.zeros(0, bool)
        if self.steps:
            ends = [one.steps.data[-1] for one in self.timelines.values() if len(one.steps)]
            size = self._features.nbytes / self.steps + _STEP_BYTES
            kept = staying(self._features.trainers, size, self.windows, np.array(ends), most_bytes)
        numbers, bereft = np.cumsum(kept, dtype=np.int32) - 1, np.zeros(len(kept), bool)
        bereft[self._presses.keep(kept, numbers)] = True
        for lesson, timeline in list(self.timelines.items()):
            timeline.keep(kept, numbers, bereft)
            if not len(timeline.steps):
                del self.timelines[lesson]
                self._unattended.pop(lesson, None)
        for column in self._features, self._step_sources, self._actions, self._attention:
            column.keep(kept)

    def stamp(self, estimate: Estimate) -> Estimate:
        """An estimate of all that this holds, told how many presses there have been."""
        return replace(estimate, state=estimate.state | {"heard": np.array(self.heard, float)})

    def press_names(self, sources: list[Source]) -> Floats:
        """(N,) numbers on which all readers of a log agree. Other sources get negative ones."""
        places = {source: n for n, source in enumerate(sources)}
        numbers = np.array([places.get(source, -1) for source in self.sources], float)
        return np.asarray(numbers[self.press_sources] * 2**32 + self._presses.ranks.data)

    def unseen(self, estimate: Estimate) -> Ints:
        """The presses that came after an estimate, which may be from another reader of the log."""
        counts = dict(zip(estimate.sources, estimate.heard.tolist(), strict=True))
        seen = np.array([counts.get(source, 0) for source in self.sources], np.int32)
        return np.flatnonzero(self._presses.ranks.data >= seen[self.press_sources])

    def feedback(self, view: View = _LINEAR) -> Feedback:
        """Everything."""
        return Feedback(
            list(self.sources),
            self._rows(self.features, self.actions, view),
            self.values,
            self.press_sources,
            self._seen(self.windows, view),
            *(self._silence() if view.silent else (_NONE, _NONE)),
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
            self.values[presses],
            self.press_sources[presses],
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

    def _silence(self) -> tuple[Ints, Ints]:
        silent = np.zeros(self.steps, bool)
        for timeline in self.timelines.values():
            silent[timeline.steps.data[timeline.lead_in : timeline.settled_steps()]] = True
        silent[self.windows.on_screen] = False
        return np.flatnonzero(silent), self._step_sources.data[silent]
