"""The caller's half of `Bundles.Teach`: calls that look like gRPC's own, and share one stream."""

import asyncio
import contextlib
import itertools
from collections.abc import Callable
from typing import Any, Self

from basiltamer_client.sdk.bundling import Bundler, Inbox
from basiltamer_client.sdk.channel import CALL_ENDED, Reading, error_of
from basiltamer_client.sdk.errors import BasilError
from basiltamer_proto.v1.bundles_pb2 import Bundle, Ending
from basiltamer_proto.v1.learner_pb2 import TeachRequest, TeachResponse


class BundledCall:
    def __init__(self, number: int, stream: "_Stream") -> None:
        self._number, self._stream = number, stream
        self._replies = stream.inboxes[number] = Inbox()

    async def write(self, request: TeachRequest) -> None:
        self._stream.bundler.put(self._number, request.SerializeToString())

    def cancel(self) -> None:
        del self._stream.inboxes[self._number]
        self._stream.bundler.put(self._number, Ending(call=self._number))

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> TeachResponse:
        if isinstance(reply := await self._replies.get(), BasilError):
            raise reply
        return TeachResponse.FromString(reply)


class _Stream:
    def __init__(self, call: Any, address: str) -> None:
        self.bundler, self._address = Bundler(), address
        self.inboxes: dict[int, Inbox[bytes | BasilError]] = {}
        self.task = asyncio.create_task(self._run(call))

    async def _run(self, call: Any) -> None:
        sender = asyncio.create_task(self._send(call))
        reading = Reading(call, self._address)
        try:
            with reading:
                async for bundle in call:
                    self._unpack(bundle)
        finally:
            sender.cancel()
            for inbox in self.inboxes.values():
                inbox.put(reading.ending)

    def _unpack(self, bundle: Bundle) -> None:
        for number, message in zip(bundle.calls, bundle.messages, strict=True):
            self._deliver(number, message)
        for end in bundle.endings:
            self._deliver(end.call, error_of(end.code, end.details, self._address, True))

    async def _send(self, call: Any) -> None:
        with contextlib.suppress(*CALL_ENDED):
            await self.bundler.run(call.write)

    def _deliver(self, number: int, reply: bytes | BasilError) -> None:
        if inbox := self.inboxes.get(number):
            inbox.put(reply)


class BundledCalls:
    """Opens a stream when a call needs one."""

    def __init__(self, teach: Callable[[], Any], address: str) -> None:
        self._teach, self._address, self._numbers = teach, address, itertools.count(1)
        self._stream: _Stream | None = None

    def __call__(self) -> BundledCall:
        if not self._stream or self._stream.task.done():
            self._stream = _Stream(self._teach(), self._address)
        return BundledCall(next(self._numbers), self._stream)
