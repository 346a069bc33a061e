"""The service's half of `Teach`: one lesson's stream."""

import asyncio
import hashlib
import json
import time
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

import grpc

from basiltamer import metrics
from basiltamer.api.checks import check_segment
from basiltamer.api.gate import read_message
from basiltamer.api.hosting import HostedAgent, HostedStudy
from basiltamer.api.listeners import Listener
from basiltamer.api.tokens import Grant, denied
from basiltamer.store.port import Append
from basiltamer.study import Study, stream_of
from basiltamer.study_file import MOST_NAME_CHARACTERS, check_name
from basiltamer_client.sdk.errors import BasilError, InvalidInput, Refused, Unreachable
from basiltamer_proto.v1 import learner_pb2 as pb
from basiltamer_proto.v1.stored_pb2 import LessonMark, LoggedSegment

_MOST_IN_FLIGHT = 8
"""Segments of one stream that may wait for the disk. Beyond that, its sender is slowed down."""


class _Pending(NamedTuple):
    sequence: int
    steps: int
    presses: int
    size: int
    received: float


def check_circumstance(circumstance: str, study: Study) -> str:
    known = study.description.circumstances
    if not circumstance and len(known) == 1:
        return known[0]
    if circumstance not in known:
        problem = (
            f"unknown circumstance {circumstance[:100]!r}" if circumstance else "no circumstance"
        )
        raise InvalidInput(f"{problem}; the study {study.name} has {', '.join(known)[:1000]}")
    return circumstance


def check_fingerprint(fingerprint: str, study: Study) -> None:
    if fingerprint not in ("", study.description.fingerprint):
        reason = "the fingerprint is not the study's: its task, options or encoder differ"
        raise Refused(reason, "FAILED_PRECONDITION")


def lesson_key(lesson: pb.OpenLesson) -> str:
    """Covers the source, so that nobody can write into another's lesson by using its id."""
    parts = [lesson.agent, lesson.trainer, lesson.circumstance, lesson.lesson, lesson.turn_based]
    return "lesson:" + hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def _check_not_withdrawn(trainer: str, hosted: HostedStudy) -> None:
    if hosted.control.has_withdrawn(trainer):
        raise denied("this trainer has withdrawn from the study")


async def assignment(
    hosted: HostedStudy, trainer: str, agent: str, circumstance: str
) -> tuple[str, str]:
    """The agent and the circumstance that a trainer asks for or, as a participant, was given."""
    _check_not_withdrawn(trainer, hosted)
    if own := await hosted.participant(trainer):
        if agent not in ("", own.agent) or circumstance not in ("", own.circumstance):
            raise denied("a participant can only teach the agent and circumstance assigned to them")
        return own.agent, own.circumstance
    if hosted.study.file.flow and not hosted.study.description.agents:
        raise denied(f"in the study {hosted.study.name}, only participants have an agent to teach")
    return agent, circumstance


async def admit(asked: pb.OpenLesson, grant: Grant, hosted: HostedStudy) -> pb.OpenLesson:
    """The lesson with its defaults filled in."""
    trainer, circumstance = asked.trainer or grant.trainer, asked.circumstance or grant.circumstance
    if grant.trainer not in ("", trainer):
        raise denied(f"this token can only teach as {grant.trainer!r}")
    agent, circumstance = await assignment(hosted, trainer, asked.agent, circumstance)
    if grant.circumstance not in ("", circumstance):
        raise denied(f"this token can only teach under the circumstance {grant.circumstance!r}")
    if not 8 <= len(asked.lesson) <= MOST_NAME_CHARACTERS or len(asked.run) > MOST_NAME_CHARACTERS:
        raise InvalidInput("a lesson's id needs 8 to 100 characters, and a run's name at most 100")
    check_fingerprint(asked.fingerprint, hosted.study)
    return pb.OpenLesson(
        study=asked.study,
        agent=(await hosted.agent(agent)).name,
        lesson=asked.lesson,
        trainer=check_name(trainer, "a trainer's name"),
        circumstance=check_circumstance(circumstance, hosted.study),
        fingerprint=asked.fingerprint,
        turn_based=asked.turn_based,
        run=asked.run,
    )


