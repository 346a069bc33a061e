"""The time from a key in Chromium until a client holds a policy that has learned from it.

python -m benchmarks.web_latency

The agent is linear. The learner's record says how many presses each policy has seen, and a second
lesson stands for any run that acts on the policy.
"""

import argparse
import contextlib
import os
import random
import tempfile
import time

import numpy as np

from basiltamer.store.opening import open_store
from basiltamer.store.records import AgentRecord
from basiltamer_proto.v1.stored_pb2 import Checkpoint
from benchmarks.figures import table
from tests.harness import Served
from tests.web.browsers import Trainer, chromium


def delays(task: str, presses: int) -> list[float]:
    with (
        tempfile.TemporaryDirectory() as folder,
        Served(folder, f'name = "s"\ntask = "{task}"') as served,
        contextlib.closing(open_store(served.store)) as store,
        served.client() as client,
        chromium() as browser,
    ):
        trainer = Trainer(browser.new_page()).join(served.ready["join_url"])
        record, lesson = AgentRecord(store, "s", "main", Checkpoint), client.lesson("s", "observer")
        seconds = []
        for count in range(1, presses + 1):
            time.sleep(random.uniform(0.2, 0.6))
            trainer.wait_until_it_may_rate()
            weights, began = lesson.policy.layers[-1].weights, time.monotonic()
            trainer.page.keyboard.press(random.choice("123456789"))
            while not (record.refresh() and record.message.presses >= count):
                time.sleep(0.002)
            while lesson.policy.version < record.revision:
                time.sleep(0.002)
            if not np.array_equal(weights, lesson.policy.layers[-1].weights):
                seconds.append(time.monotonic() - began)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--presses", type=int, default=60)
    parser.add_argument("tasks", nargs="*", default=["tetris", "gym:MountainCar-v0"])
    options = parser.parse_args()
    row = table(
        "Task", "Presses that moved the weights", "Median, ms", "Quartiles", "Slowest", "Load"
    )
    for task in options.tasks:
        ms = 1000 * np.array(delays(task, options.presses))
        low, median, high = np.percentile(ms, [25, 50, 75])
        figures = f"{median:.0f}", f"{low:.0f} to {high:.0f}", f"{ms.max():.0f}"
        row(task, f"{len(ms)} of {options.presses}", *figures, f"{os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
