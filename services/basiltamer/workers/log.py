"""Follows a study's log into one agent's replay."""

import heapq
import itertools
import time
from collections.abc import Iterator, Mapping

from basiltamer import metrics
from basiltamer.learning.agent import make_replay
from basiltamer.learning.credit import HORIZON_STEPS
from basiltamer.learning.feedback import Source
from basiltamer.learning.presses import ENTRY_BYTES
from basiltamer.learning.replay import LessonInfo
from basiltamer.store.control import Control
from basiltamer.store.port import Entry, Store
from basiltamer.store.records import Superseded
from basiltamer.study import Study
from basiltamer_client.sdk.wire import read_segment
from basiltamer_proto.v1.learner_pb2 import Activity, Segment
from basiltamer_proto.v1.stored_pb2 import LoggedSegment

_FEWEST_ENTRIES, _MOST_ENTRIES, _BYTES_PER_READ = 8, 512, 2 * 2**20
_READING_SECONDS = 0.25
_MOST_PRESS_BYTES = ENTRY_BYTES * HORIZON_STEPS
_LONG_ENOUGH = 1024
"""Steps. Joining more saves little time, and takes several times their room."""
_FULL_SHARE, _KEPT_SHARE = 0.95, 0.75
"""Of its room, where a replay counts as full, and what it is then shortened to."""


class AgentLog:
    def __init__(self, store: Store, study: Study, agent: str) -> None:
        self._store, self._study, self._agent = store, study, agent
        self._control = Control(store, study.name)
        self._control.refresh()
        self._muted = self._control.muted(agent)
        self.basis = study.basis(agent, self._control)
        self.replay = make_replay(algorithm := study.algorithm(agent), study.shape)
        self._joins = algorithm.bias == "crowd" and algorithm.reward == "ignored"
        """Where order does not matter, a lesson's segments are joined, as each costs the same."""
        self._joined: dict[LessonInfo, Segment] = {}
        self.cursors = dict.fromkeys(study.streams(agent), 0)
        self.activity: dict[Source, Activity] = {}
        self._room, self._entries = study.file.replay_megabytes * 10**6, _FEWEST_ENTRIES
        self.forgettings = 0
        """When this rises, the replay has been renumbered."""
        self.behind = True
        """Whether the last read may have left entries unread."""
        self.received_at = 0.0
        """When the api received the segment that was read last."""

    @property
    def full(self) -> bool:
        return self.replay.nbytes > _FULL_SHARE * self._room

    def read(self, until: Mapping[str, int] | None = None) -> bool:
        """Reads a batch or, if the replay is full, shortens it. Says whether it did either.

        Raises:
            Superseded: if a trainer was muted, unmuted or withdrawn, so that it must start anew.
        """
        if self._control.refresh() and self._study.basis(self._agent, self._control) != self.basis:
            raise Superseded("its trainers have changed")
        if self.full:
            self.replay.forget(_KEPT_SHARE * self._room)
            self.forgettings, self.behind = self.forgettings + 1, True
            metrics.FORGETTINGS.labels(self._study.name, self._agent).inc()
            return True
        before, room = dict(self.cursors), self._room - self.replay.nbytes
        try:
            for logged, entry in self._in_order(until):
                if self._control.counts(logged.lesson.trainer):
                    room -= len(entry.payload) + _MOST_PRESS_BYTES * len(logged.segment.press_times)
                    self._add(logged)
                self.cursors[entry.stream] = entry.position
                if room < 0:
                    self.behind = True
                    break
        finally:
            for lesson, segment in self._joined.items():
                self.replay.add(lesson, read_segment(segment))
            self._joined.clear()
        metrics.REPLAY_BYTES.labels(self._study.name, self._agent).set(self.replay.nbytes)
        return self.cursors != before

    def has_reached(self, cursors: Mapping[str, int]) -> bool:
        return all(self.cursors.get(stream, end) >= end for stream, end in cursors.items())

    def _in_order(self, until: Mapping[str, int] | None) -> Iterator[tuple[LoggedSegment, Entry]]:
        """In order of receipt, so that a rebuild does not learn one circumstance after another."""
        deadline = time.monotonic() + _READING_SECONDS
        while True:
            entries = self._read_entries()
            if until is not None:
                entries = [one for one in entries if one.position <= until.get(one.stream, 0)]
            streams = [
                [(LoggedSegment.FromString(entry.payload), entry) for entry in stream]
                for _, stream in itertools.groupby(entries, lambda entry: entry.stream)
            ]
            yield from heapq.merge(*streams, key=lambda item: item[0].received_at)
            if not (entries and self.behind) or time.monotonic() > deadline:
                return

    def _read_entries(self) -> list[Entry]:
        """The larger they have been, the fewer at once."""
        entries = self._store.read(self._study.name, self.cursors, self._entries)
        self.behind = len(entries) >= self._entries
        if size := sum(len(entry.payload) for entry in entries):
            fitting = _BYTES_PER_READ * min(len(entries), self._entries) // size
            self._entries = max(min(fitting, 4 * self._entries, _MOST_ENTRIES), _FEWEST_ENTRIES)
        return entries

    def _add(self, logged: LoggedSegment) -> None:
        lesson, segment, self.received_at = logged.lesson, logged.segment, logged.received_at
        source = Source(lesson.trainer, lesson.circumstance)
        if not (activity := self.activity.get(source)):
            activity = self.activity[source] = Activity(**source._asdict())
        if steps := len(segment.step_times):
            activity.steps += steps
            activity.last_step_at = self.received_at
            activity.policy_version = sum(segment.policy_versions[-1:])
        if presses := len(segment.press_times):
            activity.presses += presses
            activity.last_press_at = self.received_at
        if source.trainer in self._muted:
            return
        info = LessonInfo(lesson.lesson, source, lesson.turn_based, lesson.run)
        del segment.policy_versions[:], segment.origins[:]  # Nothing learns from these.
        if earlier := self._joined.get(info):
            segment.settled_time = max(segment.settled_time, earlier.settled_time)
            earlier.MergeFrom(segment)
            segment = earlier
        if self._joins and len(segment.step_times) < _LONG_ENOUGH:
            self._joined[info] = segment
        else:
            self._joined.pop(info, None)
            self.replay.add(info, read_segment(segment))
