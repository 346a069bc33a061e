"""Offline training on several recorded sessions, as if they were held at once."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from basiltamer.analysis.classroom import Classroom, Delivery
from basiltamer.analysis.pupil import Pupil
from basiltamer.learning.algorithms import Algorithm
from basiltamer_client.oracles.habits import Group
from basiltamer_client.tasks.core import Task


def record(
    task_name: str, task: Task, agent: Algorithm, crowd: Sequence[Group], seed: int, seconds: float
) -> list[Delivery]:
    """Each oracle teaches an agent of its own. Returns all their segments in order of time."""
    deliveries: list[Delivery] = []
    for number in range(sum(group.trainers for group in crowd)):
        room = Classroom(task_name, task, agent, crowd, seed, alone=number)
        room.recording = deliveries
        room.teach_until(seconds)
    return sorted(deliveries, key=lambda delivery: delivery.seconds)


class Playback(Pupil):
    """An agent that learns from a recording at its pace, and has no say in its actions."""

    def __init__(
        self, task: Task, algorithm: Algorithm, recording: Sequence[Delivery], seed: int
    ) -> None:
        super().__init__(
            task.shape, algorithm.for_task(task.deep), np.random.default_rng([seed, 0, 2])
        )
        self._coming = deque(recording)

    def teach_until(self, seconds: float) -> None:
        while self._coming and self._coming[0].seconds <= seconds + 1e-9:
            now = self._coming[0].seconds
            while self._coming and self._coming[0].seconds == now:
                _, lesson, segment = self._coming.popleft()
                self.replay.add(lesson, segment)
            self.catch_up()
