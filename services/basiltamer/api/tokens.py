"""Signed tokens, and what each lets its bearer do."""

import secrets
from dataclasses import dataclass
from time import time
from typing import Literal

import jwt

from basiltamer.store.opening import SERVICE, first_written
from basiltamer.store.port import Store
from basiltamer_client.sdk.errors import Refused


@dataclass(frozen=True)
class Grant:
    """An admin may do anything. A gateway may teach as anyone, and invite. A trainer may teach."""

    scope: Literal["admin", "gateway", "trainer"]
    study: str = ""
    trainer: str = ""
    circumstance: str = ""
    expires_at: float = 0
    """Unix seconds. 0 is never."""

    def check_unexpired(self) -> None:
        if self.expires_at and time() >= self.expires_at:
            raise Refused("the token has expired", "UNAUTHENTICATED")

    def reaches(self, study: str) -> bool:
        return self.study in ("", study)

    def require(self, *scopes: str) -> None:
        if self.scope not in scopes:
            raise denied(f"this call needs the {' or '.join(scopes)} token")


def denied(reason: str) -> Refused:
    return Refused(reason, "PERMISSION_DENIED")


class Tokens:
    """The key lives in the store, so every api of one store honours the same tokens."""

    def __init__(self, store: Store) -> None:
        self._key = first_written(store, SERVICE, "token-key", secrets.token_bytes(32))

    def issue(self, grant: Grant) -> str:
        claims = {name: value for name, value in vars(grant).items() if value}
        return jwt.encode(claims, self._key, "HS256")

    def verify(self, authorization: str) -> Grant:
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer" or not token:
            raise Refused(
                "every call needs a token: authorization: Bearer TOKEN", "UNAUTHENTICATED"
            )
        try:
            grant = Grant(**jwt.decode(token, self._key, ["HS256"]))
        except jwt.InvalidTokenError:
            raise Refused("the token was not issued by this service", "UNAUTHENTICATED") from None
        grant.check_unexpired()
        return grant
