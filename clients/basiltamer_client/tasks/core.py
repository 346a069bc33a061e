"""The contract of a task."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from basiltamer_client.sdk.policy import Policy
from basiltamer_client.sdk.shape import Features, Shape

Picture = NDArray[np.uint8]
"""(height, width, 3) RGB."""
Weights = dict[str, NDArray[Any]]


class Outcome(NamedTuple):
    reward: float
    terminated: bool
    truncated: bool


class Run(Protocol):
    """One running copy of a task, at the start of an episode when new."""

    def features(self) -> Features:
        """What the agent may know of this moment, in the task's shape."""

    def step(self, action: int) -> Outcome: ...

    def reset(self) -> None:
        """Starts the next episode."""

    def render(self) -> Picture: ...


@runtime_checkable
class Task(Protocol):
    """An environment, how it becomes features and how it is drawn."""

    shape: Shape
    step_seconds: float
    """How long a step stays on screen in real time."""
    deep: bool
    """Whether its features need a network, where the algorithm leaves that open."""
    encoder: Weights
    """What was fitted to turn observations into features. A study freezes it."""

    def start(self, seed: int) -> Run: ...


def play(run: Run, choose: Callable[[Features], int]) -> Iterator[float]:
    """The return of one episode after another."""
    while True:
        total, over = 0.0, False
        while not over:
            reward, terminated, truncated = run.step(choose(run.features()))
            total += reward
            over = terminated or truncated
        yield total
        run.reset()


def greedy_scores(task: Task, policy: Policy, games: int, seed: int) -> list[float]:
    """The returns of a policy that does not explore."""
    return list(itertools.islice(play(task.start(seed), policy.greedy), games))
