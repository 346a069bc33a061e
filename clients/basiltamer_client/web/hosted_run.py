"""A run that the web role moves itself, for as long as anybody watches."""

import asyncio
import itertools
import logging
import secrets
import time
from dataclasses import replace

import numpy as np

from basiltamer_client.sdk.chooser import Chooser
from basiltamer_client.web import metrics
from basiltamer_client.web.live_run import LiveRun, Scene, Step
from basiltamer_client.web.page import SHORTEST_STEP_SECONDS, Page
from basiltamer_client.web.places import Places
from basiltamer_client.web.task_process import TaskFailed, TaskProcess
from basiltamer_client.web.task_wire import Glimpse, Request

_GRACE_SECONDS = 5.0
"""How long a run that nobody watches keeps its place, so that a reload does not lose it."""
_ENDING_SECONDS = 1.0
"""The last step of an episode stays at least this long, so that people can react to it."""
_SETBACK_SECONDS = 3.0
_TURN_POLL_SECONDS = 0.2
_QUICK_TURN_SECONDS = 1.0

_log = logging.getLogger(__name__)
_copies = itertools.count()


class HostedRun(LiveRun):
    def __init__(
        self, study: str, page: Page, process: TaskProcess, places: Places, explore: bool = True
    ) -> None:
        super().__init__(f"web-{secrets.token_hex(6)}", page)
        self._study, self._process, self._places = study, process, places
        self._explorer, self._explore = Chooser(np.random.default_rng()), explore
        self._copy, self._steps = next(_copies), 0
        self._glimpse: Glimpse | None = None
        self._watched_at = self._due = self._began = 0.0

    def stir(self) -> None:
        self._watched_at = time.monotonic()
        super().stir()

    async def play(self) -> None:
        try:
            while True:
                while not self.watchers:
                    await self._wait_for_stir()
                try:
                    async with self._places.hold(lambda place: self._hinder("queued", place)):
                        await self._play_while_watched()
                except TaskFailed as error:
                    await self._start_afresh(error)
        finally:
            self._process.close(self._copy)

    async def _play_while_watched(self) -> None:
        self._hinder("" if self._glimpse else "starting")
        self._give_time_to_look()
        while self.watchers or time.monotonic() < self._watched_at + _GRACE_SECONDS:
            if not self.watchers:
                await self._wait_for_stir(_GRACE_SECONDS / 10)
                self._give_time_to_look()
            elif not self._glimpse:
                await self._begin()
                self._give_time_to_look()
            elif self.page.turn_based and self.scene.step and not self._turn_is_over():
                await self._wait_for_stir(_TURN_POLL_SECONDS)
            else:
                if not self.page.turn_based:
                    await asyncio.sleep(self._due - time.monotonic())
                self._began = time.monotonic()
                await self._step(self._glimpse)

    async def _begin(self) -> None:
        self._explorer.end_episode()
        self._glimpse = await self._process.ask(Request(self._copy, "reset"))
        self._show(Scene(picture=self._glimpse.picture))

    async def _step(self, glimpse: Glimpse) -> None:
        if not (watchers := self.watchers):
            return
        policy = watchers[0].policy
        if glimpse.rows is None:
            self._explorer.end_episode()
            glimpse = await self._process.ask(Request(self._copy, "reset"))
        if (rows := glimpse.rows) is None:
            raise TaskFailed("an episode was over at its start")
        action, origin = self._explorer.choose(policy, rows, None, self._explore)
        after = await self._process.ask(Request(self._copy, "step", action))
        self._steps += 1
        step = Step(self._steps, rows, action, origin, policy.version, *after.outcome)
        self._present(step, glimpse, after)

    def _present(self, step: Step, before: Glimpse, after: Glimpse) -> None:
        self._glimpse = after
        self._show(replace(self._after(step), before=before.picture, picture=after.picture))

        now = time.monotonic()
        metrics.STEP_SECONDS.labels(self._study).observe(now - self._began)
        pace = _QUICK_TURN_SECONDS if self.page.turn_based else self._step_seconds
        self._places.note_step(after.cpu_seconds, pace)
        seconds = max(self._step_seconds, _ENDING_SECONDS if step.ended else 0.0)
        # A late step is made up for by the next, but a long delay does not end in a rush.
        self._due = max(self._due + seconds, now - self._step_seconds)

    @property
    def _step_seconds(self) -> float:
        tasks_own = self._glimpse.step_seconds if self._glimpse else 0.0
        return self.page.step_seconds or max(tasks_own, SHORTEST_STEP_SECONDS)

    def _give_time_to_look(self) -> None:
        self._due = time.monotonic() + self._step_seconds

    async def _start_afresh(self, error: TaskFailed) -> None:
        _log.error("the task of %s failed, and a run starts afresh: %s", self._study, error)
        metrics.TASK_FAILURES.labels(self._study).inc()
        self._process.close(self._copy)
        self._copy, self._glimpse = next(_copies), None
        self._steps += 1  # The gap cuts the episode short in every lesson.
        self._hinder("failed")
        await asyncio.sleep(_SETBACK_SECONDS)
