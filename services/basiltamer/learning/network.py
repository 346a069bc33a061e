"""The deep value model on torch: an MLP with a linear last layer, and tiles beside it."""

import itertools
from typing import Any, NamedTuple

import numpy as np
import torch

from basiltamer.learning.adam import Adam
from basiltamer.learning.algorithms import Algorithm
from basiltamer.learning.feedback import Floats, Ints
from basiltamer.learning.tiling import Tiling, draw_grids
from basiltamer_client.sdk.policy import Activation, Layer, Policy
from basiltamer_client.sdk.shape import Features, Shape

_NOISE = 0.75
"""Of a press about one of several steps, as a share of the presses' own spread."""
_MOST_WORTH = 300
"""In independent presses: doubt over which step was meant does not average out."""
_LAYERS_PRECISION = 30.0
"""Of the normal prior on an MLP beside tiles. With none, it learns by heart the noise that the
tiles' own prior keeps them from."""
_UPDATES_KEPT = 600


class Batch(NamedTuple):
    """A loss over the values Q of B * K + 2 * F steps.

    The first B * K give weights * (targets - sum over k of shares * Q)^2. Each of the next F has a
    floor: the value of its partner among the last F, less a cost. Only falling short is an error.
    """

    shares: Floats
    """(B, K)."""
    targets: Floats
    weights: Floats
    costs: Floats
    """(F,)."""
    floor_weights: Floats


class Network:
    """Trained with Adam. It is small, and stays on the CPU."""

    def __init__(self, algorithm: Algorithm, layers: list[Layer], tiling: Tiling | None) -> None:
        self._trained = [
            (torch.tensor(weights, requires_grad=True), torch.tensor(biases, requires_grad=True))
            for weights, biases, _ in layers
        ]
        self.tiling = tiling
        groups: list[dict[str, Any]] = [{"params": list(itertools.chain(*self._trained))}]
        if tiling:
            groups = [groups[0] | {"weight_decay": _LAYERS_PRECISION}, tiling.parameter_group()]
        self._optimiser = Adam(groups, algorithm.rate)
        self._averages = [(w.detach().clone(), b.detach().clone()) for w, b in self._trained]
        self._smoothing, self._updates = algorithm.smoothing, 0

    @classmethod
    def new(cls, algorithm: Algorithm, shape: Shape, rng: np.random.Generator) -> "Network":
        """All values are 0, so that nothing is preferred before the first press."""
        layers, widths = [], [shape.features, *algorithm.hidden]
        for inputs, outputs in itertools.pairwise(widths):
            weights = rng.normal(0, inputs**-0.5, (inputs, outputs)).astype(np.float32)
            layers.append(Layer(weights, np.zeros(outputs, np.float32), Activation.RELU))
        zeros, tiling = np.zeros((widths[-1] + 1, shape.outputs), np.float32), None
        if algorithm.grids:
            grids = draw_grids(algorithm.grids, shape, rng)
            tiling = Tiling(grids, np.zeros((algorithm.grids, grids.buckets, shape.outputs)))
        return cls(algorithm, [*layers, Layer(zeros[1:], zeros[0])], tiling)

    @classmethod
    def of(cls, algorithm: Algorithm, policy: Policy) -> "Network":
        """The one that gave this policy."""
        if not policy.tiles:
            return cls(algorithm, list(policy.layers), None)
        *layers, last = policy.layers
        outputs = len(last.biases)
        tiling = Tiling(policy.tiles.grids, policy.tiles.table[..., :outputs])
        return cls(algorithm, [*layers, Layer(last.weights[: -2 * outputs], last.biases)], tiling)

    def policy(self, hopes: list[float]) -> Policy:
        """A moving average of the network, with the tiles' doubt weighed by the first of `hopes`.

        Each further one gives a sample.
        """
        *layers, last = (
            Layer(weights.numpy().copy(), biases.numpy().copy(), Activation.RELU)
            for weights, biases in self._averages
        )
        if not self.tiling:
            return Policy([*layers, Layer(last.weights, last.biases)])
        each = np.eye(len(last.biases), dtype=np.float32)
        lasts = [Layer(np.vstack([last.weights, each, hope * each]), last.biases) for hope in hopes]
        return Policy([*layers, lasts[0]], lasts[1:], tiles=self.tiling.tiles())

    def values(self, features: Features, actions: Ints) -> Floats:
        """(N,) of the steps, by the moving average."""
        values = _through(self._averages, features, actions).numpy()
        return values + self.tiling.values(features, actions) if self.tiling else values

    def hasten_average(self) -> None:
        """For a while the average follows the network more closely, as it does early on."""
        self._updates = min(self._updates, _UPDATES_KEPT)

    def update(self, features: Features, actions: Ints, batch: Batch, presses: int) -> None:
        """One step down the batch's mean loss, over steps with these features and actions.

        Args:
            presses: how many it stands for, which sets their weight against the tiles' prior.
        """
        values, scale = _through(self._trained, features, actions), 1.0
        if self.tiling:
            values = values + self.tiling(features, actions)
            scale = min(presses, _MOST_WORTH) / (2 * _NOISE**2)
        loss = _loss(values, batch, scale)
        self._optimiser.zero_grad()
        loss.backward()
        # One press of absurd size must not leave the weights infinite.
        trained = [p for group in self._optimiser.param_groups for p in group["params"]]
        if torch.nn.utils.clip_grad_norm_(trained, 10.0 * scale).isfinite():
            self._optimiser.step()
        self._updates += 1
        share = 1 / min(self._smoothing, 1 + self._updates / 10)
        pairs = zip(itertools.chain(*self._averages), itertools.chain(*self._trained), strict=True)
        for average, newest in pairs:
            average.lerp_(newest.detach(), share)
        if self.tiling:
            self.tiling.follow(share)


def _through(
    layers: list[tuple[torch.Tensor, torch.Tensor]], features: Features, actions: Ints
) -> torch.Tensor:
    hidden = torch.from_numpy(features)
    for matrix, biases in layers[:-1]:
        hidden = torch.addmm(biases, hidden, matrix).relu()
    matrix, biases = layers[-1]
    return torch.addmm(biases, hidden, matrix).gather(1, torch.tensor(actions).long()[:, None])[
        :, 0
    ]


def _loss(values: torch.Tensor, batch: Batch, scale: float) -> torch.Tensor:
    fitted, before, after = values.split([batch.shares.size, *[len(batch.costs)] * 2])
    predicted = (fitted.view(batch.shares.shape) * _tensor(batch.shares)).sum(1)
    loss: torch.Tensor = (
        _tensor(batch.weights * scale) * (_tensor(batch.targets) - predicted) ** 2
    ).mean()
    if len(batch.costs):
        short = (after.detach() - _tensor(batch.costs) - before).relu()
        loss = loss + (_tensor(batch.floor_weights * scale) * short**2).mean()
    return loss


def _tensor(array: Floats) -> torch.Tensor:
    return torch.tensor(array, dtype=torch.float32)
