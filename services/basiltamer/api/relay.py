"""Passes a program's run on to the web roles that watch it. Nothing here is stored."""

import asyncio

from basiltamer_client.sdk.moments import Moments, Present
from basiltamer_proto.v1 import runs_pb2 as pb


class Watcher:
    def __init__(self) -> None:
        self.audience = pb.Audience()
        self._waiting: Moments[pb.WatchResponse] = Moments()
        self._more = asyncio.Event()

    def put(self, response: pb.WatchResponse) -> None:
        self._waiting.put(response)
        self._more.set()

    async def get(self) -> pb.WatchResponse:
        while not self._waiting:
            self._more.clear()
            await self._more.wait()
        return self._waiting.take()


class Relay:
    def __init__(self) -> None:
        self.feeder: asyncio.Event | None = None
        """Set when there is news for the program."""
        self._watchers: set[Watcher] = set()
        self._present: Present[pb.WatchResponse] = Present()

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
        self._present = Present()
        for watcher in self._watchers:
            watcher.put(pb.WatchResponse(live=bool(feeder)))

    def wake_feeder(self) -> None:
        if self.feeder:
            self.feeder.set()

    def pass_on(self, moment: pb.Moment) -> None:
        response = pb.WatchResponse(live=True, moment=moment)
        self._present.note(response)
        for watcher in self._watchers:
            watcher.put(response)

    def add(self, watcher: Watcher) -> None:
        self._watchers.add(watcher)
        for response in (pb.WatchResponse(live=bool(self.feeder)), *self._present.moments()):
            watcher.put(response)

    def remove(self, watcher: Watcher) -> None:
        self._watchers.discard(watcher)
        self.wake_feeder()
