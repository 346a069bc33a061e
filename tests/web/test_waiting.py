import asyncio

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server

from basiltamer_client.web import stand_in
from basiltamer_client.web.flow import Flow
from basiltamer_client.web.waiting import wait_until_set


def test_a_wait_ends_with_its_time_or_its_news_and_never_hides_a_cancellation():
    async def scenario():
        await wait_until_set(news := asyncio.Event(), 0)
        told, cancelled = (asyncio.create_task(wait_until_set(news, 60)) for _ in "ab")
        await asyncio.sleep(0.01)
        news.set()
        cancelled.cancel()
        await told
        with pytest.raises(asyncio.CancelledError):
            await cancelled

    asyncio.run(scenario())


def test_a_simulated_participant_who_is_turned_away_tries_again_as_a_page_does(monkeypatch):
    monkeypatch.setattr(stand_in, "_RETRY_SECONDS", 0)
    statuses = [200, 503, 429]

    async def answer(_):
        return web.json_response({"view": "full"}, status=statuses.pop())

    async def scenario():
        (app := web.Application()).router.add_post("/flow", answer)
        async with Server(app) as server, aiohttp.ClientSession() as session:
            one = stand_in.StandIn(str(server.make_url("/")), "", Flow(), stand_in.Manners(), "0")
            await one.take_part(session)
        return one.ending

    assert (asyncio.run(scenario()), statuses) == ("full", [])
