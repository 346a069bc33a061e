"""People go through both example studies in a browser."""

import base64
import contextlib
import csv
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from basiltamer.analysis.dataset_store import StudyReader
from basiltamer.analysis.export import write_export
from basiltamer.analysis.report import Report
from basiltamer.store.opening import open_store
from tests.harness import Served, eventually
from tests.web.browsers import PHONE, Trainer
from tests.web.wire import Wire

pytestmark = pytest.mark.xdist_group("flow")
EXAMPLES = Path(__file__).parents[2] / "examples"
TYPED = '=HYPERLINK("x")<img src=x onerror="document.title=1"></textarea><script>boom()</script>'
TINY = """
name = "tiny"
task = "gridworld"
page.mode = "turn-based"
flow.script.episodes = [[1, 2]]
[pools.few]
cap = 1
completion_code = "DURABLE"
"""


def hurried(name):
    """An example, with its timed parts cut short and nowhere to be sent on to."""
    text = (EXAMPLES / f"{name}.toml").read_text()
    text = re.sub(r"practice_seconds = \d+", "practice_seconds = 1", text)
    text = text.replace("minutes = 15", "minutes = 0.07")
    return text.replace("https://app.prolific.com", "http://127.0.0.1:1")


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    studies = hurried("gendered-agent"), hurried("robot-bowling"), TINY
    roles = ("--role", "api", "--role", "web", "--role", "learner")
    with Served(tmp_path_factory.mktemp("flow"), *studies, options=roles) as service:
        yield service


def data_of(served, study):
    with contextlib.closing(open_store(served.store)) as store:
        return StudyReader(store, study).dataset()


