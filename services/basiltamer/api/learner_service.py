"""The endpoints of `basiltamer.v1.Learner`."""

import asyncio
from typing import Any

import numpy as np

from basiltamer.api.gate import Gate, endpoint, read_opening
from basiltamer.api.hosting import HostedAgent, HostedStudy
from basiltamer.api.teaching import Teaching, admit, assignment
from basiltamer.api.tokens import Grant
from basiltamer.learning.estimate import circumstance_rows, source_rows
from basiltamer.store.estimates import read_estimate
from basiltamer_client.sdk.chooser import Chooser
from basiltamer_client.sdk.policy import check_mask
from basiltamer_client.sdk.policy_wire import human_weight
from basiltamer_client.sdk.wire import read_rows
from basiltamer_proto.v1 import learner_pb2 as pb
from basiltamer_proto.v1.stored_pb2 import Progress, Scores, StoredEstimate


class LearnerService(Gate):
    @endpoint
    async def Teach(self, _: Any, context: Any) -> None:
        grant = self._grant(context)
        with self._limits.lesson(grant):
            await self._limits.pace_opening(grant)
            opening = await read_opening(context)
            hosted = self._study(grant, opening.study)
            lesson = await admit(opening, grant, hosted)
            # A page has no token of its own, so the gateway's stands in for its trainer's first.
            by_proxy = grant.scope == "gateway"
            holder = Grant("trainer", lesson.study, lesson.trainer) if by_proxy else grant

            async def vet(segment: pb.Segment) -> None:
                await self._limits.pace_segment(grant, segment)
                self._tokens.check(holder)

            async with self._tokens.while_valid(holder):
                agent = await hosted.agent(lesson.agent)
                await Teaching(hosted, grant, lesson, agent, vet).run(context)

    @endpoint
    async def GetStudy(self, request: pb.GetStudyRequest, context: Any) -> pb.Study:
        study, grant = pb.Study(), self._grant(context)
        study.CopyFrom(self._study(grant, request.study).study.description)
        if not request.with_encoder:
            study.ClearField("encoder")
        await self._limits.pace_call(grant, study.ByteSize())
        return study

    @endpoint
    async def GetPolicy(self, request: pb.GetPolicyRequest, context: Any) -> pb.Policy:
        await self._limits.pace_call(grant := self._grant(context))
        agent = await _readable(grant, hosted := self._study(grant, request.study), request.agent)
        await self._limits.pace_call(grant, agent.policy.ByteSize())
        await hosted.refresh(agent)
        return agent.policy

    @endpoint
    async def Act(self, request: pb.ActRequest, context: Any) -> pb.ActResponse:
        hosted = self._study(grant := self._grant(context), request.study)
        shape = hosted.study.shape
        await self._limits.pace_choice(
            grant, len(request.features) // shape.features, request.ByteSize()
        )
        policy = (await _readable(grant, hosted, request.agent)).decoded
        rows = read_rows(request.features, shape)
        mask = check_mask(list(request.mask) or None, shape.actions or len(rows))
        explorer = Chooser(np.random.default_rng())
        action, origin = explorer.choose(policy, rows, mask, explore=not request.greedy)
        return pb.ActResponse(
            action=action, policy_version=policy.version, origin=pb.Origin.ValueType(origin)
        )

    @endpoint
    async def GetEstimate(self, request: pb.GetEstimateRequest, context: Any) -> pb.Estimate:
        (grant := self._grant(context)).require("admin")
        hosted = self._study(grant, request.study)
        stored = await hosted.record(await hosted.agent(request.agent), StoredEstimate)
        return await asyncio.to_thread(_tell_estimate, stored) if stored.arrays else pb.Estimate()

    @endpoint
    async def GetStatus(self, request: pb.GetStatusRequest, context: Any) -> pb.Status:
        (grant := self._grant(context)).require("admin")
        hosted = self._study(grant, request.study)
        study, agent = hosted.study, await hosted.agent(request.agent)
        await hosted.refresh(agent)
        progress = await hosted.record(agent, Progress)
        ends = await asyncio.to_thread(hosted.store.ends, study.name, study.streams(agent.name))
        return pb.Status(
            algorithm=study.algorithm(agent.name).label,
            policy_version=agent.policy.version,
            segments_stored=sum(ends.values()),
            segments_read=sum(progress.cursors.values()),
            up_to_date=progress.idle and dict(progress.cursors) == ends,
            sources=progress.sources,
            scores=(await hosted.record(agent, Scores)).scores,
            paused=hosted.control.paused,
            muted_trainers=sorted(hosted.control.muted()),
            human_weight=human_weight(agent.policy),
        )


async def _readable(grant: Grant, hosted: HostedStudy, name: str) -> HostedAgent:
    """A trainer may ask for no agent that it could not teach."""
    if grant.trainer:
        name, _ = await assignment(hosted, grant.trainer, name, "")
    return await hosted.agent(name)


def _tell_estimate(stored: StoredEstimate) -> pb.Estimate:
    estimate = read_estimate(stored)
    return pb.Estimate(
        sources=[pb.Terms(**row) for row in source_rows(estimate)],
        circumstances=[pb.Terms(**row) for row in circumstance_rows(estimate)],
        iterations=estimate.iterations,
        converged=estimate.converged,
    )
