import contextlib
import os
import signal

import numpy as np
import pytest
from playwright.sync_api import expect

from basiltamer_client.tasks.catalog import served_task
from basiltamer_client.tasks.core import greedy_scores
from tests.harness import Served
from tests.web.browsers import PHONE, Trainer
from tests.web.environments import study
from tests.web.stored import lessons_of, presses_of
from tests.web.wire import Wire

pytestmark = pytest.mark.xdist_group("trainer page")
TURNS = 'mode = "turn-based"\nactions = ["red", "green", "blue"]'
PRESENTED = """
[circumstances.dog]
name = "<b>Rex</b>"
picture = "dog"
instructions = "<script>Be kind.</script>"
[circumstances.own]
name = "Dot"
picture = "dot.svg"
"""


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    (folder / "dot.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"/>'
    )
    studies = (
        study("live"),
        study("turns", TURNS),
        study("taught", TURNS),
        study("brief", "idle_seconds = 2"),
        study("presented", more=PRESENTED),
    )
    with Served(folder, *studies) as service:
        yield service


@pytest.fixture
def join(served, new_page):
    return lambda name, *device: Trainer(new_page(*device)).join(served.ready["join_urls"][name])


@pytest.fixture
def wire(served):
    with contextlib.closing(Wire(served.ready["join_urls"]["live"])) as relay:
        yield relay


def test_several_browsers_rate_in_real_time_with_keys_bar_and_buttons(served, join):
    keys, mouse, phone = join("live"), join("live"), join("live", PHONE)
    for key in "ArrowRight", "ArrowLeft", "5", "8":
        keys.press(key)
    for _ in range(5):
        keys.page.keyboard.down("1")  # Every time but the first is a repeat.
    keys.page.keyboard.up("1")

    mouse.wait_until_it_may_rate()
    box = mouse.page.locator("#bar").bounding_box()
    mouse.page.mouse.click(box["x"] + 0.685 * box["width"], box["y"] + 5)
    mouse.page.get_by_role("button", name="Bad").click()
    mouse.page.get_by_role("button", name="Good").press("Enter")

    phone.wait_until_it_may_rate()
    phone.page.get_by_role("button", name="Good").tap()
    assert phone.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert phone.page.evaluate("document.documentElement.scrollHeight <= innerHeight")

    for trainer, values in (keys, [1, -1, 0, 0.75, -1]), (mouse, [0.37, -1, 1]), (phone, [1]):
        trainer.wait_until_saved(len(values))
        assert presses_of(served, "live", trainer.name) == pytest.approx(values, abs=0.01)
    runs = {lessons_of(served, "live", t.name)[0]["open"].run for t in (keys, mouse, phone)}
    assert len(runs) == 3


def test_turns_by_keyboard_alone_through_a_reload_beside_another_browser(served, join, new_page):
    other, trainer = join("turns", PHONE), Trainer(page := new_page())
    page.goto(served.ready["join_urls"]["turns"])
    expect(page.get_by_label("Your name")).to_be_focused()
    page.keyboard.type("ann\n")
    trainer.press("7")
    trainer.press("s")
    trainer.wait_until_it_may_rate()
    expect(page.locator("#before")).to_be_visible()
    expect(page.locator("#caption")).to_have_text(("red", "green", "blue")[_colours(page)[2]])
    name = trainer.name

    page.reload()
    trainer.wait_until_it_may_rate()
    assert (trainer.name, trainer.step) == (name, 3)
    while page.evaluate("document.activeElement.id") != "value":
        page.keyboard.press("Tab")
    page.keyboard.type("7\n")  # Off the scale, so the turn stays open.
    page.keyboard.press("Backspace")
    page.keyboard.type("-0.125\n")
    other.wait_until_it_may_rate()
    other.page.get_by_role("button", name="A little bad").tap()

    trainer.wait_until_saved(2)
    other.wait_until_saved(1)
    [lesson] = lessons_of(served, "turns", name)
    assert name.startswith("ann-")
    assert lesson["open"].turn_based
    assert lesson["press_values"] == [0.9, -0.125]
    assert _steps_pressed(lesson) == [1, 3]
    assert presses_of(served, "turns", other.name) == [-0.3]


def test_each_press_is_stored_once_through_drops_and_a_reload(served, new_page, wire):
    trainer = Trainer(new_page()).join(wire.url)
    trainer.press("1")
    trainer.wait_until_saved(1)

    _press_in_trouble(trainer, "2", wire.up)  # The press is lost.
    expect(trainer.page.locator("#unsaved")).to_have_text(", 1 on the way")
    wire.cut()
    wire.mend()
    trainer.wait_until_saved(2)

    _press_in_trouble(trainer, "3", wire.down)  # Its confirmation is lost.
    while len(presses_of(served, "live", trainer.name)) < 3:
        trainer.page.wait_for_timeout(50)
    expect(trainer.page.locator("#saved")).to_have_text("2")
    wire.cut()
    wire.mend()
    trainer.wait_until_saved(3)

    _press_in_trouble(trainer, "4", wire.up)  # The page that holds it is gone.
    name, url = trainer.name, trainer.page.url
    trainer.page.goto("about:blank")
    wire.cut()
    wire.mend()
    trainer.page.goto(url)
    trainer.press("5")
    trainer.wait_until_saved(5)
    [lesson] = lessons_of(served, "live", name)
    assert lesson["press_values"] == [-1, -0.75, -0.5, -0.25, 0]


