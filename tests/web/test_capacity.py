import asyncio
import contextlib

import pytest

from basiltamer.deployment import free_ports
from basiltamer_client.web.places import Places
from tests.harness import Served, basil
from tests.web.environments import study
from tests.web.stored import lessons_of, presses_of
from tests.web.visitor import visit

pytestmark = pytest.mark.xdist_group("capacity")
ROLES = ("--role", "api", "--role", "web")


def test_arrivals_past_capacity_queue_and_another_web_role_serves_more(tmp_path):
    async def scenario(url, other_url):
        async with visit(url) as first:
            await first.steps(1)
            async with visit(url) as second:
                await second.until(lambda: second.state == "queued")
                async with visit(url) as third:
                    await third.until(lambda: third.position == 2)
                    async with visit(other_url, first.ticket) as elsewhere:
                        await elsewhere.steps(1)
                        await elsewhere.press(0.5)
                        await elsewhere.until(lambda: elsewhere.confirmed)
                    assert (second.position, second.frames) == (1, [])
                    await first.socket.send_json({"type": "watch", "on": False})
                    await second.steps(1)
                    await third.until(lambda: third.position == 1)
        return first.name

    with Served(tmp_path, study("s"), options=(*ROLES, "--web-runs", "1")) as served:
        alone = "--role", "web", "--api-address", served.address
        with Served(tmp_path, study("s"), options=alone) as other:
            name = asyncio.run(scenario(served.ready["join_url"], other.ready["join_url"]))
            counts = {sample.name: sample.value for sample in other.metrics("web")}
        assert presses_of(served, "s", name) == [0.5]
        assert counts["basil_web_presses_total"] == 1


@pytest.mark.parametrize(
    ("cpu_seconds", "step_seconds", "count"), [(0.002, 0.05, 21), (0.5, 0.05, 1), (0.001, 1, 500)]
)
def test_by_default_a_study_has_as_many_places_as_fit(cpu_seconds, step_seconds, count):
    places = Places(None)
    for cost in 3.0, cpu_seconds, cpu_seconds:  # A first step may load or compile.
        places.note_step(cost, step_seconds)
    assert places.count == count


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("capacity")
    frail = study("frail", more=f'task_options = {{ trigger = "{folder / "trigger"}" }}')
    with Served(
        folder, study("sound"), study("shared", "shared = true"), frail, options=ROLES
    ) as service:
        yield service


@pytest.mark.parametrize("flaw", ["hang", "raise", "nan", "crash"])
def test_a_stuck_or_broken_environment_stops_nobody_else_and_recovers(served, flaw):
    async def scenario(links, trigger):
        async with visit(links["sound"]) as sound, visit(links["frail"]) as frail:
            await frail.steps(2)
            trigger.write_text(flaw)
            await frail.until(lambda: flaw == "hang" or frail.state == "failed")
            await sound.steps(20)
            trigger.unlink()
            await frail.steps(3)
            await frail.press(1)
            await frail.until(lambda: frail.confirmed)

    asyncio.run(scenario(served.ready["join_urls"], served.folder / "trigger"))


def test_a_stalled_viewer_holds_up_nobody_and_is_not_taken_to_have_seen_more(served):
    async def scenario(url):
        async with visit(url) as stalled, visit(url) as lively:
            await stalled.steps(1)
            stalled.reports = False
            await stalled.until(lambda: stalled.state == "lagging")
            await lively.steps(20)
            stalled.reports = True
            await stalled.report()
            await stalled.steps(1)
            await stalled.press(1)
            await stalled.until(lambda: stalled.confirmed)
        return stalled

    stalled = asyncio.run(scenario(served.ready["join_urls"]["shared"]))
    [lesson] = lessons_of(served, "shared", stalled.name)
    assert len(lesson["step_times"]) <= len(stalled.frames) + 1 < stalled.step - 10
    assert lesson["truncated_steps"]


def test_the_web_port_follows_grpcs_and_a_taken_one_is_named(tmp_path):
    served = Served(tmp_path, study("s"), options=ROLES)
    served.web_port = None
    for _ in range(10):  # The port after a free one may be taken.
        [served.port] = free_ports("127.0.0.1", 1)
        with contextlib.suppress(AssertionError):
            served.__enter__()
            break
    with contextlib.ExitStack() as stack:
        stack.push(served)
        assert served.ready["join_url"].startswith(f"http://127.0.0.1:{served.port + 1}/")
        place = "--store", served.store, "--port", served.port
        done = basil("serve", *served.files, *place, "--role", "web", timeout=60)
        assert "choose another with --web-port" in done.stderr
