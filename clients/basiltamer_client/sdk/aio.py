"""The client for asyncio programs that hold many lessons at once."""

import asyncio
import contextlib
import copy
import functools
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any, Self, TypeVar

import grpc

from basiltamer_client.sdk.bundled import BundledCalls
from basiltamer_client.sdk.channel import (
    CALL_ENDED,
    Reading,
    Tls,
    bearer,
    open_channel,
    pauses,
    translate,
)
from basiltamer_client.sdk.errors import BasilError, InvalidInput
from basiltamer_client.sdk.outbox import (
    LINGER_SECONDS,
    PARTING_SECONDS,
    LessonOptions,
    ServedLesson,
)
from basiltamer_proto.v1 import learner_pb2 as pb
from basiltamer_proto.v1.bundles_pb2_grpc import BundlesStub
from basiltamer_proto.v1.learner_pb2_grpc import LearnerStub
from basiltamer_proto.v1.runs_pb2_grpc import RunsStub
from basiltamer_proto.v1.studies_pb2_grpc import StudiesStub

Request = TypeVar("Request")
Reply = TypeVar("Reply")


async def until_either_ends(*halves: Coroutine[Any, Any, None]) -> None:
    """Raises what the first to end raised, once the other has been cancelled."""
    tasks = [asyncio.create_task(half) for half in halves]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            with contextlib.suppress(grpc.aio.InternalError):  # A write to a caller who has gone.
                task.result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


class AsyncLesson(ServedLesson):
    """Use it from its event loop's thread alone. Only waiting needs `await`."""

    def __init__(self, client: "AsyncClient", study: pb.Study, options: LessonOptions) -> None:
        super().__init__(study, options)
        self._client = client
        self._more, self._news = asyncio.Event(), asyncio.Event()
        self._linger: asyncio.TimerHandle | None = None
        self._sent_at = 0.0
        self._task = asyncio.create_task(self._keep_connected())

    async def until(self, done: Callable[[], bool], timeout: float | None = None) -> None:
        """Waits for something that a reply changes, such as `presses_acknowledged` or `paused`."""
        try:
            async with asyncio.timeout(timeout):
                while not done():
                    if self._outbox.failure:
                        raise self._outbox.failure
                    await self._news.wait()
        except TimeoutError:
            raise self._timed_out(timeout or 0) from None

    async def flush(self, timeout: float | None = None) -> None:
        """Returns when all so far is durable, reconnecting as needed."""
        last = self._outbox.seal(self)
        self._more.set()
        seconds = self._client.patience if timeout is None else timeout
        for goal in self._outbox.milestones(last, patient=timeout is None):
            await self.until(goal, seconds)

    async def _stop(self) -> None:
        self._outbox.disconnect(InvalidInput("the lesson is closed"))
        self._announce()
        self._task.cancel()
        await asyncio.wait([self._task])

    def _wake(self, urgent: bool) -> None:
        if urgent:
            self._more.set()
        elif self._linger is None:
            self._linger = asyncio.get_running_loop().call_later(LINGER_SECONDS, self._lingered)

    def _lingered(self) -> None:
        """The timer outlives a send, as that is cheaper than a new one after every press."""
        loop, self._linger = asyncio.get_running_loop(), None
        if self.backlog and (left := self._sent_at + LINGER_SECONDS - time.monotonic()) > 0:
            self._linger = loop.call_later(left, self._lingered)
        elif self.backlog:
            self._outbox.due = True
            self._more.set()

    def _announce(self) -> None:
        self._news.set()
        self._news.clear()

    async def _keep_connected(self) -> None:
        waits = pauses()
        while not self._outbox.failure:
            error = await self._converse()
            if self.connected:
                waits = pauses()
            self._outbox.disconnect(error)
            self._announce()
            await asyncio.sleep(next(waits))

    async def _converse(self) -> BasilError:
        """Runs one connection, and returns why it ended."""
        call = self._client.begin_teaching()
        sender = asyncio.create_task(self._send(call, self._outbox.connect()))
        try:
            with Reading(call, self._client.address) as reading:
                async for response in call:
                    self._outbox.receive(response)
                    if self._outbox.has_more:
                        self._more.set()
                    self._announce()
        finally:
            sender.cancel()
        return reading.ending

    async def _send(self, call: Any, connection: int) -> None:
        try:
            await call.write(pb.TeachRequest(open=self._outbox.opening))
            while True:
                self._more.clear()
                while request := self._outbox.next_request(connection, self):
                    self._sent_at = time.monotonic()
                    await call.write(request)
                await self._more.wait()
        except CALL_ENDED:
            pass
        except Exception as error:
            self._outbox.disconnect(BasilError(f"the lesson could not be sent: {error!r}"))
            self._announce()


class AsyncClient:
    """Takes the arguments of `Client`. Unary calls go through `call` and the stubs.

    Args:
        bundled: all lessons share one stream, which is cheaper where they are many. It needs the
            admin token.
    """

    def __init__(
        self,
        address: str,
        token: str = "",
        *,
        tls: Tls = None,
        timeout: float = 10.0,
        patience: float = 120.0,
        bundled: bool = False,
    ) -> None:
        self.address, self.timeout, self.patience = address, timeout, patience
        self.metadata, self._token, self._tls = bearer(token), token, tls
        self._channel: grpc.aio.Channel = open_channel(grpc.aio, address, tls)
        self.learner, self.studies = LearnerStub(self._channel), StudiesStub(self._channel)
        self.runs = RunsStub(self._channel)
        teach = functools.partial(BundlesStub(self._channel).Teach, metadata=self.metadata)
        self._bundled = BundledCalls(teach, address) if bundled else None

    def begin_teaching(self) -> Any:
        """A call of `Teach`."""
        return self._bundled() if self._bundled else self.learner.Teach(metadata=self.metadata)

    def with_token(self, token: str) -> Self:
        """A client with other rights on the same connection, which this one closes."""
        other = copy.copy(self)
        other.metadata, other._token, other._bundled = bearer(token), token, None
        return other

    def apart(self) -> "AsyncClient":
        """A client on a new connection, which may reach another api behind the same address."""
        return AsyncClient(self.address, self._token, tls=self._tls)

    async def call(
        self, method: "grpc.aio.UnaryUnaryMultiCallable[Request, Reply]", request: Request
    ) -> Reply:
        """Such as `await client.call(client.learner.GetStatus, GetStatusRequest(study=name))`."""
        try:
            return await method(
                request, timeout=self.timeout, metadata=self.metadata, wait_for_ready=True
            )
        except grpc.RpcError as error:
            raise translate(error, self.address) from None

    @contextlib.asynccontextmanager
    async def lesson(
        self, study: pb.Study, trainer: str = "", circumstance: str = "", **options: Any
    ) -> AsyncIterator[AsyncLesson]:
        """Opens a lesson of a study as `GetStudy` gave it, and flushes it on the way out."""
        lesson = AsyncLesson(self, study, LessonOptions(trainer, circumstance, **options))
        try:
            await lesson.until(lambda: lesson._outbox.opened, self.timeout)
            try:
                yield lesson
            except BaseException:
                with contextlib.suppress(BasilError):
                    await lesson.flush(PARTING_SECONDS)
                raise
            await lesson.flush()
        finally:
            await lesson._stop()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._channel.close()
