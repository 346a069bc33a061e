import asyncio
import contextlib
import json
from collections import Counter

import aiohttp
import jwt
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from basiltamer_client.web.page import Page
from basiltamer_client.web.roster import Roster
from basiltamer_client.web.tickets import Ticket
from basiltamer_client.web.visitor import beneath
from basiltamer_proto.v1.learner_pb2 import Activity, Status
from tests.harness import Served, basil
from tests.web.environments import study
from tests.web.stored import presses_of
from tests.web.visitor import visit

pytestmark = pytest.mark.xdist_group("guards")
OWN = 'name = "own"\ntask = { features = 1, actions = 2 }\n'


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    crossed = (
        OWN.replace("own", "three") + "[circumstances.a]\n[circumstances.b]\n[circumstances.c]"
    )
    studies = study("s"), OWN, crossed
    roles = "--role", "api", "--role", "web"
    with Served(tmp_path_factory.mktemp("guards"), *studies, options=roles) as service:
        yield service


def in_session(scenario):
    async def run():
        async with aiohttp.ClientSession() as session:
            return await scenario(session)

    return asyncio.run(run())


def test_a_stranger_without_the_link_gets_nowhere(served):
    link, other, _ = served.ready["join_urls"].values()
    front, _, key = link.rpartition("/")
    wrong = [f"{front}/{'a' * len(key)}", f"{front}/é", f"{front}/{other.rpartition('/')[2]}"]
    wrong += [f"{link}?run=other", link.replace("/s/", "/nothing/"), link.split("/join")[0]]

    async def scenario(session):
        for url in wrong:
            replies = [await session.get(url), await session.get(beneath(url, "socket"))]
            replies.append(await session.post(beneath(url, "ticket"), json={}))
            assert [reply.status for reply in replies] == [404] * 3, url
        with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
            await session.ws_connect(beneath(link, "socket"), origin="https://example.org")
        theirs = await (await session.post(beneath(other, "ticket"), json={"name": ""})).json()
        for ticket in "", Ticket("s", "default", "ann").sign(b"x" * 32), theirs["ticket"]:
            async with session.ws_connect(beneath(link, "socket")) as socket:
                await socket.send_json({"ticket": ticket})
                assert (await socket.receive_json())["reason"] == "ticket"

    in_session(scenario)


def test_arrivals_are_spread_over_the_circumstances_and_keep_theirs(served):
    async def scenario(session):
        url = beneath(served.ready["join_urls"]["three"], "ticket")

        async def enrol(**fields):
            return await (await session.post(url, json=fields)).json()

        firsts = [await enrol(name="ann") for _ in range(6)]
        assert [await enrol(ticket=first["ticket"], name="bob") for first in firsts] == firsts
        return firsts

    enrolments = in_session(scenario)
    claims = [jwt.decode(one["ticket"], options={"verify_signature": False}) for one in enrolments]
    assert Counter(claim["circumstance"] for claim in claims) == {"a": 2, "b": 2, "c": 2}
    assert len({one["trainer"] for one in enrolments}) == 6


def test_a_press_sent_twice_counts_once_and_a_bad_one_not_at_all(served):
    async def scenario():
        async with visit(served.ready["join_url"]) as visitor:
            await visitor.steps(2)
            press = await visitor.press(0.5, after=1e300)
            await visitor.socket.send_json(press)
            for bad in {"value": 1.5}, {"frame": 10**9}, {"frame": 1}, {"seat": "another"}:
                await visitor.press(**{"value": 0.1} | bad)
            await visitor.press(-0.5)
            await visitor.until(lambda: len(visitor.confirmed) == 2)
            assert len(visitor.lost) == 4
            return visitor.name

    assert presses_of(served, "s", asyncio.run(scenario())) == [0.5, -0.5]


@pytest.mark.parametrize(
    ("texts", "reason"),
    [
        (["{"], "message"),
        (['{"type": "mute", "trainer": "ann", "on": true}'], "message"),
        (['{"type":"press","id":"a","seat":"","frame":1,"after":0,"value":NaN}'], "message"),
        (['{"type": "seen", "frame": 1}'] * 1500, "rate"),
        (["x" * 5000], ""),
    ],
)
def test_a_page_that_misbehaves_is_closed_alone(served, texts, reason):
    async def scenario(url):
        async with visit(url) as rude, visit(url) as polite:
            rude.reports = False
            for text in texts:
                await rude.socket.send_str(text)
            await rude.until(lambda: rude.state == "closed")
            assert rude.refusal == reason
            await polite.steps(2)

    asyncio.run(scenario(served.ready["join_url"]))


ODD = st.sampled_from(
    [0, -1, 1, 3, 0.5, 1e308, 10**30, -(10**30), True, None, "", "\0", "\ud800", [], {}]
)
FIELDS = st.sampled_from(["type", "id", "seat", "frame", "after", "value", "on", "ticket"])
KINDS = [{"type": "seen", "frame": 1}, {"type": "skip", "frame": 1}, {"type": "watch", "on": True}]


