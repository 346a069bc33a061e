"""Only so many runs move at once. The others wait in order of arrival."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable

from basiltamer_client.web import metrics


class Places:
    def __init__(self, count: int) -> None:
        self._count, self._held = count, 0
        self._queue: dict[asyncio.Event, Callable[[int], None]] = {}

    @contextlib.asynccontextmanager
    async def hold(self, queued: Callable[[int], None]) -> AsyncIterator[None]:
        """`queued` is told the position, from 1, whenever that may have changed."""
        admitted = asyncio.Event()
        self._queue[admitted] = queued
        try:
            self._admit()
            await admitted.wait()
            yield
        finally:
            self._queue.pop(admitted, None)
            self._held -= admitted.is_set()
            self._admit()

    def _admit(self) -> None:
        for admitted in list(self._queue)[: self._count - self._held]:
            del self._queue[admitted]
            self._held += 1
            admitted.set()
        for position, queued in enumerate(self._queue.values(), 1):
            queued(position)
        metrics.RUNS.set(self._held)
        metrics.QUEUED.set(len(self._queue))
