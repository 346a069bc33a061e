"""Several real Redis servers on loopback: a Sentinel group, or a cluster of three primaries."""

import contextlib
import subprocess
import time

import redis
from redis.crc import key_slot

from basiltamer.deployment import free_ports
from tests.harness import DURABLE, RedisServer, eventually

# Compression would hide from a search what a snapshot keeps.
SETTINGS = (*DURABLE, "--repl-diskless-sync-delay", 0, "--rdbcompression", "no")
_SLOTS = [(0, 5460), (5461, 10922), (10923, 16383)]


def make_certificate(folder):
    """For 127.0.0.1. Returns its file and its key's."""
    files = folder / "certificate.pem", folder / "key.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    command += " -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    output = "-out", files[0], "-keyout", files[1]
    subprocess.run([*command.split(), *output], check=True, capture_output=True)
    return files


class _Group(contextlib.ExitStack):
    """With a password, every server and Sentinel demands it, and TLS too.

    A primary that is silent for `down_milliseconds` is failed over.
    """

    def __init__(self, folder, password="", down_milliseconds=60_000):
        super().__init__()
        self.folder, self.servers, self._down_milliseconds = folder, [], down_milliseconds
        self._guard = (password, *make_certificate(folder)) if password else None

    def __enter__(self):
        with contextlib.ExitStack() as undo:
            undo.push(self)
            self._build()
            undo.pop_all()
        return self

    def roles(self):
        """Each running server with what ROLE says."""
        return [(one, one.ask("ROLE")) for one in self.servers if one.process.poll() is None]

    def replicas_of(self, primary):
        return [one for one, role in self.roles() if role[:3:2] == ["slave", primary.port]]

    def stall_replication(self, primary):
        """Its replicas get nothing more, while all stay up."""
        primary.ask("ACL", "SETUSER", "default", "-psync", "-sync")
        primary.ask("CLIENT", "KILL", "TYPE", "replica")

    def empty(self):
        for server, role in self.roles():
            if role[0] == "master":
                server.ask("FLUSHALL")

    def _start(self, *settings):
        server = RedisServer(
            self.folder / f"redis-{len(self.servers)}", SETTINGS + settings, self._guard
        )
        self.servers.append(self.enter_context(server))
        return server

    def _url(self, servers, kind="", path=""):
        scheme, user, _, query = servers[0].url_parts
        return (
            f"{scheme}{kind}://{user}{','.join(one.url_parts[2] for one in servers)}{path}{query}"
        )


class Sentinels(_Group):
    """A primary, two replicas and three Sentinels."""

    def primary_of(self, study):
        port = self.sentinels[0].ask("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "basil")[1]
        return next(one for one in self.servers if one.port == int(port))

    def hand_over(self, study):
        """A failover on request, during which the old primary stays up."""

        def has_moved():
            """Asks again and again, as a Sentinel may give up a failover that it has begun."""
            if self.primary_of(study) is not before:
                return True
            with contextlib.suppress(redis.ResponseError):  # Under way, or no replica is ready.
                self.sentinels[0].ask("SENTINEL", "FAILOVER", "basil")

        before = self.primary_of(study)
        eventually(has_moved, 60)
        eventually(lambda: before in self.replicas_of(self.primary_of(study)), 90)

    def _build(self):
        primary = self._start()
        for _ in range(2):
            self._start("--replicaof", "127.0.0.1", primary.port)
        eventually(lambda: len(primary.ask("ROLE")[2]) == 2)
        self.sentinels = [self._watch(primary, self.folder / f"sentinel-{n}") for n in range(3)]
        for one in self.sentinels:
            eventually(lambda one=one: "slaves=2,sentinels=3" in self._view(one))
        self.url = self._url(self.sentinels, "+sentinel", "/basil")

    def _watch(self, primary, folder):
        sentinel = RedisServer(folder, ("--sentinel",), self._guard)
        lines = [
            f"monitor basil 127.0.0.1 {primary.port} 2",
            f"down-after-milliseconds basil {self._down_milliseconds}",
            "failover-timeout basil 4000",
            "parallel-syncs basil 2",
            *([f"auth-pass basil {self._guard[0]}"] if self._guard else []),
        ]
        (folder / "sentinel.conf").write_text("".join(f"sentinel {line}\n" for line in lines))
        sentinel.command.insert(1, str(folder / "sentinel.conf"))
        self.enter_context(sentinel)
        sentinel.ask("SENTINEL", "DEBUG", "INFO-PERIOD", 500, "PUBLISH-PERIOD", 300)
        return sentinel

    def _view(self, sentinel):
        return "slaves={slaves},sentinels={sentinels}".format(**sentinel.ask("INFO")["master0"])


class Cluster(_Group):
    """Three primaries, each with a replica."""

    def primary_of(self, study):
        asked = next(one for one in self.servers if one.process.poll() is None)
        spans = asked.ask("CLUSTER", "SLOTS")
        [port] = [s[2][1] for s in spans if s[0] <= key_slot(study.encode()) <= s[1]]
        return next(one for one in self.servers if one.port == port)

    def hand_over(self, study):
        """Reshards its slot, a key at a time."""
        source, slot = self.primary_of(study), key_slot(study.encode())
        primaries = [one for one, role in self.roles() if role[0] == "master"]
        target = next(one for one in primaries if one is not source)
        target_id = target.ask("CLUSTER", "MYID")
        target.ask("CLUSTER", "SETSLOT", slot, "IMPORTING", source.ask("CLUSTER", "MYID"))
        source.ask("CLUSTER", "SETSLOT", slot, "MIGRATING", target_id)
        while keys := source.ask("CLUSTER", "GETKEYSINSLOT", slot, 1):
            source.ask("MIGRATE", "127.0.0.1", target.port, keys[0], 0, 30_000)
            time.sleep(0.1)
        for one in target, source:
            one.ask("CLUSTER", "SETSLOT", slot, "NODE", target_id)
        eventually(lambda: self.primary_of(study) is target)

    def _build(self):
        buses = free_ports("127.0.0.1", 6)
        for bus in buses:
            self._start(
                *("--cluster-enabled", "yes", "--cluster-port", bus),
                *("--cluster-node-timeout", self._down_milliseconds),
                *(
                    "--cluster-replica-validity-factor",
                    0,
                    "--cluster-allow-replica-migration",
                    "no",
                ),
            )
        primaries, replicas = self.servers[:3], self.servers[3:]
        for epoch, (primary, slots) in enumerate(zip(primaries, _SLOTS, strict=True), 1):
            primary.ask("CLUSTER", "ADDSLOTSRANGE", *slots)
            primary.ask("CLUSTER", "SET-CONFIG-EPOCH", epoch)
        for n, server in enumerate(self.servers):
            for other, bus in zip(self.servers[:n], buses, strict=False):
                server.ask("CLUSTER", "MEET", "127.0.0.1", other.port, bus)
        for primary, replica in zip(primaries, replicas, strict=True):
            eventually(lambda r=replica, p=primary: _follows(r, p.ask("CLUSTER", "MYID")))
        for server in self.servers:
            eventually(lambda server=server: self._knows_all(server))
        for primary in primaries:
            eventually(lambda primary=primary: primary.ask("ROLE")[2])
        self.url = self._url(primaries[:2])

    def _knows_all(self, server):
        replicas = server.ask("CLUSTER", "NODES").count("slave")
        return replicas == 3 and "state:ok" in server.ask("CLUSTER", "INFO")


def _follows(replica, primary_id):
    with contextlib.suppress(redis.ResponseError):
        return replica.ask("CLUSTER", "REPLICATE", primary_id)
