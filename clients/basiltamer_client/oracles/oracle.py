"""A simulated trainer who watches a run of its own, on a clock of its own."""

import heapq
import pkgutil
from collections.abc import Iterable
from itertools import islice

import numpy as np

from basiltamer_client.oracles.habits import Group, Habits
from basiltamer_client.oracles.judge import Judge
from basiltamer_client.oracles.quick import QuickLesson
from basiltamer_client.oracles.sparsity import Sparsity
from basiltamer_client.sdk.errors import InvalidInput
from basiltamer_client.sdk.lesson import Lesson
from basiltamer_client.tasks.core import QUICK_STEPS, Outcome, Task, is_quick, play

JUDGES = {
    "gridworld": "basiltamer_client.oracles.gridworld:GridworldJudge",
    "tetris": "basiltamer_client.oracles.tetris:TetrisJudge",
    "bowling": "basiltamer_client.oracles.bowling:BowlingJudge",
    "keepaway": "basiltamer_client.oracles.keepaway:KeepawayJudge",
    "gym:ALE/Freeway-v5": "basiltamer_client.oracles.freeway:FreewayJudge",
}


def check_judged(task_name: str) -> None:
    if task_name not in JUDGES:
        other = repr(task_name) if task_name else "a task that runs in your own program"
        raise InvalidInput(f"oracles can judge {', '.join(JUDGES)}, but not {other}")


def make_judge(
    task_name: str, goal: str | None, rng: np.random.Generator, aim_spread: float = 0.0
) -> Judge:
    check_judged(task_name)
    kind = pkgutil.resolve_name(JUDGES[task_name])
    if goal is not None and goal not in kind.goals:
        raise InvalidInput(f"unknown goal {goal!r}; {task_name} has {', '.join(kind.goals)}")
    judge: Judge = kind(goal or next(iter(kind.goals)), rng, aim_spread)
    return judge


def oracle_scores(
    task_name: str, task: Task, goal: str | None, games: int, seed: int
) -> list[float]:
    """The returns of a judge that plays by itself."""
    judge, run = make_judge(task_name, goal, np.random.default_rng(seed)), task.start(seed)
    return list(islice(play(run, lambda _: judge.best(run)), games))


class Oracle:
    def __init__(
        self, name: str, group: Group, task_name: str, task: Task, rng: np.random.Generator
    ) -> None:
        self.name, self.group = name, group
        self.step_seconds = task.step_seconds
        self._judge = make_judge(task_name, group.goal, rng, group.aim_spread)
        self.habits = Habits(group, self._judge.delay, rng)
        self.run = task.start(int(rng.integers(2**31)))
        rate = group.presses_per_episode
        self._sparsity = None if rate is None else Sparsity(rate, rng)
        self._steps = 0
        self._coming: list[tuple[float, float]] = []

    @property
    def turn_based(self) -> bool:
        """Whether the agent waits for each rating, as on a turn-based page."""
        return not self.habits.delay

    def clock(self) -> float:
        return self._steps * self.step_seconds

    def watch(self, lesson: Lesson) -> bool:
        """Watches one step of a lesson on `clock`, and says whether it ended an episode."""
        action = lesson.act(self.run.features())
        if not self._sparsity or self._sparsity.watch():
            for press in self.habits.react(self._judge.rate(self.run, action), self.clock()):
                heapq.heappush(self._coming, press)
        outcome = self.run.step(action)
        lesson.reward(outcome.reward)
        self._steps += 1
        while self._coming and self._coming[0][0] < self.clock():
            time, value = heapq.heappop(self._coming)
            lesson.press(min(max(value, lesson.scale.low), lesson.scale.high), at=time)
        return self._conclude(lesson, outcome)

    def watch_episode(self, lesson: QuickLesson) -> None:
        """Watches to the end of the episode, at a go wherever it has nothing to say."""
        run, sparsity, over = self.run, self._sparsity, False
        while not over:
            idle = int(min(sparsity.wait, QUICK_STEPS)) if sparsity and not self._coming else 0
            if idle and is_quick(run) and (taken := lesson.advance(run, idle, self.step_seconds)):
                assert sparsity
                sparsity.watch(taken[0])
                self._steps += taken[0]
                over = self._conclude(lesson, taken[1])
            else:
                over = self.watch(lesson)

    def _conclude(self, lesson: Lesson, outcome: Outcome) -> bool:
        _, terminated, truncated = outcome
        if terminated or truncated:
            lesson.end_episode(truncated=not terminated)
            self.run.reset()
            if self._sparsity:
                self._sparsity.end_episode()
        return terminated or truncated


def make_crowd(
    groups: Iterable[Group],
    task_name: str,
    task: Task,
    seed: int,
    prefix: str = "oracle",
    only: int | None = None,
) -> list[Oracle]:
    """Every group's oracles, or only the one with this number."""
    members = [group for group in groups for _ in range(group.trainers)]
    return [
        Oracle(f"{prefix}-{n + 1}", group, task_name, task, np.random.default_rng([seed, n]))
        for n, group in enumerate(members)
        if only in (None, n)
    ]
