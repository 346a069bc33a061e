"""The endpoints of `basiltamer.v1.Runs`."""

import asyncio
import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import grpc

from basiltamer.api.gate import Gate, endpoint, read_message, read_opening
from basiltamer.api.hosting import HostedStudy
from basiltamer.api.limits import Limits
from basiltamer.api.listeners import Listener
from basiltamer.api.relay import Relay, Watcher
from basiltamer.api.teaching import check_fingerprint
from basiltamer.api.tokens import Grant, Tokens
from basiltamer.study_file import check_name
from basiltamer_client.sdk.actor import check_action, check_reward, check_step_size
from basiltamer_client.sdk.aio import until_either_ends
from basiltamer_client.sdk.errors import InvalidInput, Refused
from basiltamer_client.sdk.pictures import check_view
from basiltamer_client.sdk.policy import Origin
from basiltamer_client.sdk.shape import Shape
from basiltamer_client.sdk.wire import read_rows
from basiltamer_client.web.links import MAIN_RUN, Links
from basiltamer_proto.v1 import runs_pb2 as pb

_MOST_RUNS = 1000


class RunsService(Gate):
    def __init__(
        self, tokens: Tokens, studies: Mapping[str, HostedStudy], limits: Limits, links: Links
    ) -> None:
        super().__init__(tokens, studies, limits)
        self._links = links
        self._relays: dict[tuple[str, str], Relay] = {}

    @endpoint
    async def Feed(self, _: Any, context: Any) -> None:
        grant, hosted, run = await self._open(context)
        study, agent = hosted.study, await hosted.agent("")
        own_link = run == MAIN_RUN and not study.description.task
        link = self._links.join(study.name, study.file.entrance, "" if own_link else run)

        async def listen(relay: Relay, news: asyncio.Event) -> None:
            while (
                request := await read_message(context)
            ) is not grpc.aio.EOF and relay.feeder is news:
                _check_moment(request.moment, study.shape)
                relay.pass_on(request.moment)

        async def reply(relay: Relay, listener: Listener) -> None:
            while relay.feeder is listener.news:
                listener.news.clear()
                response = pb.FeedResponse(
                    paused=hosted.control.paused,
                    audience=relay.audience,
                    join_url=link,
                    policy=agent.listeners.policy_for(listener),
                )
                await context.write(response)
                await listener.news.wait()

        with (
            self._relay(study.name, run) as relay,
            agent.listeners.including(Listener()) as listener,
        ):
            relay.feed_from(news := listener.news)
            try:
                async with self._tokens.while_valid(grant):
                    await until_either_ends(listen(relay, news), reply(relay, listener))
                if relay.feeder is not news:
                    raise Refused(f"another program now feeds the run {run!r}", "ABORTED")
            finally:
                if relay.feeder is news:
                    relay.feed_from(None)

    @endpoint
    async def Watch(self, _: Any, context: Any) -> None:
        grant, hosted, run = await self._open(context)
        watcher = Watcher()

        async def listen(relay: Relay) -> None:
            while (request := await read_message(context)) is not grpc.aio.EOF:
                watcher.audience = request.audience
                relay.wake_feeder()

        async def reply() -> None:
            while True:
                await context.write(await watcher.get())

        with self._relay(hosted.study.name, run) as relay:
            relay.add(watcher)
            try:
                async with self._tokens.while_valid(grant):
                    await until_either_ends(listen(relay), reply())
            finally:
                relay.remove(watcher)

    @endpoint
    async def ListRuns(self, request: pb.ListRunsRequest, context: Any) -> pb.ListRunsResponse:
        (grant := self._grant(context)).require("admin", "gateway")
        name = self._study(grant, request.study).study.name
        return pb.ListRunsResponse(
            runs={
                run: relay.audience
                for (study, run), relay in self._relays.items()
                if study == name and relay.feeder
            }
        )

    async def _open(self, context: Any) -> tuple[Grant, HostedStudy, str]:
        (grant := self._grant(context)).require("admin", "gateway")
        opening = await read_opening(context)
        hosted = self._study(grant, opening.study)
        check_fingerprint(opening.fingerprint, hosted.study)
        return grant, hosted, check_name(opening.run or MAIN_RUN, "a run's name")

    @contextlib.contextmanager
    def _relay(self, study: str, run: str) -> Iterator[Relay]:
        key = study, run
        if key not in self._relays and len(self._relays) >= _MOST_RUNS:
            raise Refused(f"an api relays {_MOST_RUNS:,} runs at most", "RESOURCE_EXHAUSTED")
        relay = self._relays.setdefault(key, Relay())
        try:
            yield relay
        finally:
            if relay.deserted and self._relays.get(key) is relay:
                del self._relays[key]


def _check_moment(moment: pb.Moment, shape: Shape) -> None:
    match moment.WhichOneof("kind"):
        case "choice":
            choice = moment.choice
            rows = read_rows(choice.features, shape)
            check_step_size(rows.nbytes)
            check_action(choice.action, shape.actions or len(rows))
            if not choice.number or not 0 <= choice.origin <= max(Origin):
                raise InvalidInput("a choice needs a number from 1, and a known origin")
        case "consequence":
            check_reward(moment.consequence.reward)
        case "view":
            check_view(moment.view.picture, moment.view.caption)
        case _:
            raise InvalidInput("after `open`, send only moments")
