"""What a client without a valid token gets: nothing that lasts."""

import functools
import inspect
from collections.abc import Awaitable, Callable
from typing import Any

import grpc

from basiltamer.api.gate import authorization, briefly, endpoint, greet, read_message
from basiltamer.api.tokens import Tokens
from basiltamer_client.sdk.errors import Refused


class Door(grpc.aio.ServerInterceptor):
    """Sees a call's headers. An endpoint would first wait for its request, for ever if need be."""

    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens

    async def intercept_service(
        self, continuation: Callable[[Any], Awaitable[Any]], details: Any
    ) -> Any:
        if not (handler := await continuation(details)):
            return None
        if not details.method.startswith("/basiltamer."):
            return _as_stream(_visit, handler, handler)
        try:
            self._tokens.verify(authorization(details.invocation_metadata))
        except Refused as refusal:
            return _as_stream(_refuse, refusal, handler)
        return handler


def _as_stream(serve: Callable[..., Awaitable[None]], subject: object, handler: Any) -> Any:
    """On the wire every call is a stream, and as one it is ours from its start."""
    return grpc.stream_stream_rpc_method_handler(
        functools.partial(serve, subject), handler.request_deserializer, handler.response_serializer
    )


@endpoint
async def _refuse(refusal: Refused, _: Any, context: Any) -> None:
    raise refusal


@endpoint
async def _visit(handler: Any, requests: Any, context: Any) -> None:
    """Health checks and reflection need no token."""
    await greet(context)
    async with briefly("this call may last"):
        asked = requests if handler.request_streaming else await read_message(context)
        if asked is grpc.aio.EOF:
            return
        method = handler.unary_unary or handler.unary_stream or handler.stream_stream
        if inspect.isasyncgen(answer := method(asked, context)):
            async for reply in answer:
                await context.write(reply)
        elif (reply := await answer) is not None:
            await context.write(reply)
