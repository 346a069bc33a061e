"""Backups, restores and moves."""

import contextlib

import pytest

from basiltamer import copying
from basiltamer.analysis.dataset_store import StudyReader
from basiltamer.api.tokens import Grant, Tokens
from basiltamer.store.opening import open_store
from basiltamer.store.port import Append, read_all
from basiltamer.study import register, stream_of
from basiltamer_client import InvalidInput, Refused, Unreachable
from tests.harness import RedisServer, basil, basil_json
from tests.studies.desk import Desk

POOL = 'pools.p = { id_parameter = "id" }'


def contents(store):
    outline = store.outline("s")
    entries = {stream: list(read_all(store, "s", stream)) for stream in outline.ends}
    return outline, entries, {name: store.get("s", name) for name in store.names("s")}


def taught(location):
    desk = Desk(location, POOL)
    for name in "first", "second", "third":
        desk.teach(one := desk.enrol(name))
        desk.advance(one, remarks=f"By the {name}")
    return desk


def test_a_backup_of_redis_is_restored_to_an_empty_one(tmp_path):
    backup = tmp_path / "backup"
    with RedisServer(tmp_path / "lost") as lost:
        desk, stream = taught(lost.url), stream_of("dog/p")
        desk.store.erase("s", stream, list(desk.store.ends("s", [stream]).values()))
        before, payments = contents(desk.store), StudyReader(desk.store, "s").payments()
        tokens = Tokens(desk.store)
        kept, revoked = (tokens.issue(Grant("trainer", "s", name)) for name in "ab")
        tokens.revoke(Grant("trainer", "s", "b").subject)
        assert "Copied and checked s" in basil("copy", "--store", lost.url, "--to", backup).stdout
    with RedisServer(tmp_path / "new") as new, contextlib.closing(open_store(new.url)) as store:
        assert basil_json("copy", "s", "--store", backup, "--to", new.url)["links_kept"]
        assert contents(store) == before
        assert StudyReader(store, "s").payments().equals(payments)
        assert Tokens(store).verify(f"Bearer {kept}").trainer == "a"
        with pytest.raises(Refused, match="revoked"):
            Tokens(store).verify(f"Bearer {revoked}")
        with pytest.raises(InvalidInput, match="already has the study s"):
            copying.check_absent(store, ["s"])


def test_a_target_with_keys_of_its_own_keeps_them_and_its_tokens(tmp_path):
    source, target = (open_store(str(tmp_path / name)) for name in "ab")
    Tokens(source).revoke(Grant("admin").subject)
    token = Tokens(target).issue(Grant("admin"))
    assert not copying.copy_keys(source, target)
    assert Tokens(target).verify(f"Bearer {token}").scope == "admin"


def test_what_is_taught_during_a_copy_is_left_out_whole(location, tmp_path, monkeypatch):
    source, target = taught(location).store, open_store(str(tmp_path / "backup"))
    before, put, late = contents(source), target.put, Append(stream_of("dog/p"), "late", 1, b"")

    def put_while_teaching(study, entries=(), heads=(), records=()):
        if heads:
            source.append("s", [late])
        put(study, entries, heads, records)

    monkeypatch.setattr(target, "put", put_while_teaching)
    assert copying.copy_study(source, target, "s").outgrown
    assert contents(target) == before
    assert target.append("s", [late]) == [1]


def test_an_interrupted_copy_is_not_served_and_can_be_made_again(location, tmp_path, monkeypatch):
    def fail(*_):
        raise Unreachable("down")

    desk, target = taught(tmp_path / "source"), open_store(location)
    with monkeypatch.context() as outage:
        outage.setattr(target, "ends", fail)
        with pytest.raises(Unreachable):
            copying.copy_study(desk.store, target, "s")
    with pytest.raises(InvalidInput, match="unfinished"):
        register(target, desk.study.file)
    copying.check_absent(target, ["s"])
    copying.copy_study(desk.store, target, "s")
    assert contents(target) == contents(desk.store)
