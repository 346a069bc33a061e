"""The endpoints of `basiltamer.v1.Studies`."""

import asyncio
import time
from typing import Any

from basiltamer.api.enrolment import Enrolment
from basiltamer.api.gate import Gate, endpoint
from basiltamer.api.hosting import HostedStudy
from basiltamer.api.teaching import check_circumstance
from basiltamer.api.tokens import Grant, denied
from basiltamer.study_file import check_name
from basiltamer_client.sdk.errors import InvalidInput
from basiltamer_proto.v1 import studies_pb2 as pb

_DAY = 24 * 3600


class StudiesService(Gate):
    @endpoint
    async def ListStudies(self, _: pb.ListStudiesRequest, context: Any) -> pb.ListStudiesResponse:
        await self._limits.pace_call(grant := self._grant(context))
        return pb.ListStudiesResponse(studies=filter(grant.reaches, self._studies))

    @endpoint
    async def Invite(self, request: pb.InviteRequest, context: Any) -> pb.Invitation:
        (grant := self._grant(context)).require("admin", "gateway")
        study = self._study(grant, request.study).study
        if not 0 <= request.seconds <= 366 * _DAY:
            raise InvalidInput("an invitation may last from 0 seconds to a year")
        invited = Grant(
            "trainer",
            study.name,
            check_name(request.trainer, "a trainer's name"),
            request.circumstance and check_circumstance(request.circumstance, study),
            time.time() + (request.seconds or _DAY),
        )
        await asyncio.to_thread(self._tokens.refresh)
        return pb.Invitation(token=self._tokens.issue(invited), expires_at=invited.expires_at)

    @endpoint
    async def Revoke(self, request: pb.RevokeRequest, context: Any) -> pb.RevokeResponse:
        (grant := self._grant(context)).require("admin")
        if request.admin:
            if request.study or request.trainer:
                raise InvalidInput("revoke either a trainer's tokens or the admin's")
            if grant.expires_at:
                raise denied("this needs the admin token itself, not that of a dashboard link")
            await asyncio.to_thread(self._tokens.revoke, grant.subject)
            return pb.RevokeResponse(admin_token=self._tokens.issue(grant))
        study = self._study(grant, request.study).study.name
        revoked = Grant("trainer", study, check_name(request.trainer, "a trainer's name"))
        await asyncio.to_thread(self._tokens.revoke, revoked.subject)
        return pb.RevokeResponse()

    @endpoint
    async def Control(self, request: pb.ControlRequest, context: Any) -> pb.ControlResponse:
        (grant := self._grant(context)).require("admin")
        hosted, kind = self._study(grant, request.study), request.event.WhichOneof("kind")
        if kind in (None, "withdrawal"):
            raise InvalidInput("the event must pause, mute or unmute")
        request.event.ClearField("agents")
        if kind != "paused":
            trainer = check_name(getattr(request.event, kind), "a trainer's name")
            if hosted.control.has_withdrawn(trainer):
                raise InvalidInput("this trainer has withdrawn from the study")
            if participant := await hosted.participant(trainer):
                request.event.agents.append(participant.agent)
        await asyncio.to_thread(hosted.control.add, request.event)
        await hosted.refresh()
        return pb.ControlResponse()

    @endpoint
    async def Enrol(self, request: pb.EnrolRequest, context: Any) -> pb.Participant:
        return await self._hosted(request.study, context).on_roll(lambda e: e.enrol(request))

    @endpoint
    async def Advance(self, request: pb.AdvanceRequest, context: Any) -> pb.Participant:
        return await self._hosted(request.study, context).on_roll(lambda e: e.advance(request))

    @endpoint
    async def Draw(self, request: pb.DrawRequest, context: Any) -> pb.DrawResponse:
        drawn = await self._hosted(request.study, context).on_roll(Enrolment.draw)
        return pb.DrawResponse(circumstance=drawn)

    @endpoint
    async def GetRoll(self, request: pb.GetRollRequest, context: Any) -> pb.Roll:
        hosted = self._hosted(request.study, context)
        roll = await hosted.on_roll(Enrolment.summary)
        roll.paused = hosted.control.paused
        return roll

    def _hosted(self, study: str, context: Any) -> HostedStudy:
        (grant := self._grant(context)).require("admin", "gateway")
        return self._study(grant, study)
