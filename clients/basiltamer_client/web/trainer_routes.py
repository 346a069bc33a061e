"""What lies behind a join link: the page, the ticket and the socket."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import NamedTuple

from aiohttp import web
from pydantic import ValidationError

from basiltamer_client.web import assets, messages, metrics
from basiltamer_client.web.links import Links
from basiltamer_client.web.peer import converse, describe
from basiltamer_client.web.tickets import Ticket, read_ticket
from basiltamer_client.web.venue import MOST_SEATS, Venue


class _Door(NamedTuple):
    venue: Venue
    circumstance: str
    run: str


class TrainerRoutes:
    def __init__(self, venues: Mapping[str, Venue], links: Links) -> None:
        self._venues, self._links = venues, links

    def table(self) -> list[web.RouteDef]:
        link = "/join/{study}/{key}"
        return [
            web.get(link, self._page),
            web.post(f"{link}/ticket", self._enrol),
            web.get(f"{link}/socket", self._socket),
        ]

    def _open(self, request: web.Request) -> _Door:
        """A wrong key looks like a study that does not exist."""
        study, key = request.match_info["study"], request.match_info["key"]
        if venue := self._venues.get(study):
            run = request.query.get("run", "")
            circumstance = self._links.opens(key, study, venue.presentations, run)
            if circumstance is not None:
                return _Door(venue, circumstance, run)
        metrics.REFUSALS.labels("link").inc()
        raise web.HTTPNotFound

    def _ticket(self, door: _Door, signed: str) -> Ticket | None:
        """A returning trainer keeps their circumstance, unless the link is for another."""
        ticket = read_ticket(signed, door.venue.study.name, self._links.secret)
        if ticket and door.circumstance:
            return replace(ticket, circumstance=door.circumstance)
        return ticket if ticket and ticket.circumstance in door.venue.presentations else None

    async def _page(self, request: web.Request) -> web.StreamResponse:
        self._open(request)
        return assets.page("trainer")

    async def _enrol(self, request: web.Request) -> web.Response:
        door = self._open(request)
        venue = door.venue
        try:
            asked = messages.Enrol.model_validate_json(await request.read())
        except ValidationError as error:
            raise web.HTTPBadRequest(text=describe(error)) from None
        ticket = self._ticket(door, asked.ticket) or Ticket(
            venue.study.name, door.circumstance or venue.assign()
        )
        if asked.name is not None and not ticket.trainer:
            ticket = ticket.named(asked.name)
        if not venue.fed_name(door.run):
            venue.process.warm_up()
        return web.json_response(
            {
                "ticket": ticket.sign(self._links.secret),
                "trainer": ticket.trainer,
                "agent": asdict(venue.presentations[ticket.circumstance]),
                "turnBased": venue.page.turn_based,
                "scale": venue.scale,
                "buttons": venue.page.labelled_values(*venue.scale),
            }
        )

    async def _socket(self, request: web.Request) -> web.StreamResponse:
        door = self._open(request)
        async with converse(request, self._links.base) as peer:
            ticket = self._ticket(door, (await peer.greeting(messages.HELLO)).ticket)
            if not ticket or not ticket.trainer:
                raise peer.refuse("ticket", "This browser's ticket is not valid here.")
            if not (seat := door.venue.seat(ticket, door.run)):
                raise peer.refuse("full", f"All {MOST_SEATS:,} seats are taken. Try again later.")
            if seat.peer:
                seat.peer.refuse("moved", "You are now teaching in another tab.")
            seat.connect(peer)
            try:
                while True:
                    seat.receive(peer, await peer.receive(messages.FROM_TRAINER))
            finally:
                if seat.peer is peer:
                    seat.connect(None)
        return peer.socket
