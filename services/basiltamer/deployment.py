"""What all roles of one service are told."""

import socket
from dataclasses import dataclass
from pathlib import Path

from basiltamer.study import Study
from basiltamer_client.sdk.channel import is_loopback
from basiltamer_client.sdk.errors import InvalidInput


@dataclass(frozen=True)
class TlsFiles:
    certificate: Path
    key: Path


@dataclass(frozen=True)
class Deployment:
    studies: list[Study]
    store: str
    host: str
    port: int
    tls: TlsFiles | None = None
    metrics_host: str = "127.0.0.1"

    def listen_address(self, port: int) -> str:
        return f"[{self.host}]:{port}" if ":" in self.host else f"{self.host}:{port}"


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
