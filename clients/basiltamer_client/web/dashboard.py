"""One open dashboard. Every call goes to the api with the token that the browser gave."""

import asyncio
import contextlib
import functools
import math
import time
from typing import Any

from google.protobuf.json_format import MessageToDict

from basiltamer_client.sdk import policy_wire, wire
from basiltamer_client.sdk.aio import AsyncClient
from basiltamer_client.sdk.errors import BasilError, Refused, Unreachable
from basiltamer_client.sdk.policy import Policy
from basiltamer_client.web import messages
from basiltamer_client.web.links import PREVIEW, Links
from basiltamer_client.web.live_run import LiveRun
from basiltamer_client.web.peer import Peer
from basiltamer_client.web.roster import Roster, Source
from basiltamer_client.web.screen import Screen
from basiltamer_client.web.venue import Venue
from basiltamer_client.web.waiting import wait_until_set
from basiltamer_proto.v1 import learner_pb2 as pb
from basiltamer_proto.v1.runs_pb2 import ListRunsRequest
from basiltamer_proto.v1.studies_pb2 import ControlRequest, Event, GetRollRequest

_REFRESH_SECONDS = 1.0
_MOST_ROWS = 500
_STATES = ["lagging", "active", "idle", "queued", "gone"]


class _Spectator:
    """Watches a run, and has no lesson."""

    answered = False

    def __init__(self, peer: Peer, policy: Policy) -> None:
        self.policy, self.visible = policy, False
        self.run: LiveRun | None = None
        self.screen = Screen()
        self.screen.connect(peer)

    @property
    def watching(self) -> bool:
        return self.visible and not self.screen.lagging

    def catch_up(self) -> None:
        if self.run and self.watching and self.run.scene is not self.screen.scene:
            self.screen.show(self.run.scene)

    def stir(self) -> None:
        if self.run:
            self.run.stir()
        self.catch_up()


