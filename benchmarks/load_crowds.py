"""`basil loadtest` with crowds of several sizes, after a history, and beside a client that floods.

    python -m benchmarks.load_crowds [2000 2000/embedded 5000/bundled 2000/150 1000/flood ...]

A case is a number of trainers and, after slashes: `embedded` in place of Redis; `tuned`, for
a Redis that seldom rewrites its file; `bundled`; the seconds that they have taught before; `flood`,
for a further trainer who sends all that it can.
"""

import argparse
import asyncio
import contextlib
import multiprocessing
import tempfile
import time
from pathlib import Path

import numpy as np
import uvloop

from basiltamer.api.limits import MOST_LESSONS
from basiltamer.api.tokens import Grant, Tokens
from basiltamer.loadtest import STREAM, load_test, prepare_service
from basiltamer.store.opening import open_store
from basiltamer.store.port import Append
from basiltamer_client.oracles.load import FEATURES, Script
from basiltamer_client.sdk.aio import AsyncClient
from basiltamer_client.sdk.shape import Shape
from basiltamer_client.sdk.wire import write_columns
from basiltamer_proto.v1.learner_pb2 import OpenLesson
from basiltamer_proto.v1.stored_pb2 import LoggedSegment
from tests.harness import DURABLE, RedisServer
from tests.lessons import Desk

CASES = """1000 1000/flood 2000 2000/tuned 2000/embedded 2000/15 2000/150 2500/tuned 5000
4000/bundled 5000/bundled/tuned"""
FEWER_REWRITES = "--auto-aof-rewrite-min-size", "1gb"
SECONDS_PER_SEGMENT = 15


def write_history(store, study: str, trainers: int, seconds: int) -> None:
    script, lessons = Script(trainers), [Desk(Shape(FEATURES)).lesson for _ in range(trainers)]
    for sequence in range(1, seconds // SECONDS_PER_SEGMENT + 1):
        batch = []
        for n, lesson in enumerate(lessons):
            for _ in range(SECONDS_PER_SEGMENT):
                script.play(n, lesson)
            logged = LoggedSegment(
                lesson=OpenLesson(
                    agent="main", lesson="past", trainer=str(n), circumstance="default"
                ),
                segment=write_columns(*lesson.take_lists(), sequence).segment,
            )
            batch.append(Append(STREAM, f"past-{n}", sequence, logged.SerializeToString()))
        store.append(study, batch)


def flood(address: str, study, token: str, go) -> None:
    """On all the lessons that it may open, with features a billion times too large."""
    rng = np.random.default_rng(0)
    steps = 1e9 * rng.normal(size=(100, FEATURES)), np.zeros(100, int), rng.normal(size=100)

    async def teach(client: AsyncClient) -> None:
        async with client.lesson(study) as lesson:
            while True:
                lesson.record_many((lesson.steps + np.arange(100)) / 20, *steps)
                await lesson.flush()

    async def everywhere() -> None:
        async with AsyncClient(address, token, timeout=60) as client:
            await asyncio.gather(*(teach(client) for _ in range(MOST_LESSONS)))

    go.wait()
    uvloop.run(everywhere())


def measure(case: str, seconds: int) -> dict:
    trainers, *words = case.split("/")
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        redis = RedisServer(folder, (*DURABLE, *FEWER_REWRITES * ("tuned" in words)))
        url = str(folder) if "embedded" in words else stack.enter_context(redis).url
        service, store = (
            prepare_service(url, folder),
            stack.enter_context(contextlib.closing(open_store(url))),
        )
        [study] = service.deployment.studies
        for past in filter(str.isdigit, words):
            write_history(store, study.name, int(trainers), int(past))
        spawn = multiprocessing.get_context("spawn")
        go, began = spawn.Event(), time.monotonic()
        if "flood" in words:
            token = Tokens(store).issue(Grant("trainer", study.name, "flood"))
            arguments = service.address, study.description, token, go
            (rude := spawn.Process(target=flood, args=arguments, daemon=True)).start()
            stack.callback(rude.kill)
        ready = []

        def progress(stage: str) -> None:
            ready.append(time.monotonic() - began)
            if stage.startswith("Connecting"):
                go.set()
            elif "flood" in words and stage.endswith(f" {seconds} of {seconds} s"):
                rude.kill()

        result = load_test(service, int(trainers), seconds, "bundled" in words, progress)
    assert result["presses_stored"] == result["presses_acknowledged"] == int(trainers) * seconds
    return result | {"ready": ready[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES.split())
    parser.add_argument("--seconds", type=int, default=20)
    options = parser.parse_args()
    print(
        "| Case | Presses a second | Acknowledged, ms: median (p99) | To policy, ms: median (p99) "
        "| Agreement | Cores: generator, api, learner, estimator | Ready after, s |"
    )
    print("|---" * 7 + "|")
    for case in options.cases:
        r = measure(case, options.seconds)
        times = [f"{r[f'{n}_p50_ms']} ({r[f'{n}_p99_ms']})" for n in ("ack", "policy_lag")]
        cores = ", ".join(f"{share:.2f}" for share in r["cores"].values())
        cells = [case, r["presses_per_second"], *times, r["agreement"], cores, f"{r['ready']:.0f}"]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
