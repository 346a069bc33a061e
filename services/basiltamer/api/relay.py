"""Passes a program's run on to the web roles that watch it. Nothing here is stored."""

import asyncio
from collections import deque

from basiltamer_proto.v1 import runs_pb2 as pb

_MOST_WAITING = 256


class Watcher:
    """A slow one loses the oldest moments, and every picture but the newest."""

    def __init__(self) -> None:
        self.audience = pb.Audience()
        self._waiting: deque[pb.WatchResponse] = deque(maxlen=_MOST_WAITING)
        self._view: pb.WatchResponse | None = None
        self._more = asyncio.Event()

    def put(self, response: pb.WatchResponse) -> None:
        if response.moment.HasField("view"):
            self._view = response
        else:
            self._waiting.append(response)
        self._more.set()

    async def get(self) -> pb.WatchResponse:
        while not (self._waiting or self._view):
            self._more.clear()
            await self._more.wait()
        if self._waiting or not self._view:
            return self._waiting.popleft()
        view, self._view = self._view, None
        return view


class Relay:
    def __init__(self) -> None:
        self.feeder: asyncio.Event | None = None
        """Set when there is news for the program."""
        self._watchers: set[Watcher] = set()
        self._present: dict[str, pb.WatchResponse] = {}
        """The last choice and the last view, for those who come late."""

    @property
    def deserted(self) -> bool:
        return not (self.feeder or self._watchers)

    @property
    def audience(self) -> pb.Audience:
        present = [one.audience for one in self._watchers if one.audience.viewers]
        return pb.Audience(
            viewers=min(sum(audience.viewers for audience in present), 2**32 - 1),
            rated=min((audience.rated for audience in present), default=0),
        )

    def feed_from(self, feeder: asyncio.Event | None) -> None:
        self.wake_feeder()
        self.feeder = feeder
        self._present.clear()
        for watcher in self._watchers:
            watcher.put(pb.WatchResponse(live=bool(feeder)))

    def wake_feeder(self) -> None:
        if self.feeder:
            self.feeder.set()

    def pass_on(self, moment: pb.Moment) -> None:
        response = pb.WatchResponse(live=True, moment=moment)
        if (kind := moment.WhichOneof("kind")) in ("choice", "view"):
            self._present[kind] = response
        for watcher in self._watchers:
            watcher.put(response)

    def add(self, watcher: Watcher) -> None:
        self._watchers.add(watcher)
        for response in (pb.WatchResponse(live=bool(self.feeder)), *self._present.values()):
            watcher.put(response)

    def remove(self, watcher: Watcher) -> None:
        self._watchers.discard(watcher)
        self.wake_feeder()
