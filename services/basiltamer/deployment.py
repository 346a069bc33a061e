"""What all roles of one service are told."""

import re
import socket
import ssl
from dataclasses import dataclass, field
from pathlib import Path

from basiltamer.study import Study
from basiltamer_client.sdk.channel import Tls, is_loopback
from basiltamer_client.sdk.errors import InvalidInput
from basiltamer_client.web.links import Links


@dataclass(frozen=True)
class TlsFiles:
    certificate: Path
    key: Path

    def context(self) -> ssl.SSLContext:
        for file in (self.certificate, self.key):
            if not file.is_file():
                raise InvalidInput(f"there is no file at {file}")
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        try:
            context.load_cert_chain(self.certificate, self.key, password="")
        except ssl.SSLError as error:
            raise InvalidInput(
                f"{self.certificate} and {self.key} must be a PEM certificate chain and its own "
                f"key, with no passphrase ({error.reason or error.strerror})"
            ) from None
        return context


@dataclass(frozen=True)
class WebPlan:
    links: Links
    port: int
    most_runs: int | None
    api_address: str
    api_trust: Tls
    token: str
    """A gateway's."""


@dataclass(frozen=True)
class Deployment:
    studies: list[Study]
    store: str = field(repr=False)
    """It may hold a password."""
    host: str
    port: int
    web: WebPlan
    tls: TlsFiles | None = None
    metrics_host: str = "127.0.0.1"
    inner_address: str = ""
    """On loopback and without TLS: where the api also listens for a web role beside it."""

    def listen_address(self, port: int) -> str:
        return address_of(self.host, port)


def address_of(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def is_wildcard(host: str) -> bool:
    return host in ("0.0.0.0", "::", "")


def check_public_url(url: str) -> str:
    if not re.fullmatch(r"https?://[^/?#@\s]+/?", url):
        raise InvalidInput(f"--public-url is like https://example.org, with no path, not {url!r}")
    return url.rstrip("/")


def check_exposure(host: str, tls: TlsFiles | None, behind_proxy: bool) -> None:
    if not (is_loopback(host) or tls or behind_proxy):
        raise InvalidInput(
            f"on {host}, tokens and presses would cross the network in the clear. Give --tls-cert "
            "and --tls-key, or --behind-proxy if a proxy ends TLS for this service"
        )


def free_ports(host: str, count: int) -> list[int]:
    """Chosen once, so that a role which is restarted comes back where it was."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listeners = [socket.create_server((host, 0), family=family) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in listeners]
    for listener in listeners:
        listener.close()
    return ports
