"""Real services and real Redis servers for tests, on loopback."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
import urllib.parse
import urllib.request
from pathlib import Path

import pytest
import redis
from prometheus_client.parser import text_string_to_metric_families
from redis.backoff import NoBackoff
from redis.retry import Retry

from basiltamer.deployment import free_ports
from basiltamer.store.opening import open_store
from basiltamer.study import stream_of
from basiltamer_client import Client, Unreachable
from basiltamer_proto.v1.stored_pb2 import LoggedSegment

BASIL = str(Path(sys.executable).with_name("basil"))
DURABLE = ("--appendonly", "yes", "--appendfsync", "always")


def eventually(condition, seconds=30):
    """The first true value of a function that is called again and again."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.05)
    return value


def patiently(work, seconds=90):
    """What a function returns once the store that it uses is not unreachable."""

    def attempt():
        with contextlib.suppress(Unreachable):
            return [work()]

    return eventually(attempt, seconds)[0]


def basil(*arguments, **options):
    return subprocess.run([BASIL, *map(str, arguments)], capture_output=True, text=True, **options)


def basil_json(*arguments, **options):
    done = basil(*arguments, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def program(name):
    """Where `make programs` or the system has it. Without it the test is skipped, except in CI."""
    found = shutil.which(name, path=Path(sys.executable).parent) or shutil.which(name)
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return found


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


class RedisServer:
    """Enter it again to restart it on the same port and files.

    `guard` is a password, a certificate's file and its key's: it then demands that and TLS.
    """

    def __init__(self, folder, settings=DURABLE, guard=None):
        [self.port] = free_ports("127.0.0.1", 1)
        self.url_parts, listening = ("redis", "", f"127.0.0.1:{self.port}", ""), f"port {self.port}"
        if guard:
            password, certificate, key = guard
            user = f":{urllib.parse.quote(password, safe='')}@"
            self.url_parts = "rediss", user, self.url_parts[2], f"?ssl_ca_certs={certificate}"
            listening = f"""port 0, tls-port {self.port}, tls-cert-file {certificate},
                tls-key-file {key}, tls-ca-cert-file {certificate}, tls-auth-clients no,
                tls-replication yes, tls-cluster yes, requirepass {password},
                masterauth {password}"""
        self.url = "{}://{}{}{}".format(*self.url_parts)
        self.folder = Path(folder)
        self.folder.mkdir(exist_ok=True)
        self.command = ["redis-server", "--bind", "127.0.0.1", "--dir", str(folder), "--save", ""]
        self.command += [
            word for one in listening.split(",") for word in f"--{one.strip()}".split()
        ]
        self.command += map(str, settings)
        self._client = self.client()

    def __enter__(self):
        self.process = subprocess.Popen(self.command, stdout=subprocess.DEVNULL)
        eventually(self._answers)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self._client.close()

    def client(self):
        retry = Retry(NoBackoff(), 3)  # A Sentinel drops the clients of a server that it changes.
        return redis.Redis.from_url(self.url, protocol=2, decode_responses=True, retry=retry)

    def ask(self, *command):
        return self._client.execute_command(*command)

    def _answers(self):
        assert self.process.poll() is None, "Redis did not start"
        with contextlib.suppress(redis.RedisError):
            return self.ask("PING")


class Served:
    """`basil serve` on study files given as text. Enter it again to restart on the same ports."""

    def __init__(self, folder, *studies, store=None, options=()):
        self.folder, self.store = Path(folder), store or str(Path(folder, "store"))
        self.files = [self.folder / f"study-{n}.toml" for n in range(len(studies))]
        for file, text in zip(self.files, studies, strict=True):
            file.write_text(text)
        self.options, self.port, self.web_port = options, 0, 0
        self.launcher, self.log = (), None

    def __enter__(self):
        return self.launch().wait_until_ready()

    def launch(self):
        command = [
            *self.launcher,
            BASIL,
            "serve",
            *self.files,
            "--store",
            self.store,
            "--port",
            str(self.port),
        ]
        if self.web_port is not None:
            command += ["--web-port", str(self.web_port)]
        paths = str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")
        self.process = subprocess.Popen(
            [*command, "--json", *self.options],
            stdout=subprocess.PIPE,
            stderr=self.log,
            cwd=self.folder,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))},
        )
        return self

    def wait_until_ready(self):
        line = self.process.stdout.readline()
        assert line, "the service did not start"
        self.ready = json.loads(line)
        self.address = self.ready["address"]
        self.port = int(self.address.rpartition(":")[2]) if self.address else 0
        self.web_port = urllib.parse.urlsplit(self.ready.get("join_url", "")).port or 0
        self.token = Path(self.ready["admin_token_file"]).read_text()
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(20)
        self.process.stdout.close()

    @property
    def flags(self):
        """What points a command at this service."""
        return "--address", self.address, "--token-file", self.ready["admin_token_file"]

    def client(self, token=None, **options):
        return Client(self.address, self.token if token is None else token, **options)

    def logged(self, study, circumstance="default"):
        """Every segment of a circumstance, straight from the store."""
        with contextlib.closing(open_store(self.store)) as store:
            entries = store.read(study, {stream_of(circumstance): 0}, 10**9)
        return [LoggedSegment.FromString(entry.payload) for entry in entries]

    def presses(self, study, circumstance="default"):
        return [v for entry in self.logged(study, circumstance) for v in entry.segment.press_values]

    def metrics(self, role):
        with urllib.request.urlopen(self.ready["metrics"][role]) as reply:
            families = text_string_to_metric_families(reply.read().decode())
        return [sample for family in families for sample in family.samples]

    def metric(self, role, name, **labels):
        """The sum of its samples with these labels."""
        named = (one for one in self.metrics(role) if one.name == name)
        return sum(one.value for one in named if labels.items() <= one.labels.items())
