"""A run and its audience, whoever moves it."""

import abc
import asyncio
import time
from dataclasses import dataclass, replace
from typing import Protocol

from basiltamer_client.sdk.policy import Origin, Policy
from basiltamer_client.sdk.shape import Features
from basiltamer_client.web.page import Page
from basiltamer_client.web.waiting import wait_until_set


@dataclass(eq=False)
class Step:
    """Its reward and its ending may be filled in until the next step."""

    number: int
    rows: Features
    action: int
    origin: Origin
    policy_version: int
    reward: float = 0.0
    terminated: bool = False
    truncated: bool = False

    @property
    def ended(self) -> bool:
        return self.terminated or self.truncated


@dataclass(frozen=True, eq=False)
class Scene:
    """All that there is to see at one moment."""

    step: Step | None = None
    picture: bytes = b""
    before: bytes = b""
    """The picture from which the step was taken."""
    caption: str = ""
    episode: int = 1
    score: float = 0.0


class Viewer(Protocol):
    @property
    def watching(self) -> bool: ...

    @property
    def policy(self) -> Policy:
        """The newest that it knows of."""

    @property
    def answered(self) -> bool:
        """Whether it has rated or skipped the run's newest step."""

    def catch_up(self) -> None:
        """The run's scene or state has changed. This must not wait or raise."""


class LiveRun(abc.ABC):
    def __init__(self, name: str, page: Page) -> None:
        self.name, self.page = name, page
        self.viewers: list[Viewer] = []
        self.scene = Scene()
        self.hindrance = "starting"
        """Why the run is not moving, or empty."""
        self.position = 0
        """In the queue, from 1."""
        self._stirred = asyncio.Event()
        self._first_answer_at: float | None = None

    @abc.abstractmethod
    async def play(self) -> None:
        """Keeps the scene up to date until cancelled."""

    @property
    def watchers(self) -> list[Viewer]:
        return [viewer for viewer in self.viewers if viewer.watching]

    def stir(self) -> None:
        """A viewer has come, gone, paused or answered."""
        if self._first_answer_at is None and any(viewer.answered for viewer in self.viewers):
            self._first_answer_at = time.monotonic()
        self._stirred.set()

    def _turn_is_over(self) -> bool:
        """One trainer who does not answer holds the others up for `turn_seconds` at most."""
        if self._first_answer_at is None:
            return False
        waited = time.monotonic() - self._first_answer_at
        return waited >= self.page.turn_seconds or all(v.answered for v in self.watchers)

    async def _wait_for_stir(self, seconds: float | None = None) -> None:
        self._stirred.clear()
        await wait_until_set(self._stirred, seconds)

    def _after(self, step: Step) -> Scene:
        """The scene of a new step, whose turn begins."""
        self._first_answer_at = None
        scene = replace(self.scene, step=step, before=self.scene.picture)
        if self.scene.step and self.scene.step.ended:
            scene = replace(scene, episode=scene.episode + 1, score=0.0)
        if step.action < len(self.page.actions):
            scene = replace(scene, caption=self.page.actions[step.action])
        return replace(scene, score=scene.score + step.reward)

    def _show(self, scene: Scene) -> None:
        self.scene = scene
        self._hinder("")

    def _hinder(self, hindrance: str, position: int = 0) -> None:
        self.hindrance, self.position = hindrance, position
        for viewer in self.viewers:
            viewer.catch_up()
