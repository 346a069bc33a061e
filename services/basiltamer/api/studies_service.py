"""The endpoints of `basiltamer.v1.Studies`."""

import asyncio
import time
from typing import Any

from basiltamer.api.gate import Gate, endpoint
from basiltamer.api.teaching import check_circumstance
from basiltamer.api.tokens import Grant
from basiltamer.study_file import check_name
from basiltamer_client.sdk.errors import InvalidInput
from basiltamer_proto.v1 import studies_pb2 as pb

_DAY = 24 * 3600


class StudiesService(Gate):
    @endpoint
    async def ListStudies(self, _: pb.ListStudiesRequest, context: Any) -> pb.ListStudiesResponse:
        return pb.ListStudiesResponse(studies=filter(self._grant(context).reaches, self._studies))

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
        return pb.Invitation(token=self._tokens.issue(invited), expires_at=invited.expires_at)

    @endpoint
    async def Control(self, request: pb.ControlRequest, context: Any) -> pb.ControlResponse:
        (grant := self._grant(context)).require("admin")
        hosted, kind = self._study(grant, request.study), request.event.WhichOneof("kind")
        if kind is None:
            raise InvalidInput("the event is empty")
        if kind != "paused":
            check_name(getattr(request.event, kind), "a trainer's name")
        await asyncio.to_thread(hosted.control.add, request.event)
        await hosted.refresh()
        return pb.ControlResponse()
