import re
import subprocess

import pytest
from playwright.sync_api import expect

from tests.harness import BASIL, Served
from tests.web.browsers import Trainer
from tests.web.environments import study

pytestmark = pytest.mark.xdist_group("dashboard")
MARKUP = "<img src=x onerror=alert(1)><b>ann"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Served(tmp_path_factory.mktemp("dashboard"), study("secret-study")) as service:
        yield service


def test_it_shows_the_study_live_and_pauses_and_mutes(served, new_page):
    trainer, board = Trainer(new_page()).join(served.ready["join_url"], MARKUP), new_page()
    for key in "19283746":
        trainer.press(key)
    board.goto(served.ready["dashboard_url"])
    Trainer(board).wait_for_steps(3)
    assert "token" not in board.url
    expect(board.locator("#presses")).to_have_text("8")
    expect(board.locator("#greedy-note")).to_have_text("after 8 presses")
    expect(board.locator("#circumstances tbody .range")).to_have_count(2)
    row = board.locator("#sources tbody tr")
    expect(row.locator(".range")).to_have_count(2)

    assert trainer.name.startswith(MARKUP)
    expect(row.locator("td").first).to_have_text(trainer.name)
    assert board.locator("#sources img, #sources b").count() == 0
    assert trainer.page.locator("#trainer *").count() == 0

    trainer.press("9")
    expect(row.locator(".state")).to_have_text("active")
    board.get_by_role("button", name="Pause study").click()
    trainer.wait_for_state("held")
    expect(row.locator(".state")).to_have_text("idle")
    board.get_by_role("button", name="Resume study").click()
    trainer.wait_for_state("teaching")

    row.get_by_role("button", name="Mute").click()
    expect(row.get_by_role("button")).to_have_text("Unmute")
    with served.client() as client:
        assert client.status("secret-study").muted_trainers == [trainer.name]

    board.get_by_role("button", name="Invite").click()
    expect(board.locator("#link")).to_have_text(served.ready["join_url"])
    board.wait_for_function("() => qr.naturalWidth > 0")


def test_the_demo_prints_links_to_watch_its_oracles_and_to_join_them(new_page):
    command = [BASIL, "demo", "--task", "tetris", "--seconds", "170", "--speed", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as demo:
        try:
            links = (link for line in demo.stderr for link in re.findall(r"http://\S+", line))
            (board := new_page()).goto(next(links))
            trainer = Trainer(new_page()).join(next(links), "ann")
            trainer.press("9")
            trainer.wait_until_saved(1)
            expect(board.locator("#sources tbody tr")).to_have_count(7)
            expect(board.locator("#circumstances tbody tr")).to_have_count(3)
        finally:
            demo.terminate()


def test_without_the_admin_token_it_gives_nothing_away(served, new_page):
    with served.client() as client:
        trainers_token = client.invite("secret-study", "eve").token
    page, received = new_page(), []
    page.on("websocket", lambda socket: socket.on("framereceived", received.append))
    page.goto(served.ready["dashboard_url"].partition("#")[0])
    for token, why in ("guess", "not issued"), (trainers_token, "admin"), ("é", "not a token"):
        page.get_by_label("Admin token").fill(token)
        page.keyboard.press("Enter")
        expect(page.locator("#refusal")).to_contain_text(why)
    assert all('"refused"' in message or '"pulse"' in message for message in received)
    assert "secret-study" not in page.content() + "".join(received)

    page.get_by_label("Admin token").fill(served.token)
    page.keyboard.press("Enter")
    expect(page.locator("#study")).to_have_text("secret-study")
    page.reload()
    expect(page.locator("#study")).to_have_text("secret-study")
