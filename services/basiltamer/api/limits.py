"""What one trainer's tokens may ask of an api. The admin and the gateway are not limited."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import Iterator

from basiltamer import metrics
from basiltamer.api.tokens import Grant
from basiltamer_client.allowances import Allowances
from basiltamer_client.sdk.errors import Refused
from basiltamer_proto.v1.learner_pb2 import Segment

MOST_LESSONS, MOST_CANDIDATES = 64, 4096
SEGMENTS, STEPS, PRESSES, BYTES, CALLS = 500, 50_000, 5000, 4 * 2**20, 500
"""A second."""
_BURST_SECONDS = 3.0
_LONGEST_WAIT_SECONDS = 2.0
"""Of a call. Only one among many at once waits so long."""
_LESSON_SECONDS = 0.02
_BYTES_PER_CANDIDATE = 200
"""The least that one counts as, since a network costs the same however narrow its rows."""


class Limits:
    """Past its rate a trainer is slowed down, so nothing that it sends is lost."""

    def __init__(self) -> None:
        self._teaching, self._calling = Allowances(_BURST_SECONDS), Allowances(_BURST_SECONDS)
        self._lessons: Counter[str] = Counter()

    @contextlib.contextmanager
    def lesson(self, grant: Grant) -> Iterator[None]:
        if grant.trainer and self._lessons[grant.subject] >= MOST_LESSONS:
            raise too_much(f"a trainer may have {MOST_LESSONS} lessons open at once")
        self._lessons[grant.subject] += 1
        try:
            yield
        finally:
            self._lessons[grant.subject] -= 1
            if not self._lessons[grant.subject]:
                del self._lessons[grant.subject]

    async def pace_opening(self, grant: Grant) -> None:
        await _pace(self._teaching, grant, _LESSON_SECONDS)

    async def pace_segment(self, grant: Grant, segment: Segment) -> None:
        if not grant.trainer:
            return
        steps, presses = len(segment.step_times) / STEPS, len(segment.press_times) / PRESSES
        price = max(1 / SEGMENTS, steps, presses, segment.ByteSize() / BYTES)
        await _pace(self._teaching, grant, price)

    async def pace_call(self, grant: Grant, size: int = 0) -> None:
        """`size` is in bytes, of the request or its reply."""
        if self._calling.wait(grant.subject) > _LONGEST_WAIT_SECONDS:
            raise too_much(f"a trainer may make {CALLS} calls a second, of 4 MiB in all")
        await _pace(self._calling, grant, max(1 / CALLS, size / BYTES))

    async def pace_choice(self, grant: Grant, rows: int, size: int) -> None:
        if grant.trainer and rows > MOST_CANDIDATES:
            raise too_much(f"`Act` takes {MOST_CANDIDATES:,} candidates at most, not {rows:,}")
        await self.pace_call(grant, max(size, rows * _BYTES_PER_CANDIDATE))


async def _pace(allowances: Allowances, grant: Grant, price: float) -> None:
    if grant.trainer and (wait := allowances.spend(price, grant.subject)):
        metrics.SLOWED.labels(grant.study).inc(wait)
        await asyncio.sleep(wait)


def too_much(reason: str) -> Refused:
    return Refused(reason, "RESOURCE_EXHAUSTED")
