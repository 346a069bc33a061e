"""Sarsa(lambda) with tile coding, for steps that may take unequal times."""

import numpy as np
from numba import njit

from basiltamer.learning.algorithms import Algorithm
from basiltamer.learning.choices import Choices
from basiltamer.learning.feedback import Floats, Ints
from basiltamer.learning.reward_learner import RewardLearner
from basiltamer.learning.rewards import Steps, Stretch
from basiltamer_client.sdk.policy import Layer, Policy
from basiltamer_client.sdk.shape import Shape
from basiltamer_client.sdk.tiles import Grids, Tiles

_BUCKETS = 16
_MOST_GRIDS = 512
_TIE_BREAK = 1e-6


class Sarsa(RewardLearner):
    """SMDP Sarsa(lambda) over tilings of each feature alone (Stone, Sutton and Kuhlmann, 2005).

    This is the forward view: from the end of a stretch backwards, each step moves towards
    G = r + discount * ((1 - lambda) * Q' + lambda * G'). The log has no state after a limit has cut
    an episode short, so that step teaches nothing.
    """

    def __init__(self, algorithm: Algorithm, shape: Shape, rng: np.random.Generator) -> None:
        super().__init__(algorithm, shape, rng)
        tilings = max(1, min(algorithm.tilings, _MOST_GRIDS // shape.features))
        columns = np.arange(shape.features).repeat(tilings)[:, None]
        offsets = (np.arange(len(columns), dtype=np.float32)[:, None] % tilings + 0.5) / tilings
        scales = np.full(columns.shape, 1 / algorithm.tile_width, np.float32)
        self._grids = Grids(columns, scales, offsets, _BUCKETS)
        self._table = _TIE_BREAK * rng.standard_normal((len(columns) * _BUCKETS, shape.outputs))
        self._rewards, self._steps = 0.0, 0

    def learn(self, stretch: Stretch) -> None:
        steps, following, terminated, _ = stretch
        self._rewards += float(np.abs(steps.rewards).sum())
        self._steps += steps.length
        steps = Steps.join([steps, following]) if following else steps
        cells = self._grids.locate(steps.features) * self._shape.outputs
        cells += steps.actions[:, None]
        parts = self._algorithm.reward_rate, self._algorithm.discount, self._algorithm.trace
        _back_up(self._table.ravel(), cells, steps.rewards, terminated, *parts)
        self._changed = True

    def unit(self, choices: Choices) -> float:
        """The usual size of a step's reward."""
        return self._rewards / self._steps if self._rewards else 1.0

    def preferred(self, choices: Choices, policy: Policy) -> Floats:
        """It keeps one policy. What it did under a guide would only vouch for that guide."""
        return choices.shares_of_best(choices.values(policy))

    def policy(self) -> Policy:
        """The table is sent in half precision, so it is centred over the actions and scaled."""
        features, outputs = self._shape.features, self._shape.outputs
        table = self._table @ (np.eye(outputs) - (outputs > 1) / outputs)
        scale = np.abs(table).max() or 1.0
        cells = (table / scale).astype(np.float16).reshape(-1, _BUCKETS, outputs)
        weights = np.eye(features + outputs, outputs, -features, np.float32) * np.float32(scale)
        return Policy(
            [Layer(weights, np.zeros(outputs, np.float32))],
            epsilon=self._algorithm.epsilon,
            wants_candidates=self._algorithm.record_candidates,
            tiles=Tiles(self._grids, cells),
        )


@njit(cache=True)
def _back_up(
    table: Floats,
    cells: Ints,
    rewards: Floats,
    terminated: bool,
    rate: float,
    discount: float,
    trace: float,
) -> None:
    """Unless it terminated the episode, the last step only lends its value to those before."""
    ahead = 0.0 if terminated else table[cells[-1]].sum()
    for step in range(len(cells) - 1 if terminated else len(cells) - 2, -1, -1):
        target, value = rewards[step] + discount * ahead, 0.0
        for cell in cells[step]:
            value += table[cell]
        change = rate * (target - value)
        for cell in cells[step]:
            table[cell] += change / cells.shape[1]
        ahead = (1 - trace) * (value + change) + trace * target
