import asyncio
import contextlib
import signal

import numpy as np

from basiltamer.loadtest import _latencies
from basiltamer_client.oracles.load import Trace
from basiltamer_client.sdk.aio import AsyncClient
from basiltamer_proto.v1.learner_pb2 import GetStudyRequest
from tests.harness import RedisServer, Served, basil_json


def test_a_load_test_finds_every_press_in_the_log_and_in_a_policy():
    result = basil_json("loadtest", "--trainers", 200, "--seconds", 3)
    assert result["presses_acknowledged"] == result["presses_stored"] == 600
    assert 0 < result["presses_per_second"] <= 200
    assert 0 < result["ack_p99_ms"] <= result["policy_lag_p99_ms"]


def test_a_press_lags_until_its_trainer_holds_a_policy_known_to_have_learned_it():
    trace = Trace(10.0, [10.5, 11.25], versions=[1, 3, 4], received_at=[10.1, 10.6, 13.0])
    figures = _latencies([trace], {"0": [7, 9]}, learned={0: 0, 1: 6, 2: 7, 4: 9})
    assert (figures["ack_p99_ms"], figures["policy_lag_p99_ms"]) == (500, 2000)
    assert _latencies([trace], {"0": [7, 9]}, {0: 0, 2: 7})["policy_lag_p99_ms"] is None


def test_while_the_store_stalls_senders_wait_and_the_api_holds_little(tmp_path):
    study, steps = 'name = "s"\ntask = { features = 500 }', 800
    rows = np.ones((steps, 500), np.float32)

    async def flood(served, redis):
        def held():
            return sum(
                s.value for s in served.metrics("api") if s.name == "process_resident_memory_bytes"
            )

        async with AsyncClient(served.address, served.token) as client:
            described = await client.call(client.learner.GetStudy, GetStudyRequest(study="s"))
            async with contextlib.AsyncExitStack() as stack:
                lessons = [
                    await stack.enter_async_context(client.lesson(described, f"t{n}"))
                    for n in range(8)
                ]
                before = held()
                redis.process.send_signal(signal.SIGSTOP)
                stack.callback(redis.process.send_signal, signal.SIGCONT)
                for n, lesson in [*enumerate(lessons)] * 8:
                    lesson.record_many(
                        lesson.clock() + lesson.steps + np.arange(steps), rows, [0] * steps
                    )
                    lesson.press(n)
                await asyncio.sleep(1)
                assert all(one.backlog > 15 and not one.presses_acknowledged for one in lessons)
                return held() - before

    with (
        RedisServer(tmp_path) as redis,
        Served(tmp_path, study, store=redis.url, options=("--role", "api")) as served,
    ):
        assert asyncio.run(flood(served, redis)) < 8 * 8 * rows.nbytes / 2
        assert sorted(served.presses("s")) == sorted([*range(8)] * 8)
