"""A lesson whose segments are sent by a thread of its own."""

import atexit
import contextlib
import threading
from collections.abc import Callable, Iterator
from types import TracebackType
from typing import Any, Self

from basiltamer_client.sdk.errors import BasilError, InvalidInput, Unreachable
from basiltamer_client.sdk.lesson import stopwatch
from basiltamer_client.sdk.link import Link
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
        self._patience, self._more, self._closed = patience, threading.Event(), False
        self._link = Link(
            address,
            lambda: teach(self._requests(self._outbox.connect())),
            self._receive,
            self._disconnect,
        )
        self._link.start()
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
        if not self._closed:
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
        if not self._link.wait(done, seconds):
            raise self._outbox.failure or self._timed_out(seconds)

    def _stop(self) -> None:
        atexit.unregister(self.close)
        self._closed, reason = True, InvalidInput("the lesson is closed")
        self._disconnect(reason)
        self._link.close(reason)

    def _receive(self, response: pb.TeachResponse) -> None:
        self._outbox.receive(response)
        self._more.set()

    def _disconnect(self, error: BasilError) -> None:
        self._outbox.disconnect(error)
        self._more.set()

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
