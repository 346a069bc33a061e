import asyncio
import contextlib
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from basiltamer_client import InvalidInput, Refused
from basiltamer_client.sdk.policy import Origin
from tests.harness import Served, eventually
from tests.web.browsers import PHONE, Trainer
from tests.web.environments import study
from tests.web.stored import lessons_of
from tests.web.visitor import visit
from tests.web.wire import Wire

pytestmark = pytest.mark.xdist_group("shared runs")
EXAMPLES = Path(__file__).parents[2] / "examples"
ARM = 'name = "arm"\ntask = { features = 2, actions = 3 }\n[page]\nmode = "turn-based"'


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    together = study("together", 'shared = true\nmode = "turn-based"\nturn_seconds = 600')
    hasty = study("hasty", 'shared = true\nmode = "turn-based"\nturn_seconds = 0.2')
    studies = (EXAMPLES / "rover.toml").read_text(), ARM, together, hasty
    with Served(tmp_path_factory.mktemp("shared"), *studies) as service:
        yield service


@contextlib.contextmanager
def rover(served, *options):
    """Runs the example, and gives the link that it prints."""
    command = [sys.executable, EXAMPLES / "rover.py", *served.flags, "--step-seconds", "0.1"]
    with subprocess.Popen([*command, *options], stdout=subprocess.PIPE, text=True) as program:
        try:
            yield program.stdout.readline().split()[-1]
        finally:
            program.terminate()


def test_three_phones_rate_one_program_with_frames_and_without(served, new_page):
    with rover(served) as link:
        assert link == served.ready["join_url"]
        phones = [Trainer(new_page(PHONE)).join(link) for _ in range(3)]
        for phone, label in zip(phones, ("Good", "Bad", "Good"), strict=True):
            expect(phone.page.locator("#picture")).to_be_visible()
            phone.wait_until_it_may_rate()
            phone.page.get_by_role("button", name=label).tap()
            phone.wait_until_saved(1)
    for phone in phones:
        phone.wait_for_state("absent")
    with rover(served, "--no-frames", "--no-explore", "--pin"):
        for phone in phones:
            expect(phone.page.get_by_text("Watch the rover, and rate here.")).to_be_visible()
            phone.wait_for_steps(2)
            phone.press("5")
            phone.wait_until_saved(2)
    lessons = [lessons_of(served, "rover", phone.name, "room") for phone in phones]
    assert [lesson["press_values"] for [lesson] in lessons] == [[1, 0], [-1, 0], [1, 0]]
    assert {lesson["open"].run for [lesson] in lessons} == {"main"}


def test_a_program_masks_stops_exploring_pins_and_waits_for_ratings(served, new_page):
    with served.client() as client, client.share("arm", "left arm") as run:
        assert not run.wait_for_viewers(timeout=0)
        trainer = Trainer(new_page()).join(run.join_url)
        assert run.wait_for_viewers(timeout=60)
        run.pin(pinned := run.policy)
        for turn in range(4):
            assert run.act([turn, 1], mask=[False, False, True], explore=False) == 2
            run.reward(turn)
            run.show(np.full((8, 8, 3), turn, np.uint8), caption=f"<i>{turn}</i>")
            expect(trainer.page.locator("#caption")).to_have_text(f"<i>{turn}</i>")
            assert not run.wait_for_ratings(timeout=0)
            trainer.press("7")
            assert run.wait_for_ratings(timeout=60)
        trainer.wait_until_saved(4)
        run.pin(None)
        eventually(lambda: run.policy.version > pinned.version)
    [lesson] = lessons_of(served, "arm", trainer.name)
    assert lesson["features"] == [0, 1, 1, 1, 2, 1, 3, 1]
    assert lesson["policy_versions"] == [pinned.version] * 4
    assert (lesson["actions"], lesson["origins"]) == ([2] * 4, [Origin.GREEDY] * 4)
    assert (lesson["reward_steps"], lesson["rewards"]) == ([1, 2], [1, 2])


def test_a_run_refuses_bad_input_trainers_tokens_and_yields_to_a_newer_program(served):
    with served.client() as client:
        with pytest.raises(Refused, match="admin or gateway"):
            served.client(client.invite("arm", "eve").token).share("arm")
        older = client.share("arm", "contested")
        with pytest.raises(InvalidInput, match="uint8"):
            older.show(np.zeros((4, 4, 3)))
        with pytest.raises(InvalidInput, match="PNG or JPEG"):
            older.show(b"<svg/>")
        newer = client.share("arm", "contested")
        with pytest.raises(Refused, match="another program"):
            older.wait_for_viewers(timeout=60)
        assert newer.join_url == older.join_url
        assert newer.connected


def test_a_run_and_its_viewers_go_on_after_the_service_restarts(tmp_path, new_page):
    served = Served(tmp_path, ARM, options=("--role", "api", "--role", "web"))
    with served:
        client = served.client()
        run = client.share("arm")
        run.act([1, 1])
        trainer = Trainer(new_page()).join(run.join_url)
        trainer.press("7")
        trainer.wait_until_saved(1)
    eventually(lambda: not run.connected)
    for state in 2, 3:
        run.act([state, state])
    with served, client:
        trainer.press("1")
        assert run.wait_for_ratings(timeout=60)
        trainer.wait_until_saved(2)
    lessons = lessons_of(served, "arm", trainer.name)
    assert [(one["features"], one["press_values"]) for one in lessons] == [
        ([1, 1], [0.9]),
        ([3, 3], [-0.9]),
    ]


def test_a_page_finds_the_api_that_a_program_has_reached(tmp_path):
    async def rate(url, run):
        async with visit(url) as page:
            await page.until(lambda: page.step)
            press = await page.press(0.5)
            await page.until(lambda: press["id"] in page.confirmed)
            assert await asyncio.to_thread(run.wait_for_ratings, 30)

    with contextlib.ExitStack() as stack:
        empty, fed = (
            stack.enter_context(Served(tmp_path, ARM, options=("--role", "api"))) for _ in "ab"
        )
        ports = [f"//{api.address}" for api in (empty, empty, empty, fed)]
        balancer = stack.enter_context(contextlib.closing(Wire(*ports)))
        options = "--role", "web", "--api-address", balancer.url[2:]
        web = stack.enter_context(Served(tmp_path, ARM, options=options))
        run = stack.enter_context(fed.client()).share("arm")
        run.act([1, 1])
        with ThreadPoolExecutor() as apart:  # Playwright has this thread's event loop.
            apart.submit(asyncio.run, rate(web.ready["join_url"], run)).result()


def test_a_shared_turn_waits_for_all_who_watch_and_for_nobody_else(served, new_page):
    ann, bob = (Trainer(new_page()).join(served.ready["join_urls"]["together"]) for _ in "ab")
    bob.wait_until_it_may_rate()
    ann.press("7")
    ann.wait_until_saved(1)
    assert ann.step == 1
    bob.press("1")
    ann.press("7")
    bob.page.keyboard.press("p")
    ann.press("7")
    ann.wait_until_saved(3)
    [first], [second] = (lessons_of(served, "together", one.name) for one in (ann, bob))
    assert first["open"].run == second["open"].run
    assert first["features"][:3] == second["features"][:3]
    assert (first["press_values"], second["press_values"]) == ([0.9] * 3, [-0.9])


def test_one_who_never_answers_does_not_stall_a_shared_turn(served, new_page):
    ann, bob = (Trainer(new_page()).join(served.ready["join_urls"]["hasty"]) for _ in "ab")
    bob.wait_until_it_may_rate()
    for _ in range(3):
        ann.press("7")
    ann.wait_until_saved(3)
