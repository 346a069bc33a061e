"""Sends scenes to a page as numbered frames, and knows which of them it has shown and when."""

import json
import math
import time
from collections import deque
from dataclasses import dataclass
from typing import Any

from basiltamer_client.web import metrics
from basiltamer_client.web.live_run import Scene, Step
from basiltamer_client.web.peer import Peer

LAG_SECONDS = 2.0
"""A page that has not shown a frame this long after it was sent gets no more until it has."""
_REMEMBERED_FRAMES = 2000


@dataclass
class Frame:
    step: Step | None
    start: float
    """On the lesson's clock, as is `end`."""
    end: float = math.inf


class Screen:
    def __init__(self, with_before: bool = False) -> None:
        self.peer: Peer | None = None
        self.scene: Scene | None = None
        """The last that this connection was sent."""
        self._with_before = with_before
        self._sent = 0
        self._frames: deque[Frame] = deque(maxlen=_REMEMBERED_FRAMES)
        self._unseen: deque[float] = deque()

    def connect(self, peer: Peer | None) -> None:
        self.peer, self.scene = peer, None
        self._unseen.clear()

    @property
    def lagging(self) -> bool:
        return bool(self._unseen) and time.monotonic() > self._unseen[0] + LAG_SECONDS

    def seen(self, frame: int) -> None:
        while len(self._unseen) > max(self._sent - frame, 0):
            self._unseen.popleft()

    def frame(self, number: int) -> Frame | None:
        age = self._sent - number
        return self._frames[-1 - age] if 0 <= age < len(self._frames) else None

    def show(self, scene: Scene, last_end: float = 0.0, start: float = 0.0, **more: Any) -> None:
        """Sends the length of a JSON header, the header, and then the pictures that are news."""
        if self._frames:
            self._frames[-1].end = last_end
        self._frames.append(Frame(scene.step, start))
        self._unseen.append(time.monotonic())
        self._sent += 1
        pictures = {"picture": scene.picture, "before": scene.before * self._with_before}
        news = {
            name: picture
            for name, picture in pictures.items()
            if self.scene is None or getattr(self.scene, name) != getattr(scene, name)
        }
        header = {
            "frame": self._sent,
            "time": start,
            "step": scene.step.number if scene.step else 0,
            "ended": bool(scene.step and scene.step.ended),
            "episode": scene.episode,
            "score": scene.score if math.isfinite(scene.score) else 0,
            "caption": scene.caption,
            "sizes": {name: len(picture) for name, picture in news.items()},
        }
        text, self.scene = json.dumps(header | more).encode(), scene
        if self.peer:
            self.peer.send(b"".join([len(text).to_bytes(4), text, *news.values()]))
            metrics.FRAMES.inc()
