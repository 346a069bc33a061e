"""Learners of a table with a cell for each state and action. States come as one-hot features."""

import abc

import numpy as np

from basiltamer.learning import strategies
from basiltamer.learning.algorithms import Algorithm
from basiltamer.learning.arrivals import Arrivals, Rating
from basiltamer.learning.estimate import Estimate
from basiltamer.learning.feedback import Floats
from basiltamer.learning.mean_offsets import MOST_ITERATIONS, TOLERANCE, group_of
from basiltamer.learning.replay import Replay
from basiltamer.learning.reward_learner import RewardLearner
from basiltamer.learning.rewards import Stretch
from basiltamer_client.sdk.errors import InvalidInput
from basiltamer_client.sdk.policy import Layer, Policy
from basiltamer_client.sdk.shape import Features, Shape

_TIE_BREAK = 1e-12


class Table:
    def __init__(self, algorithm: Algorithm, shape: Shape, rng: np.random.Generator) -> None:
        if not shape.actions:
            raise InvalidInput(f"{algorithm.name} needs a task with a fixed set of actions")
        self._algorithm = algorithm
        self.values: Floats = np.zeros((shape.features, shape.actions))
        self._ties = _TIE_BREAK * rng.random(self.values.shape)
        self._biases = np.zeros(shape.actions, np.float32)

    def policy(self) -> Policy:
        """Each row less its greatest value, which keeps small differences in single precision."""
        values = self.values - self.values.max(1, keepdims=True) + self._ties
        layer, algorithm = Layer(values.astype(np.float32), self._biases), self._algorithm
        return Policy([layer], (), algorithm.epsilon, 1, algorithm.record_candidates)

    def _state(self, features: Features) -> int:
        check_table(self._algorithm, features)
        return int(features.nonzero()[0][0])


class TableLearner(Table, abc.ABC):
    """Follows from the replay alone, so it takes no estimate, and resumes by learning anew."""

    def __init__(self, algorithm: Algorithm, replay: Replay, rng: np.random.Generator) -> None:
        super().__init__(algorithm, replay.shape, rng)
        self._replay = replay

    @abc.abstractmethod
    def step(self) -> bool: ...

    def adopt(self, estimate: Estimate) -> None:
        pass

    def resume(self, policy: Policy) -> None:
        self.step()

    def _cell(self, step: int) -> tuple[int, int]:
        return self._state(self._replay.features[step]), int(self._replay.actions[step])


class QLearner(Table, RewardLearner):
    """Q-learning (Watkins, 1989), deaf to presses: Q += rate * (r + discount * max Q' - Q).

    The log has no state after a limit has cut an episode short, so that step teaches nothing.
    """

    stretch_steps = 1

    def __init__(self, algorithm: Algorithm, shape: Shape, rng: np.random.Generator) -> None:
        Table.__init__(self, algorithm, shape, rng)
        RewardLearner.__init__(self, algorithm, shape, rng)

    def learn(self, stretch: Stretch) -> None:
        step, following, terminated, _ = stretch
        target, self._changed = step.rewards.item(), True
        if following:
            ahead = self.values[self._state(following.features[0])]
            target += self._algorithm.discount * ahead.max()
        elif not terminated:
            return
        cell = self._state(step.features[0]), step.actions.item()
        self.values[cell] += self._algorithm.rate * (target - self.values[cell])


def check_table(algorithm: Algorithm, features: Features) -> None:
    """Refuses a table for a task that gives such features."""
    if algorithm.is_table and (features.ndim > 1 or np.count_nonzero(features) != 1):
        raise InvalidInput(
            f"{algorithm.name} learns a table: it needs a task with one-hot features and a fixed "
            "set of actions, such as the gridworld"
        )


class AverageLearner(TableLearner):
    """BASIL (Watson, 2023, Algorithms 1 and 2): a cell is the mean of its corrected presses.

    EM goes on from the last table. With one offset any value of it is a fixed point, so the order
    of the presses decides it, and it matters only against the 0 of cells that have no press yet.
    """

    def __init__(self, algorithm: Algorithm, replay: Replay, rng: np.random.Generator) -> None:
        super().__init__(algorithm, replay, rng)
        self._arrivals = Arrivals(replay, algorithm.silence == "zero")
        self._groups: dict[str, int] = {}
        self._counts: Floats = np.zeros((0, self.values.size))
        """(groups, cells), as are the sums."""
        self._sums = self._counts.copy()

    def step(self) -> bool:
        ratings = self._arrivals.take()
        for rating in ratings:
            self._add(rating)
        if ratings:
            self._maximise()
        return bool(ratings)

    def _add(self, rating: Rating) -> None:
        name = group_of(rating.source, self._algorithm)
        group = self._groups.setdefault(name, len(self._groups))
        if group == len(self._counts):
            self._counts = np.pad(self._counts, ((0, 1), (0, 0)))
            self._sums = np.pad(self._sums, ((0, 1), (0, 0)))
        state, action = self._cell(rating.step)
        cell = state * self.values.shape[1] + action
        self._counts[group, cell] += 1
        self._sums[group, cell] += rating.value or 0.0

    def _maximise(self) -> None:
        counts, values = self._counts, self.values.ravel()
        cell_sums, cell_counts = self._sums.sum(0), np.maximum(counts.sum(0), 1)
        group_sums, share = self._sums.sum(1), (self._algorithm.bias != "none") / counts.sum(1)
        for _ in range(MOST_ITERATIONS):
            offsets = (group_sums - counts @ values) * share
            values, before = (cell_sums - offsets @ counts) / cell_counts, values
            if len(counts) == 1 or np.abs(values - before).sum() < TOLERANCE:
                break
        self.values = values.reshape(self.values.shape)


class StrategyLearner(TableLearner):
    """SABL, and with `silence = "learned"` I-SABL. A press counts by its sign, and 0 as silence."""

    def __init__(self, algorithm: Algorithm, replay: Replay, rng: np.random.Generator) -> None:
        super().__init__(algorithm, replay, rng)
        self._arrivals = Arrivals(replay, algorithm.silence != "ignored")
        self._counts: Floats = np.zeros((*self.values.shape, 3))
        withheld = algorithm.withheld_positive, algorithm.withheld_negative
        stated = strategies.evidence(algorithm.error_rate, *withheld)
        self._evidence = stated * (1, algorithm.silence == "stated", 1)

    def step(self) -> bool:
        ratings = self._arrivals.take()
        for step, _, value in ratings:
            kind = 1 if not value else 0 if value > 0 else 2
            self._counts[(*self._cell(step), kind)] += 1
        if ratings and self._algorithm.silence == "learned":
            self.values = strategies.infer(self._counts, self._algorithm.error_rate, self._ties)
        elif ratings:
            self.values = self._counts @ self._evidence
        return bool(ratings)