class Teaching:
    """`vet` sees each segment first, and may hold it up or raise."""

    def __init__(
        self,
        hosted: HostedStudy,
        grant: Grant,
        lesson: pb.OpenLesson,
        agent: HostedAgent,
        vet: Callable[[pb.Segment], Awaitable[None]],
    ) -> None:
        self._hosted, self._grant, self._lesson, self._vet = hosted, grant, lesson, vet
        self._agent, self._key = agent, lesson_key(lesson)
        self._stream = stream_of(lesson.circumstance, lesson.agent)
        self._logged = pb.OpenLesson()
        self._logged.CopyFrom(lesson)
        self._logged.study = self._logged.fingerprint = ""  # The same throughout a study's log.
        self._mark = LessonMark()
        self._received = self._durable = 0
        self._pending: deque[_Pending] = deque()
        self._failure: BasilError | None = None
        self._listener, self._room = Listener(), asyncio.Event()
        self._steps = metrics.STEPS.labels(lesson.study, lesson.circumstance)
        self._presses = metrics.PRESSES.labels(lesson.study, lesson.circumstance)
        self._latency = metrics.ACKNOWLEDGEMENT.labels(lesson.study)

    async def run(self, context: Any) -> None:
        head = await asyncio.to_thread(self._hosted.store.head, self._lesson.study, self._key)
        self._received = self._durable = head.sequence
        self._mark.ParseFromString(head.mark)
        receiver = asyncio.create_task(self._receive(context))
        receiver.add_done_callback(lambda _: self._listener.news.set())
        gauge = metrics.LESSONS.labels(self._lesson.study, self._agent.name)
        try:
            with self._agent.listeners.including(self._listener), gauge.track_inprogress():
                await self._reply(context, receiver)
        finally:
            receiver.cancel()

    async def _reply(self, context: Any, receiver: asyncio.Task[None]) -> None:
        """Acknowledges all that was sound before it reports what was not."""
        opened: pb.OpenLesson | None = self._lesson
        told = (-1, False)
        while True:
            self._listener.news.clear()
            policy = self._agent.listeners.policy_for(self._listener)
            state = self._durable, self._hosted.control.paused
            if policy or told != state:
                told = acknowledged, paused = state
                await context.write(  # Under no name, or each lesson would keep a copy of a policy.
                    pb.TeachResponse(
                        acknowledged=acknowledged, paused=paused, opened=opened, policy=policy
                    )
                )
                opened = policy = None
            elif self._failure:
                raise self._failure
            elif receiver.done() and not self._pending:
                return receiver.result()
            else:
                await self._listener.news.wait()

    async def _receive(self, context: Any) -> None:
        committer = self._hosted.committer
        while (request := await read_message(context)) is not grpc.aio.EOF:
            if not (segment := request.segment).sequence:
                raise InvalidInput("after `open`, send only segments, numbered from 1")
            await self._vet(segment)
            await self._hosted.quota.check(self._grant)
            while not committer.room.is_set():
                await committer.room.wait()
            _check_not_withdrawn(self._lesson.trainer, self._hosted)
            if segment.sequence > self._received:
                self._submit(segment)
            while len(self._pending) >= _MOST_IN_FLIGHT:
                self._room.clear()
                await self._room.wait()

    def _submit(self, segment: pb.Segment) -> None:
        sequence = self._received + 1
        if segment.sequence != sequence:
            reason = f"segment {segment.sequence} leaves a gap: the next is {sequence}"
            raise Refused(reason, "OUT_OF_RANGE")
        segment.DiscardUnknownFields()
        study = self._hosted.study.description
        self._mark = check_segment(segment, self._mark, study, self._agent.one_hot)
        self._received = sequence
        logged = LoggedSegment(lesson=self._logged, segment=segment, received_at=time.time())
        payload, mark = logged.SerializeToString(), self._mark.SerializeToString()
        counts = len(segment.step_times), len(segment.press_times), len(payload)
        self._pending.append(_Pending(sequence, *counts, time.monotonic()))
        entry = Append(self._stream, self._key, sequence, payload, mark)
        self._hosted.committer.submit(entry, self._committed)

    def _committed(self, result: int | BasilError) -> None:
        pending = self._pending.popleft()
        if isinstance(result, BasilError):
            self._failure = self._failure or result
        elif result < pending.sequence:
            self._failure = self._failure or Unreachable("the store lacks an earlier segment")
        else:
            self._durable = pending.sequence
            self._hosted.quota.note(self._grant, pending.size)
            self._steps.inc(pending.steps)
            self._presses.inc(pending.presses)
            self._latency.observe(time.monotonic() - pending.received)
        self._room.set()
        self._listener.news.set()
