"""The endpoint of `basiltamer.v1.Bundles`."""

import asyncio
import contextlib
import logging
from typing import Any

import grpc

from basiltamer.api.gate import endpoint, greet, read_message
from basiltamer.api.learner_service import LearnerService
from basiltamer_client.sdk.aio import until_either_ends
from basiltamer_client.sdk.bundling import Bundler, Inbox
from basiltamer_client.sdk.errors import BasilError, InvalidInput
from basiltamer_proto.v1.bundles_pb2 import Bundle, Ending
from basiltamer_proto.v1.learner_pb2 import TeachRequest, TeachResponse

MOST_UNREAD = 16
_log = logging.getLogger(__name__)


class _Call:
    """Stands in for gRPC's context of one call."""

    def __init__(self, number: int, context: Any, bundler: Bundler) -> None:
        self._number, self._bundler = number, bundler
        self.invocation_metadata = context.invocation_metadata
        self.requests: Inbox[bytes] = Inbox()

    async def send_initial_metadata(self, _: object) -> None:
        pass

    async def read(self) -> TeachRequest:
        return TeachRequest.FromString(await self.requests.get())

    async def write(self, reply: TeachResponse) -> None:
        while not self._bundler.room.is_set():
            await self._bundler.room.wait()
        self._bundler.put(self._number, reply.SerializeToString())

    async def abort(self, code: grpc.StatusCode, details: str) -> None:
        self._bundler.put(self._number, Ending(call=self._number, code=code.name, details=details))


class BundlesService(LearnerService):
    @endpoint
    async def Teach(self, _: Any, context: Any) -> None:
        (grant := self._grant(context)).require("admin", "gateway")
        await greet(context)
        bundler = Bundler()
        async with self._tokens.while_valid(grant):
            await until_either_ends(self._listen(context, bundler), bundler.run(context.write))

    async def _listen(self, context: Any, bundler: Bundler) -> None:
        calls: dict[int, tuple[_Call, asyncio.Task[None]]] = {}
        newest = 0

        def end(number: int) -> None:
            if number in calls:
                calls.pop(number)[1].cancel()

        try:
            while (bundle := await read_message(context)) is not grpc.aio.EOF:
                for number, message in _contents(bundle):
                    if number > newest:
                        call, newest = _Call(number, context, bundler), number
                        calls[number] = call, (task := asyncio.create_task(self._carry(call)))
                        task.add_done_callback(lambda _, number=number: end(number))  # type: ignore[misc]
                    if number not in calls:
                        continue
                    if len((call := calls[number][0]).requests.items) < MOST_UNREAD:
                        call.requests.put(message)
                    else:
                        end(number)
                        reason = f"a bundled call may have {MOST_UNREAD} messages on the way"
                        await call.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, reason)
                for ending in bundle.endings:
                    end(ending.call)
        finally:
            for number in list(calls):
                end(number)

    async def _carry(self, call: _Call) -> None:
        """One call's failure ends that call alone."""
        try:
            with contextlib.suppress(BasilError):  # It has been told.
                await super().Teach(None, call)
        except Exception:
            _log.exception("a bundled lesson failed")
            await call.abort(grpc.StatusCode.UNKNOWN, "the lesson failed: see the api's log")


def _contents(bundle: Bundle) -> "zip[tuple[int, bytes]]":
    if len(bundle.calls) != len(bundle.messages):
        raise InvalidInput("a bundle needs one entry of calls for each of its messages")
    return zip(bundle.calls, bundle.messages, strict=True)
