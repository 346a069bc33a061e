"""All five roles under their supervisor, on one Redis with TLS and a password."""

import asyncio
import contextlib
import functools
import os
import signal
import subprocess
import time
from types import SimpleNamespace

import aiohttp
import pytest

from basiltamer.store.opening import open_store
from tests.faults.crowd import PATIENCE, Crowd, stored_presses, study
from tests.faults.disk import small_disk
from tests.harness import DURABLE, RedisServer, Served, eventually
from tests.redises import make_certificate
from tests.web import environments
from tests.web.visitor import visit
from tests.web.wire import Wire

pytestmark = pytest.mark.xdist_group("one redis")
PASSWORD = "open-sesame"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("one-redis")
    with contextlib.ExitStack() as stack:
        disk = stack.enter_context(small_disk(folder / "disk"))
        redis = RedisServer(disk.folder, DURABLE, (PASSWORD, *make_certificate(folder)))
        redis.command[:0] = disk.launcher
        stack.enter_context(redis)
        to_redis = stack.enter_context(contextlib.closing(Wire(redis.url)))
        served = Served(folder, environments.study("page"), study("s"), store=to_redis.url)
        served.log = stack.enter_context((folder / "log").open("w"))
        stack.enter_context(served)
        to_api = stack.enter_context(contextlib.closing(Wire(f"//{served.address}")))
        read = functools.partial(stored_presses, redis.url)
        crowd = stack.enter_context(Crowd(to_api.url[2:], served.token, ["s"], 8, read))
        yield SimpleNamespace(**locals())


def refusals(served):
    return served.metric("api", "basil_refusals_total", code="UNAVAILABLE")


@pytest.mark.parametrize("roles", [["api"], ["learner", "estimator"]], ids=" and ".join)
def test_killed_roles(site, roles):
    with site.crowd.teaching():
        for role in roles:
            os.kill(site.served.ready["pids"][role], signal.SIGKILL)


def test_a_killed_web_role_and_evaluator(site):
    url, pids = site.served.ready["join_url"], site.served.ready["pids"]
    values, confirmed, made = iter(range(1, 10**6)), {}, {}

    async def rate(ticket, presses):
        """Goes on until the page loses its connection, or has made so many presses."""
        async with visit(url, ticket) as page:
            await page.until(lambda: page.step)
            with contextlib.suppress(ConnectionError):
                for _ in range(presses):
                    press = await page.press(value := next(values) / 10**6)
                    made[press["id"]] = value
                    await asyncio.sleep(0.02)
                    confirmed.update(page.confirmed)
            await page.until(lambda: page.state == "closed" or press["id"] in page.confirmed)
            confirmed.update(page.confirmed)
            return page.ticket

    async def kill():
        await asyncio.to_thread(eventually, lambda: len(confirmed) > 30, PATIENCE)
        for role in "web", "evaluator":
            os.kill(pids[role], signal.SIGKILL)

    async def come_back(ticket):
        while True:
            with contextlib.suppress(aiohttp.ClientConnectionError):
                return await rate(ticket, 10)
            await asyncio.sleep(0.1)

    async def scenario():
        *tickets, _ = await asyncio.gather(rate("", 10**4), rate("", 10**4), kill())
        before = len(confirmed)
        await asyncio.gather(*map(come_back, tickets))
        assert len(confirmed) == before + 20

    with site.crowd.teaching():
        asyncio.run(scenario())
    stored = [value for one in stored_presses(site.redis.url, "page").values() for value in one]
    assert len(stored) == len(set(stored))
    assert {made[press] for press in confirmed} <= set(stored)
    status = functools.partial(site.crowd.client.status, "page")
    eventually(lambda: status().scores and status().scores[-1].presses == len(stored), PATIENCE)


def test_a_killed_redis(site):
    with site.crowd.teaching():
        before = refusals(site.served)
        site.redis.__exit__()
        eventually(lambda: refusals(site.served) > before)
        site.redis.__enter__()


@pytest.mark.parametrize("wire", ["to_api", "to_redis"])
def test_a_lost_acknowledgement(site, wire):
    def lose_one(wire):
        wire.down.clear()
        time.sleep(0.2)
        stored = sum(map(len, site.read("s").values()))
        time.sleep(0.2)
        lost = stored > site.crowd.acknowledged()
        wire.cut()
        wire.mend()
        site.crowd.until_acknowledged()
        return lost

    with site.crowd.teaching():
        eventually(lambda: lose_one(getattr(site, wire)), PATIENCE)


def test_a_full_redis(site):
    with site.crowd.teaching():
        before, used = refusals(site.served), site.redis.ask("INFO")["used_memory"]
        site.redis.ask("CONFIG", "SET", "maxmemory", used // 2)
        eventually(lambda: refusals(site.served) > before + 8)
        assert site.served.metric("learner", "basil_store_fullness") > 1
        assert site.crowd.client.policy("s").version
        site.redis.ask("CONFIG", "SET", "maxmemory", 0)


def test_a_full_disk_under_redis(site):
    with site.crowd.teaching():
        with site.disk.full():
            site.redis.process.wait(PATIENCE)  # It ends rather than confirm what it cannot write.
        site.redis.__enter__()


def test_a_checkpoint_and_an_estimate_damaged_while_in_use(site):
    def damage(name):
        revision, value = store.get("s", name)
        return store.swap("s", name, revision, value[: len(value) // 2])

    with site.crowd.teaching(), contextlib.closing(open_store(site.redis.url)) as store:
        eventually(lambda: damage("policy:main"))
        eventually(lambda: damage("estimate:main"))


def test_the_password_is_in_no_log_and_no_process_list(site):
    """Last, so that the log has the errors of every fault."""
    leader = str(site.served.process.pid)
    listing = ["ps", "-ww", "-o", "args=", "-p", leader, "--ppid", leader]
    processes = subprocess.run(listing, capture_output=True, text=True, check=True).stdout
    assert "--store rediss://***" in processes
    assert PASSWORD not in processes + (site.folder / "log").read_text() + str(site.served.ready)
