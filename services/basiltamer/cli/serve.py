"""`basil serve`"""

import signal
import threading
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from basiltamer import defaults
from basiltamer.cli.options import Json, StoreLocation, Trust


def serve(
    studies: Annotated[list[Path], Argument(metavar="STUDY.toml...", show_default=False)],
    store: StoreLocation = defaults.STORE,
    port: Annotated[
        int, Option(min=0, max=65534, help="gRPC's. 0 picks free ports.")
    ] = defaults.PORT,
    role: Annotated[
        list[str] | None, Option(help="Run only this: api, learner, estimator, evaluator or web.")
    ] = None,
    host: Annotated[str, Option(help="Where to listen. Beyond loopback needs TLS.")] = "127.0.0.1",
    tls_cert: Annotated[Path | None, Option(help="A PEM certificate chain.")] = None,
    tls_key: Annotated[Path | None, Option(help="Its private key.")] = None,
    behind_proxy: Annotated[bool, Option("--behind-proxy", help="A proxy ends TLS.")] = False,
    web_port: Annotated[
        int | None, Option(min=0, max=65535, help="The pages'. By default the one after gRPC's.")
    ] = None,
    public_url: Annotated[
        str, Option(help="Where browsers reach the pages, for links.", show_default=False)
    ] = "",
    web_runs: Annotated[
        int | None,
        Option(min=1, help="A study's runs per web role; others queue. By default as many as fit."),
    ] = None,
    api_address: Annotated[
        str, Option(help="The api's HOST:PORT, for a web role on its own.", show_default=False)
    ] = "",
    trust: Trust = None,
    api_in_clear: Annotated[
        bool, Option("--api-in-clear", help="Reach that api without TLS, on a private network.")
    ] = False,
    metrics_host: Annotated[str, Option(help="Where to offer metrics.")] = "127.0.0.1",
    metrics_port: Annotated[
        int,
        Option(min=0, max=65500, help="The first role's; the others follow. 0 picks free ports."),
    ] = 0,
    admin_token_file: Annotated[Path | None, Option(help="Where to write the admin token.")] = None,
    as_json: Json = False,
) -> None:
    """Run studies until Ctrl-C."""
    from basiltamer.deployment import TlsFiles, check_exposure
    from basiltamer.service import ServiceOptions, prepare
    from basiltamer.study_file import read_study_file
    from basiltamer.supervisor import ROLES, Supervisor, log_as, run_role
    from basiltamer_client import InvalidInput

    roles = list(dict.fromkeys(role or ROLES))
    if unknown := set(roles) - set(ROLES):
        raise InvalidInput(f"unknown role {unknown.pop()!r}; the roles are {', '.join(ROLES)}")
    if bool(tls_cert) != bool(tls_key):
        raise InvalidInput("--tls-cert and --tls-key go together")
    if api_in_clear and trust:
        raise InvalidInput("give either --api-in-clear or --tls-ca")
    tls = TlsFiles(tls_cert, tls_key) if tls_cert and tls_key else None
    if tls:
        tls.context()
    check_exposure(host, tls, behind_proxy)
    options = ServiceOptions(
        store=store,
        roles=roles,
        host=host,
        port=port,
        tls=tls,
        metrics_host=metrics_host,
        metrics_port=metrics_port,
        admin_token_file=admin_token_file,
        web_port=web_port,
        web_runs=web_runs,
        public_url=public_url,
        api_address=api_address,
        api_trust=False if api_in_clear else trust,
    )
    files = list(map(read_study_file, studies))
    service = prepare(files, options)
    announcement = service.announcement()
    if len(roles) == 1:
        [(only, metrics_at)] = service.metrics_ports.items()
        run_role(only, service.deployment, metrics_at, lambda: _announce(announcement, as_json))
        return
    log_as("supervisor")
    stop = threading.Event()
    with Supervisor(service.deployment, service.metrics_ports) as supervisor:
        for request in (signal.SIGINT, signal.SIGTERM):
            signal.signal(request, lambda *_: stop.set())
        _announce(announcement | {"pids": supervisor.pids}, as_json)
        stop.wait()


def _announce(announcement: dict[str, Any], as_json: bool) -> None:
    from basiltamer.cli.output import emit_json

    if as_json:
        emit_json(announcement)
        return
    links: dict[str, str] = {}
    joins = announcement.get("join_urls", {})
    for study, join in joins.items():
        whose, pools = f" {study}" * (len(joins) > 1), announcement["pool_urls"].get(study, {})
        links |= {f"pool {pool}{whose}": url for pool, url in pools.items()} or {
            f"join{whose}": join
        }
        links[f"preview{whose}"] = announcement["preview_urls"].get(study)
    lines = {
        **links,
        "dashboard": announcement.get("dashboard_url"),
        "address": announcement["address"],
        "admin token file": announcement["admin_token_file"],
        **{f"{role} metrics": url for role, url in announcement["metrics"].items()},
    }
    print(f"Serving {', '.join(announcement['studies'])}. Ctrl-C stops.")
    print("\n".join(f"  {name:18} {value}" for name, value in lines.items() if value), flush=True)
