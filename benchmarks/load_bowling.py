"""The whole service's memory when a hundred people have taught Bowling for 15 minutes. Linux only.

    python -m benchmarks.load_bowling

Their lessons are real Bowling steps with a simulated press a second, sent faster than real time.
Then they go on in real time, while the policies are timed. Last, a hundred pages open runs of their
own in the web role. A role's memory is its share of the service's anonymous pages. The code of the
libraries counts once and in full, whatever other programs have it open.
"""

import argparse
import asyncio
import contextlib
import itertools
import re
import tempfile
import time
from collections import Counter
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
KIB = 1024 / 1e6
MAPPING = re.compile(
    r"^\S+ \S+ (\S+) \S+ \d+ +(/.*)\n(?s:.*?)^Rss: +(\d+)(?s:.*?)^Anonymous: +(\d+)", re.M
)


def play() -> tuple[np.ndarray, np.ndarray]:
    """Features and actions, a second to a row."""
    run, features = load_task("bowling", {}, None).start(0), []
    actions = RNG.integers(4, size=SECONDS_PLAYED * PACE // 4).repeat(4)
    for action in actions.tolist():
        features.append(run.features())
        if any(run.step(action)[1:]):
            run.reset()
    return np.reshape(features, (SECONDS_PLAYED, PACE, -1)), actions.reshape(-1, PACE)


def family(pid: int) -> list[int]:
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [pid, *(one for child in children for one in family(int(child)))]


def own_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss_Anon:")[1].split()[0]) * KIB


def code_megabytes(pids: list[int]) -> float:
    """Of each mapping of a file, the most that any of these processes has resident."""
    most = Counter()
    for pid in pids:
        for mapping in MAPPING.findall(Path(f"/proc/{pid}/smaps").read_text()):
            offset, file, resident, anonymous = mapping
            most[file, offset] = max(most[file, offset], int(resident) - int(anonymous))
    return most.total() * KIB


async def watch_memory(served: Served, peaks: Counter) -> None:
    while True:
        roles = {one: role for role, pid in served.ready["pids"].items() for one in family(pid)}
        now = Counter()
        for pid in family(served.process.pid):
            now[roles.get(pid, "supervisor")] += own_megabytes(pid)
        peaks |= now + Counter({"all at once": now.total()})
        await asyncio.sleep(0.1)


async def measure(served: Served, people: int, minutes: int) -> None:
    (features, actions), peaks = play(), Counter()
    watcher = asyncio.create_task(watch_memory(served, peaks))

    def report(stage: str) -> None:
        peaks["code"] = code_megabytes(family(served.process.pid))
        peaks["all at once"] = peaks.pop("all at once") + peaks["code"]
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
