"""A client without a valid token, and the room that one with a token may take."""

import asyncio
import contextlib

import grpc
import numpy as np
import pytest
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from basiltamer.api import gate
from basiltamer.api.door import Door
from basiltamer.api.quota import Quota
from basiltamer.api.tokens import Grant, Tokens
from basiltamer.store.opening import open_store
from basiltamer.study import register
from basiltamer.study_file import StudyFile
from basiltamer_client import Refused


async def ending(channel, method):
    """The status of a call that never sends its request."""
    return (await channel.stream_stream(method)(timeout=20).code()).name


def test_a_call_without_a_token_is_refused_before_its_request_comes(api):
    async def scenario():
        async with grpc.aio.insecure_channel(api.address) as channel:
            return await ending(channel, "/basiltamer.v1.Learner/GetPolicy")

    assert asyncio.run(scenario()) == "UNAUTHENTICATED"


def test_a_health_check_cannot_hold_a_connection_open(tmp_path, monkeypatch):
    monkeypatch.setattr(gate, "_BRIEF_SECONDS", 0.3)

    async def scenario():
        server = grpc.aio.server(interceptors=[Door(Tokens(open_store(str(tmp_path))))])
        health_pb2_grpc.add_HealthServicer_to_server(health.aio.HealthServicer(), server)
        port = server.add_insecure_port("127.0.0.1:0")
        await server.start()
        async with grpc.aio.insecure_channel(f"127.0.0.1:{port}") as channel:
            watch = health_pb2_grpc.HealthStub(channel).Watch(health_pb2.HealthCheckRequest())
            assert await ending(channel, "/grpc.health.v1.Health/Check") == "UNAVAILABLE"
            assert (await watch.read()).status == health_pb2.HealthCheckResponse.SERVING
            with pytest.raises(grpc.RpcError, match=r"may last 0\.3 s"):
                await watch.read()
        await server.stop(None)

    asyncio.run(scenario())


def test_a_trainer_past_its_room_is_refused_and_keeps_what_was_acknowledged(api):
    with api.client() as admin:
        greedy, modest = (api.client(admin.invite("small", name, "lab").token) for name in "ab")
    steps, flushed = (np.ones((3000, 2)), np.zeros(3000, int), [0.5] + [np.nan] * 2999), []

    def flood():
        with greedy, greedy.lesson("small") as lesson:
            for first in range(0, 10**5, 3000):
                lesson.record_many(first + np.arange(3000), *steps)
                lesson.flush()
                flushed.append(0.5)

    with pytest.raises(Refused, match="trainer_megabytes"):
        flood()
    with modest, modest.lesson("small") as other:
        other.press(1)
    assert api.presses("small", "lab") == [*flushed, 1]
    assert 0.9e6 < sum(entry.ByteSize() for entry in api.logged("small", "lab")) < 1.2e6


def test_a_trainers_room_is_one_for_all_apis_and_the_admin_has_no_limit(tmp_path):
    store = open_store(str(tmp_path))
    study = register(store, StudyFile(name="s", task={"features": 1}, trainer_megabytes=1))

    async def taken(grant):
        apis, size = [Quota(store, study) for _ in range(2)], 0
        with contextlib.suppress(Refused):
            for api in apis * 100:
                await api.check(grant)
                api.note(grant, 10_000)
                size += 10_000
        return size

    trainer = Grant("trainer", "s", "t")
    assert asyncio.run(taken(trainer)) == pytest.approx(10**6, rel=0.04)
    assert asyncio.run(taken(trainer)) <= 40_000, "after a restart"
    assert asyncio.run(taken(Grant("admin"))) == 2 * 10**6
