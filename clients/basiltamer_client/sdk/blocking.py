"""A lesson whose segments are sent by a thread of its own."""

import atexit
import contextlib
import threading
from collections.abc import Callable, Iterator
from types import TracebackType
from typing import Any, Self

import grpc

from basiltamer_client.sdk.channel import pauses, translate
from basiltamer_client.sdk.errors import BasilError, InvalidInput, Unreachable
from basiltamer_client.sdk.lesson import stopwatch
from basiltamer_client.sdk.outbox import (
    LINGER_SECONDS,
    MOST_BACKLOG,
    PARTING_SECONDS,
    LessonOptions,
    ServedLesson,
)
from basiltamer_proto.v1 import learner_pb2 as pb


class BlockingLesson(ServedLesson):
    """Buffers, reconnects and resends by itself. Close it, or use it in `with`."""

    def __init__(
        self,
        study: pb.Study,
        options: LessonOptions,
        teach: Callable[[Iterator[pb.TeachRequest]], Any],
        address: str,
        timeout: float,
        patience: float,
    ) -> None:
        super().__init__(study, options)
        self._teach, self._address, self._patience = teach, address, patience
        self._more, self._stopped = threading.Event(), threading.Event()
        self._news = threading.Condition()
        self._call: Any = None
        self._thread = threading.Thread(target=self._keep_connected, daemon=True)
        self._thread.start()
        try:
            self._wait(lambda: self._outbox.opened, timeout)
        except BaseException:
            self._stop()
            raise
        atexit.register(self.close)

    def flush(self, timeout: float | None = None) -> None:
        """Returns when all so far is durable, reconnecting as needed.

        Raises:
            Unreachable: after `timeout` seconds, or by default once nothing has been acknowledged
                for the client's patience. Nothing is dropped, and you may call again.
        """
        last = self._outbox.seal(self)
        self._more.set()
        seconds = self._patience if timeout is None else timeout
        for goal in self._outbox.milestones(last, patient=timeout is None):
            self._wait(goal, seconds)

    def close(self, timeout: float | None = None) -> None:
        """Flushes and ends the lesson."""
        if not self._stopped.is_set():
            try:
                self.flush(timeout)
            finally:
                self._stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        if error is None:
            self.close()
            return
        in_haste = isinstance(error, KeyboardInterrupt | Unreachable)
        with contextlib.suppress(BasilError):
            self.close(PARTING_SECONDS if in_haste else None)

    def _wake(self, urgent: bool) -> None:
        if urgent and not self._more.is_set():
            self._more.set()
        if urgent and self.backlog >= MOST_BACKLOG:
            self._wait(lambda: self.backlog < MOST_BACKLOG, self._patience)

    def _wait(self, done: Callable[[], bool], seconds: float) -> None:
        with self._news:
            self._news.wait_for(lambda: done() or self._outbox.failure, seconds)
        if not done():
            raise self._outbox.failure or self._timed_out(seconds)

    def _stop(self) -> None:
        atexit.unregister(self.close)
        with self._news:
            self._outbox.disconnect(InvalidInput("the lesson is closed"))
            self._stopped.set()
            if self._call:
                self._call.cancel()
        self._thread.join()

    def _keep_connected(self) -> None:
        waits = pauses()
        while not self._outbox.failure:
            error = self._converse()
            if self.connected:
                waits = pauses()
            with self._news:
                self._outbox.disconnect(error)
                self._news.notify_all()
            self._more.set()
            self._stopped.wait(next(waits))

    def _converse(self) -> BasilError:
        """Runs one connection, and returns why it ended."""
        with self._news:
            if self._outbox.failure:
                return self._outbox.failure
            self._call = self._teach(self._requests(self._outbox.connect()))
        try:
            for response in self._call:
                self._outbox.receive(response)
                self._more.set()
                with self._news:
                    self._news.notify_all()
        except grpc.RpcError as error:
            return translate(error, self._address, streaming=True)
        except BasilError as error:
            self._call.cancel()
            return error
        return Unreachable("the service ended the stream")

    def _requests(self, connection: int) -> Iterator[pb.TeachRequest]:
        outbox, since_sent = self._outbox, stopwatch()
        yield pb.TeachRequest(open=outbox.opening)
        while outbox.is_current(connection):
            self._more.clear()
            if since_sent() >= LINGER_SECONDS:
                outbox.due, since_sent = True, stopwatch()
            while request := outbox.next_request(connection, self):
                since_sent = stopwatch()
                yield request
            self._more.wait(max(0.0, LINGER_SECONDS - since_sent()))
