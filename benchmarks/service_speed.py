"""Times one lesson's `act` and `press` in a tight loop, until durable, with the agent learning.

python -m benchmarks.service_speed
"""

import tempfile
import time

import numpy as np

from basiltamer_client import Client
from basiltamer_client.oracles.load import FEATURES, GOAL
from benchmarks.figures import spread
from tests.harness import RedisServer, Served

STUDY = f'name = "s"\ntask = {{ features = {FEATURES} }}'
ROLES = "--role", "api", "--role", "learner", "--role", "estimator"
STEPS, REPEATS = 10_000, 7
RNG = np.random.default_rng(0)


def rate(client: Client) -> float:
    with client.lesson("s", "t") as lesson:
        choices, began = RNG.normal(size=(STEPS, 4, FEATURES)), time.perf_counter()
        for candidates, utilities in zip(choices, choices @ GOAL, strict=True):
            lesson.press(utilities[lesson.act(candidates)] + RNG.normal())
    return STEPS / (time.perf_counter() - began)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, RedisServer(folder) as redis:
        for name, store in ("Embedded", None), ("Redis", redis.url):
            with (
                Served(folder, STUDY, store=store, options=ROLES) as served,
                served.client() as client,
            ):
                rates = [rate(client) for _ in range(REPEATS)]
            print(f"{name}: {spread(rates, 0)} a second")


if __name__ == "__main__":
    main()
