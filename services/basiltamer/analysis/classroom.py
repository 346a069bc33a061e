"""A crowd of oracles and one agent in one process, on a simulated clock."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from basiltamer.analysis.pupil import Pupil
from basiltamer.learning.algorithms import Algorithm
from basiltamer.learning.feedback import Source
from basiltamer.learning.replay import LessonInfo
from basiltamer_client.oracles.habits import Group
from basiltamer_client.oracles.oracle import make_crowd
from basiltamer_client.oracles.quick import QuickLesson
from basiltamer_client.sdk.segment import Segment
from basiltamer_client.tasks.core import Task

_LEARN_EVERY_SECONDS = 0.5


class Delivery(NamedTuple):
    """A segment, and when it reached the agent."""

    seconds: float
    lesson: LessonInfo
    segment: Segment


class Classroom(Pupil):
    """Also the sink of its lessons. The same seed gives the same crowd and the same results.

    Args:
        alone: the number of the one oracle that teaches. By default all do.
        patience: a linear posterior is updated only once the time has grown by this share, and
            whenever teaching stops.

    Attributes:
        recording: where a list is put here, all that is taught is added to it.
        episodes: how many each trainer has taught by `teach_episode`.
    """

    def __init__(
        self,
        task_name: str,
        task: Task,
        algorithm: Algorithm,
        crowd: Iterable[Group],
        seed: int,
        *,
        alone: int | None = None,
        patience: float = 0.0,
    ) -> None:
        rng = np.random.default_rng([seed, alone or 0, 1])
        super().__init__(task.shape, algorithm.for_task(task.deep), rng)
        self.oracles = make_crowd(crowd, task_name, task, seed, only=alone)
        self.recording: list[Delivery] | None = None
        self._lessons = [
            (
                LessonInfo(o.name, Source(o.name, o.group.circumstance), o.turn_based),
                QuickLesson(task.shape, self, o.clock, child),
            )
            for o, child in zip(self.oracles, rng.spawn(len(self.oracles)), strict=True)
        ]
        self._step_seconds = task.step_seconds
        self._ticks_between_learning = max(1, round(_LEARN_EVERY_SECONDS / task.step_seconds))
        self._patience = patience * (
            (self.algorithm.bias, self.algorithm.model) == ("crowd", "linear")
        )
        self.episodes = self._ticks = self._learned_at = 0

    @property
    def seconds(self) -> float:
        return self._ticks * self._step_seconds

    def teach_until(self, seconds: float) -> None:
        """All trainers teach side by side."""
        while self.seconds < seconds - 1e-9:
            self._tick(self._present())
        if self._patience:
            self._learn()

    def teach_episode(self, meanwhile: bool = True) -> None:
        """Every trainer who has joined teaches one game, side by side.

        Args:
            meanwhile: whether the agent learns during the games, or only after them.
        """
        while not (playing := self._present()):
            self._ticks += 1
        if not meanwhile:
            self._ticks += max(map(self._watch_episode, playing))
        while playing and meanwhile:
            playing = self._tick(playing)
        self.episodes += 1
        self._learn()

    def notify(self, urgent: bool) -> None:
        """Lessons are read on the simulated clock, not when they ask."""

    def _learn(self) -> None:
        for info, lesson in self._lessons:
            while lesson.backlog and (segment := lesson.take()):
                self.replay.add(info, segment)
                if self.recording is not None:
                    self.recording.append(Delivery(self.seconds, info, segment))
        self.catch_up()
        self._learned_at = self._ticks

    def _present(self) -> list[int]:
        return [n for n, oracle in enumerate(self.oracles) if oracle.group.joins <= self.seconds]

    def _watch_episode(self, trainer: int) -> int:
        """Returns its length."""
        lesson = self._lessons[trainer][1]
        before = lesson.steps
        self.oracles[trainer].watch_episode(lesson)
        return lesson.steps - before

    def _tick(self, watching: list[int]) -> list[int]:
        """Shows these trainers a step each, and returns those whose game goes on."""
        playing = [n for n in watching if not self.oracles[n].watch(self._lessons[n][1])]
        self._ticks += 1
        waited = self._ticks >= self._learned_at * (1 + self._patience)
        if waited and self._ticks % self._ticks_between_learning == 0:
            self._learn()
        return playing
