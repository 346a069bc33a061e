"""A study's control stream, and the state that its events add up to."""

import secrets
import time

from basiltamer.store.port import Append, Store
from basiltamer_proto.v1.studies_pb2 import Event

_STREAM = "control"


class Control:
    def __init__(self, store: Store, study: str) -> None:
        self._store, self._study = store, study
        self._position = 0
        self.paused = False
        self.muted: frozenset[str] = frozenset()

    def add(self, event: Event) -> None:
        event.at = time.time()
        writer = f"event:{secrets.token_hex(12)}"
        self._store.append(self._study, [Append(_STREAM, writer, 1, event.SerializeToString())])

    def refresh(self) -> bool:
        """Reads all new events, and says whether there were any."""
        before = self._position
        while entries := self._store.read(self._study, {_STREAM: self._position}, 1000):
            for entry in entries:
                self._apply(Event.FromString(entry.payload))
            self._position = entries[-1].position
        return self._position > before

    def _apply(self, event: Event) -> None:
        match event.WhichOneof("kind"):
            case "paused":
                self.paused = event.paused
            case "mute":
                self.muted |= {event.mute}
            case "unmute":
                self.muted -= {event.unmute}
