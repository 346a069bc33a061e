"""What every endpoint does first and last: checks the token, and turns errors into statuses."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Mapping
from typing import Any, TypeVar

import grpc
from google.protobuf.message import DecodeError

from basiltamer import metrics
from basiltamer.api.hosting import HostedStudy
from basiltamer.api.limits import Limits
from basiltamer.api.tokens import Grant, Tokens, denied
from basiltamer_client.sdk.errors import BasilError, InvalidInput, Refused, Unreachable

Service = TypeVar("Service")
Request = TypeVar("Request")
Reply = TypeVar("Reply")

_BRIEF_SECONDS = 30


class Gate:
    """The base of every service."""

    def __init__(self, tokens: Tokens, studies: Mapping[str, HostedStudy], limits: Limits) -> None:
        self._tokens, self._studies, self._limits = tokens, studies, limits

    def _grant(self, context: Any) -> Grant:
        return self._tokens.verify(authorization(context.invocation_metadata()))

    def _study(self, grant: Grant, name: str) -> HostedStudy:
        if not grant.reaches(name):
            raise denied(f"this token is for the study {grant.study} alone")
        if name not in self._studies:
            known = ", ".join(filter(grant.reaches, self._studies))[:1000]
            raise Refused(f"unknown study {name[:100]!r}; this service has {known}", "NOT_FOUND")
        return self._studies[name]


def authorization(metadata: Any) -> str:
    return str(dict(metadata).get("authorization", ""))


@contextlib.asynccontextmanager
async def briefly(rule: str) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(_BRIEF_SECONDS):
            yield
    except TimeoutError:
        raise Unreachable(f"{rule} {_BRIEF_SECONDS} s") from None


async def read_message(context: Any) -> Any:
    """A stream's next, or `grpc.aio.EOF`."""
    try:
        return await context.read()
    except DecodeError as error:
        raise InvalidInput(f"a message is not of the protocol: {error}") from None


async def greet(context: Any) -> None:
    """Comes before any write that may be cancelled: gRPC cannot end a call cut off in its first."""
    await context.send_initial_metadata(())


async def read_opening(context: Any) -> Any:
    """The `open` with which a stream must begin."""
    await greet(context)
    async with briefly("no `open` came in"):
        first = await read_message(context)
    if first is grpc.aio.EOF or not first.HasField("open"):
        raise InvalidInput("the first message must be `open`")
    return first.open


def endpoint(
    method: Callable[[Service, Request, Any], Awaitable[Reply]],
) -> Callable[[Service, Request, Any], Coroutine[Any, Any, Reply]]:
    @functools.wraps(method)
    async def guarded(service: Service, request: Request, context: Any) -> Reply:
        try:
            return await method(service, request, context)
        except BasilError as error:
            otherwise = "UNAVAILABLE" if isinstance(error, Unreachable) else "INVALID_ARGUMENT"
            code = error.code if isinstance(error, Refused) else otherwise
            metrics.REFUSALS.labels(code).inc()
            await context.abort(grpc.StatusCode[code], str(error))
            raise

    return guarded
