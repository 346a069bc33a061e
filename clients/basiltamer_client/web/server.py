"""The web role's server."""

import asyncio
import gc
import logging
import signal
from collections.abc import Callable

from aiohttp import web

from basiltamer_client.sdk.aio import AsyncClient
from basiltamer_client.sdk.errors import InvalidInput
from basiltamer_client.web import assets
from basiltamer_client.web.dashboard_routes import DashboardRoutes
from basiltamer_client.web.peer import MOST_MESSAGE_BYTES
from basiltamer_client.web.settings import WebSettings
from basiltamer_client.web.trainer_routes import TrainerRoutes
from basiltamer_client.web.venue import Venue
from basiltamer_client.web.waiting import wait_until_set

_PARTING_SECONDS = 0.1
_COUNT_SECONDS = 1.0


async def serve(settings: WebSettings, ready: Callable[[], None]) -> None:
    """Serves until SIGTERM, and then flushes every lesson."""
    logging.getLogger("aiohttp.websocket").setLevel(logging.ERROR)
    tasks = asyncio.TaskGroup()
    venues: dict[str, Venue] = {}
    async with AsyncClient(
        settings.api_address, settings.token, tls=settings.api_trust, bundled=True
    ) as client:
        runner = web.AppRunner(
            _application(settings, venues, client),
            access_log=None,
            shutdown_timeout=_PARTING_SECONDS,
        )
        await runner.setup()
        try:
            await _listen(runner, settings)
            async with tasks:
                for study in settings.studies:
                    venues[study.description.name] = Venue(study, client, settings.most_runs, tasks)
                gc.freeze()
                await _until_stopped(venues, ready)
        except* _Stopped:
            pass
        finally:
            await runner.cleanup()


class _Stopped(Exception):
    """Cancels every seat and run on its way out of their task group."""


def _application(
    settings: WebSettings, venues: dict[str, Venue], client: AsyncClient
) -> web.Application:
    async def healthy(_: web.Request) -> web.Response:
        return web.Response(text="ok")

    app = web.Application(client_max_size=MOST_MESSAGE_BYTES, middlewares=[assets.explain_missing])
    app.on_response_prepare.append(assets.add_headers)
    app.add_routes(TrainerRoutes(venues, settings.links).table())
    app.add_routes(DashboardRoutes(venues, settings.links, client).table())
    app.add_routes([web.get("/healthz", healthy), web.static("/static", assets.STATIC)])
    return app


async def _listen(runner: web.AppRunner, settings: WebSettings) -> None:
    site = web.TCPSite(runner, settings.host, settings.port, ssl_context=settings.tls, backlog=1024)
    try:
        await site.start()
    except OSError as error:
        raise InvalidInput(
            f"cannot listen on port {settings.port} of {settings.host} ({error.strerror}): "
            "choose another with --web-port"
        ) from None


async def _until_stopped(venues: dict[str, Venue], ready: Callable[[], None]) -> None:
    stop = asyncio.Event()
    for request in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(request, stop.set)
    ready()
    while not stop.is_set():
        for venue in venues.values():
            venue.update_gauges()
        await wait_until_set(stop, _COUNT_SECONDS)
    raise _Stopped
