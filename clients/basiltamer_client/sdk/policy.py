"""All that a client needs to act, in NumPy."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basiltamer_client.sdk.errors import InvalidInput
from basiltamer_client.sdk.shape import Features, Shape

Mask = NDArray[np.bool_]


class Activation(enum.IntEnum):
    NONE = 0
    RELU = 1


class Origin(enum.IntEnum):
    """How a step's action was chosen."""

    SCRIPTED = 0
    GREEDY = 1
    EXPLORED = 2


class Layer(NamedTuple):
    """activation(rows @ weights + biases)"""

    weights: Features
    biases: Features
    activation: Activation = Activation.NONE

    def __call__(self, rows: Features) -> Features:
        out = rows @ self.weights
        out += self.biases
        if self.activation == Activation.RELU:
            np.maximum(out, 0, out=out)
        return out


@dataclass(frozen=True)
class Policy:
    """A value model and how to explore with it.

    Attributes:
        layers: the model. The last is linear.
        samples: other last layers, drawn from the posterior. An explorer follows one at a time.
        epsilon: the share of steps that take a random action.
        hold_steps: the longest that a sample, or a random action, is kept.
        wants_candidates: whether lessons record the candidates that were not chosen.
        version: only rises. 0 is the policy of an agent that has published none.
    """

    layers: Sequence[Layer]
    samples: Sequence[Layer] = ()
    epsilon: float = 0.0
    hold_steps: int = 1
    wants_candidates: bool = False
    version: int = 0

    @classmethod
    def linear(cls, weights: ArrayLike) -> "Policy":
        """From (features,) or (features, outputs) weights."""
        matrix = np.asarray(weights, np.float32)
        matrix = matrix.reshape(len(matrix), -1)
        return cls([Layer(matrix, np.zeros(matrix.shape[1], np.float32))])

    @classmethod
    def blank(cls, shape: Shape) -> "Policy":
        """Knows nothing, and acts at random."""
        return cls(cls.linear(np.zeros((shape.features, shape.outputs))).layers, epsilon=1.0)

    def hidden(self, rows: Features) -> Features:
        """The inputs of the last layer."""
        for layer in self.layers[:-1]:
            rows = layer(rows)
        return rows

    def values(self, features: Features) -> Features:
        """The value of each action, or of each candidate."""
        return self.layers[-1](self.hidden(features)).ravel()

    def greedy(self, features: Features, mask: Mask | None = None) -> int:
        """The best action that the mask allows; the first of equals."""
        return _best(self.values(features), mask)


def _best(values: Features, mask: Mask | None) -> int:
    return int((values if mask is None else np.where(mask, values, -np.inf)).argmax())


def check_mask(mask: ArrayLike | None, choices: int) -> Mask | None:
    if mask is None:
        return None
    allowed = np.asarray(mask, bool)
    if allowed.shape != (choices,) or not allowed.any():
        raise InvalidInput(f"a mask needs {choices} entries, at least one of them true")
    return allowed


class Explorer:
    """Chooses for one run, and remembers what it is trying out."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._steps_left = 0
        self._sample = self._random = 0.0
        self._at_random = False

    def choose(
        self, policy: Policy, features: Features, mask: Mask | None, explore: bool
    ) -> tuple[int, Origin]:
        if not explore:
            return policy.greedy(features, mask), Origin.GREEDY
        if not self._steps_left:
            length, self._sample, chance, self._random = self._rng.random(4).tolist()
            self._steps_left = 1 + int(length * policy.hold_steps)
            self._at_random = chance < policy.epsilon
        self._steps_left -= 1
        hidden = policy.hidden(features)
        values = policy.layers[-1](hidden).ravel()
        action = greedy = _best(values, mask)
        if self._at_random:
            allowed = np.arange(len(values)) if mask is None else np.flatnonzero(mask)
            action = int(allowed[int(self._random * len(allowed))])
        elif policy.samples:
            sample = policy.samples[int(self._sample * len(policy.samples))]
            action = _best(sample(hidden).ravel(), mask)
        return action, Origin.GREEDY if action == greedy else Origin.EXPLORED
