"""A run that a user's program moves, and that the api relays."""

import asyncio
import contextlib
import random
from dataclasses import replace
from typing import Any

import grpc

from basiltamer_client.sdk.aio import AsyncClient
from basiltamer_client.sdk.channel import CALL_ENDED, pauses
from basiltamer_client.sdk.policy import Origin
from basiltamer_client.sdk.shape import LARGEST
from basiltamer_client.sdk.wire import read_rows, read_shape
from basiltamer_client.web.live_run import LiveRun, Scene, Step
from basiltamer_client.web.page import Page
from basiltamer_proto.v1 import runs_pb2 as pb
from basiltamer_proto.v1.learner_pb2 import Study

_POLL_SECONDS = 0.25
_SEARCH_SECONDS = 0.5, 1.0


class FedRun(LiveRun):
    """With `counted` false, the program is not told of its viewers."""

    def __init__(
        self, name: str, page: Page, study: Study, client: AsyncClient, counted: bool = True
    ) -> None:
        super().__init__(name, page)
        self._opening = pb.OpenRun(study=study.name, run=name, fingerprint=study.fingerprint)
        self._shape, self._client, self._counted = read_shape(study), client, counted
        self._last: tuple[pb.Choice, Step] | None = None
        self._waits = pauses()

    async def play(self) -> None:
        while True:
            try:
                await self._watch()
            except TimeoutError:
                continue
            self._hinder("offline")
            await asyncio.sleep(next(self._waits))

    async def _watch(self) -> None:
        """Only the program's own api has its run. Where it is absent, this times out to try on."""
        async with self._client.apart() as client, asyncio.timeout(None) as absence:
            call = client.runs.Watch(metadata=client.metadata)
            reporter = asyncio.create_task(self._report(call))
            try:
                with contextlib.suppress(grpc.RpcError):
                    async for response in call:
                        self._waits = pauses()
                        self._receive(response)
                        later = asyncio.get_running_loop().time() + random.uniform(*_SEARCH_SECONDS)
                        if not absence.expired():
                            absence.reschedule(None if response.live else later)
            finally:
                call.cancel()
                reporter.cancel()

    async def _report(self, call: Any) -> None:
        told = pb.Audience()
        with contextlib.suppress(*CALL_ENDED):
            await call.write(pb.WatchRequest(open=self._opening))
            while self._counted:
                step = self.scene.step
                rated = step.number if step and self._turn_is_over() else 0
                if told != (audience := pb.Audience(viewers=len(self.watchers), rated=rated)):
                    await call.write(pb.WatchRequest(audience=(told := audience)))
                else:
                    await self._wait_for_stir(_POLL_SECONDS)

    def _receive(self, response: pb.WatchResponse) -> None:
        moment, scene = response.moment, self.scene
        match moment.WhichOneof("kind"):
            case "choice":
                choice = moment.choice
                rows, origin = read_rows(choice.features, self._shape), Origin(choice.origin)
                if self._last and self._last[0] == choice:  # Told again after a reconnection.
                    self._show(replace(scene, step=self._last[1]))
                else:
                    step = Step(choice.number, rows, choice.action, origin, choice.policy_version)
                    self._last = choice, step
                    self._show(self._after(step))
            case "consequence" if scene.step:
                step, consequence = scene.step, moment.consequence
                step.reward = min(max(step.reward + consequence.reward, -LARGEST), LARGEST)
                step.terminated |= consequence.terminated
                step.truncated |= consequence.truncated
                self._show(replace(scene, score=scene.score + consequence.reward))
            case "view":
                caption = moment.view.caption or scene.caption * bool(self.page.actions)
                self._show(replace(scene, picture=moment.view.picture, caption=caption))
            case None if response.live:
                self._show(Scene(episode=scene.episode, score=scene.score))
            case None:
                self._hinder("absent")
