"""Points a crowd of oracles at a running service, in real or accelerated time."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

from basiltamer_client.oracles.oracle import Oracle
from basiltamer_client.sdk.aio import AsyncClient, AsyncLesson
from basiltamer_client.sdk.lesson import stopwatch
from basiltamer_client.sdk.outbox import MOST_BACKLOG
from basiltamer_proto.v1.learner_pb2 import Study

_LONGEST_TURN_SECONDS = 0.01
"""Oracles that cannot keep up with their clock still let the lessons' senders run this often."""


class Tally(NamedTuple):
    seconds: float
    simulated_seconds: float
    steps: int
    presses: int
    presses_acknowledged: int


async def teach(
    client: AsyncClient,
    study: Study,
    oracles: Sequence[Oracle],
    seconds: float,
    speed: float = 1.0,
    watch: Callable[[Tally], None] = lambda _: None,
) -> Tally:
    """Teaches for `seconds` of real time, and returns once all is durable.

    Args:
        speed: simulated seconds per real one, where the machine can keep up.
        watch: called often with the tally so far.
    """
    async with contextlib.AsyncExitStack() as stack:
        lessons: list[AsyncLesson] = [
            await stack.enter_async_context(
                client.lesson(
                    study, o.name, o.group.circumstance, clock=o.clock, turn_based=o.turn_based
                )
            )
            for o in oracles
        ]
        elapsed, simulated, due, last_turn = stopwatch(), 0.0, 0.0, 0.0

        def tally() -> Tally:
            counts = [(one.steps, one.presses, one.presses_acknowledged) for one in lessons]
            return Tally(elapsed(), simulated, *map(sum, zip(*counts, strict=True)))

        while elapsed() < seconds:
            if not any(lesson.paused for lesson in lessons):
                for oracle, lesson in zip(oracles, lessons, strict=True):
                    if oracle.group.joins <= simulated:
                        oracle.watch(lesson)
                    if lesson.backlog >= MOST_BACKLOG:
                        await lesson.flush()
                simulated += oracles[0].step_seconds
            due = max(due + oracles[0].step_seconds / speed, elapsed() - 1)
            if due > elapsed() or elapsed() > last_turn + _LONGEST_TURN_SECONDS:
                watch(tally())
                await asyncio.sleep(max(min(due, seconds) - elapsed(), 0.001))
                last_turn = elapsed()
    return tally()
