"""The api's view of a study. All of it can be read again from the store."""

import asyncio
import logging
import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from basiltamer.api.committer import Committer
from basiltamer.api.enrolment import Enrolment
from basiltamer.api.listeners import Listeners
from basiltamer.api.quota import Quota
from basiltamer.store.control import Control
from basiltamer.store.port import Store
from basiltamer.store.records import AgentRecord, Message
from basiltamer.study import Study
from basiltamer_client.sdk import policy_wire
from basiltamer_client.sdk.errors import Refused, Unreachable
from basiltamer_client.sdk.policy import Policy
from basiltamer_proto.v1.stored_pb2 import Checkpoint
from basiltamer_proto.v1.studies_pb2 import Participant

_POLL_SECONDS = 0.02
_IDLE_POLL_SECONDS = 0.25
_SECONDS_PER_AGENT = 0.001
_WANTED_SECONDS = 30.0

Result = TypeVar("Result")

_log = logging.getLogger(__name__)


class HostedAgent:
    def __init__(self, store: Store, study: Study, name: str) -> None:
        self.name = name
        self.policy = policy_wire.write_policy(Policy.blank(study.shape))
        self.listeners, self._decoded = Listeners(self.policy), Policy.blank(study.shape)
        self.one_hot = study.algorithm(name).is_table
        self.wanted_at = -math.inf
        self._fingerprint = study.description.fingerprint
        self._checkpoint = AgentRecord(store, study.name, name, Checkpoint)

    @property
    def wanted(self) -> bool:
        return bool(self.listeners) or time.monotonic() < self.wanted_at + _WANTED_SECONDS

    @property
    def decoded(self) -> Policy:
        if self._decoded.version != (policy := self.policy).version:
            self._decoded = policy_wire.read_policy(policy)
        return self._decoded

    def refresh(self) -> None:
        changed, checkpoint = self._checkpoint.refresh(), self._checkpoint.message
        if changed and checkpoint.basis.fingerprint == self._fingerprint:
            self.policy = checkpoint.policy


class HostedStudy:
    def __init__(self, store: Store, study: Study) -> None:
        self.store, self.study = store, study
        self._heard: list[Listeners] = []
        """Of the agents that had any at the last look."""
        self.committer = Committer(store, study.name, lambda: sum(map(len, self._heard)))
        self.quota = Quota(store, study)
        self.control = Control(store, study.name)
        self._agents: dict[str, HostedAgent] = {}
        self._enrolment = Enrolment(store, study)
        self._refreshing, self._enrolling = asyncio.Lock(), ThreadPoolExecutor(1)
        self._told_paused = False

    async def on_roll(self, work: Callable[[Enrolment], Result]) -> Result:
        """One piece of work at a time, on a thread that holds up no other."""
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._enrolling, work, self._enrolment)

    async def participant(self, trainer: str) -> Participant | None:
        def find(enrolment: Enrolment) -> Participant | None:
            enrolment.roll.refresh()
            return enrolment.roll.find(trainer)

        return await self.on_roll(find) if self.study.file.flow else None

    async def agent(self, name: str) -> HostedAgent:
        """Empty means the first. Its policy is kept fresh for as long as it is asked for."""
        if (name := name or next(iter(self.study.description.agents), "")) not in self._agents:
            known = self.study.description.agents or (await self.on_roll(Enrolment.summary)).agents
            if name not in known:
                lack = f"no agent {name[:100]!r}" if name else "an agent per participant: name one"
                raise Refused(f"the study {self.study.name} has {lack}", "NOT_FOUND")
            self._agents.setdefault(name, HostedAgent(self.store, self.study, name))
        if not (agent := self._agents[name]).wanted:
            await self.refresh(agent)
        agent.wanted_at = time.monotonic()
        return agent

    async def refresh(self, *agents: HostedAgent) -> None:
        """Reads the newest events, and these agents' policies."""

        def read() -> None:
            self.control.refresh()
            for agent in agents:
                agent.refresh()

        async with self._refreshing:
            await asyncio.to_thread(read)
            for agent in agents:
                agent.listeners.publish(agent.policy)

    async def record(self, agent: HostedAgent, kind: type[Message]) -> Message:
        """A derived record, or an empty one if it is of another algorithm or other trainers."""
        record = AgentRecord(self.store, self.study.name, agent.name, kind)
        await asyncio.to_thread(record.refresh)
        current = record.message.basis == self.study.basis(agent.name, self.control)
        return record.message if current else kind()

    async def watch(self) -> None:
        """Tells open lessons of each change."""
        while True:
            wanted = [agent for agent in self._agents.values() if agent.wanted]
            try:
                await self.refresh(*wanted)
            except Unreachable as error:
                _log.warning("%s", error)
                await asyncio.sleep(1)
            paused = self.control.paused
            changed, self._told_paused = paused != self._told_paused, paused
            self._heard = [agent.listeners for agent in self._agents.values() if agent.listeners]
            for listeners in self._heard:
                listeners.wake_all() if changed else listeners.wake_overdue()
            rest = _POLL_SECONDS if self._heard else _IDLE_POLL_SECONDS
            await asyncio.sleep(rest + _SECONDS_PER_AGENT * len(wanted))
