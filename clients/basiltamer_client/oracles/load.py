"""A crowd that is cheap to simulate, for load tests.

Trainers keep to their timetable however slow the service is, and a wait counts from when the press
was due. So neither a slow service nor a slow generator can hide a delay.
"""

import asyncio
import contextlib
import time
from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from basiltamer_client.garbage import collect_seldom
from basiltamer_client.sdk.aio import AsyncClient, AsyncLesson
from basiltamer_client.sdk.lesson import Lesson
from basiltamer_proto.v1.learner_pb2 import Study

FEATURES, STEPS_PER_SECOND = 21, 20
GOAL = np.cos(np.arange(FEATURES)) * np.sqrt(2 / FEATURES)
"""The weights that the crowd teaches."""
_REACTION_STEPS = 10
_SECONDS_PREPARED = 20_011
_OPENING_AT_ONCE = 50
_TICK_SECONDS = 0.005
_POLICY_SECONDS = 10.0
"""How long the trainers stay for a policy that has learned their last press."""


@dataclass
class Trace:
    """What one trainer saw, on the clock of `time.monotonic`. Its presses are a second apart."""

    first_due: float = 0.0
    acknowledged_at: "array[float]" = field(default_factory=lambda: array("d"))
    versions: "array[int]" = field(default_factory=lambda: array("q"))
    received_at: "array[float]" = field(default_factory=lambda: array("d"))
    """When each of those policies arrived."""


class Script:
    """Seconds of steps, each ending in a press about the step half a second before."""

    def __init__(self, trainers: int) -> None:
        self._rng = rng = np.random.default_rng(0)
        self._rows = rng.standard_normal(
            (_SECONDS_PREPARED, STEPS_PER_SECOND, FEATURES), np.float32
        )
        self._utilities = self._rows[:, -1 - _REACTION_STEPS] @ GOAL
        self._offsets, self._gains = rng.normal(0, 2, trainers), rng.lognormal(0, 0.4, trainers)
        self._times = np.arange(STEPS_PER_SECOND) / STEPS_PER_SECOND
        self._actions, self._values = np.zeros(STEPS_PER_SECOND, int), self._times + np.nan
        self._played = 0

    def play(self, trainer: int, lesson: Lesson) -> None:
        n = self._played = (self._played + 1) % _SECONDS_PREPARED
        utility = self._utilities[n] + 0.5 * self._rng.standard_normal()
        self._values[-1] = self._offsets[trainer] + self._gains[trainer] * utility
        lesson.record_many(lesson.presses + self._times, self._rows[n], self._actions, self._values)


async def press_steadily(
    address: str,
    study: Study,
    tokens: Sequence[str],
    bundled: bool,
    seconds: int,
    tick: Callable[[int], None],
    last_version: Callable[[], int | None],
) -> list[Trace]:
    """Trainers "0", "1"... each send a press and 20 steps a second.

    Args:
        tokens: one per trainer. Those with the same token share a connection.
        bundled: as in `AsyncClient`.
        tick: told each whole second that has passed, from 0.
        last_version: that of a policy which has learned the whole log, or None while none has.
    """
    script, traces = Script(len(tokens)), [Trace() for _ in tokens]
    lessons: list[AsyncLesson] = []
    async with contextlib.AsyncExitStack() as stack:
        clients = {
            token: await stack.enter_async_context(
                AsyncClient(address, token, timeout=60, bundled=bundled)
            )
            for token in set(tokens)
        }
        openings = [clients[token].lesson(study, str(n)) for n, token in enumerate(tokens)]
        for first in range(0, len(tokens), _OPENING_AT_ONCE):
            some = openings[first : first + _OPENING_AT_ONCE]
            lessons += await asyncio.gather(*map(stack.enter_async_context, some))
        observers = [
            asyncio.create_task(_observe(*pair)) for pair in zip(lessons, traces, strict=True)
        ]
        collect_seldom()
        began, count = time.monotonic(), len(lessons)
        for n in range(count * seconds):
            if (wait := began + n / count - time.monotonic()) > 0:
                await asyncio.sleep(max(wait, _TICK_SECONDS))
            elif n % 16 == 0:
                await asyncio.sleep(0)
            if n % count == 0:
                tick(n // count)
            script.play(n % count, lessons[n % count])
        for n, (lesson, trace) in enumerate(zip(lessons, traces, strict=True)):
            await lesson.flush()
            trace.first_due = began + n / count
        tick(seconds)
        deadline = time.monotonic() + _POLICY_SECONDS
        while time.monotonic() < deadline:
            await asyncio.sleep(0.1)
            if (last := last_version()) and all(one.policy_version >= last for one in lessons):
                break
        for observer in observers:
            observer.cancel()
    return traces


async def _observe(lesson: AsyncLesson, trace: Trace) -> None:
    def note() -> bool:
        now = time.monotonic()
        trace.acknowledged_at.extend(
            [now] * (lesson.presses_acknowledged - len(trace.acknowledged_at))
        )
        if not trace.versions or trace.versions[-1] != lesson.policy_version:
            trace.versions.append(lesson.policy_version)
            trace.received_at.append(now)
        return False

    await lesson.until(note)
