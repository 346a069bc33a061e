"""One page's WebSocket, with limits. Sending never waits, so a page cannot hold up another."""

import asyncio
import contextlib
import functools
import json
import logging
from collections.abc import AsyncIterator
from typing import Any, TypeVar
from urllib.parse import urlsplit

from aiohttp import WSMsgType, web
from pydantic import TypeAdapter, ValidationError

from basiltamer_client.allowances import Allowances
from basiltamer_client.web import metrics

MOST_MESSAGE_BYTES = 4096
_MESSAGES_PER_SECOND = 60
_BURST = 600
_MOST_UNSENT_BYTES = 32 * 2**20
_HEARTBEAT_SECONDS = 20
_PULSE_SECONDS = 2
_GREETING_SECONDS = 30
_PARTING_SECONDS = 2

Message = TypeVar("Message")


class Gone(Exception):
    """The conversation with a page is over."""


class Peer:
    def __init__(self, socket: web.WebSocketResponse) -> None:
        self.socket = socket
        self._unsent: asyncio.Queue[str | bytes | None] = asyncio.Queue()
        self._unsent_bytes = 0
        self._allowance = Allowances(_BURST / _MESSAGES_PER_SECOND)
        self._ended = False

    def tell(self, kind: str, **fields: Any) -> None:
        self.send(json.dumps({"type": kind, **fields}))

    def send(self, message: str | bytes) -> None:
        if self._unsent_bytes > _MOST_UNSENT_BYTES:
            self.end()
        if not self._ended:
            self._unsent_bytes += len(message)
            self._unsent.put_nowait(message)

    def end(self) -> None:
        """Closes the socket once all so far is sent. The page will connect again."""
        self._ended = True
        self._unsent.put_nowait(None)

    def refuse(self, reason: str, why: str) -> Gone:
        """Ends the conversation, and tells the page not to try again by itself."""
        metrics.REFUSALS.labels(reason).inc()
        self.tell("refused", reason=reason, why=why)
        self.end()
        return Gone()

    async def greeting(self, kind: TypeAdapter[Message]) -> Message:
        try:
            async with asyncio.timeout(_GREETING_SECONDS):
                return await self.receive(kind)
        except TimeoutError:
            raise Gone from None

    async def receive(self, kind: TypeAdapter[Message]) -> Message:
        message = await self.socket.receive()
        if self._ended or message.type not in (WSMsgType.TEXT, WSMsgType.BINARY):
            raise Gone
        if self._allowance.spend(1 / _MESSAGES_PER_SECOND):
            raise self.refuse("rate", f"A page may send {_MESSAGES_PER_SECOND} messages a second.")
        try:
            return kind.validate_json(message.data)
        except ValidationError as error:
            raise self.refuse("message", f"Malformed message: {describe(error)}") from None

    async def pulse(self) -> None:
        """Pages cannot see pings, and this is how they tell a dead connection from a quiet one."""
        while True:
            await asyncio.sleep(_PULSE_SECONDS)
            self.tell("pulse")

    async def write(self) -> None:
        with contextlib.suppress(ConnectionError):
            while (message := await self._unsent.get()) is not None:
                if isinstance(message, str):
                    await self.socket.send_str(message)
                else:
                    await self.socket.send_bytes(message)
                self._unsent_bytes -= len(message)
            await self.socket.close()


def describe(error: ValidationError) -> str:
    problem = error.errors()[0]
    return f"{'.'.join(map(str, problem['loc']))} {problem['msg']}".strip()[:200]


@functools.cache
def _advise_once(base: str) -> None:
    advice = "refused a page from another address than %s; behind a proxy, give --public-url"
    logging.getLogger(__name__).warning(advice, base)


@contextlib.asynccontextmanager
async def converse(request: web.Request, base: str) -> AsyncIterator[Peer]:
    """Accepts a WebSocket, unless a page of another site than this one or `base` asks."""
    origin = request.headers.get("Origin")
    if origin and origin.partition("://")[2] not in (request.host, urlsplit(base).netloc):
        metrics.REFUSALS.labels("origin").inc()
        _advise_once(base)
        raise web.HTTPForbidden(text="A page of another site may not connect.")
    socket = web.WebSocketResponse(
        heartbeat=_HEARTBEAT_SECONDS, max_msg_size=MOST_MESSAGE_BYTES, compress=False
    )
    await socket.prepare(request)
    peer = Peer(socket)
    writer, pulse = asyncio.create_task(peer.write()), asyncio.create_task(peer.pulse())
    try:
        with contextlib.suppress(Gone):
            yield peer
    finally:
        pulse.cancel()
        peer.end()
        _, stuck = await asyncio.wait([writer], timeout=_PARTING_SECONDS)
        writer.cancel()
        if stuck and request.transport:
            request.transport.abort()
