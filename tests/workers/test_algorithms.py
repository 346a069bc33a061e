"""The published algorithms in the service's own learner and estimator."""

from dataclasses import replace

import numpy as np
import pytest

from basiltamer.store.port import Append
from basiltamer.study import stream_of
from basiltamer_client import Policy
from basiltamer_client.oracles.habits import Group
from basiltamer_client.oracles.oracle import make_crowd
from basiltamer_client.sdk.policy_wire import read_policy
from basiltamer_client.sdk.wire import write_segment
from basiltamer_client.tasks.catalog import load_task
from basiltamer_client.tasks.core import greedy_scores
from basiltamer_proto.v1.learner_pb2 import OpenLesson
from basiltamer_proto.v1.stored_pb2 import Checkpoint, LoggedSegment
from tests.harness import eventually
from tests.lessons import Desk
from tests.workers.test_jobs import Bench


def log_a_random_walk(bench, task, steps, name="gridworld"):
    """An oracle rates it, and keeps a fifth of its blame to itself."""
    [oracle] = make_crowd([Group(silence_negative=0.2)], name, task, 0)
    desk = Desk(task.shape, replace(Policy.blank(task.shape), wants_candidates=True))
    for desk.now in range(steps):
        oracle.watch(desk.lesson)
    lesson = OpenLesson(
        agent="main", lesson="l", trainer="t", circumstance="default", turn_based=True
    )
    for bench.lessons, segment in enumerate(desk.segments(), 1):
        logged = LoggedSegment(lesson=lesson, segment=write_segment(segment, bench.lessons))
        entry = Append(stream_of("default"), "l", bench.lessons, logged.SerializeToString())
        bench.store.append("s", [entry])


@pytest.mark.parametrize(
    ("algorithm", "features"),
    [
        ("basil", "states"),
        ("sabl", "states"),
        ("isabl", "states"),
        ({"name": "q-learning", "rate": 1.0, "discount": 0.9}, "states"),
        ("adaptive-variance", "changes"),
        ("zero-silence", "changes"),
        ("average-silence", "changes"),
    ],
    ids=str,
)
def test_it_learns_the_gridworld_and_is_the_same_after_a_restart(tmp_path, algorithm, features):
    options = {"features": features}
    bench = Bench(str(tmp_path), task="gridworld", task_options=options, algorithm=algorithm)
    task = load_task("gridworld", options)
    log_a_random_walk(bench, task, 4000)
    bench.start()
    weights = bench.settle()[1]
    policy = read_policy(bench.record(Checkpoint).policy)
    assert greedy_scores(task, policy, 1, 0)[0] > 0.88

    bench.start()
    for job in bench.jobs * 5:
        job.step()
    np.testing.assert_allclose(bench.settle()[1], weights, atol=1e-6)


@pytest.mark.parametrize("name", ["cross-entropy", "policy-gradient", "sarsa-lambda"])
def test_feedback_with_reward_goes_on_as_it_was_after_a_restart(tmp_path, name):
    bench = Bench(str(tmp_path), task="tetris", algorithm={"name": f"arl-{name}", "batch": 10})
    task = load_task("tetris")
    log_a_random_walk(bench, task, 800, "tetris")
    bench.start()
    version = bench.settle()[0]
    before = bench.record(Checkpoint).policy
    assert before.guide.scale > 0
    assert np.ptp(read_policy(before).values(task.start(0).features())) > 0

    bench.start()
    eventually(lambda: bench.settle()[0] > version)
    after, rows = bench.record(Checkpoint).policy, task.start(0).features()
    assert after.guide.weight == pytest.approx(before.guide.weight, abs=0.02)
    np.testing.assert_allclose(*(read_policy(p).values(rows) for p in (after, before)), 0.01, 0.01)
