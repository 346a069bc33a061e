"""Speaks the trainer page's protocol with no browser, so that many can run at once."""

import asyncio
import contextlib
import json
import secrets
import time

import aiohttp
from yarl import URL

_REPORT_SECONDS = 0.25


def beneath(url, part):
    return (URL(url) / part).with_query(URL(url).query)


class Visitor:
    def __init__(self, socket, enrolment):
        self.socket, self.ticket, self.name = socket, enrolment["ticket"], enrolment["trainer"]
        self.seat = self.state = self.refusal = ""
        self.position, self.frames, self.confirmed, self.lost = 0, [], {}, {}
        self.reports = True
        """Whether it says which frames it has seen."""
        self._news, self._reported_at = asyncio.Event(), 0.0

    @property
    def step(self):
        return self.frames[-1]["step"] if self.frames else 0

    async def until(self, condition, seconds=60):
        async with asyncio.timeout(seconds):
            while not condition():
                self._news.clear()
                await self._news.wait()

    async def steps(self, count):
        target = self.step + count
        await self.until(lambda: self.step >= target)

    async def press(self, value, **fields):
        press = {"type": "press", "id": secrets.token_hex(6), "seat": self.seat, "value": value}
        press |= {"frame": self.frames[-1]["frame"], "after": 0.01} | fields
        await self.socket.send_json(press)
        return press

    async def report(self):
        self._reported_at = time.monotonic()
        await self.socket.send_json({"type": "seen", "frame": self.frames[-1]["frame"]})

    async def read(self):
        async for message in self.socket:
            if message.type == aiohttp.WSMsgType.BINARY:
                header = json.loads(message.data[4 : 4 + int.from_bytes(message.data[:4])])
                self.frames.append(header | {"at": time.monotonic(), "bytes": len(message.data)})
            else:
                self._take(message.json())
            due = time.monotonic() > self._reported_at + _REPORT_SECONDS
            if self.frames and self.reports and (due or self.state == "lagging"):
                await self.report()
            self._news.set()
        self.state = "closed"
        self._news.set()

    def _take(self, message):
        match message["type"]:
            case "seated":
                self.seat = message["seat"]
            case "state":
                self.state, self.position = message["state"], message["position"]
            case "confirmed":
                self.confirmed |= dict.fromkeys(message["ids"], time.monotonic())
            case "lost":
                self.lost[message["id"]] = message["why"]
            case "refused":
                self.refusal = message["reason"]


@contextlib.asynccontextmanager
async def visit(url, ticket="", name=""):
    async with aiohttp.ClientSession(raise_for_status=True) as session:
        reply = await session.post(beneath(url, "ticket"), json={"ticket": ticket, "name": name})
        enrolment = await reply.json()
        async with session.ws_connect(beneath(url, "socket")) as socket:
            visitor = Visitor(socket, enrolment)
            await socket.send_json({"ticket": visitor.ticket})
            await socket.send_json({"type": "watch", "on": True})
            visitor.reader = asyncio.create_task(visitor.read())
            try:
                await visitor.until(lambda: visitor.state)
                yield visitor
            finally:
                visitor.reader.cancel()
