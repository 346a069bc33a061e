"""What a Redis store's URL says. No message here quotes it, as it may hold a password."""

import os
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from redis.connection import Connection, parse_url

from basiltamer_client.sdk.errors import InvalidInput

Address = tuple[str, int]
"""A host and a port or, with port 0, the path of a Unix socket."""

_FORM = re.compile(
    r"(?P<scheme>rediss?|unix)(?P<sentinel>\+sentinel)?://(?P<user>[^/?#]*@)?"
    r"(?P<hosts>[^/?#@]*)(?P<path>[^?#@]*)(\?(?P<query>[^#@]*))?"
)
_PORT, _SENTINEL_PORT = 6379, 26379


@dataclass(frozen=True)
class RedisUrl:
    addresses: list[Address]
    group: str
    """What the Sentinels at `addresses` call the primary. Empty where they are not Sentinels."""
    replicas: int | None
    """How many must confirm a write, where the user has said."""
    vouched_for: bool
    options: dict[str, Any] = field(repr=False)
    """Of a connection to any server that holds data."""
    sentinel_options: dict[str, Any] = field(repr=False)


def read_url(url: str) -> RedisUrl:
    if not (parts := _FORM.fullmatch(url)):
        raise _malformed(
            "it is like redis://HOST:PORT, rediss://HOST:PORT or redis+sentinel://HOST:PORT/NAME, "
            "with / ? # and @ in a password percent-encoded"
        )
    group, path = "", parts["path"]
    if parts["sentinel"]:
        group, _, database = path[1:].partition("/")
        path = f"/{database}"
        if not group:
            raise _malformed("end it with /NAME, which is what the Sentinels call the primary")
    if parts["scheme"] == "unix":
        addresses, path = [(unquote(path), 0)], ""
    else:
        port = _SENTINEL_PORT if group else _PORT
        addresses = [_address(host, port) for host in parts["hosts"].split(",")]
    if not re.fullmatch(r"/?[0-9]*", path):
        raise _malformed("its path is a database's number. For Sentinel, use redis+sentinel://")

    query = dict(parse_qsl(parts["query"] or "", keep_blank_values=True))
    durable, replicas, sentinel_password, *_ = (
        query.pop(name, None)
        for name in ("durable", "replicas", "sentinel_password", "protocol", "decode_responses")
    )
    if replicas is not None and not re.fullmatch(r"[0-9]{1,3}", replicas):
        raise _malformed("replicas= takes a count")
    options = _options(f"{parts['scheme']}://{parts['user'] or ''}{path}?{urlencode(query)}")
    sentinel_options = options | {"db": 0}
    if sentinel_password is not None:
        sentinel_options |= {"username": None, "password": sentinel_password}
    count = None if replicas is None else int(replicas)
    return RedisUrl(addresses, unquote(group), count, durable == "yes", options, sentinel_options)


def _address(host: str, usual_port: int) -> Address:
    try:
        parts = urlsplit(f"//{host}")
        return parts.hostname or "localhost", parts.port or usual_port
    except ValueError:
        raise _malformed("a server is HOST:PORT, and commas part several") from None


def _options(url: str) -> dict[str, Any]:
    try:
        options = {"password": os.environ.get("BASIL_STORE_PASSWORD"), **parse_url(url)}
        arguments = {k: v for k, v in options.items() if k != "connection_class"}
        options.get("connection_class", Connection)(**arguments)
    except (TypeError, ValueError):
        raise _malformed(
            "it has an unknown option or a wrong value. Those that begin with ssl_ need rediss://"
        ) from None
    return options


def _malformed(how: str) -> InvalidInput:
    return InvalidInput(f"the store's URL is malformed: {how}")
