"""Prepares a service: its store, its studies, its admin token and its ports."""

import contextlib
import hashlib
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from basiltamer.api.tokens import Grant, Tokens
from basiltamer.defaults import STORE, TOKEN_FILE_NAME
from basiltamer.deployment import Deployment, TlsFiles, free_ports
from basiltamer.store.opening import is_url, open_store
from basiltamer.study import register
from basiltamer.study_file import StudyFile
from basiltamer.supervisor import ROLES
from basiltamer_client.sdk.errors import InvalidInput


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


@dataclass(frozen=True)
class Service:
    deployment: Deployment
    metrics_ports: dict[str, int]
    """Of each role that is to run."""
    admin_token: str
    admin_token_file: Path

    @property
    def address(self) -> str:
        return self.deployment.listen_address(self.deployment.port)

    def announcement(self) -> dict[str, Any]:
        host = self.deployment.metrics_host
        return {
            "address": self.address if "api" in self.metrics_ports else None,
            "admin_token_file": str(self.admin_token_file),
            "studies": [study.name for study in self.deployment.studies],
            "metrics": {r: f"http://{host}:{p}/metrics" for r, p in self.metrics_ports.items()},
        }


def prepare(files: Sequence[StudyFile], options: ServiceOptions) -> Service:
    [(name, times)] = Counter(file.name for file in files).most_common(1)
    if times > 1:
        raise InvalidInput(f"two study files have the name {name}")
    with contextlib.closing(open_store(options.store)) as store:
        studies = [register(store, file) for file in files]
        token = Tokens(store).issue(Grant("admin"))
    token_file = (options.admin_token_file or _token_file(options.store, token)).absolute()
    _write_privately(token_file, token)
    spare = iter(free_ports(options.host, len(options.roles) + 1))
    deployment = Deployment(
        studies,
        options.store,
        options.host,
        options.port or next(spare),
        options.tls,
        options.metrics_host,
    )
    first = options.metrics_port
    ports = {role: first + n if first else next(spare) for n, role in enumerate(options.roles)}
    return Service(deployment, ports, token, token_file)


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
