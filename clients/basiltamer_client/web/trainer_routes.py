"""What lies behind a join link: the page, the ticket or the flow, and the socket."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from aiohttp import web
from pydantic import ValidationError

from basiltamer_client.sdk.errors import InvalidInput, Unreachable
from basiltamer_client.web import assets, messages, metrics
from basiltamer_client.web.links import Links
from basiltamer_client.web.peer import converse, describe
from basiltamer_client.web.tickets import Ticket, read_ticket
from basiltamer_client.web.turnstile import Turnstile
from basiltamer_client.web.venue import MOST_SEATS, Venue

_MOST_ANSWERS_BYTES = 900_000


class _Door(NamedTuple):
    venue: Venue
    entrance: str
    run: str


@contextlib.contextmanager
def _as_statuses() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise web.HTTPBadRequest(text=describe(error)) from None
    except InvalidInput as error:
        raise web.HTTPBadRequest(text=str(error)) from None
    except Unreachable:
        raise web.HTTPServiceUnavailable from None


class TrainerRoutes:
    def __init__(self, venues: Mapping[str, Venue], links: Links) -> None:
        self._venues, self._links = venues, links
        self._posts = Turnstile("posts", per_second=200, burst=4000)
        self._arrivals = Turnstile("enrolment", per_second=5, burst=1000)

    def table(self) -> list[web.RouteDef]:
        link = "/join/{study}/{key}"
        return [
            web.get(link, self._page),
            web.post(f"{link}/ticket", self._enrol),
            web.post(f"{link}/flow", self._move),
            web.get(f"{link}/socket", self._socket),
        ]

    def _open(self, request: web.Request) -> _Door:
        """A wrong key looks like a study that does not exist."""
        study, key = request.match_info["study"], request.match_info["key"]
        if venue := self._venues.get(study):
            run = request.query.get("run", "")
            entrance = self._links.opens(key, study, venue.entrances, run)
            if entrance is not None:
                return _Door(venue, entrance, run)
        metrics.REFUSALS.labels("link").inc()
        raise web.HTTPNotFound

    def _ticket(self, door: _Door, signed: str) -> Ticket | None:
        """A returning trainer keeps their circumstance, unless the link is for another."""
        ticket = read_ticket(signed, door.venue.study.name, self._links.secret)
        if ticket and (ticket.stage or door.venue.course):
            return ticket if ticket.stage and door.venue.course else None
        if ticket and door.entrance:
            return replace(ticket, circumstance=door.entrance)
        return ticket if ticket and ticket.circumstance in door.venue.presentations else None

    async def _page(self, request: web.Request) -> web.StreamResponse:
        has_flow = self._open(request).venue.course
        return assets.page("trainer", script="participant" if has_flow else "")

    async def _enrol(self, request: web.Request) -> web.Response:
        door = self._open(request)
        if (venue := door.venue).course:
            raise web.HTTPNotFound
        self._posts.admit(request)
        with _as_statuses():
            asked = messages.Enrol.model_validate_json(await request.read())
            ticket = self._ticket(door, asked.ticket)
            if asked.name is not None and not (ticket and ticket.trainer):
                self._arrivals.admit(request)
            ticket = ticket or Ticket(venue.study.name, door.entrance or await venue.draw())
        if asked.name is not None and not ticket.trainer:
            ticket = ticket.named(asked.name)
        agent = venue.presentations[ticket.circumstance].shown()
        return self._reply(door, {"trainer": ticket.trainer, "agent": agent}, ticket)

    async def _move(self, request: web.Request) -> web.Response:
        door = self._open(request)
        if not (course := door.venue.course):
            raise web.HTTPNotFound
        self._posts.admit(request)
        parameter = course.id_parameter(door.entrance)
        recruit_id = request.query.get(parameter, "").strip() if parameter else ""
        with _as_statuses():
            body = await request.clone(client_max_size=_MOST_ANSWERS_BYTES).read()
            move = messages.Move.model_validate_json(body)
            if move.done == "consent":
                self._arrivals.admit(request)
            return self._reply(door, *await course.respond(door.entrance, recruit_id, move))

    def _reply(self, door: _Door, view: dict[str, Any], ticket: Ticket | None) -> web.Response:
        venue = door.venue
        if not venue.fed_name(door.run):
            venue.process.warm_up()
        controls = {
            "ticket": ticket and ticket.sign(self._links.secret),
            "turnBased": venue.page.turn_based,
            "scale": venue.scale,
            "buttons": venue.page.labelled_values(*venue.scale),
        }
        return web.json_response(view | controls)

    async def _socket(self, request: web.Request) -> web.StreamResponse:
        door = self._open(request)
        async with converse(request, self._links.base) as peer:
            ticket = self._ticket(door, (await peer.greeting(messages.HELLO)).ticket)
            if not ticket or not ticket.trainer:
                raise peer.refuse("ticket", "This browser's ticket is not valid here.")
            if door.venue.fed_name(door.run) and len(door.venue.study.agents) != 1:
                raise peer.refuse("run", "A program's run has one agent; this study has several.")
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
