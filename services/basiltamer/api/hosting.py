"""The api's view of a study. All of it can be read again from the store."""

import asyncio
import logging

from basiltamer.api.committer import Committer
from basiltamer.store.control import Control
from basiltamer.store.port import Store
from basiltamer.store.records import AgentRecord, Message
from basiltamer.study import Study
from basiltamer_client.sdk import wire
from basiltamer_client.sdk.errors import Refused, Unreachable
from basiltamer_client.sdk.policy import Policy
from basiltamer_proto.v1.stored_pb2 import Checkpoint

_POLL_SECONDS = 0.02
_IDLE_POLL_SECONDS = 0.25
# Policies are sent less often as lessons grow many, so that they cannot crowd out presses.
_SECONDS_PER_LESSON = 0.0004
_BYTES_PER_SECOND = 20e6

_log = logging.getLogger(__name__)


class HostedAgent:
    def __init__(self, store: Store, study: Study, name: str) -> None:
        self.name = name
        self.listeners: set[asyncio.Event] = set()
        """One per open lesson, set when there is a new policy or the study's state has changed."""
        self.policy = wire.write_policy(Policy.blank(study.shape))
        self._fingerprint = study.description.fingerprint
        self._checkpoint = AgentRecord(store, study.name, name, Checkpoint)

    def refresh(self) -> None:
        self._checkpoint.refresh()
        if self._checkpoint.message.basis.fingerprint == self._fingerprint:
            self.policy = self._checkpoint.message.policy


class HostedStudy:
    def __init__(self, store: Store, study: Study) -> None:
        self.store, self.study = store, study
        self.committer = Committer(store, study.name)
        self.control = Control(store, study.name)
        self._agents = {name: HostedAgent(store, study, name) for name in study.description.agents}
        self._refreshing = asyncio.Lock()
        self._told: dict[str, tuple[int, bool]] = {}

    def agent(self, name: str) -> HostedAgent:
        if agent := self._agents.get(name or self.study.description.agents[0]):
            return agent
        raise Refused(f"the study {self.study.name} has no agent {name[:100]!r}", "NOT_FOUND")

    async def refresh(self) -> None:
        """Reads the newest policies and events."""

        def read() -> None:
            self.control.refresh()
            for agent in self._agents.values():
                agent.refresh()

        async with self._refreshing:
            await asyncio.to_thread(read)

    async def record(self, agent: HostedAgent, kind: type[Message]) -> Message:
        """A derived record, or an empty one if it is of another algorithm or other trainers."""
        record = AgentRecord(self.store, self.study.name, agent.name, kind)
        await asyncio.to_thread(record.refresh)
        current = record.message.basis == self.study.basis(self.control.muted)
        return record.message if current else kind()

    async def watch(self) -> None:
        """Tells open lessons of each change."""
        while True:
            try:
                await self.refresh()
            except Unreachable as error:
                _log.warning("%s", error)
                await asyncio.sleep(1)
            busy = any(agent.listeners for agent in self._agents.values())
            rest = sum(self._tell(agent) for agent in self._agents.values())
            await asyncio.sleep(rest + (_POLL_SECONDS if busy else _IDLE_POLL_SECONDS))

    def _tell(self, agent: HostedAgent) -> float:
        """Returns the seconds to rest afterwards."""
        news = agent.policy.version, self.control.paused
        if self._told.get(agent.name) == news:
            return 0.0
        self._told[agent.name] = news
        for listener in agent.listeners:
            listener.set()
        each = _SECONDS_PER_LESSON + agent.policy.ByteSize() / _BYTES_PER_SECOND
        return len(agent.listeners) * each
