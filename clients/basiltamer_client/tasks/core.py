"""The contract of a task."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol, TypeGuard, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from basiltamer_client.sdk.policy import Policy
from basiltamer_client.sdk.shape import Features, Shape

Picture = NDArray[np.uint8]
"""(height, width, 3) RGB."""
Weights = dict[str, NDArray[Any]]
QUICK_STEPS = 512
"""How many a quick run is asked for at a go."""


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


class Taken(NamedTuple):
    """T steps, as a segment would hold them. The outcome has the sum of their rewards."""

    features: Features
    actions: NDArray[np.int64]
    rewards: NDArray[Any]
    rejected_counts: NDArray[np.int64]
    rejected: Features
    outcome: Outcome


class QuickRun(Run, Protocol):
    """A run with candidates that can also follow a linear policy by itself, in compiled code."""

    is_quick: bool

    def advance(
        self,
        weights: Features,
        most: int,
        temperature: float = 0.0,
        rng: np.random.Generator | None = None,
        keep_rejected: bool = False,
    ) -> Taken:
        """Takes from 1 to `most` steps of this episode, as a `Chooser` with this `rng` would."""


def is_quick(run: Run) -> TypeGuard[QuickRun]:
    return getattr(run, "is_quick", False)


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


def play_greedily(run: Run, policy: Policy) -> Iterator[float]:
    """The same of a policy that does not explore."""
    if (weights := policy.linear_weights) is None or not is_quick(run):
        yield from play(run, policy.greedy)
        return
    while True:
        outcomes = [run.advance(weights, QUICK_STEPS).outcome]
        while not any(outcomes[-1][1:]):
            outcomes.append(run.advance(weights, QUICK_STEPS).outcome)
        yield sum(outcome.reward for outcome in outcomes)
        run.reset()


def greedy_scores(task: Task, policy: Policy, games: int, seed: int) -> list[float]:
    """The returns of a policy that does not explore."""
    return list(itertools.islice(play_greedily(task.start(seed), policy), games))
