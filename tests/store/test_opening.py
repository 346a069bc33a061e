import stat
import traceback

import pytest

from basiltamer.deployment import free_ports
from basiltamer.store.opening import open_store
from basiltamer.store.port import Append
from basiltamer_client import BasilError, InvalidInput, Unreachable
from tests.harness import DURABLE, RedisServer, eventually
from tests.redises import SETTINGS, Cluster, make_certificate


@pytest.mark.parametrize(
    ("settings", "fix"),
    [
        ((), "--appendonly yes --appendfsync always"),
        ((*DURABLE, "--maxmemory-policy", "allkeys-lru"), "--maxmemory-policy noeviction"),
        ((*DURABLE, "--rename-command", "CONFIG", ""), "durable=yes"),
    ],
)
def test_a_redis_that_could_lose_presses_is_refused_with_the_fix(tmp_path, settings, fix):
    with RedisServer(tmp_path, settings) as server, pytest.raises(InvalidInput, match=fix):
        open_store(server.url)


def test_a_urls_options_do_not_change_replies(tmp_path):
    with RedisServer(tmp_path, (*DURABLE, "--rename-command", "CONFIG", "")) as server:
        store = open_store(f"{server.url}/1?protocol=3&decode_responses=True&durable=yes")
        store.append("s", [Append("a", "w", 1, b"\xff")])
        assert store.read("s", {"a": 0}, 1)[0].payload == b"\xff"


def test_a_replica_that_could_lose_presses_once_promoted_is_refused(tmp_path):
    with (
        RedisServer(tmp_path, SETTINGS) as primary,
        RedisServer(tmp_path / "r", ("--replicaof", "127.0.0.1", primary.port)) as replica,
    ):
        eventually(lambda: primary.ask("ROLE")[2])
        with pytest.raises(InvalidInput, match=f"{replica.port} could lose .* --appendonly yes"):
            open_store(primary.url)
        with pytest.raises(Unreachable, match="is a replica"):
            open_store(replica.url)


def test_writes_stop_while_a_running_redis_is_set_to_lose_them(tmp_path):
    def write():
        try:
            return str(store.append("s", [Append("a", "w", 1, b"")]))
        except Unreachable as error:
            return str(error)

    with RedisServer(tmp_path) as server:
        store = open_store(server.url)
        server.ask("CONFIG", "SET", "appendfsync", "everysec")
        eventually(lambda: "--appendfsync always" in write())
        server.ask("CONFIG", "SET", "appendfsync", "always")
        eventually(lambda: write() == "[1]")


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("redis://user:secret@{}", "invalid username-password"),
        ("redis://{}?password=secret", "without any password"),
        ("redis://:secret/secret@{}", "percent-encoded"),
        ("redis://:secret#secret@{}", "percent-encoded"),
        ("redis://user:secret", "HOST:PORT"),
        ("redis:/:secret@{}", "like redis://HOST:PORT"),
        ("http://:secret@{}", "like redis://HOST:PORT"),
        ("redis://:secret@{}/basil", "use redis\\+sentinel"),
        ("redis://{}?password=secret&secret=1", "unknown option"),
        ("redis://:secret@{}?ssl_ca_certs=x", "need rediss://"),
        ("redis://:secret@{}?replicas=all", "takes a count"),
        ("redis+sentinel://:secret@{}", "/NAME"),
        ("redis+sentinel://:secret@{}/basil?sentinel_password=", "is not a Sentinel"),
        ("redis://{0},{0}", "not part of a cluster"),
    ],
)
def test_a_wrong_url_gets_its_cause_and_never_its_password(tmp_path, monkeypatch, url, cause):
    monkeypatch.chdir(tmp_path)
    with RedisServer(tmp_path) as server, pytest.raises(BasilError, match=cause) as error:
        open_store(url.format(f"127.0.0.1:{server.port}"))
    assert "secret" not in "".join(traceback.format_exception(error.value, limit=0))


def test_tls_checks_the_server_and_the_password_may_come_from_the_environment(
    tmp_path, monkeypatch
):
    certificate, key = make_certificate(tmp_path)
    with RedisServer(tmp_path, guard=("a/b@c", certificate, key)) as server:
        url = f"rediss://127.0.0.1:{server.port}?ssl_ca_certs={certificate}"
        with pytest.raises(Unreachable, match="Authentication required"):
            open_store(url)
        monkeypatch.setenv("BASIL_STORE_PASSWORD", "a/b@c")
        assert open_store(url).names("s") == []
        for unproven in url.partition("?")[0], url.replace("127.0.0.1", "localhost"):
            with pytest.raises(Unreachable, match="certificate verify failed"):
                open_store(unproven)


def test_a_node_that_knows_no_cluster_is_passed_over(tmp_path):
    [bus] = free_ports("127.0.0.1", 1)
    settings = *DURABLE, "--cluster-enabled", "yes", "--cluster-port", bus
    with RedisServer(tmp_path / "stray", settings) as stray, Cluster(tmp_path) as cluster:
        with pytest.raises(Unreachable, match="its cluster is down"):
            open_store(stray.url)
        assert open_store(f"{stray.url},127.0.0.1:{cluster.servers[-1].port}").names("s") == []


def test_a_unix_socket(tmp_path):
    with RedisServer(tmp_path, (*DURABLE, "--unixsocket", "redis.sock")):
        assert open_store(f"unix://{tmp_path}/redis.sock?db=2").names("s") == []


def test_only_its_owner_can_read_an_embedded_store(tmp_path):
    open_store(str(tmp_path))
    assert {stat.S_IMODE(file.stat().st_mode) for file in tmp_path.iterdir()} == {0o600}


def test_a_damaged_file_is_named_and_left_alone(tmp_path):
    (tmp_path / "basil.sqlite").write_text("something else " * 20)
    with pytest.raises(InvalidInput, match="damaged"):
        open_store(str(tmp_path))
    assert (tmp_path / "basil.sqlite").read_text() == "something else " * 20
