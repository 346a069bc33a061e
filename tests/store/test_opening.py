import stat

import pytest

from basiltamer.store.opening import open_store
from basiltamer.store.port import Append
from basiltamer_client import InvalidInput, Unreachable
from tests.harness import DURABLE, RedisServer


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


def test_an_error_does_not_show_the_password(tmp_path):
    with RedisServer(tmp_path) as server:
        url = server.url.replace("//", "//user:secret@")
        with pytest.raises(Unreachable) as error:
            open_store(url)
    assert "secret" not in str(error.value)


def test_only_its_owner_can_read_an_embedded_store(tmp_path):
    open_store(str(tmp_path))
    assert {stat.S_IMODE(file.stat().st_mode) for file in tmp_path.iterdir()} == {0o600}


def test_a_damaged_file_is_named_and_left_alone(tmp_path):
    (tmp_path / "basil.sqlite").write_text("something else " * 20)
    with pytest.raises(InvalidInput, match="damaged"):
        open_store(str(tmp_path))
    assert (tmp_path / "basil.sqlite").read_text() == "something else " * 20
