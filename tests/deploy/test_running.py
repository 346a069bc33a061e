"""Compose's commands as plain processes: people teach through the proxy, and Prometheus watches."""

import asyncio
import contextlib
import json
import re
import ssl
import subprocess
import urllib.parse
import urllib.request
from pathlib import Path

import aiohttp
import pytest
import yaml

from basiltamer_client import Client
from basiltamer_client.web.visitor import beneath, sit
from tests.deploy.plain import DEPLOY, PASSWORD, PlainCompose
from tests.harness import eventually
from tests.web import environments

pytestmark = pytest.mark.xdist_group("deploy")
STUDIES = {
    "page.toml": environments.study("page"),
    "own.toml": 'name = "own"\ntask = { features = 2, actions = 2 }\n'
    'algorithm = "arl-sarsa-lambda"',
}


@pytest.fixture(scope="module")
def compose(tmp_path_factory):
    with PlainCompose(tmp_path_factory.mktemp("compose"), STUDIES) as plain:
        plain.ready = plain.up()
        eventually(lambda: list(plain.folder.glob("caddy/certificates/*/localhost/*.json")))
        yield plain


@pytest.fixture(scope="module")
def teach(compose):
    """Has a program and a page each press through the proxy, until the presses are confirmed."""
    address = f"localhost:{compose.ports['proxy']['8443']}"
    root = compose.folder / "caddy/pki/authorities/local/root.crt"
    url = compose.ready["web"]["join_url"].replace("localhost", address)
    token = Path(compose.ready["api"]["admin_token_file"]).read_text()

    async def on_a_page():
        connector = aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=root))
        async with aiohttp.ClientSession(connector=connector, raise_for_status=True) as session:
            enrolment = await (await session.post(beneath(url, "ticket"), json={"name": ""})).json()
            async with sit(session, url, enrolment) as page:
                for value in 1, -1, 1:
                    await page.until(lambda: page.step)
                    await page.press(value)
                await page.until(lambda: len(page.confirmed) == 3)

    with Client(address, token, tls=root, timeout=60) as client:

        def teach():
            with client.lesson("own", "t") as lesson:
                lesson.act([1.0, 0.0])
                lesson.press(1)
                lesson.reward(1)
                lesson.end_episode()
            asyncio.run(on_a_page())
            return client

        yield teach


def queries():
    """The dashboard's, whole. Of the alerts, which should find nothing, each metric."""
    dashboard = json.loads((DEPLOY / "grafana/dashboard.json").read_text())
    for target in (one for panel in dashboard["panels"] for one in panel.get("targets", [])):
        yield target["expr"].replace("$study", ".*").replace("$__rate_interval", "1m")
    variables = " ".join(one["query"] for one in dashboard["templating"]["list"])
    [group] = yaml.safe_load((DEPLOY / "prometheus/alerts.yml").read_text())["groups"]
    for text in variables, *(rule["expr"] for rule in group["rules"]):
        yield from re.findall(r"basil_\w+(?:\{.*?\})?", text)


def test_the_roles_work_together_behind_the_proxy_and_show_no_password(compose, teach):
    client = teach()
    for study, presses in ("own", 1), ("page", 3):
        client.wait_until_learned(study)
        assert sum(one.presses for one in client.status(study).sources) >= presses
    pids = ",".join(str(process.pid) for process in compose.processes.values())
    listed = subprocess.check_output(["ps", "-ww", "-o", "args=", "-p", pids], text=True)
    assert (len(listed.splitlines()), PASSWORD in listed) == (8, False)


def test_every_query_of_the_dashboard_and_the_alerts_finds_its_metrics(compose, teach):
    def ask(path, **parameters):
        front = f"http://127.0.0.1:{compose.ports['prometheus']['9090']}/api/v1"
        with urllib.request.urlopen(f"{front}/{path}?{urllib.parse.urlencode(parameters)}") as got:
            return json.load(got)["data"]

    def are_all_found():
        teach()
        for query in list(unfound):
            if any(one["value"][1] != "NaN" for one in ask("query", query=query)["result"]):
                unfound.remove(query)
        return not unfound

    unfound = set(queries())
    with contextlib.suppress(AssertionError):
        eventually(are_all_found, 90)
    assert not unfound
    [group] = ask("rules")["groups"]
    assert {rule["health"] for rule in group["rules"]} == {"ok"}
