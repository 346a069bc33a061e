"""Group commit: while one write is on its way to disk, the next gathers all streams' segments."""

import asyncio
from collections.abc import Callable, Sequence

from basiltamer.store.port import Append, Store
from basiltamer_client.sdk.errors import BasilError

Done = Callable[[int | BasilError], None]
"""Told the writer's durable sequence number, or why the write failed."""

_MOST_BYTES = 16 * 2**20
"""Waiting for the next write. Beyond that, no stream is read."""
_SECONDS_PER_LESSON, _LONGEST_GATHERING_SECONDS, _ENOUGH = 8e-6, 0.02, 64
"""With many lessons open a write waits for company, as it costs as much as ten segments do."""


class Committer:
    def __init__(self, store: Store, study: str, lessons: Callable[[], int]) -> None:
        self._store, self._study, self._lessons = store, study, lessons
        self._waiting: list[tuple[Append, Done]] = []
        self._size = 0
        self._more, self.room = asyncio.Event(), asyncio.Event()
        self.room.set()

    def submit(self, entry: Append, done: Done) -> None:
        """Wait for `room` first."""
        self._waiting.append((entry, done))
        self._size += len(entry.payload)
        if self._size >= _MOST_BYTES:
            self.room.clear()
        self._more.set()

    async def run(self) -> None:
        while True:
            await self._more.wait()
            gathering = min(self._lessons() * _SECONDS_PER_LESSON, _LONGEST_GATHERING_SECONDS)
            if gathering >= 0.001 and len(self._waiting) < _ENOUGH:
                await asyncio.sleep(gathering)
            batch, self._waiting, self._size = self._waiting, [], 0
            self._more.clear()
            self.room.set()
            results = await asyncio.to_thread(self._write, [entry for entry, _ in batch])
            for (_, done), result in zip(batch, results, strict=True):
                done(result)

    def _write(self, entries: list[Append]) -> Sequence[int | BasilError]:
        try:
            return self._store.append(self._study, entries)
        except BasilError as error:
            return [error] * len(entries)
