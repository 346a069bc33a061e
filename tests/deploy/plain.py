"""Runs the commands of the Compose file as plain processes, each on loopback ports of its own."""

import contextlib
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import yaml

from tests.harness import eventually, program

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
ROLES = ["api", "web", "learner", "estimator", "evaluator"]
PASSWORD = "open-sesame"
_PORTS = ["6379", "7450", "7451", "8080", "8443", "9090", "9100"]
# Written so, loopback does not pass for loopback, and the web role must be told to use no TLS.
_HOSTS = {"api": "[::ffff:127.0.0.1]", "redis": "127.0.0.1"}


def compose_services(**variables):
    """As Compose itself reads them."""
    given = {"REDIS_PASSWORD": PASSWORD, "GRAFANA_PASSWORD": "x"} | variables
    command = program("docker-compose"), "--env-file", os.devnull, "config", "--format", "json"
    return json.loads(subprocess.check_output(command, cwd=DEPLOY, env=given))["services"]


def command_of(service):
    return service["entrypoint"] + (service["command"] or [])


class PlainCompose(contextlib.ExitStack):
    """All but Grafana. `studies` are files' texts by their names."""

    def __init__(self, folder, studies):
        super().__init__()
        self.folder, self.processes = folder, {}
        self._services = compose_services(BASIL_DOMAIN="localhost", BASIL_STUDIES=" ".join(studies))
        # Below those that the system hands out, which other tests may take before a role binds.
        spare = iter(range(20_000 + os.getpid() % 100 * 100, 32_000))
        self.ports = {name: {p: str(next(spare)) for p in _PORTS} for name in self._services}
        shutil.copytree(DEPLOY, folder, dirs_exist_ok=True)
        for name, text in studies.items():
            (folder / "studies" / name).write_text(text)

    def up(self):
        """Returns what each role announced."""
        port = self.ports["redis"]["6379"]
        self._start("redis", "--bind", "127.0.0.1", "--port", port)
        check = self._services["redis"]["healthcheck"]["test"][1].replace("-cli", f"-cli -p {port}")
        options = {"shell": True, "env": self._environment("redis"), "capture_output": True}
        eventually(lambda: subprocess.run(check, **options).returncode == 0)
        self._localise_proxy()
        self._localise_prometheus()
        for name in "proxy", "prometheus":
            self._start(name)
        for role in ROLES:
            self._start(role, "--json", stdout=subprocess.PIPE)
        return {role: json.loads(self.processes[role].stdout.readline()) for role in ROLES}

    def _start(self, name, *more, stdout=subprocess.DEVNULL):
        (home := self.folder / "homes" / name).mkdir(parents=True)
        volumes = self._services[name].get("volumes", [])
        paths = {"/tmp": home} | {
            one["target"]: one["source"].replace(str(DEPLOY), str(self.folder))
            if one["type"] == "bind"
            else home
            for one in volumes
        }
        mounted = re.compile("^" + "|^".join(map(re.escape, paths)))
        first, *rest = (
            mounted.sub(lambda m: str(paths[m[0]]), self._localised(name, word))
            for word in command_of(self._services[name])
        )
        process = subprocess.Popen(
            [program(first), *rest, *more],
            cwd=paths.get("/studies", home),
            env=self._environment(name),
            stdout=stdout,
        )
        self.processes[name] = self.enter_context(process)
        self.callback(process.terminate)

    def _environment(self, name):
        inherited = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
        inherited["PYTHONPATH"] = os.pathsep.join([str(ROOT), inherited.get("PYTHONPATH", "")])
        homes = dict.fromkeys(["XDG_DATA_HOME", "XDG_CONFIG_HOME"], str(self.folder))
        given = self._services[name].get("environment", {})
        return inherited | homes | {k: self._localised(name, v) for k, v in given.items()}

    def _localised(self, name, text):
        """Another service's address, or one of this service's own ports."""

        def local(match):
            owner, port = match[1], match[2]
            return f"{_HOSTS[owner]}:{self.ports[owner][port]}" if owner else self.ports[name][port]

        ports = rf"(?:\b(api|redis):)?\b({'|'.join(_PORTS)})\b"
        return re.sub(ports, local, text).replace("0.0.0.0", "127.0.0.1")

    def _localise_proxy(self):
        text = (file := self.folder / "Caddyfile").read_text()
        text = text.replace("{$BASIL_APIS:api} 7450", f"127.0.0.1 {self.ports['api']['7450']}")
        text = text.replace("web 7451", f"127.0.0.1 {self.ports['web']['7451']}")
        local = "{\n\tlocal_certs\n\tskip_install_trust\n\tdefault_bind 127.0.0.1"
        file.write_text(self._localised("proxy", text).replace("{", local, 1))

    def _localise_prometheus(self):
        settings = yaml.safe_load((file := self.folder / "prometheus/prometheus.yml").read_text())
        settings["global"] = dict.fromkeys(settings["global"], "1s")
        [job] = settings["scrape_configs"]
        [found] = job.pop("dns_sd_configs")
        targets = [f"127.0.0.1:{self.ports[name][str(found['port'])]}" for name in found["names"]]
        job["static_configs"] = [{"targets": targets}]
        file.write_text(yaml.safe_dump(settings))
