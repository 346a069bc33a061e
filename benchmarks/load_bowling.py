"""The whole service's memory when a hundred people have taught Bowling for 15 minutes. Linux only.

    python -m benchmarks.load_bowling

Their lessons are real Bowling steps with a simulated press a second, sent faster than real time.
Then they go on in real time, while the policies are timed. Last, a hundred pages open runs of their
own in the web role. Memory is the proportional set size, summed over all processes.
"""

import argparse
import asyncio
import contextlib
import itertools
import tempfile
import time
from collections import Counter
from collections.abc import Collection
from pathlib import Path

import numpy as np
import uvloop

from basiltamer_client.sdk.aio import AsyncClient
from basiltamer_client.tasks.catalog import load_task
from basiltamer_proto.v1.learner_pb2 import GetStatusRequest, GetStudyRequest
from tests.harness import Served
from tests.web.visitor import visit

RNG = np.random.default_rng(0)
PACE, SECONDS_PLAYED, SECONDS_PER_SEGMENT = 20, 600, 15


def play() -> tuple[np.ndarray, np.ndarray]:
    """Features and actions, a second to a row."""
    run, features = load_task("bowling", {}, None).start(0), []
    actions = RNG.integers(4, size=SECONDS_PLAYED * PACE // 4).repeat(4)
    for action in actions.tolist():
        features.append(run.features())
        if any(run.step(action)[1:]):
            run.reset()
    return np.reshape(features, (SECONDS_PLAYED, PACE, -1)), actions.reshape(-1, PACE)


def megabytes(pid: int, without: Collection[int] = ()) -> float:
    """With its descendants."""
    own = int(Path(f"/proc/{pid}/smaps_rollup").read_text().partition("Pss:")[2].split()[0])
    kin = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return own * 1024 / 1e6 + sum(
        megabytes(one, without) for one in map(int, kin) if one not in without
    )


async def watch_memory(served: Served, peaks: Counter) -> None:
    while True:
        now = {role: megabytes(pid) for role, pid in served.ready["pids"].items()}
        now["supervisor"] = megabytes(served.process.pid, without=served.ready["pids"].values())
        peaks |= Counter(now | {"all at once": sum(now.values())})
        await asyncio.sleep(0.25)


async def measure(served: Served, people: int, minutes: int) -> None:
    (features, actions), peaks = play(), Counter()
    watcher = asyncio.create_task(watch_memory(served, peaks))

    def report(stage: str) -> None:
        print(f"{stage}, most MB:", ", ".join(f"{k} {v:.0f}" for k, v in peaks.items()), flush=True)
        peaks.clear()

    def teach(lesson, person: int) -> None:
        n, values = (37 * person + lesson.presses) % SECONDS_PLAYED, np.full(PACE, np.nan)
        values[-1] = (actions[n, 5] == 2) + person % 3 + RNG.normal(0, 0.3)
        lesson.record_many(lesson.presses + np.arange(PACE) / PACE, features[n], actions[n], values)

    async with AsyncClient(served.address, served.token) as client:
        study = await client.call(client.learner.GetStudy, GetStudyRequest(study="s"))
        status = GetStatusRequest(study="s")
        await asyncio.sleep(3)
        report("Idle")
        async with contextlib.AsyncExitStack() as stack:
            lessons = [
                await stack.enter_async_context(client.lesson(study, f"t{n}"))
                for n in range(people)
            ]
            for _ in range(60 * minutes // SECONDS_PER_SEGMENT):
                for person, lesson in [*enumerate(lessons)] * SECONDS_PER_SEGMENT:
                    teach(lesson, person)
                await asyncio.gather(*(lesson.flush() for lesson in lessons))
            while True:
                now = await client.call(client.learner.GetStatus, status)
                if now.segments_read == now.segments_stored:
                    break
                await asyncio.sleep(1)
            report("Catching up")
            began, arrivals = time.monotonic(), {}
            for tick in range(30 * people):
                teach(lessons[tick % people], tick % people)
                await asyncio.sleep(began + tick / people - time.monotonic())
                arrivals.setdefault(max(one.policy_version for one in lessons), time.monotonic())
        gaps = [b - a for a, b in itertools.pairwise([*arrivals.values(), time.monotonic()])]
    print(f"Between policies: median {np.median(gaps):.1f} s, longest {max(gaps):.1f} s")
    report("In real time")
    async with contextlib.AsyncExitStack() as stack:
        pages = [
            await stack.enter_async_context(visit(served.ready["join_url"])) for _ in range(people)
        ]
        for page in pages:
            await page.until(lambda page=page: page.step >= 20, 300)
    report("With pages")
    watcher.cancel()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=100)
    parser.add_argument("--minutes", type=int, default=15)
    options = parser.parse_args()
    study, room = 'name = "s"\ntask = "bowling"', ("--web-runs", str(options.people))
    with tempfile.TemporaryDirectory() as folder, Served(folder, study, options=room) as served:
        uvloop.run(measure(served, options.people, options.minutes))
        print(
            f"The store: {sum(f.stat().st_size for f in Path(served.store).iterdir()) / 1e6:.0f} MB"
        )


if __name__ == "__main__":
    main()
