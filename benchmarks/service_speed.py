"""Times the running service through the SDK, with simulated presses.

    python benchmarks/service_speed.py [--store redis://...] [--presses 1000000]

First one lesson in a tight loop. Then the refresh: a study is given a large history, and the time
from new presses until the estimate and the policy reflect them is taken several times.
"""

import argparse
import contextlib
import secrets
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

from basiltamer.service import ServiceOptions, prepare
from basiltamer.store.opening import open_store
from basiltamer.store.port import Append
from basiltamer.study import stream_of
from basiltamer.study_file import StudyFile
from basiltamer.supervisor import Supervisor
from basiltamer_client import Client
from basiltamer_proto.v1 import learner_pb2 as pb
from basiltamer_proto.v1.stored_pb2 import LoggedSegment

WIDTH, PRESSES_PER_SOURCE, REPEATS = 21, 100, 7
RNG = np.random.default_rng(0)
GOAL = RNG.normal(size=WIDTH) / WIDTH**0.5


def spread(numbers: list[float], unit: str, digits: int = 2) -> str:
    low, middle, high = (f"{f(numbers):,.{digits}f}" for f in (min, statistics.median, max))
    return f"{middle} {unit} ({low} to {high})"


def write_history(location: str, study: str, sources: int) -> None:
    with contextlib.closing(open_store(location)) as store:
        for first in range(0, sources, 500):
            batch = []
            for n in range(first, min(first + 500, sources)):
                rows = RNG.normal(size=(PRESSES_PER_SOURCE, WIDTH))
                noise = RNG.normal(0, RNG.lognormal(0, 0.5), len(rows))
                segment = pb.Segment(
                    sequence=1,
                    step_times=range(len(rows)),
                    features=rows.ravel().tolist(),
                    actions=[0] * len(rows),
                    press_times=range(len(rows)),
                    press_values=RNG.normal(0, 2) + RNG.lognormal(0, 0.4) * rows @ GOAL + noise,
                )
                lesson = pb.OpenLesson(
                    agent="main", trainer=f"t{n}", circumstance="default", turn_based=True
                )
                payload = LoggedSegment(lesson=lesson, segment=segment).SerializeToString()
                batch.append(Append(stream_of("default"), f"history-{n}", 1, payload))
            store.append(study, batch)


def teach(client: Client, study: str, steps: int) -> float:
    """Seconds until all is durable."""
    with client.lesson(study, "new") as lesson:
        choices, began = RNG.normal(size=(steps, 4, WIDTH)), time.perf_counter()
        for candidates, utilities in zip(choices, choices @ GOAL, strict=True):
            lesson.press(utilities[lesson.act(candidates)] + RNG.normal())
    return time.perf_counter() - began


@contextlib.contextmanager
def serving(location: str | None, sources: int):
    with tempfile.TemporaryDirectory() as scratch:
        file = StudyFile(name=f"speed-{secrets.token_hex(3)}", task={"features": WIDTH})
        roles, token_file = ["api", "learner", "estimator"], Path(scratch, "token")
        options = ServiceOptions(location or scratch, roles, admin_token_file=token_file)
        service = prepare([file], options)
        write_history(options.store, file.name, sources)
        with (
            Supervisor(service.deployment, service.metrics_ports),
            Client(service.address, service.admin_token, patience=600) as client,
        ):
            yield client, file.name


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--store")
    parser.add_argument("--presses", type=int, default=1_000_000)
    arguments = parser.parse_args()
    with serving(arguments.store, 0) as (client, study):
        rates = [10_000 / teach(client, study, 10_000) for _ in range(REPEATS)]
        print("act and press in a tight loop, until durable:", spread(rates, "a second", 0))
    for presses in arguments.presses // 10, arguments.presses:
        with serving(arguments.store, presses // PRESSES_PER_SOURCE) as (client, study):
            began = time.perf_counter()
            client.wait_until_learned(study)
            print(f"{presses:,} presses: first estimate after {time.perf_counter() - began:.1f} s")
            refreshes = []
            for _ in range(REPEATS):
                time.sleep(4)
                teach(client, study, 100)
                began = time.perf_counter()
                client.wait_until_learned(study)
                refreshes.append(time.perf_counter() - began)
            print(f"{presses:,} presses: refresh after 100 more", spread(refreshes, "s"))


if __name__ == "__main__":
    main()
