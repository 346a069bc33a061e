"""Who gets an agent's new policy, and when. However many listen, they cannot crowd out presses."""

import asyncio
import contextlib
import time
from collections import OrderedDict
from collections.abc import Iterator

from basiltamer_proto.v1.learner_pb2 import Policy

_BYTES_PER_SECOND = 20e6
_SECONDS_PER_MESSAGE = 0.0003
"""The time set aside for a message that would not have been sent but for its policy."""
_PATIENCE_SECONDS = 1.1
"""The longest that a stream is given to send something by itself. A running lesson takes 1 s."""
_MOST_AT_ONCE_SECONDS = 0.02
"""So a busy api, which comes round less often, also wakes fewer."""


class Listener:
    def __init__(self) -> None:
        self.news = asyncio.Event()
        self.version, self.told_at = -1, 0.0


class Listeners:
    """A policy goes out with whatever a stream sends anyway. Quiet streams are woken in turn."""

    def __init__(self, policy: Policy) -> None:
        self._queue: OrderedDict[Listener, None] = OrderedDict()
        """Whoever was told longest ago comes first."""
        self._woken_at = time.monotonic()
        self.publish(policy)

    def __len__(self) -> int:
        return len(self._queue)

    @contextlib.contextmanager
    def including(self, listener: Listener) -> Iterator[Listener]:
        self._queue[listener] = None
        try:
            yield listener
        finally:
            del self._queue[listener]

    def publish(self, policy: Policy) -> None:
        self._policy, self._seconds = policy, policy.ByteSize() / _BYTES_PER_SECOND

    def policy_for(self, listener: Listener) -> Policy | None:
        """The newest, if it is this listener's turn. It must then be sent."""
        now, gap = time.monotonic(), len(self._queue) * self._seconds
        if listener.version == self._policy.version or now < listener.told_at + gap:
            return None
        listener.version, listener.told_at = self._policy.version, now
        self._queue.move_to_end(listener)
        return self._policy

    def wake_overdue(self) -> None:
        now, count, version = time.monotonic(), len(self._queue), self._policy.version
        patience = min(2 * count * _SECONDS_PER_MESSAGE, _PATIENCE_SECONDS)
        overdue = now - count * self._seconds - patience
        room = min(now - self._woken_at, _MOST_AT_ONCE_SECONDS) / (
            self._seconds + _SECONDS_PER_MESSAGE
        )
        self._woken_at = now
        for listener in self._queue:
            if listener.told_at > overdue or room <= 0:
                break
            if listener.version != version and not listener.news.is_set():
                listener.news.set()
                room -= 1

    def wake_all(self) -> None:
        for listener in self._queue:
            listener.news.set()