class Dashboard:
    def __init__(
        self, peer: Peer, admin: AsyncClient, venue: Venue, links: Links, agent: str
    ) -> None:
        self._agent = agent
        self._peer, self._admin, self._venue, self._links = peer, admin, venue, links
        self._study, self._roster = venue.study.name, Roster()
        self._spectator = _Spectator(peer, Policy.blank(wire.read_shape(venue.study)))
        self._showing, self._shown = contextlib.ExitStack(), "none yet"
        self._changed = asyncio.Event()

    async def listen(self) -> None:
        while True:
            match message := await self._peer.receive(messages.FROM_DASHBOARD):
                case messages.Seen():
                    self._spectator.screen.seen(message.frame)
                case messages.Watch():
                    self._spectator.visible = message.on
                case messages.Pause():
                    await self._control(Event(paused=message.on))
                case messages.Mute(trainer=name):
                    await self._control(Event(mute=name) if message.on else Event(unmute=name))
            self._spectator.stir()

    async def report(self) -> None:
        with self._showing:
            while True:
                self._changed.clear()
                try:
                    self._peer.tell("report", **await self._gather())
                except Unreachable as error:
                    self._peer.tell("trouble", why=str(error))
                except Refused as error:
                    self._peer.refuse("token", str(error))
                    return
                await wait_until_set(self._changed, _REFRESH_SECONDS)

    async def _control(self, event: Event) -> None:
        request = ControlRequest(study=self._study, event=event)
        try:
            await self._admin.call(self._admin.studies.Control, request)
        except BasilError as error:
            self._peer.tell("trouble", why=str(error))
        self._changed.set()

    async def _gather(self) -> dict[str, Any]:
        admin, study = self._admin, self._study
        roll = await admin.call(admin.studies.GetRoll, GetRollRequest(study=study))
        agent = self._agent if self._agent in roll.agents else next(iter(roll.agents), "")
        status, estimate = pb.Status(paused=roll.paused), pb.Estimate()
        if agent:
            status = await admin.call(
                admin.learner.GetStatus, pb.GetStatusRequest(study=study, agent=agent)
            )
            estimate = await admin.call(
                admin.learner.GetEstimate, pb.GetEstimateRequest(study=study, agent=agent)
            )
        runs = (await admin.call(admin.runs.ListRuns, ListRunsRequest(study=study))).runs
        if self._venue.study.task and status.policy_version != self._spectator.policy.version:
            await self._fetch_policy(agent)
        self._show("" if self._venue.study.task else self._venue.fed_name(min(runs, default="")))
        sources = self._sources(status, estimate, agent)
        return {
            "agent": agent,
            "agents": list(roll.agents),
            "tallies": [MessageToDict(tally, True) for tally in roll.tallies],
            "algorithm": status.algorithm,
            "paused": status.paused,
            "policy": status.policy_version,
            "backlog": max(status.segments_stored - status.segments_read, 0),
            "presses": sum(source.presses for source in status.sources),
            "steps": sum(source.steps for source in status.sources),
            "weight": _human_weight(status),
            "scores": [[s.at, _plain(s.score), s.presses, _human_weight(s)] for s in status.scores],
            "circumstances": [_terms(terms) for terms in estimate.circumstances],
            "states": {state: sum(s["state"] == state for s in sources) for state in _STATES},
            "sources": sources[:_MOST_ROWS],
            "hindrance": self._spectator.run.hindrance if self._spectator.run else "",
            "links": self._join_links(sorted(runs)),
        }

    async def _fetch_policy(self, agent: str) -> None:
        if agent:
            request = pb.GetPolicyRequest(study=self._study, agent=agent)
            policy = await self._admin.call(self._admin.learner.GetPolicy, request)
            self._spectator.policy = policy_wire.read_policy(policy)

    def _show(self, run: str) -> None:
        if run != self._shown:
            self._showing.close()
            showcase = self._venue.showcase(self._spectator, run, self._agent)
            self._spectator.run, self._shown = self._showing.enter_context(showcase), run
            self._spectator.stir()

    def _sources(
        self, status: pb.Status, estimate: pb.Estimate, agent: str
    ) -> list[dict[str, Any]]:
        """Those who are here come first."""
        seats = {
            (t.trainer, t.circumstance): s.state
            for (t, _), s in self._venue.seats.items()
            if t.agent in ("", agent) and not t.preview
        }
        states = self._roster.states(status, seats, time.time())
        terms = {(t.trainer, t.circumstance): t for t in estimate.sources}
        presses = {(a.trainer, a.circumstance): a.presses for a in status.sources}
        muted = set(status.muted_trainers)

        def row(source: Source) -> dict[str, Any]:
            return (_terms(terms[source]) if source in terms else {}) | {
                "trainer": source[0],
                "circumstance": source[1],
                "state": states[source],
                "presses": presses.get(source, 0),
                "muted": source[0] in muted,
            }

        return [row(s) for s in sorted(states, key=lambda s: (states[s] == "gone", s[1], s[0]))]

    def _join_links(self, runs: list[str]) -> list[dict[str, str]]:
        venue, join = self._venue, functools.partial(self._links.join, self._study)
        if venue.course:
            labels = {name: f"Pool {name}" for name in venue.entrances} | {PREVIEW: "Preview"}
            return [{"label": label, "url": join(name)} for name, label in labels.items()]
        links = {"Anyone": join()}
        if len(venue.presentations) > 1:
            links |= {f"Circumstance {name}": join(name) for name in venue.presentations}
        links |= {f"Run {name}": join(run=name) for name in runs if name != venue.fed_name("")}
        return [{"label": label, "url": url} for label, url in links.items()]


def _plain(number: float) -> float | None:
    """JSON has no infinity."""
    return number if math.isfinite(number) else None


def _human_weight(of: pb.Status | pb.Score) -> float | None:
    return _plain(of.human_weight) if of.HasField("human_weight") else None


def _terms(terms: pb.Terms) -> dict[str, Any]:
    return {
        "circumstance": terms.circumstance,
        "presses": terms.presses,
        "offset": [_plain(number) for number in (terms.offset, *terms.offset_interval)],
        "gain": [_plain(number) for number in (terms.gain, *terms.gain_interval)],
        **{name: _plain(getattr(terms, name)) for name in ("noise", "weight", "delay")},
    }
