"""What lies behind the dashboard's link: the page, signing in on its socket, and QR codes."""

import asyncio
from collections.abc import Mapping

import segno
from aiohttp import web

from basiltamer_client.sdk.aio import AsyncClient
from basiltamer_client.sdk.errors import InvalidInput, Refused, Unreachable
from basiltamer_client.web import assets, messages
from basiltamer_client.web.dashboard import Dashboard
from basiltamer_client.web.links import Links
from basiltamer_client.web.peer import Peer, converse
from basiltamer_client.web.venue import Venue
from basiltamer_proto.v1 import learner_pb2 as pb
from basiltamer_proto.v1.studies_pb2 import ListStudiesRequest


class DashboardRoutes:
    def __init__(self, venues: Mapping[str, Venue], links: Links, client: AsyncClient) -> None:
        self._venues, self._links, self._client = venues, links, client

    def table(self) -> list[web.RouteDef]:
        return [
            web.get("/dashboard", self._page),
            web.get("/dashboard/socket", self._socket),
            web.post("/dashboard/qr", self._qr_code),
        ]

    async def _page(self, _: web.Request) -> web.Response:
        return assets.page("dashboard")

    async def _qr_code(self, request: web.Request) -> web.Response:
        """Draws a link that the caller already has."""
        link = (await request.read()).decode(errors="replace")
        if not link.startswith(f"{self._links.base}/join/") or len(link) > 1500:
            raise web.HTTPBadRequest(text="That is not a join link.")
        code = await asyncio.to_thread(segno.make_qr, link, error="m", mask=0)
        return web.Response(text=code.svg_data_uri(light="#fff", omitsize=True))

    async def _socket(self, request: web.Request) -> web.StreamResponse:
        async with converse(request, self._links.base) as peer:
            asked = await peer.greeting(messages.SIGN_IN)
            try:
                admin = self._client.with_token(asked.token)
                venue = await self._sign_in(peer, admin, asked.study)
            except (Refused, InvalidInput) as error:
                raise peer.refuse("token", str(error)) from None
            except Unreachable:
                return peer.socket
            dashboard = Dashboard(peer, admin, venue, self._links, asked.agent)
            reporter = asyncio.create_task(dashboard.report())
            reporter.add_done_callback(lambda _: peer.end())
            try:
                await dashboard.listen()
            finally:
                reporter.cancel()
        return peer.socket

    async def _sign_in(self, peer: Peer, admin: AsyncClient, study: str) -> Venue:
        listed = (await admin.call(admin.studies.ListStudies, ListStudiesRequest())).studies
        if not (studies := [name for name in self._venues if name in listed]):
            raise Refused("this token reaches none of the studies here")
        venue = self._venues[study if study in studies else studies[0]]
        # Only an admin may ask this, and nothing has been sent before it.
        try:
            await admin.call(admin.learner.GetStatus, pb.GetStatusRequest(study=venue.study.name))
        except Refused as error:
            if error.code != "NOT_FOUND":  # Each participant has an agent, and none was named.
                raise
        peer.tell("studies", studies=studies, study=venue.study.name, task=venue.study.task)
        return venue
