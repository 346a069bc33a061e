"""What both ends of `Bundles.Teach` need: a queue in per call, and one out for them all."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from basiltamer_proto.v1.bundles_pb2 import Bundle, Ending

Item = TypeVar("Item")

_FULL_BYTES, _FULL_MESSAGES = 2**20, 64
"""With one more message of 2 MiB, a bundle stays within 4. Small bundles keep both ends busy."""


class Inbox(Generic[Item]):
    """A queue with one reader."""

    def __init__(self) -> None:
        self.items: deque[Item] = deque()
        self._reader: asyncio.Future[None] | None = None

    def put(self, item: Item) -> None:
        self.items.append(item)
        if self._reader and not self._reader.done():
            self._reader.set_result(None)

    async def get(self) -> Item:
        while not self.items:
            self._reader = asyncio.get_running_loop().create_future()
            await self._reader
        return self.items.popleft()


class Bundler:
    def __init__(self) -> None:
        self._waiting: Inbox[tuple[int, bytes | Ending]] = Inbox()
        self._size, self.room = 0, asyncio.Event()
        """Set while less than a full bundle waits."""
        self.room.set()

    def put(self, call: int, message: bytes | Ending) -> None:
        self._waiting.put((call, message))
        self._size += len(message) if isinstance(message, bytes) else 0
        if self._size >= _FULL_BYTES:
            self.room.clear()

    async def run(self, write: Callable[[Bundle], Awaitable[None]]) -> None:
        while True:
            self._waiting.items.appendleft(await self._waiting.get())
            await write(self._gather())

    def _gather(self) -> Bundle:
        waiting, size = self._waiting.items, 0
        calls: list[int] = []
        messages, endings = [], []
        while waiting and size < _FULL_BYTES and len(calls) < _FULL_MESSAGES:
            call, message = waiting.popleft()
            if isinstance(message, bytes):
                calls.append(call)
                messages.append(message)
                size += len(message)
            else:
                endings.append(message)
        self._size -= size
        if self._size < _FULL_BYTES:
            self.room.set()
        return Bundle(calls=calls, messages=messages, endings=endings)
