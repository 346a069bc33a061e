"""Signed tokens, and what each lets its bearer do."""

import asyncio
import contextlib
import functools
import json
import secrets
import threading
from collections import Counter
from collections.abc import AsyncIterator, Callable
from dataclasses import asdict, dataclass, replace
from time import time
from typing import Literal

import jwt

from basiltamer.store.amending import amend
from basiltamer.store.control import digest
from basiltamer.store.opening import SERVICE, first_written
from basiltamer.store.port import Record, Store
from basiltamer_client.sdk.errors import Refused, Unreachable

_REVOCATIONS = "revocations"
_POLL_SECONDS = 0.25


@dataclass(frozen=True)
class Grant:
    """An admin may do anything. A gateway may teach as anyone, and invite. A trainer may teach."""

    scope: Literal["admin", "gateway", "trainer"]
    study: str = ""
    trainer: str = ""
    circumstance: str = ""
    expires_at: float = 0
    """Unix seconds. 0 is never."""
    generation: int = 0
    """How often its subject's tokens had been revoked when it was issued."""

    @functools.cached_property
    def subject(self) -> str:
        """Whose token it is."""
        return digest(self.study, self.trainer) if self.trainer else self.scope

    def reaches(self, study: str) -> bool:
        return self.study in ("", study)

    def require(self, *scopes: str) -> None:
        if self.scope not in scopes:
            raise denied(f"this call needs the {' or '.join(scopes)} token")


def denied(reason: str) -> Refused:
    return Refused(reason, "PERMISSION_DENIED")


@functools.lru_cache(1024)
def _decode(token: str, key: bytes) -> Grant:
    """The door reads each call's token, and then its endpoint does."""
    return Grant(**jwt.decode(token, key, ["HS256"]))


class Tokens:
    """The key and the revocations live in the store, so all its apis honour the same tokens."""

    def __init__(self, store: Store) -> None:
        self._key = first_written(store, SERVICE, "token-key", secrets.token_bytes(32))
        self._store, self._revision, self._taking = store, 0, threading.Lock()
        self._generations: dict[str, int] = {}
        self._streams: dict[asyncio.Timeout, Grant] = {}
        self.refresh()

    def issue(self, grant: Grant) -> str:
        grant = replace(grant, generation=self._generations.get(grant.subject, 0))
        claims = {name: value for name, value in asdict(grant).items() if value}
        return jwt.encode(claims, self._key, "HS256")

    def verify(self, authorization: str) -> Grant:
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer" or not token:
            raise Refused(
                "every call needs a token: authorization: Bearer TOKEN", "UNAUTHENTICATED"
            )
        try:
            grant = _decode(token, self._key)
        except jwt.InvalidTokenError:
            raise Refused("the token was not issued by this service", "UNAUTHENTICATED") from None
        self.check(grant)
        return grant

    def check(self, grant: Grant) -> None:
        if flaw := self._flaw(grant):
            raise Refused(flaw, "UNAUTHENTICATED")

    def refresh(self) -> None:
        if record := self._store.get(SERVICE, _REVOCATIONS, self._revision):
            self._take(record)

    def revoke(self, subject: str) -> None:
        """Ends all of its tokens so far. Those issued later work."""
        self._change(lambda generations: generations + Counter([subject]))

    def revoke_as(self, other: "Tokens") -> None:
        """Ends those that another store with the same key has ended."""
        self._change(lambda generations: generations | Counter(other._generations))

    @contextlib.asynccontextmanager
    async def while_valid(self, grant: Grant) -> AsyncIterator[None]:
        """Interrupts a stream, whatever it is waiting for, once its token is revoked or expires."""
        self.check(grant)
        try:
            async with asyncio.timeout(None) as stream:
                self._streams[stream] = grant
                try:
                    yield
                finally:
                    self._streams.pop(stream, None)
        except TimeoutError:
            self.check(grant)
            raise

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            with contextlib.suppress(Unreachable):
                await asyncio.to_thread(self.refresh)
            for stream in [one for one, grant in self._streams.items() if self._flaw(grant)]:
                del self._streams[stream]
                stream.reschedule(0)

    def _change(self, change: Callable[[Counter[str]], Counter[str]]) -> None:
        def changed(value: bytes) -> bytes:
            return json.dumps(change(Counter(json.loads(value or b"{}")))).encode()

        self._take(amend(self._store, SERVICE, _REVOCATIONS, changed))

    def _take(self, record: Record) -> None:
        with self._taking:
            if record.revision > self._revision:
                self._revision, self._generations = record.revision, json.loads(record.value)

    def _flaw(self, grant: Grant) -> str:
        if grant.generation < self._generations.get(grant.subject, 0):
            return "the token has been revoked"
        return "the token has expired" if 0 < grant.expires_at <= time() else ""
