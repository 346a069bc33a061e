"""A lesson that goes nowhere, for practice and previews. Its agent acts at random."""

import asyncio
from collections.abc import Callable

import numpy as np

from basiltamer_client.sdk.lesson import Lesson, stopwatch
from basiltamer_client.sdk.policy import Policy
from basiltamer_client.sdk.shape import Shape
from basiltamer_client.web.waiting import wait_until_set


class _Drain:
    def __init__(self, shape: Shape) -> None:
        self.policy, self.news = Policy.blank(shape), asyncio.Event()

    def notify(self, urgent: bool) -> None:
        if urgent:
            self.news.set()


class DryLesson(Lesson):
    """Stands in for an `AsyncLesson`."""

    connected, paused = True, False

    def __init__(self, shape: Shape) -> None:
        self._drain = _Drain(shape)
        super().__init__(shape, self._drain, stopwatch(), np.random.default_rng())

    @property
    def presses_acknowledged(self) -> int:
        return self.presses

    async def until(self, done: Callable[[], bool], timeout: float | None = None) -> None:
        await self.flush()
        self._drain.news.clear()
        await wait_until_set(self._drain.news, 0 if done() else timeout)

    async def flush(self) -> None:
        while self.take():
            pass