def test_no_message_from_a_page_breaks_its_lesson_or_anothers(served):
    """It is taken, or it is refused by name. Either way the seat and the server go on."""
    url = served.ready["join_url"]

    async def send(tickets, kind, changes, noise):
        async with visit(url, *tickets[:1]) as page:
            tickets.append(page.ticket)
            await page.until(lambda: page.step)
            text = json.dumps((kind or page.draft(0.5)) | changes)
            await page.socket.send_bytes(
                text.encode()[: noise[0]] + noise[1]
            ) if noise else await page.socket.send_str(text)
            with contextlib.suppress(ConnectionError):
                await page.socket.send_json({"type": "watch", "on": True})
                probe = await page.press(0.25)
                await page.until(
                    lambda: probe["id"] in page.confirmed | page.lost or page.state == "closed"
                )
            await page.until(lambda: page.refusal or page.state != "closed", 5)
            assert page.refusal in ("", "message")
            return page.seat

    tickets, seats = [], set()

    @settings(max_examples=100)
    @given(
        st.sampled_from([None, *KINDS]),
        st.dictionaries(FIELDS, ODD, max_size=1)
        | st.dictionaries(st.just("frame"), ODD, min_size=1),
        st.none() | st.none() | st.tuples(st.integers(0, 90), st.binary(max_size=8)),
    )
    def fuzz(kind, changes, noise):
        seats.add(asyncio.run(send(tickets, kind, changes, noise)))

    fuzz()
    assert len(seats) == 1


def test_one_address_may_enrol_only_so_many_and_others_still_can(served):
    async def scenario(session):
        async def enrol(address, **fields):
            url, proxied = beneath(served.ready["join_urls"]["own"], "ticket"), f"forged, {address}"
            reply = await session.post(
                url, json=fields | {"name": ""}, headers={"X-Forwarded-For": proxied}
            )
            return await reply.json() if reply.ok else reply.status

        first, count = await enrol("one"), 1
        while await enrol("one") != 429:
            assert (count := count + 1) < 2000
        assert count >= 1000
        assert await enrol("one", ticket=first["ticket"]) == first
        assert (await enrol("another"))["trainer"]

    in_session(scenario)


def test_revoking_a_trainer_ends_their_page_for_good(served):
    async def scenario(url):
        async with visit(url) as rude, visit(url) as polite:
            await rude.steps(1)
            with served.client() as admin:
                admin.revoke("s", rude.name)
            await rude.until(lambda: rude.refusal)
            await polite.steps(2)
        async with visit(url, rude.ticket) as again:
            await again.until(lambda: again.refusal)

    asyncio.run(scenario(served.ready["join_url"]))


@pytest.mark.parametrize(
    ("text", "options", "complaint"),
    [
        ('[circumstances.a]\npicture = "cat"', (), "unknown picture 'cat': give one of dog, man"),
        ('[circumstances.a]\npicture = "cat.png"', (), "there is no picture at"),
        ("scale = [0, 1]\n[page]\nbuttons = { No = -1, Yes = 1 }", (), "'No' is off the scale"),
        ("[page]\nstep_second = 1", (), "did you mean step_seconds?"),
        ("", ("--public-url", "example.org"), "--public-url is like"),
    ],
)
def test_bad_settings_name_their_cause(tmp_path, text, options, complaint):
    (tmp_path / "s.toml").write_text(OWN + text)
    alone = "--role", "web", "--web-port", 0
    done = basil("serve", "s.toml", *alone, *options, cwd=tmp_path, timeout=60)
    assert complaint in done.stderr
    assert "Traceback" not in done.stderr


def test_the_page_has_a_scale_even_where_the_study_has_none():
    assert Page().scale(-1e15, 1e15) == (-1, 1)
    assert Page(buttons={"No": -2, "Yes": 5}).scale(-1e15, 1e15) == (-5, 5)
    assert Page().scale(3, 1e15) == (3, 4)
    assert [value for _, value in Page().labelled_values(0, 10)] == [0.5, 2, 3.5, 5, 6.5, 8, 9.5]


def test_the_roster_tells_active_idle_lagging_and_gone_apart():
    def activity(name, step, press, version):
        return Activity(
            trainer=name, last_step_at=step, last_press_at=press, policy_version=version
        )

    roster = Roster()
    roster.states(Status(policy_version=7), {}, now=900)
    sources = [activity("active", 999, 990, 7), activity("idle", 999, 900, 8)]
    sources += [activity("lagging", 999, 999, 6), activity("gone", 900, 900, 7)]
    states = roster.states(
        Status(policy_version=8, sources=sources), {("queued", ""): "queued"}, 1000
    )
    assert {trainer for trainer, _ in states} == {"active", "idle", "lagging", "gone", "queued"}
    assert all(trainer == state for (trainer, _), state in states.items())
