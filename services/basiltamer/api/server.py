"""The api role."""

import asyncio
import os
import signal
import sys
from collections.abc import Callable

import grpc
import uvloop
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from basiltamer.api.bundles_service import BundlesService
from basiltamer.api.door import Door
from basiltamer.api.hosting import HostedStudy
from basiltamer.api.learner_service import LearnerService
from basiltamer.api.limits import Limits
from basiltamer.api.runs_service import RunsService
from basiltamer.api.studies_service import StudiesService
from basiltamer.api.tokens import Tokens
from basiltamer.deployment import Deployment
from basiltamer.store.opening import open_store
from basiltamer_client.garbage import collect_seldom
from basiltamer_client.sdk.errors import InvalidInput
from basiltamer_proto.v1.bundles_pb2_grpc import add_BundlesServicer_to_server
from basiltamer_proto.v1.learner_pb2_grpc import add_LearnerServicer_to_server
from basiltamer_proto.v1.runs_pb2_grpc import add_RunsServicer_to_server
from basiltamer_proto.v1.studies_pb2_grpc import add_StudiesServicer_to_server

_SERVICES = [f"basiltamer.v1.{name}" for name in ("Bundles", "Learner", "Runs", "Studies")]
_OPTIONS = {
    "grpc.so_reuseport": 0,  # Or a second service would share the port in silence.
    "grpc.http2.min_ping_interval_without_data_ms": 2000,
    # There is no limit on the number of connections: a stranger could take them all.
    "grpc.server_handshake_timeout_ms": 20_000,
    "grpc.max_connection_idle_ms": 30_000,
    "grpc.keepalive_time_ms": 30_000,
    "grpc.http2.bdp_probe": 0,  # As in the SDK. A fixed window also bounds what a stream buffers.
    "grpc.http2.lookahead_bytes": 2**19,
    "grpc.server.max_pending_requests": 20_000,
    "grpc.server.max_pending_requests_hard_limit": 20_000,
}


def run(deployment: Deployment, ready: Callable[[], None]) -> None:
    uvloop.run(_serve(deployment, ready))


async def _serve(deployment: Deployment, ready: Callable[[], None]) -> None:
    store = open_store(deployment.store)
    tokens = Tokens(store)
    studies = {study.name: HostedStudy(store, study) for study in deployment.studies}
    server = grpc.aio.server(interceptors=[Door(tokens)], options=list(_OPTIONS.items()))
    shared = tokens, studies, Limits()
    add_LearnerServicer_to_server(LearnerService(*shared), server)  # type: ignore[arg-type]
    add_StudiesServicer_to_server(StudiesService(*shared), server)  # type: ignore[arg-type]
    add_BundlesServicer_to_server(BundlesService(*shared), server)  # type: ignore[arg-type]
    runs = RunsService(*shared, deployment.web.links)
    add_RunsServicer_to_server(runs, server)  # type: ignore[arg-type]
    checks = health.aio.HealthServicer()
    for name in _SERVICES:
        await checks.set(name, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    reflection.enable_server_reflection(
        [*_SERVICES, health.SERVICE_NAME, reflection.SERVICE_NAME], server
    )
    _listen(server, deployment)
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(tokens.watch())
        for hosted in studies.values():
            await hosted.refresh()
            tasks.create_task(hosted.committer.run())
            tasks.create_task(hosted.watch())
        await server.start()
        # With thousands of streams, the default collector pauses for hundreds of milliseconds.
        collect_seldom()
        sys.setswitchinterval(0.0005)  # Or a busy loop keeps each write's thread waiting for 5 ms.
        # Nothing needs saving: what has not been acknowledged is sent again.
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, os._exit, 0)
        ready()


def _listen(server: grpc.aio.Server, deployment: Deployment) -> None:
    address = deployment.listen_address(deployment.port)
    try:
        if tls := deployment.tls:
            pair = tls.key.read_bytes(), tls.certificate.read_bytes()
            server.add_secure_port(address, grpc.ssl_server_credentials([pair]))
        else:
            server.add_insecure_port(address)
        if deployment.inner_address:
            server.add_insecure_port(deployment.inner_address)
    except RuntimeError:
        raise InvalidInput(f"cannot listen on {address}: is the port in use?") from None
