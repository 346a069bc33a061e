"""Real Chromium, and a trainer's page as a person would use it."""

import contextlib
import shutil

from playwright.sync_api import expect, sync_playwright

DESKTOP = {"viewport": {"width": 1200, "height": 720}}
PHONE = {"viewport": {"width": 390, "height": 750}, "is_mobile": True, "has_touch": True}
PATIENCE_MS = 60_000
_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]

expect.set_options(timeout=PATIENCE_MS)


@contextlib.contextmanager
def chromium():
    """The one on PATH, or else Playwright's own."""
    names = ("chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=_QUIET)
        yield browser
        browser.close()


class Trainer:
    def __init__(self, page):
        self.page, self.stage = page, page.locator("#stage")

    def join(self, url, name=""):
        self.page.goto(url)
        self.page.get_by_label("Your name").fill(name)
        self.page.get_by_role("button", name="Start teaching").click()
        return self

    @property
    def name(self):
        expect(self.page.locator("#trainer")).not_to_be_empty()
        return self.page.locator("#trainer").text_content()

    @property
    def step(self):
        return int(self.stage.get_attribute("data-step") or 0)

    def wait_for_state(self, state):
        self.page.wait_for_function("state => stage.dataset.state === state", arg=state)

    def wait_until_it_may_rate(self):
        self.page.wait_for_selector("#controls:not(:disabled, .waiting)", state="attached")

    def wait_for_steps(self, count=1):
        """Until so many more have been on screen."""
        self.page.wait_for_function("n => stage.dataset.step >= n", arg=self.step + count)

    def press(self, key):
        self.wait_until_it_may_rate()
        self.page.keyboard.press(key)

    def wait_until_saved(self, count):
        expect(self.page.locator("#saved")).to_have_text(str(count))
