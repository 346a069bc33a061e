"""Revocation, and one client past its limits beside another."""

import asyncio
import contextlib
import itertools
import threading
from pathlib import Path

import grpc
import numpy as np
import pytest

from basiltamer.api import limits
from basiltamer.api.listeners import Listener, Listeners
from basiltamer.api.tokens import Grant
from basiltamer.store.opening import open_store
from basiltamer.store.records import AgentRecord
from basiltamer_client import Refused, allowances
from basiltamer_client.sdk.aio import AsyncClient
from basiltamer_client.sdk.channel import open_channel
from basiltamer_proto.v1 import learner_pb2 as pb
from basiltamer_proto.v1.learner_pb2_grpc import LearnerStub
from basiltamer_proto.v1.stored_pb2 import Basis, Checkpoint
from tests.api.conftest import STUDY
from tests.harness import Served, basil, basil_json, eventually


def invited(api, trainer, study="one"):
    with api.client() as admin:
        return admin.invite(study, trainer, "lab").token


def metric(api, name, study):
    samples = api.metrics("api")
    return sum(s.value for s in samples if s.name == name and s.labels["study"] == study)


def test_revoking_closes_idle_lessons_at_every_api_and_keeps_their_presses(api, tmp_path):
    with Served(tmp_path, STUDY.format("one"), store=api.store, options=("--role", "api")) as other:
        token = invited(api, "leaked")
        clients = [api.client(token), other.client(token), other.client(invited(api, "kept"))]
        *leaked, kept = (client.lesson("one") for client in clients)
        leaked[0].press(0.125)
        leaked[0].flush()
        assert basil_json("revoke", "one", "leaked", *api.flags) == {"revoked": "leaked"}
        eventually(lambda: not any(lesson.connected for lesson in leaked))
        for call in lambda: leaked[1].press(1), clients[0].studies, clients[1].studies:
            with pytest.raises(Refused, match="revoked"):
                call()
        assert kept.connected
        with other.client(invited(api, "leaked")) as again:
            assert again.studies() == ["one"]
        assert 0.125 in api.presses("one", "lab")
        for client in clients:
            with contextlib.suppress(Refused):
                client.close()

        # A store of its own would cost another start, so this comes last and hands the token on.
        old, run = api.token, other.client().share("one")
        assert "either STUDY" in basil("revoke", "one", "--admin", *api.flags).stderr
        basil_json("revoke", "--admin", *api.flags)
        api.token = Path(api.ready["admin_token_file"]).read_text()
        with pytest.raises(Refused, match="revoked"):
            run.wait_for_viewers(timeout=30)
        with other.client(api.token) as new, other.client(old) as stale:
            assert new.studies() == ["one"]
            with pytest.raises(Refused, match="revoked"):
                stale.studies()


def test_a_trainer_may_open_only_so_many_lessons(api):
    with api.client(invited(api, "many")) as client:
        lessons = [client.lesson("one") for _ in range(limits.MOST_LESSONS)]
        with pytest.raises(Refused, match="64 lessons open"):
            client.lesson("one")
        with api.client(invited(api, "another")) as other:
            other.lesson("one").press(1)
        lessons.pop().close()

        def reopens():
            with contextlib.suppress(Refused):
                return client.lesson("one")

        eventually(reopens)


def test_a_trainer_past_its_rate_is_slowed_and_loses_nothing_and_the_admin_is_not(api):
    count = 6 * limits.PRESSES
    steps = np.arange(count), np.ones((count, 2)), np.zeros(count, int), np.full(count, 0.75)
    for token, is_slowed in (api.token, False), (invited(api, "fast", "two"), True):
        with api.client(token) as client, client.lesson("two", "fast", "lab") as lesson:
            lesson.record_many(*steps)
        assert (metric(api, "basil_slowed_seconds_total", "two") > 0) == is_slowed
    assert api.presses("two", "lab").count(0.75) == 2 * count


