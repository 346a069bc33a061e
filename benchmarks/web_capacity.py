"""How many separate Bowling runs the web role shows at 20 frames a second.

python -m benchmarks.web_capacity

The whole service runs, and learns. Simulated pages speak the real WebSocket and press once a
second. They are on the same machine, and do not decode the pictures. Linux only.
"""

import argparse
import asyncio
import contextlib
import os
import random
import tempfile
import time
from pathlib import Path

import numpy as np
import uvloop

from basiltamer_client.web.visitor import Visitor
from benchmarks.figures import table
from tests.harness import Served
from tests.web.environments import study
from tests.web.visitor import visit

STUDIES = (
    'name = "bowling"\ntask = "bowling"',
    study("waiting", more="task_options = { wait_seconds = 0.5 }"),
    study("busy", more="task_options = { work_seconds = 0.5 }"),
)
ROOM = "--web-runs", "500"


def cpu_seconds(pid: int) -> float:
    """Of a process and its running children."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    own = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return own + sum(cpu_seconds(int(child)) for child in children)


def machine_cpu_seconds() -> float:
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK")


def cpu_by_group(pids: dict[str, list[int]]) -> dict[str, float]:
    groups = {name: sum(map(cpu_seconds, group)) for name, group in pids.items()}
    return groups | {"machine": machine_cpu_seconds()}


async def keep_pressing(visitor: Visitor, sent: list[tuple[Visitor, str, float]]) -> None:
    while True:
        await asyncio.sleep(random.uniform(0.5, 1.5))
        began = time.monotonic()
        sent.append((visitor, (await visitor.press(random.uniform(-1, 1)))["id"], began))


async def watch_learner(served: Served, lags: list[float]) -> None:
    while True:
        samples = await asyncio.to_thread(served.metrics, "learner")
        lags += [sample.value for sample in samples if sample.name == "basil_learner_lag_seconds"]
        await asyncio.sleep(0.25)


async def measure(
    served: Served, links: list[str], trouble: list[str], pids: dict, seconds: float
) -> list[str]:
    async with contextlib.AsyncExitStack() as stack:
        visitors = [await stack.enter_async_context(visit(link)) for link in links]
        others = [await stack.enter_async_context(visit(link)) for link in trouble]
        for visitor in visitors + others:
            await visitor.steps(2)
        if others:
            others[0].reader.cancel()  # From now on it reads nothing at all.
        sent: list[tuple[Visitor, str, float]] = []
        pressing = [asyncio.create_task(keep_pressing(visitor, sent)) for visitor in visitors]
        await asyncio.sleep(3)
        lags: list[float] = []
        pressing.append(asyncio.create_task(watch_learner(served, lags)))
        before = cpu_by_group(pids)
        began = time.monotonic()
        await asyncio.sleep(seconds)
        ended = time.monotonic()
        cores = {
            name: (spent - before[name]) / (ended - began)
            for name, spent in cpu_by_group(pids).items()
        }
        for task in pressing:
            task.cancel()
        for visitor, press, _ in sent:
            await visitor.until(lambda v=visitor, p=press: p in v.confirmed)

    # The last frame of a game is held on purpose.
    gaps = [
        [
            b["at"] - a["at"]
            for a, b in zip(v.frames, v.frames[1:], strict=False)
            if began <= b["at"] <= ended and not a["ended"]
        ]
        for v in visitors
    ]
    rates = [1 / np.mean(own) for own in gaps]
    waits = [1000 * (v.confirmed[press] - at) for v, press, at in sent if at >= began]
    return [
        f"{np.median(rates):.1f} ({min(rates):.1f})",
        f"{1000 * np.percentile(np.concatenate(gaps), 99):.0f}",
        f"{np.median(waits):.0f} ({np.percentile(waits, 99):.0f})",
        f"{max(lags):.2f}",
        f"{cores['web']:.2f}",
        f"{cores['all'] - cores['web']:.2f}",
        f"{cores['machine'] - cores['all']:.2f}",
    ]


def trial(runs: int, roles: int, slow: str, seconds: float) -> list[str]:
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        first = stack.enter_context(Served(folder, *STUDIES, options=ROOM))
        alone = "--role", "web", "--api-address", first.address, *ROOM
        more = [
            stack.enter_context(Served(folder, *STUDIES, options=alone)) for _ in range(1, roles)
        ]
        links = [[first, *more][n % roles].ready["join_url"] for n in range(runs)]
        trouble = [first.ready["join_urls"][name] for name in ("bowling", slow)] if slow else []
        extra = [served.process.pid for served in more]
        pids = {"web": [first.ready["pids"]["web"], *extra], "all": [first.process.pid, *extra]}
        figures = uvloop.run(measure(first, links, trouble, pids, seconds))
    note = f", a stalled viewer and a {slow} task" if slow else ""
    return [f"{runs}{note}", str(roles), *figures]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument(
        "cases",
        nargs="*",
        default=["25", "25+busy", "40"],
        help="RUNS[/WEB_ROLES][+waiting or +busy]: a stalled viewer, and steps of half a second",
    )
    options = parser.parse_args()
    row = table(
        "Runs", "Web roles", "Frames a second: median (slowest run)", "p99 gap, ms",
        "Confirmed in ms: median (p99)", "Learner's greatest lag, s",
        "Cores: web", "Cores: other roles", "Cores: all else",
    )  # fmt: skip
    for case in options.cases:
        size, _, slow = case.partition("+")
        runs, _, roles = size.partition("/")
        row(*trial(int(runs), int(roles or 1), slow, options.seconds))


if __name__ == "__main__":
    main()
