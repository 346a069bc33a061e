"""Teaches an agent again from a dataset, in the order in which its lessons arrived."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from basiltamer.analysis.dataset import Dataset
from basiltamer.analysis.pupil import Pupil
from basiltamer.analysis.retelling import retell
from basiltamer.learning.agent import estimate_sources, make_replay
from basiltamer.learning.algorithms import Algorithm
from basiltamer.learning.estimate import Estimate
from basiltamer_client.sdk.policy import Policy

_PARTS = 20
_STEPS_AT_ONCE = 200_000


class Snapshot(NamedTuple):
    received: float
    presses: int
    policy: Policy
    estimate: Estimate | None


def relearn(
    data: Dataset, agent: str, algorithm: Algorithm, seed: int = 0, snapshots: int = 1
) -> Iterator[Snapshot]:
    """Up to so many, evenly spread. The last has learned everything."""
    algorithm = algorithm.for_task(data.study.description.deep)
    pupil = Pupil(data.study.shape, algorithm, np.random.default_rng(seed))
    stride, received = -(-_PARTS // snapshots), 0.0
    for done, (until, segments) in enumerate(retell(data, agent, stride * snapshots)):
        if done and done % stride == 0:
            yield Snapshot(received, pupil.replay.presses, pupil.policy, pupil.estimate)
        for lesson, segment in segments:
            pupil.replay.add(lesson, segment)
        pupil.catch_up()
        received = until
    pupil.catch_up(estimate=pupil.replay.presses > 0)
    yield Snapshot(received, pupil.replay.presses, pupil.policy, pupil.estimate)


def estimate_again(data: Dataset, agent: str, algorithm: Algorithm, policy: Policy) -> Estimate:
    """For an agent with presses."""
    replay = make_replay(algorithm, data.study.shape)
    for _, segments in retell(data, agent, 1 + len(data["steps"]) // _STEPS_AT_ONCE):
        for lesson, segment in segments:
            replay.add(lesson, segment)
    return estimate_sources(algorithm, replay, policy, None)
