"""A shared run's moments while they wait for a slow reader."""

from collections import deque
from typing import Generic, TypeVar

from basiltamer_proto.v1.runs_pb2 import FeedRequest, WatchResponse

Carrier = TypeVar("Carrier", FeedRequest, WatchResponse)

_MOST_VIEWS = 3
_MOST_MOMENTS = 256


class Moments(Generic[Carrier]):
    """Keeps their order. Old pictures are dropped soon, and steps only after a long while."""

    def __init__(self) -> None:
        self._waiting: deque[Carrier] = deque(maxlen=_MOST_MOMENTS)

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def put(self, carrier: Carrier) -> None:
        if carrier.moment.HasField("view"):
            views = [n for n, one in enumerate(self._waiting) if one.moment.HasField("view")]
            if len(views) >= _MOST_VIEWS:
                del self._waiting[views[0]]
        self._waiting.append(carrier)

    def take(self) -> Carrier:
        return self._waiting.popleft()


class Present(Generic[Carrier]):
    """The last choice and the last view, in order: what somebody who comes late is told."""

    def __init__(self) -> None:
        self._last: dict[str | None, Carrier] = {}

    def note(self, carrier: Carrier) -> None:
        if (kind := carrier.moment.WhichOneof("kind")) != "consequence":
            self._last.pop(kind, None)
            self._last[kind] = carrier

    def moments(self) -> list[Carrier]:
        return list(self._last.values())