def test_a_press_is_about_the_frame_on_screen_however_late_it_arrives(served, new_page, wire):
    trainer = Trainer(new_page()).join(wire.url)
    trainer.wait_for_steps(3)
    wire.down.clear()
    trainer.page.wait_for_timeout(1000)
    on_screen = trainer.page.evaluate(
        """() => {
            dispatchEvent(new KeyboardEvent("keydown", { key: "9" }));
            return Number(stage.dataset.step);
        }"""
    )
    wire.mend()
    trainer.wait_until_saved(1)
    [lesson] = lessons_of(served, "live", trainer.name)
    assert _steps_pressed(lesson) == [on_screen]


def test_a_hidden_idle_or_resting_tab_pauses_its_own_lesson_only(join):
    hidden, busy, idle = join("live"), join("live"), join("brief")
    hidden.wait_for_steps()
    _set_hidden(hidden.page, True)
    hidden.wait_for_state("paused")
    idle.wait_for_state("idle")
    busy.wait_for_steps(5)
    before = hidden.step, idle.step
    busy.wait_for_steps(10)
    assert (hidden.step, idle.step) == before

    _set_hidden(hidden.page, False)
    hidden.wait_for_steps()
    hidden.page.keyboard.press("p")
    hidden.wait_for_state("paused")
    hidden.page.keyboard.press("Enter")
    hidden.wait_for_steps()
    idle.page.locator("#resume").click()
    idle.page.wait_for_function("n => stage.dataset.step > n", arg=before[1])


def test_a_second_tab_takes_the_lesson_over(join):
    first = join("live")
    first.wait_for_steps()
    second = Trainer(first.page.context.new_page())
    second.page.goto(first.page.url)
    second.wait_for_steps()
    expect(first.page.get_by_text("another tab")).to_be_visible()
    assert second.name == first.name


def test_a_browser_that_sees_only_the_page_teaches_the_agent(served, join):
    trainer = join("taught")
    for _ in range(45):
        trainer.wait_until_it_may_rate()
        asked, _, chosen = _colours(trainer.page)
        trainer.press("7" if asked == chosen else "1")
    trainer.wait_until_saved(45)
    with served.client() as client:
        task = served_task(client.study("taught", with_encoder=True))
        policy = client.wait_until_learned("taught")
    # Any policy that ignores the colour asked for scores about 167 of 500.
    assert np.mean(greedy_scores(task, policy, 2, seed=0)) > 300


def test_each_circumstance_has_its_own_name_picture_and_words(served, new_page):
    links, page = served.ready["circumstance_urls"]["presented"], new_page()
    page.goto(links["dog"])
    expect(page.get_by_role("heading")).to_have_text("Teach <b>Rex</b>")
    expect(page.locator("#welcome .instructions")).to_have_text("<script>Be kind.</script>")
    trainer = Trainer(new_page()).join(links["own"])
    trainer.press("9")
    trainer.wait_until_saved(1)
    assert trainer.page.locator("header img").evaluate("picture => picture.naturalWidth") == 7
    assert presses_of(served, "presented", trainer.name, "own") == [1]


def test_a_press_is_confirmed_only_once_durable_and_killed_roles_lose_none(tmp_path, new_page):
    with Served(tmp_path, study("s"), options=("--role", "api", "--role", "web")) as served:
        trainer, pids = Trainer(new_page()).join(served.ready["join_url"]), served.ready["pids"]
        trainer.wait_until_it_may_rate()
        os.kill(pids["api"], signal.SIGSTOP)
        trainer.press("9")
        trainer.wait_for_steps(5)
        expect(trainer.page.locator("#saved")).to_have_text("0")
        os.kill(pids["api"], signal.SIGKILL)
        trainer.wait_until_saved(1)

        name = trainer.name
        os.kill(pids["web"], signal.SIGKILL)
        trainer.wait_for_state("dropped")
        trainer.press("1")
        trainer.wait_until_saved(2)
        assert [one["press_values"] for one in lessons_of(served, "s", name)] == [[1], [-1]]


def _press_in_trouble(trainer, key, direction):
    trainer.wait_until_it_may_rate()
    direction.clear()
    trainer.page.keyboard.press(key)


def _steps_pressed(lesson):
    return np.searchsorted(lesson["step_times"], lesson["press_times"], "right").tolist()


def _colours(page):
    """Asked for before the step, asked for after it, and chosen: read from the pictures."""
    return page.evaluate(
        """() => [[before, 4], [picture, 4], [picture, 28]].map(([canvas, x]) =>
            canvas.getContext("2d").getImageData(x, 4, 1, 1).data.indexOf(255))"""
    )


def _set_hidden(page, hidden):
    """Headless Chromium never hides a tab by itself."""
    page.evaluate(
        """value => {
            Object.defineProperty(document, "hidden", { value, configurable: true });
            document.dispatchEvent(new Event("visibilitychange"));
        }""",
        hidden,
    )