def test_allowances_slow_a_lesson_and_refuse_a_heap_of_calls_of_that_trainer_alone(monkeypatch):
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    monkeypatch.setattr(allowances.time, "monotonic", lambda: 100.0)
    monkeypatch.setattr(limits.asyncio, "sleep", sleep)
    limit, (rude, polite) = limits.Limits(), (Grant("trainer", "s", name) for name in "ab")

    async def scenario():
        for grant in *[rude] * 5, polite:
            await limit.pace_segment(grant, pb.Segment(press_times=[0] * limits.PRESSES))
        assert waits == [1, 2]
        for _ in range(6):
            await limit.pace_call(rude, limits.BYTES)
        with pytest.raises(Refused, match="500 calls a second"):
            await limit.pace_call(rude)
        await limit.pace_call(polite)
        with pytest.raises(Refused, match="4,096 candidates"):
            await limit.pace_choice(polite, 5000, 20_000)

    asyncio.run(scenario())


def test_a_client_that_never_reads_holds_up_nobody_and_can_be_revoked(api):
    opening = pb.OpenLesson(study="table", lesson="never-reads", circumstance="lab")
    over = threading.Event()

    def requests():
        yield pb.TeachRequest(open=opening)
        over.wait()

    with (
        contextlib.closing(open_store(api.store)) as store,
        open_channel(grpc, api.address, None) as channel,
        api.client() as admin,
        admin.lesson("table", "reader", "lab") as reader,
    ):
        metadata = [("authorization", f"Bearer {invited(api, 'deaf', 'table')}")]
        deaf = LearnerStub(channel).Teach(requests(), metadata=metadata)
        record = AgentRecord(store, "table", "main", Checkpoint)
        basis = Basis(fingerprint=admin.study("table").fingerprint)
        bulky = pb.Policy(tiles=pb.Tiles(table=bytes(2**21)))
        for _ in range(5):  # More than its window of 4 MiB takes.
            record.write(Checkpoint(basis=basis, policy=bulky))
            reader.press(0.5)
            reader.flush()
            eventually(lambda: reader.policy_version == record.revision)
        assert metric(api, "basil_lessons", "table") == 2
        admin.revoke("table", "deaf")
        eventually(lambda: metric(api, "basil_lessons", "table") == 1)
        over.set()
        with pytest.raises(grpc.RpcError, match="revoked"):
            list(deaf)


def test_a_new_policy_reaches_every_quiet_listener_a_few_at_a_time(monkeypatch):
    clock = itertools.count(100, 0.02)
    now = next(clock)
    monkeypatch.setattr("time.monotonic", lambda: now)
    listeners, waves = Listeners(pb.Policy()), []
    with contextlib.ExitStack() as stack:
        all_of = [stack.enter_context(listeners.including(Listener())) for _ in range(1000)]
        assert all(listeners.policy_for(one) is not None for one in all_of)
        listeners.publish(pb.Policy(version=1))
        for now in itertools.islice(clock, 50):  # noqa: B007
            listeners.wake_overdue()
            waves.append([one for one in all_of[1:] if one.news.is_set()])
            for one in waves[-1]:
                one.news.clear()
                assert listeners.policy_for(one).version == 1
    assert sum(map(len, waves)) == 999
    assert max(map(len, waves)) < 70


def test_bundled_lessons_fail_alone_and_are_stored_once(api):
    async def scenario():
        async with AsyncClient(api.address, api.token, bundled=True) as client:
            study = await client.call(client.learner.GetStudy, pb.GetStudyRequest(study="one"))

            async def teach(n):
                async with client.lesson(study, f"b{n}", "home" if n else "nowhere") as lesson:
                    for turn in range(20):
                        lesson.press(n / 100)
                        if (n, turn) == (1, 10):
                            client._bundled._stream.task.cancel()  # As if the stream broke.
                        await asyncio.sleep(0.001)

            return await asyncio.gather(*map(teach, range(30)), return_exceptions=True)

    refused, *rest = asyncio.run(scenario())
    assert "unknown circumstance" in str(refused)
    assert not any(rest)
    assert sorted(api.presses("one", "home")) == [n / 100 for n in range(1, 30) for _ in range(20)]
