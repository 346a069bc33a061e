"""How a client reaches the service, and what its statuses mean."""

import asyncio
import ipaddress
import os
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import grpc

from basiltamer_client.sdk.errors import BasilError, InvalidInput, Refused, Unreachable

Tls = bool | str | os.PathLike[str] | None
"""True trusts the usual authorities, a path the certificate there. None: TLS unless on loopback."""

_OPTIONS = {
    "grpc.max_receive_message_length": 64 * 2**20,
    # It takes all four to notice a server that is frozen rather than gone.
    "grpc.keepalive_time_ms": 5000,
    "grpc.keepalive_timeout_ms": 10_000,
    "grpc.http2.ping_timeout_ms": 10_000,
    "grpc.http2.max_pings_without_data": 0,
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 1000,
    "grpc.use_local_subchannel_pool": 1,
    # Sizing the window by pings takes a ping per message, and two fifths of gRPC's time.
    "grpc.http2.bdp_probe": 0,
    "grpc.http2.lookahead_bytes": 4 * 2**20,
}
CALL_ENDED = (grpc.RpcError, grpc.aio.InternalError, asyncio.InvalidStateError)
"""What a write to a call of `grpc.aio` may raise once that has ended. Its reader learns why."""
_PASSING = {"UNAVAILABLE", "DEADLINE_EXCEEDED"}
_BROKEN_STREAM = {"CANCELLED", "INTERNAL"}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def open_channel(library: Any, address: str, tls: Tls) -> Any:
    """A channel of `grpc` or of `grpc.aio`."""
    host, _, port = address.rpartition(":")
    if not host or not port.isdigit() or "/" in host:
        raise InvalidInput(f"an address is HOST:PORT, not {address!r}")
    local = is_loopback(host)
    options = [*_OPTIONS.items(), ("grpc.enable_http_proxy", int(not local))]
    if tls is False or (tls is None and local):
        return library.insecure_channel(address, options)
    roots = None if tls is None or tls is True else Path(tls).read_bytes()
    return library.secure_channel(address, grpc.ssl_channel_credentials(roots), options)


def bearer(token: str) -> tuple[tuple[str, str], ...]:
    token = token.strip()
    if not (token.isascii() and token.isprintable()):
        raise InvalidInput("that is not a token: it holds characters that no token has")
    return (("authorization", f"Bearer {token}"),)


def translate(error: Any, address: str, streaming: bool = False) -> BasilError:
    """A `grpc.RpcError` as one of ours."""
    return error_of(error.code().name, error.details(), address, streaming)


class Reading:
    """Goes around the loop over a call's replies, and cancels the call after it.

    Attributes:
        ending: why the loop ended: the call's status, or one of our errors that the loop raised.
    """

    def __init__(self, call: Any, address: str) -> None:
        self._call, self._address = call, address
        self.ending: BasilError = Unreachable("the service ended the stream")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        self._call.cancel()
        if isinstance(error, grpc.RpcError):
            error = translate(error, self._address, streaming=True)
        if isinstance(error, BasilError):
            self.ending = error
        return error is self.ending


def error_of(code: str, details: str, address: str, streaming: bool) -> BasilError:
    if code in _PASSING or (streaming and code in _BROKEN_STREAM):
        return Unreachable(f"no answer from the service at {address}: {details}")
    return Refused(details or code, code)


def pauses() -> Iterator[float]:
    """Seconds to wait before each new try, jittered so that a crowd does not return as one."""
    pause = 0.05
    while True:
        yield pause * random.uniform(0.5, 1.5)
        pause = min(2 * pause, 1.0)
