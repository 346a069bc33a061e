"""Runs the recipes of docs/tls.md, with loopback in place of their hosts."""

import contextlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import Error

from basiltamer.deployment import free_ports
from basiltamer_client import Client, Unreachable
from tests.harness import Served, basil, eventually
from tests.web.browsers import PHONE, Trainer
from tests.web.stored import presses_of

RECIPES = (Path(__file__).parents[2] / "docs" / "tls.md").read_text()
CADDYFILE, PUBLIC, LAB = re.findall(r"```\w+\n(.*?)```", RECIPES, re.DOTALL)
CADDY = shutil.which("caddy") or shutil.which("caddy", path=Path(sys.executable).parent)
STUDY = 'name = "s"\ntask = { features = 1, actions = 2 }'
ROLES = "--role", "api", "--role", "web"
LOCAL_CADDY = """{
	admin off
	local_certs
	skip_install_trust
	auto_https disable_redirects
	default_bind 127.0.0.1
}
"""


def commands(recipe, replacements):
    for theirs, ours in {"\\\n": "", **replacements}.items():
        recipe = recipe.replace(theirs, str(ours))
    return [shlex.split(line) for line in recipe.splitlines()]


def rate(served, page, run):
    trainer = Trainer(page).join(run.join_url)
    assert run.join_url.startswith("https://")
    assert run.wait_for_viewers(timeout=60)
    run.act([1.0])
    trainer.press("9")
    trainer.wait_until_saved(1)
    page.reload()
    trainer.press("1")
    trainer.wait_until_saved(2)
    assert presses_of(served, "s", trainer.name) == [1, -1]


def test_phones_on_a_lab_network(tmp_path, new_page):
    openssl, serve = commands(LAB, {"192.168.1.20": "127.0.0.1"})
    subprocess.run(openssl, cwd=tmp_path, check=True, capture_output=True)
    with Served(tmp_path, STUDY, options=(*serve[3:], *ROLES)) as served:
        page = new_page(PHONE)
        with pytest.raises(Error, match="ERR_CERT_AUTHORITY_INVALID"):
            page.goto(served.ready["join_url"])
        page.get_by_role("button", name="Advanced").click()
        page.get_by_role("link", name="Proceed").click()
        page.wait_for_selector("#welcome")
        with served.client(tls=tmp_path / "lab.pem") as client:
            rate(served, page, client.share("s"))
        with served.client(tls=False, timeout=0.5) as client, pytest.raises(Unreachable):
            client.studies()


@pytest.mark.skipif(not CADDY, reason="Caddy is not installed")
def test_a_public_host_with_two_web_roles_behind_caddy(tmp_path, new_page):
    front, api, first, second = free_ports("127.0.0.1", 4)
    ours = {"teach.example.org": f"localhost:{front}", "7450": api, "7451": first, "7452": second}
    pattern = re.compile("|".join(map(re.escape, ours)))
    caddyfile, public = (pattern.sub(lambda m: str(ours[m[0]]), t) for t in (CADDYFILE, PUBLIC))
    whole, extra, caddy = commands(public, {})
    (tmp_path / "Caddyfile").write_text(LOCAL_CADDY + caddyfile)
    home = dict.fromkeys(["HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"], str(tmp_path))
    with contextlib.ExitStack() as stack:
        for options in (*whole[3:], *ROLES, "--web-port", str(first)), extra[3:]:
            served = Served(tmp_path, STUDY, options=options)
            served.port = api
            stack.enter_context(served)
        proxy = subprocess.Popen([CADDY, *caddy[1:]], cwd=tmp_path, env=os.environ | home)
        stack.callback(proxy.wait)
        stack.callback(proxy.kill)
        eventually(lambda: list(tmp_path.glob("caddy/certificates/*/localhost/localhost.json")))
        root = tmp_path / "caddy/pki/authorities/local/root.crt"
        client = stack.enter_context(
            Client(f"localhost:{front}", served.token, tls=root, timeout=60)
        )
        run = client.share("s")
        for _ in range(2):
            rate(served, page := new_page(ignore_https_errors=True), run)
            page.close()


def test_a_key_that_is_not_the_certificates_is_named(tmp_path):
    (tmp_path / "s.toml").write_text(STUDY)
    done = basil("serve", "s.toml", "--tls-cert", "s.toml", "--tls-key", "s.toml", cwd=tmp_path)
    assert "must be a PEM certificate chain and its own key" in done.stderr
