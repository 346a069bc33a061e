"""Follows a study's log into one agent's replay."""

import heapq
import itertools
from collections.abc import Mapping

from basiltamer import metrics
from basiltamer.learning.agent import make_replay
from basiltamer.learning.feedback import Source
from basiltamer.learning.replay import LessonInfo
from basiltamer.store.control import Control
from basiltamer.store.port import Entry, Store
from basiltamer.store.records import Superseded
from basiltamer.study import Study
from basiltamer_client.sdk.wire import read_segment
from basiltamer_proto.v1.learner_pb2 import Activity
from basiltamer_proto.v1.stored_pb2 import LoggedSegment

_FEWEST_ENTRIES, _MOST_ENTRIES, _BYTES_PER_READ = 8, 512, 8 * 2**20
_SMALL_BYTES = 4096
_KEPT_SHARE = 0.75
"""Of its room, what a full replay is shortened to."""


class AgentLog:
    def __init__(self, store: Store, study: Study, agent: str) -> None:
        self._store, self._study, self._agent = store, study, agent
        self._control = Control(store, study.name)
        self._control.refresh()
        self._muted = self._control.muted(agent)
        self.basis = study.basis(agent, self._control)
        self.replay = make_replay(study.algorithm(agent), study.shape)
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
        return self.replay.nbytes > self._room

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
        entries = self._read_entries()
        if until is not None:
            entries = [entry for entry in entries if entry.position <= until.get(entry.stream, 0)]
        # In order of receipt, so that a rebuild does not learn one circumstance after another.
        batch = [(LoggedSegment.FromString(entry.payload), entry) for entry in entries]
        streams = itertools.groupby(batch, lambda item: item[1].stream)
        in_order = heapq.merge(*[list(s) for _, s in streams], key=lambda item: item[0].received_at)
        for logged, entry in in_order:
            if self._control.counts(logged.lesson.trainer):
                self._add(logged)
            self.cursors[entry.stream] = entry.position
            if len(entry.payload) > _SMALL_BYTES and self.full:
                self.behind = True
                break
        metrics.REPLAY_BYTES.labels(self._study.name, self._agent).set(self.replay.nbytes)
        return bool(entries)

    def has_reached(self, cursors: Mapping[str, int]) -> bool:
        return all(self.cursors.get(stream, end) >= end for stream, end in cursors.items())

    def _read_entries(self) -> list[Entry]:
        """The larger they have been, the fewer at once."""
        entries = self._store.read(self._study.name, self.cursors, self._entries)
        self.behind = len(entries) >= self._entries
        if size := sum(len(entry.payload) for entry in entries):
            fitting = _BYTES_PER_READ * min(len(entries), self._entries) // size
            self._entries = max(min(fitting, 4 * self._entries, _MOST_ENTRIES), _FEWEST_ENTRIES)
        return entries

    def _add(self, logged: LoggedSegment) -> None:
        lesson, segment = logged.lesson, read_segment(logged.segment)
        source = Source(lesson.trainer, lesson.circumstance)
        if source.trainer not in self._muted:
            self.replay.add(
                LessonInfo(lesson.lesson, source, lesson.turn_based, lesson.run), segment
            )
        if source not in self.activity:
            self.activity[source] = Activity(**source._asdict())
        activity, self.received_at = self.activity[source], logged.received_at
        if steps := len(segment.step_times):
            activity.steps += steps
            activity.last_step_at = logged.received_at
            activity.policy_version = sum(logged.segment.policy_versions[-1:])
        if presses := len(segment.press_times):
            activity.presses += presses
            activity.last_press_at = logged.received_at
