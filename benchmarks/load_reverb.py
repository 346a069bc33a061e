"""Reverb's confirmed inserts, for `load_throughput`, which runs this with Reverb's own Python.

Its server cannot be kept to loopback, so this must run in a network namespace of its own. Each line
of the standard input is a round: PROCESSES WRITERS PRESSES_PER_MESSAGE SECONDS.
"""

import multiprocessing
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import reverb

WIDTH = 22


def write(port: int, batch: int, start: float, seconds: float) -> int:
    step, count = {"features": np.ones(WIDTH, np.float32), "value": 0.5}, 0
    with reverb.Client(f"localhost:{port}").trajectory_writer(num_keep_alive_refs=1) as writer:
        time.sleep(max(start - time.time(), 0))
        while time.time() < start + seconds:
            for _ in range(batch):
                writer.append(step)
                writer.create_item("presses", 1.0, {k: v[-1] for k, v in writer.history.items()})
            writer.flush()
            count += batch
    return count


def client(writers: int, *arguments) -> int:
    with ThreadPoolExecutor(writers) as threads:
        return sum(threads.map(lambda _: write(*arguments), range(writers)))


def main() -> None:
    oldest, limiter = reverb.selectors.Fifo, reverb.rate_limiters.MinSize(1)
    server = reverb.Server([reverb.Table("presses", oldest(), oldest(), 10**8, limiter)])
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        pool.map(time.sleep, [1, 1])
        print("ready", flush=True)
        for line in sys.stdin:
            processes, writers, batch, seconds = map(int, line.split())
            start = time.time() + 0.5
            each = max(writers // processes, 1), server.port, batch, start, seconds
            count = sum(pool.starmap(client, [each] * processes))
            print(count / (time.time() - start), flush=True)
            server.localhost_client().reset("presses")
    server.stop()


if __name__ == "__main__":
    main()
