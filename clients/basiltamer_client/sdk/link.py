"""A two-way stream that a thread of its own keeps open."""

import threading
from collections.abc import Callable
from typing import Any

from basiltamer_client.sdk.channel import Reading, pauses
from basiltamer_client.sdk.errors import BasilError, Unreachable


class Link:
    """Its three callbacks run with `news` held, and whoever waits is woken after each.

    Args:
        begin: makes a call.
        receive: takes a reply, and may raise to end the call.
        end: told why a call has ended. Another follows only if the service was unreachable.
    """

    def __init__(
        self,
        address: str,
        begin: Callable[[], Any],
        receive: Callable[[Any], None],
        end: Callable[[BasilError], None],
    ) -> None:
        self._address, self._begin, self._receive, self._end = address, begin, receive, end
        self.news = threading.Condition()
        self.failure: BasilError | None = None
        """Why it is over for good."""
        self._call: Any = None
        self._waits = pauses()
        self._thread = threading.Thread(target=self._keep_connected, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wait(self, done: Callable[[], bool], seconds: float | None) -> bool:
        """Until it is done or the link is over. Says whether it is done."""
        with self.news:
            self.news.wait_for(lambda: done() or self.failure, seconds)
            return done()

    def close(self, reason: BasilError, parting_seconds: float = 0.0) -> None:
        with self.news:
            self.failure = self.failure or reason
            self.news.notify_all()
        self._thread.join(parting_seconds)
        if self._call:
            self._call.cancel()
        self._thread.join()

    def _keep_connected(self) -> None:
        while not self.failure:
            error = self._converse()
            with self.news:
                self._end(error)
                if not isinstance(error, Unreachable):
                    self.failure = self.failure or error
                self.news.notify_all()
                self.news.wait_for(lambda: self.failure, next(self._waits))

    def _converse(self) -> BasilError:
        """Runs one call, and returns why it ended."""
        with self.news:
            if self.failure:
                return self.failure
            self._call = self._begin()
        with Reading(self._call, self._address) as reading:
            for reply in self._call:
                self._waits = pauses()
                with self.news:
                    self._receive(reply)
                    self.news.notify_all()
        return reading.ending
