"""The deep value model on torch: an MLP with a linear last layer."""

import itertools

import numpy as np
import torch

from basiltamer.learning.algorithms import Algorithm
from basiltamer.learning.feedback import Floats, Ints
from basiltamer_client.sdk.policy import Activation, Layer
from basiltamer_client.sdk.shape import Features, Shape


def initial_layers(algorithm: Algorithm, shape: Shape, rng: np.random.Generator) -> list[Layer]:
    """The last layer is 0, so that nothing is preferred before the first press."""
    layers, widths = [], [shape.features, *algorithm.hidden]
    for inputs, outputs in itertools.pairwise(widths):
        weights = rng.normal(0, inputs**-0.5, (inputs, outputs)).astype(np.float32)
        layers.append(Layer(weights, np.zeros(outputs, np.float32), Activation.RELU))
    zeros = np.zeros((widths[-1] + 1, shape.outputs), np.float32)
    return [*layers, Layer(zeros[1:], zeros[0])]


class Network:
    """Trained with Adam. It is small, and stays on the CPU."""

    def __init__(self, layers: list[Layer], rate: float, smoothing: int) -> None:
        """`layers()` is a moving average over about `smoothing` updates."""
        self._trained = [
            (torch.tensor(weights, requires_grad=True), torch.tensor(biases, requires_grad=True))
            for weights, biases, _ in layers
        ]
        self._optimiser = torch.optim.Adam(itertools.chain(*self._trained), rate, fused=True)
        self._averages = [(w.detach().clone(), b.detach().clone()) for w, b in self._trained]
        self._smoothing, self._updates = smoothing, 0

    def layers(self) -> list[Layer]:
        activations = [Activation.RELU] * (len(self._trained) - 1) + [Activation.NONE]
        return [
            Layer(weights.numpy().copy(), biases.numpy().copy(), activation)
            for (weights, biases), activation in zip(self._averages, activations, strict=True)
        ]

    def update(
        self, features: Features, actions: Ints, shares: Floats, targets: Floats, weights: Floats
    ) -> None:
        """One step down mean(weights * (targets - sum over k of shares * Q(step k))^2).

        Args:
            features, actions: (B * K, D) and (B * K,), K steps for each of B terms.
            shares: (B, K).
            targets, weights: (B,).
        """
        hidden = torch.from_numpy(features)
        for matrix, biases in self._trained[:-1]:
            hidden = torch.addmm(biases, hidden, matrix).relu()
        matrix, biases = self._trained[-1]
        values = torch.addmm(biases, hidden, matrix).gather(
            1, torch.tensor(actions).long()[:, None]
        )
        predicted = (values.view(shares.shape) * _tensor(shares)).sum(1)
        loss = (_tensor(weights) * (_tensor(targets) - predicted) ** 2).mean()
        self._optimiser.zero_grad()
        loss.backward()
        # One press of absurd size must not leave the weights infinite.
        if torch.nn.utils.clip_grad_norm_(itertools.chain(*self._trained), 10.0).isfinite():
            self._optimiser.step()
        self._updates += 1
        share = 1 / min(self._smoothing, 1 + self._updates / 10)
        pairs = zip(itertools.chain(*self._averages), itertools.chain(*self._trained), strict=True)
        for average, newest in pairs:
            average.lerp_(newest.detach(), share)


def _tensor(array: Floats) -> torch.Tensor:
    return torch.tensor(array, dtype=torch.float32)
