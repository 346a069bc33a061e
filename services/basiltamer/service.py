"""Prepares a service: its store, its studies, its admin token and its ports."""

import contextlib
import hashlib
import secrets
import socket
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from basiltamer.api.tokens import Grant, Tokens
from basiltamer.defaults import STORE, TOKEN_FILE_NAME
from basiltamer.deployment import (
    Deployment,
    TlsFiles,
    WebPlan,
    address_of,
    check_public_url,
    free_ports,
    is_wildcard,
)
from basiltamer.store.opening import SERVICE, first_written, is_url, open_store
from basiltamer.study import register
from basiltamer.study_file import StudyFile
from basiltamer.supervisor import ROLES
from basiltamer_client.sdk.channel import Tls
from basiltamer_client.sdk.errors import InvalidInput
from basiltamer_client.web.links import PREVIEW, Links

_DASHBOARD_LINK_SECONDS = 24 * 3600
"""The link is printed, and so may be kept in a log. The token in the file does not expire."""


@dataclass(frozen=True)
class ServiceOptions:
    """The options of `basil serve`. A port of 0 is any free one."""

    store: str = STORE
    roles: Sequence[str] = tuple(ROLES)
    host: str = "127.0.0.1"
    port: int = 0
    tls: TlsFiles | None = None
    metrics_host: str = "127.0.0.1"
    metrics_port: int = 0
    """The first role's. The others follow it."""
    admin_token_file: Path | None = None
    web_port: int | None = None
    """By default the one after `port`."""
    web_runs: int | None = None
    public_url: str = ""
    api_address: str = ""
    """For a web role with no api beside it. By default `port` on `host`."""
    api_trust: Tls = None


@dataclass(frozen=True)
class Service:
    deployment: Deployment
    metrics_ports: dict[str, int]
    """Of each role that is to run."""
    admin_token: str
    admin_token_file: Path
    dashboard_url: str

    @property
    def address(self) -> str:
        return self.deployment.listen_address(self.deployment.port)

    def announcement(self) -> dict[str, Any]:
        host = self.deployment.metrics_host
        announcement = {
            "address": self.address if "api" in self.metrics_ports else None,
            "admin_token_file": str(self.admin_token_file),
            "studies": [study.name for study in self.deployment.studies],
            "metrics": {r: f"http://{host}:{p}/metrics" for r, p in self.metrics_ports.items()},
        }
        return announcement | self.links() if "web" in self.metrics_ports else announcement

    def links(self) -> dict[str, Any]:
        """`join_url` is the first study's, and a study with pools gives its first pool's."""
        join = self.deployment.web.links.join
        files = [study.file for study in self.deployment.studies]
        joins = {file.name: join(file.name, file.entrance) for file in files}
        return {
            "join_url": joins[files[0].name],
            "join_urls": joins,
            "circumstance_urls": {
                file.name: {name: join(file.name, name) for name in file.circumstances}
                for file in files
                if not file.flow
            },
            "pool_urls": {
                file.name: {name: join(file.name, name) for name in file.recruiting}
                for file in files
                if file.flow
            },
            "preview_urls": {file.name: join(file.name, PREVIEW) for file in files if file.flow},
            "dashboard_url": self.dashboard_url,
        }


def prepare(files: Sequence[StudyFile], options: ServiceOptions) -> Service:
    [(name, times)] = Counter(file.name for file in files).most_common(1)
    if times > 1:
        raise InvalidInput(f"two study files have the name {name}")
    with contextlib.closing(open_store(options.store)) as store:
        studies = [register(store, file) for file in files]
        tokens = Tokens(store)
        secret = first_written(store, SERVICE, "web-key", secrets.token_bytes(32))
    token = tokens.issue(Grant("admin"))
    token_file = (options.admin_token_file or _token_file(options.store, token)).absolute()
    _write_privately(token_file, token)
    spare = iter(free_ports(options.host, len(options.roles) + 3))
    port, web_port = options.port or next(spare), options.web_port
    if web_port is None and options.port:
        web_port = port + 1
    web_port = web_port or next(spare)
    side_by_side = {"api", "web"} <= set(options.roles)
    inner_address = f"127.0.0.1:{next(spare)}" if side_by_side else ""
    web = WebPlan(
        Links(_public_url(options, web_port), secret),
        web_port,
        options.web_runs,
        options.api_address or inner_address or _api_address(options),
        options.api_trust if options.api_address or not side_by_side else None,
        tokens.issue(Grant("gateway")),
    )
    deployment = Deployment(
        studies,
        options.store,
        options.host,
        port,
        web,
        options.tls,
        options.metrics_host,
        inner_address,
    )
    first = options.metrics_port
    ports = {role: first + n if first else next(spare) for n, role in enumerate(options.roles)}
    passing = tokens.issue(Grant("admin", expires_at=int(time.time()) + _DASHBOARD_LINK_SECONDS))
    return Service(deployment, ports, token, token_file, web.links.dashboard(passing))


def _public_url(options: ServiceOptions, web_port: int) -> str:
    if options.public_url:
        return check_public_url(options.public_url)
    host = socket.gethostname() if is_wildcard(options.host) else options.host
    return f"{'https' if options.tls else 'http'}://{address_of(host, web_port)}"


def _api_address(options: ServiceOptions) -> str:
    if "web" in options.roles and not options.port:
        raise InvalidInput(
            "a web role with no api beside it needs the api's --api-address or --port"
        )
    return address_of("127.0.0.1" if is_wildcard(options.host) else options.host, options.port)


def _token_file(store: str, token: str) -> Path:
    """Inside an embedded store. Redis stores each get a name of their own in the default folder."""
    if not is_url(store):
        return Path(store, TOKEN_FILE_NAME)
    return Path(STORE, f"{TOKEN_FILE_NAME}-{hashlib.sha256(token.encode()).hexdigest()[:8]}")


def _write_privately(path: Path, text: str) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
        file.write(text)
    Path(file.name).replace(path)