class Person(Trainer):
    def __init__(self, page, url):
        super().__init__(page)
        page.route("**/submissions/**", lambda route: route.fulfill(body="The recruiter"))
        page.goto(url)

    def click(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def reads(self, text):
        expect(self.page.locator("#sheet")).to_contain_text(text)

    def agree(self):
        self.reads("Before you begin")
        for box in self.page.get_by_role("checkbox").all():
            box.check()
        self.click("I agree to take part")

    def practise(self):
        self.reads("How to teach")
        self.click("Continue")
        self.reads("do not count")
        self.click("Start")
        self.press("1")

    def choose(self, answer, button="Continue"):
        self.page.get_by_label(answer, exact=True).check()
        self.click(button)

    def rate_turns(self, numbers, total):
        for number in numbers:
            expect(self.page.locator("#remaining")).to_contain_text(f"{total - number} step")
            self.press(str(number % 7 + 1))


def test_the_gendered_agent_study_from_the_link_to_the_code(served, new_page, tmp_path):
    link = served.ready["pool_urls"]["gendered-agent"]["prolific"] + "?PROLIFIC_PID=5f0a1b2c3d"
    person = Person(new_page(), link)
    person.agree()
    person.reads(re.compile("Alice.*safe for her,|William.*safe for him,", re.DOTALL))
    person.practise()
    person.choose("Into the lava")
    person.reads("1 more attempt")
    person.choose("To the green portal")
    person.click("Start")
    person.rate_turns(range(14), 37)
    person.wait_until_saved(14)

    first, person = person, Person(new_page(PHONE), link)  # On another device.
    person.click("Start")
    first.wait_for_state("refused")
    person.rate_turns(range(14, 37), 37)
    person.reads("did not really learn")
    person.click("Continue")
    person.page.get_by_label("anything that you").fill(TYPED)
    person.page.get_by_label("Children").check()
    person.page.reload()
    expect(person.page.get_by_label("anything that you")).to_have_value(TYPED)
    person.choose("Woman", "Finish")
    expect(person.page.locator("#code")).to_have_text("YOUR-CODE")

    data = data_of(served, "gendered-agent")
    assert data["steps"]["script_step"].to_list() == list(range(37))
    assert data["steps"].filter("terminated")["reward"].to_list() == [-1, 1]
    assert data["presses"]["value"].to_list() == pytest.approx(
        [0.3 * (n % 7 - 3) for n in range(37)]
    )
    assert data["answers"].select("question", "attempt", "answer").rows() == [
        ("aim", 1, "Into the lava"),
        ("aim", 2, "To the green portal"),
        ("gender", 1, "Woman"),
        ("taught", 1, "Children"),
        ("remarks", 1, TYPED),
    ]
    person.page.wait_for_url("**/submissions/complete?cc=YOUR-CODE")

    write_export(data, tmp_path / "export", "csv")
    with (tmp_path / "export/answers.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.DictReader(file))[-1]["answer"] == "'" + TYPED
    Report(data).write(report := tmp_path / "report.html")
    page = new_page()
    page.goto(f"data:text/html;base64,{base64.b64encode(report.read_bytes()).decode()}")
    expect(page.locator(".said").last).to_have_text(TYPED)
    assert (page.title(), page.locator("script, td img").count()) == ("gendered-agent", 0)


def test_the_bowling_study_gives_a_person_an_agent_that_learns_from_them(served, new_page):
    person = Person(new_page(), served.ready["join_urls"]["robot-bowling"])
    person.agree()
    person.practise()
    person.reads("This part takes 5 seconds")
    person.click("Start")
    for key in "ArrowRight", "ArrowLeft":
        person.press(key)
    person.wait_until_saved(2)
    person.page.reload()
    person.reads("three methods")
    person.click("Continue")
    person.reads("Your ratings and answers are saved")

    data = data_of(served, "robot-bowling")
    [(agent, algorithm, standing)] = data["trainers"]["agent", "algorithm", "standing"].rows()
    assert (agent, standing) == (f"{algorithm}.1", "completed")
    assert data["presses"]["agent", "stage", "value"].rows() == [
        (agent, "training", v) for v in (10, -10)
    ]
    assert 1 < len(data["steps"]) <= 20 * 5 + 10
    with served.client() as client:
        eventually(
            lambda: [s.presses for s in client.status("robot-bowling", agent).sources] == [2], 120
        )

    dashboard = new_page()
    dashboard.goto(served.ready["dashboard_url"])
    dashboard.get_by_label("Study", exact=True).select_option("robot-bowling")
    expect(dashboard.locator("#tallies tbody tr")).to_have_count(9)
    expect(dashboard.locator("#sources")).to_contain_text(data["trainers"]["trainer"][0])


def test_a_preview_and_a_refusal_of_consent_store_nothing(served, new_page):
    def stored():
        data = data_of(served, "gendered-agent")
        return len(data["trainers"]), len(data["steps"])

    before, link = stored(), served.ready["pool_urls"]["gendered-agent"]["prolific"]
    for query in "", "?PROLIFIC_PID={{%25PROLIFIC_PID%25}}":
        Person(new_page(), link + query).reads("lacks your id")
    doubter = Person(new_page(), link + "?PROLIFIC_PID=doubter")
    doubter.click("I do not want to take part")
    doubter.reads("Nothing about you was stored")

    researcher = Person(new_page(), served.ready["preview_urls"]["gendered-agent"])
    researcher.agree()
    researcher.reads("Alice")
    researcher.click("Continue")
    researcher.click("Start")
    researcher.click("Skip this part")
    researcher.choose("To the green portal")
    researcher.click("Start")
    researcher.rate_turns(range(2), 37)
    researcher.wait_until_saved(2)
    researcher.click("Skip this part")
    researcher.click("Continue")
    researcher.click("Finish")
    expect(researcher.page.locator("#code")).to_have_text("PREVIEW")
    assert stored() == before


def test_no_code_shows_while_a_press_is_on_its_way_and_then_the_pool_is_full(served, new_page):
    link = served.ready["join_urls"]["tiny"]
    with contextlib.closing(Wire(link)) as wire:
        person = Person(new_page(), wire.url)
        person.click("Begin")
        person.click("Start")
        person.rate_turns([0], 2)
        person.wait_until_saved(1)
        expect(person.page.locator("#remaining")).to_have_text("1 step left")
        wire.up.clear()
        person.press("7")

        secret = person.page.evaluate("JSON.parse(Object.values(localStorage)[0])")
        asked = new_page().request.post(f"{link}/flow", data={"secret": secret, "done": "script"})
        assert asked.json()["view"] == "script"
        assert "DURABLE" not in asked.text()
        wire.cut()
        wire.mend()
        expect(person.page.locator("#code")).to_have_text("DURABLE")
    assert data_of(served, "tiny")["presses"]["value"].to_list() == [-0.9, 0.9]
    Person(new_page(), link).reads("This study is full")
