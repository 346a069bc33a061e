"""Group commit: while one write is on its way to disk, the next gathers all streams' segments."""

import asyncio
from collections.abc import Callable, Sequence

from basiltamer.store.port import Append, Store
from basiltamer_client.sdk.errors import BasilError

Done = Callable[[int | BasilError], None]
"""Told the writer's durable sequence number, or why the write failed."""

_MOST_BYTES = 16 * 2**20


class Committer:
    def __init__(self, store: Store, study: str) -> None:
        self._store, self._study = store, study
        self._waiting: asyncio.Queue[tuple[Append, Done]] = asyncio.Queue()

    def submit(self, entry: Append, done: Done) -> None:
        self._waiting.put_nowait((entry, done))

    async def run(self) -> None:
        while True:
            batch = [await self._waiting.get()]
            size = len(batch[0][0].payload)
            while size < _MOST_BYTES and not self._waiting.empty():
                batch.append(self._waiting.get_nowait())
                size += len(batch[-1][0].payload)
            entries = [entry for entry, _ in batch]
            results = await asyncio.to_thread(self._write, entries)
            for (_, done), result in zip(batch, results, strict=True):
                done(result)

    def _write(self, entries: list[Append]) -> Sequence[int | BasilError]:
        try:
            return self._store.append(self._study, entries)
        except BasilError as error:
            return [error] * len(entries)
