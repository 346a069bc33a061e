"""Confirmed presses a second, beside two baselines in the same run. Linux only.

    python -m venv reverb
    reverb/bin/pip install dm-reverb==0.14.0 'tensorflow-cpu==2.14.*' 'numpy<2'
    python -m benchmarks.load_throughput --reverb reverb/bin/python

A press comes with one step of 22 features. Each writer sends a message, and waits until it is
confirmed. Every system first tries each arrangement of writers, and keeps its best. Then they take
turns. No learner runs, as the baselines have none.
"""

import argparse
import asyncio
import contextlib
import functools
import multiprocessing
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import grpc
import numpy as np
import redis.asyncio
import uvloop

from basiltamer.deployment import free_ports
from basiltamer_client.sdk.aio import AsyncClient
from basiltamer_client.sdk.channel import open_channel
from basiltamer_proto.v1 import learner_pb2 as pb
from tests.harness import RedisServer, Served

WIDTH = 22
STUDY = f'name = "s"\ntask = {{ features = {WIDTH}, actions = 1 }}'
WAYS = (1, False, False), (1, True, False), (20, False, False), (20, True, True), (20, True, False)
"""Presses a message; whether lessons are bundled; whether steps are recorded all at once."""
ARRANGEMENTS = (2, 8), (2, 64), (1, 256), (2, 512)
"""Client processes, and writers among them. A process's writers share a connection."""
SPAWN = multiprocessing.get_context("spawn")
RUNNER = asyncio.Runner(loop_factory=uvloop.new_event_loop)
"""gRPC wants one loop for the life of a process."""
FEATURES = np.ones(WIDTH, np.float32)


async def closed_loop(senders: list, start: float, seconds: float) -> int:
    """How many messages were confirmed."""

    async def repeat(send) -> int:
        count = 0
        while time.time() < start + seconds:
            await send()
            count += 1
        return count

    await asyncio.sleep(start - time.time())
    return sum(await asyncio.gather(*map(repeat, senders)))


async def through_the_sdk(address, token, bundled, at_once, writers, batch, *when) -> int:
    rows, actions, times = np.tile(FEATURES, (batch, 1)), np.zeros(batch, int), np.arange(batch)
    values = np.full(batch, 0.5)

    async def send(lesson) -> None:
        if at_once:
            lesson.record_many(times + lesson.steps, rows, actions, values)
        else:
            for _ in range(batch):
                lesson.record(FEATURES, 0)
                lesson.press(0.5)
        await lesson.flush()

    async with (
        AsyncClient(address, token, bundled=bundled) as client,
        contextlib.AsyncExitStack() as stack,
    ):
        study = await client.call(client.learner.GetStudy, pb.GetStudyRequest(study="s"))
        lessons = [
            await stack.enter_async_context(client.lesson(study, f"t{n}")) for n in range(writers)
        ]
        await closed_loop([functools.partial(send, lesson) for lesson in lessons], *when)
    return sum(lesson.presses_acknowledged for lesson in lessons)


async def by_unary_calls(address, writers, _, *when) -> int:
    async with open_channel(grpc.aio, address, None) as channel:
        call = channel.unary_unary("/Plain/Press", pb.Segment.SerializeToString)
        await channel.channel_ready()

        def send():
            return call(pb.Segment(features=FEATURES.tolist(), press_values=[0.5]))

        return await closed_loop([send] * writers, *when)


async def serve_plainly(address: str, url: str) -> None:
    """One call and one XADD per press, with no checks and no care for duplicates."""
    store = redis.asyncio.from_url(url)

    async def press(request: bytes, _) -> bytes:
        return await store.xadd("plain", {"press": request})

    server = grpc.aio.server(options=[("grpc.http2.bdp_probe", 0)])
    server.add_registered_method_handlers(
        "Plain", {"Press": grpc.unary_unary_rpc_method_handler(press)}
    )
    server.add_insecure_port(address)
    await server.start()
    await server.wait_for_termination()


def run(function, *arguments):
    return RUNNER.run(function(*arguments))


def start_systems(stack: contextlib.ExitStack, reverb: str | None) -> dict:
    """By name and presses per message: how to measure so many writers for so many seconds."""
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    pool, url = stack.enter_context(SPAWN.Pool(2)), stack.enter_context(RedisServer(folder)).url

    def measure(client: tuple, batch: int, processes: int, writers: int, seconds: int) -> float:
        start = time.time() + 0.5
        each = *client, writers // processes, batch, start, seconds
        return sum(pool.starmap(run, [each] * processes)) / (time.time() - start)

    systems = {}
    for name, store in ("Redis", url), ("embedded", None):
        (own := folder / name).mkdir()
        served = stack.enter_context(Served(own, STUDY, store=store, options=("--role", "api")))
        for batch, bundled, at_once in WAYS if store else WAYS[1:4:2]:
            client = through_the_sdk, served.address, served.token, bundled, at_once
            label = f"basiltamer, {name}{', bundled' * bundled}{', `record_many`' * at_once}"
            systems[label, batch] = functools.partial(measure, client, batch)
    address = f"127.0.0.1:{free_ports('127.0.0.1', 1)[0]}"
    (plain := SPAWN.Process(target=run, args=(serve_plainly, address, url), daemon=True)).start()
    stack.callback(plain.kill)
    systems["A call and an XADD, Redis", 1] = functools.partial(
        measure, (by_unary_calls, address), 1
    )
    if reverb:
        apart = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
        command = [*apart, reverb, Path(__file__).with_name("load_reverb.py")]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        peer = stack.enter_context(subprocess.Popen(command, text=True, **pipes))
        assert peer.stdout.readline() == "ready\n", f"Reverb did not start: try {command}"

        def ask(batch: int, processes: int, writers: int, seconds: int) -> float:
            print(processes, writers, batch, seconds, file=peer.stdin, flush=True)
            return float(peer.stdout.readline())

        systems |= {
            ("Reverb, in memory", batch): functools.partial(ask, batch) for batch in (1, 20)
        }
    return systems


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reverb", help="The Python of Reverb's environment.")
    parser.add_argument("--seconds", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        systems = start_systems(stack, options.reverb)
        best = {
            key: max(ARRANGEMENTS, key=lambda how, measure=measure: measure(*how, 1))
            for key, measure in systems.items()
        }
        rounds = [
            {key: measure(*best[key], options.seconds) for key, measure in systems.items()}
            for _ in range(options.rounds)
        ]
    print(
        "| Presses a message | System | Processes, writers | Presses a second |\n|---|---|---|---|"
    )
    for key in sorted(systems, key=lambda key: key[1]):
        rates = [one[key] for one in rounds]
        low, middle, high = (f"{round(f(rates), -2):,.0f}" for f in (min, statistics.median, max))
        print(
            f"| {key[1]} | {key[0]} | {best[key][0]}, {best[key][1]} | {middle} ({low} to {high}) |"
        )


if __name__ == "__main__":
    main()
