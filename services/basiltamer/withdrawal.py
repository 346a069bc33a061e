"""Erases one person from a study, whether or not it is being served. It can be run again."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from basiltamer.store import control, roll
from basiltamer.store.control import Control, digest
from basiltamer.store.port import Append, Store, read_all
from basiltamer.store.records import AgentRecord, Superseded
from basiltamer.store.roll import Recruits, Roll
from basiltamer.store.snapshots import Snapshots
from basiltamer.study import stored_study
from basiltamer.workers.estimator import EstimatorJob
from basiltamer.workers.learner import LearnerJob
from basiltamer.workers.loop import Worker
from basiltamer_client.sdk.errors import InvalidInput, Unreachable
from basiltamer_proto.v1.stored_pb2 import (
    Checkpoint,
    LoggedSegment,
    Progress,
    Scores,
    StoredEstimate,
)
from basiltamer_proto.v1.studies_pb2 import STANDING_WITHDRAWN, Event, Participant

_NOTICE_SECONDS = 1.0
"""By then an api has heard of a withdrawal, and what it had taken before is stored."""
_REBUILD_SECONDS = 1800.0


@dataclass
class _Traces:
    positions: defaultdict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    agents: set[str] = field(default_factory=set)
    steps: int = 0
    presses: int = 0


class Withdrawal:
    """`who` is a pseudonym, a trainer's own name or a recruiting id."""

    def __init__(self, store: Store, study: str, who: str) -> None:
        if not who.strip():
            raise InvalidInput("name the person who withdraws")
        self._store, self._study, self._name = store, stored_study(store, study), study
        self._control, self._roll = Control(store, study), Roll(store, study)
        self._recruits = Recruits(store, study)
        self._control.refresh()
        self._roll.refresh()
        self._own = self._find_participant(who)
        self._cursors: dict[str, int] = {}
        self._seen: defaultdict[str, _Traces] = defaultdict(_Traces)
        self._read_lessons()
        pseudonyms = {self._recruits.pseudonym(name): name for name in self._seen if name}
        self.trainer = self._own.trainer if self._own else pseudonyms.get(who, who)
        self._traces = self._seen[self.trainer]
        self._resumed = self._control.has_withdrawn(self.trainer)
        if not (self._own or self._traces.positions or self._resumed):
            raise InvalidInput(
                f"the study {study} has no trainer or recruiting id {who[:200]!r}, so nothing was "
                "erased. `basil export` lists the pseudonyms, and with --payments the ids"
            )
        self.agents = self._traces.agents | ({self._own.agent} if self._own else set())

    @property
    def presses(self) -> int:
        return self._traces.presses

    @property
    def steps(self) -> int:
        return self._traces.steps

    def erase(self) -> None:
        """Each step leaves what a second run needs to find the rest."""
        if self.agents:
            self._announce()
            self._close_place()
            time.sleep(_NOTICE_SECONDS)
            self._read_lessons()
            if self._traces.agents - self.agents:
                self.agents |= self._traces.agents
                self._announce()
        self._forget_derived()
        for agent in self.agents:
            Snapshots(self._store, self._name, agent).erase()
        for stream in self._streams():
            self._erase_lessons(stream)
        self._erase(control.STREAM, lambda raw: _names(Event.FromString(raw), self.trainer))
        if self._own:
            self._recruits.erase(self._own.recruit_key)
        self._erase(roll.STREAM, lambda raw: Participant.FromString(raw).trainer == self.trainer)
        self._store.scrub()

    def rebuild(self) -> list[str]:
        """Waits for the workers or, where none runs, does their work. Returns the agents."""
        store, study = self._store, self._study
        self._roll.refresh()
        self._control.refresh()
        agents = sorted(self.agents.intersection(study.agents(self._roll)))
        ends = {agent: store.ends(self._name, study.streams(agent)) for agent in agents}

        def is_rebuilt(agent: str) -> bool:
            (progress := AgentRecord(store, self._name, agent, Progress)).refresh()
            told = progress.message
            read = all(told.cursors.get(stream, 0) >= end for stream, end in ends[agent].items())
            taught_since = store.ends(self._name, study.streams(agent)) != ends[agent]
            return (
                told.basis == study.basis(agent, self._control)
                and read
                and (told.idle or taught_since)
            )

        deadline = time.monotonic() + _REBUILD_SECONDS
        with (
            Worker("learner", LearnerJob, store, [study], agents) as learner,
            Worker("estimator", EstimatorJob, store, [study], agents) as estimator,
        ):
            while not all(map(is_rebuilt, agents)):
                if time.monotonic() > deadline:
                    raise Unreachable("the data is erased, but the agent is not rebuilt yet")
                learner.step_all()
                estimator.step_all()
                time.sleep(0.01)
        return agents

    def _find_participant(self, who: str) -> Participant | None:
        """In the roll's history, as its last word on somebody who has withdrawn has no name."""
        keys = {self._recruits.key(pool, who, "") for pool in self._study.file.recruiting}
        found: dict[str, Participant] = {}
        for entry in read_all(self._store, self._name, roll.STREAM):
            one = Participant.FromString(entry.payload)
            if one.recruit_key in keys or one.trainer == who:
                found.setdefault(one.trainer, one)
        if len(found) > 1:
            raise InvalidInput(
                f"{who!r} is in several pools: give one of {', '.join(sorted(found))}"
            )
        return next(iter(found.values()), None)

    def _streams(self) -> list[str]:
        agents = self._study.description.agents or sorted({one.agent for one in self._roll})
        return [stream for agent in agents for stream in self._study.streams(agent)]

    def _read_lessons(self) -> None:
        """Goes on from where it last stopped."""
        for stream in self._study.streams(self._own.agent) if self._own else self._streams():
            for entry in read_all(self._store, self._name, stream, self._cursors.get(stream, 0)):
                logged = LoggedSegment.FromString(entry.payload)
                traces = self._seen[logged.lesson.trainer]
                traces.positions[stream].append(entry.position)
                traces.agents.add(logged.lesson.agent)
                traces.steps += len(logged.segment.step_times)
                traces.presses += len(logged.segment.press_times)
                self._cursors[stream] = entry.position

    def _announce(self) -> None:
        self._control.add(Event(withdrawal=digest(self._name, self.trainer), agents=self.agents))

    def _close_place(self) -> None:
        if own := self._own:
            kept = {
                name: getattr(own, name) for name in ("number", "pool", "presentation", "agent")
            }
            while not self._roll.commit(Participant(standing=STANDING_WITHDRAWN, **kept)):
                pass

    def _forget_derived(self) -> None:
        """Writing a record also fences off a worker that still has the person in its memory."""
        self._control.refresh()
        for agent in self.agents.union(self._study.agents(self._roll)):
            for kind in (Checkpoint, StoredEstimate, Progress, Scores):
                record = AgentRecord(self._store, self._name, agent, kind)  # type: ignore[type-var]
                while not self._forget(agent, record):
                    pass

    def _forget(self, agent: str, record: AgentRecord[Any]) -> bool:
        """False if a worker wrote first."""
        record.refresh()
        message, taught = record.message, agent in self.agents
        if not taught and self.trainer not in message.basis.muted_trainers:
            return True
        if not isinstance(message, Scores):
            if message.basis == self._study.basis(agent, self._control):  # Rebuilt already.
                return True
            message.Clear()
        elif taught and not self._study.description.agents:
            message.Clear()
        else:  # The scores of an agent that others taught too are its history, and name nobody.
            message.basis.ClearField("muted_trainers")
        with contextlib.suppress(Superseded):
            record.write(message)
            return True
        return False

    def _erase_lessons(self, stream: str) -> None:
        if positions := self._traces.positions.get(stream):
            # A blank entry follows, so that readers can still come to the stream's end.
            self._store.append(
                self._name, [Append(stream, f"blank:{stream}:{positions[-1]}", 1, b"")]
            )
        if positions or self._resumed:
            self._store.erase(self._name, stream, positions or [])

    def _erase(self, stream: str, is_theirs: Callable[[bytes], bool]) -> None:
        entries = read_all(self._store, self._name, stream)
        self._store.erase(self._name, stream, [e.position for e in entries if is_theirs(e.payload)])


def _names(event: Event, trainer: str) -> bool:
    return trainer in (event.mute, event.unmute)
