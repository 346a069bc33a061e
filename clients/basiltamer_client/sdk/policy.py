"""All that a client needs to act, in NumPy."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basiltamer_client.sdk.errors import InvalidInput
from basiltamer_client.sdk.shape import Features, Shape
from basiltamer_client.sdk.tiles import Tiles

Mask = NDArray[np.bool_]


class Activation(enum.IntEnum):
    NONE = 0
    RELU = 1


class Origin(enum.IntEnum):
    """How a step's action was chosen."""

    SCRIPTED = 0
    GREEDY = 1
    EXPLORED = 2


class Combination(enum.IntEnum):
    LINEAR = 0
    EXPONENTIAL = 1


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
class Guide:
    """A model of people's feedback, H, and how it joins values that were learned from reward, R.

    Attributes:
        weight: from 0, where H has no say, to 1.
        scale: brings the differences in H to about 1.
        unit: what such a difference is worth in R.
        trial_share: of the episodes that an explorer plays at a weight of 1.
    """

    model: "Policy"
    weight: float = 0.0
    scale: float = 0.0
    unit: float = 1.0
    combination: Combination = Combination.LINEAR
    trial_share: float = 0.0

    @property
    def linear_factor(self) -> float:
        return self.weight * self.scale * self.unit

    def combine(self, own: Features, features: Features) -> Features:
        """The ARL paper's equation 3, with R made positive and the sign of H outside the power."""
        if not self.weight:
            return own
        human = self.model.values(features)
        if self.combination == Combination.LINEAR:
            return own + self.linear_factor * human
        human = self.scale * (human - human.sum() / len(human))
        factors = 1 + np.sign(human) * np.abs(human) ** self.weight
        return np.asarray((own - own.min() + self.unit) * factors)


@dataclass(frozen=True)
class Policy:
    """A value model and how to explore with it.

    Attributes:
        layers: the model. The last is linear.
        samples: other last layers, such as posterior draws. An explorer follows one at a time.
        epsilon: the share of steps that take a random action.
        hold_steps: the longest that a sample, or a random action, is kept.
        wants_candidates: whether lessons record the candidates that were not chosen.
        version: only rises. 0 is the policy of an agent that has published none.
        tiles: their sums are appended to the inputs of the last layer.
        rest_steps: for how long an explorer does not go back to an action that it has left.
        inertia: what an explorer with `rest_steps` adds to the value of its last action.
        jitter: the most by which an explorer shifts its features, as a standard deviation.
        guide: joins its values to the model's.
        spread: each episode, an explorer draws a last layer with these standard deviations.
        temperature: if above 0, an explorer draws each action from the softmax of the values.
    """

    layers: Sequence[Layer]
    samples: Sequence[Layer] = ()
    epsilon: float = 0.0
    hold_steps: int = 1
    wants_candidates: bool = False
    version: int = 0
    tiles: Tiles | None = None
    rest_steps: int = 0
    inertia: float = 0.0
    jitter: float = 0.0
    guide: Guide | None = None
    spread: Layer | None = None
    temperature: float = 0.0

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

    @property
    def human_model(self) -> "Policy":
        """The part that learns from presses, if any does."""
        return self.guide.model if self.guide else self

    @cached_property
    def folded(self) -> "Policy":
        """The same values, at less cost: a linear guide becomes part of a lone layer."""
        if not (guide := self.guide):
            return self
        if not guide.weight:
            return replace(self, guide=None)
        human, own = guide.model, self.layers[0]
        if guide.combination or human.tiles or len(human.layers) + len(self.layers) > 2:
            return self
        weights, (added, biases, _) = own.weights.copy(), human.layers[0]
        weights[: len(added)] += guide.linear_factor * added
        layer = Layer(weights, own.biases + guide.linear_factor * biases)
        return replace(self, layers=[layer], guide=None)

    @property
    def linear_weights(self) -> Features | None:
        """(features,) where a candidate's value is just a weighted sum of its row."""
        folded = self.folded
        simple = not (
            folded.guide or folded.tiles or folded.layers[1:] or folded.layers[0].biases[1:].size
        )
        return folded.layers[0].weights.ravel() if simple else None

    def hidden(self, rows: Features) -> Features:
        """The inputs of the last layer."""
        hidden = rows
        for layer in self.layers[:-1]:
            hidden = layer(hidden)
        return np.concatenate([hidden, self.tiles(rows)], -1) if self.tiles else hidden

    def values(self, features: Features) -> Features:
        """The value of each action, or of each candidate."""
        own = self.layers[-1](self.hidden(features)).ravel()
        return self.guide.combine(own, features) if self.guide else own

    def greedy(self, features: Features, mask: Mask | None = None) -> int:
        """The best action that the mask allows; the first of equals."""
        return best(self.folded.values(features), mask)


def best(values: Features, mask: Mask | None) -> int:
    return int((values if mask is None else np.where(mask, values, -np.inf)).argmax())


def check_mask(mask: ArrayLike | None, choices: int) -> Mask | None:
    if mask is None:
        return None
    allowed = np.asarray(mask, bool)
    if allowed.shape != (choices,) or not allowed.any():
        raise InvalidInput(f"a mask needs {choices} entries, at least one of them true")
    return allowed
