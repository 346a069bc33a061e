"""Each kind of store side by side: appends, reads, `basil copy`'s work, and what a failover costs.

python -m benchmarks.store_speed
"""

import contextlib
import os
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from basiltamer.copying import copy_study
from basiltamer.store.opening import open_store
from basiltamer.store.port import Append, read_all
from basiltamer_client import Unreachable
from benchmarks.figures import spread
from tests.harness import RedisServer, eventually
from tests.redises import Cluster, Sentinels

ROUNDS, FAILOVERS = 7, 3
SEGMENT = os.urandom(2000)  # About a press and 20 steps of 21 features.


def seconds_of(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def write(store, study, lessons, times):
    for n in range(1, times + 1):
        store.append(study, [Append("a", f"{lessons}:{k}", n, SEGMENT) for k in range(lessons)])


def speeds(folder):
    figures = defaultdict(lambda: defaultdict(list))
    with (
        RedisServer(folder / "one") as one,
        Sentinels(folder) as sentinels,
        Cluster(Path(tempfile.mkdtemp(dir=folder))) as cluster,
    ):
        places = [str(folder / "embedded"), one.url, sentinels.url, cluster.url]
        names = "embedded", "Redis", "Sentinel", "cluster"
        stores = dict(zip(names, map(open_store, places), strict=True))
        for n in range(ROUNDS):
            for name, store in stores.items():
                study, row, backup = f"s{n}", figures[name], open_store(str(folder / f"{name}{n}"))
                row["ms to append 1"].append(seconds_of(write, store, study, 1, 50) * 20)
                row["ms to append 200"].append(seconds_of(write, store, study, 200, 50) * 20)
                megabytes = 201 * 50 * len(SEGMENT) / 1e6
                row["MB/s read"].append(megabytes / seconds_of(list, read_all(store, study, "a")))
                row["MB/s backed up"].append(
                    megabytes / seconds_of(copy_study, store, backup, study)
                )
                row["MB/s restored"].append(
                    megabytes / seconds_of(copy_study, backup, store, study)
                )
                store.drop(study)
    for name, row in figures.items():
        print(name, *(f"\n  {what}: {spread(values)}" for what, values in row.items()))


def failover(folder, query):
    """Entries that were acknowledged and then lost, and seconds from the kill to the next write."""

    def append(writer, sequence):
        with contextlib.suppress(Unreachable):
            return store.append("s", [Append("a", writer, sequence, SEGMENT)])[0]
        return 0

    with (
        Sentinels(folder, down_milliseconds=2000) as redis,
        contextlib.closing(open_store(redis.url + query)) as store,
    ):
        acknowledged, primary = append("w", 1), redis.primary_of("s")
        redis.stall_replication(primary)
        until = time.monotonic() + 1
        while time.monotonic() < until:
            acknowledged = append("w", acknowledged + 1) or acknowledged
        primary.process.kill()
        primary.process.wait()
        pause = seconds_of(eventually, lambda: append("probe", 1), 90)
        return acknowledged - store.head("s", "w").sequence, pause


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        speeds(Path(scratch))
        for query in "", "?replicas=0":
            runs = [failover(Path(tempfile.mkdtemp(dir=scratch)), query) for _ in range(FAILOVERS)]
            lost, pauses = zip(*runs, strict=True)
            print(f"failover {query or 'by default'}: lost {lost}, seconds {spread(pauses)}")
