"""A model's last layer as one flat vector, so that one estimator serves every model.

With candidates, the vector holds a weight per input and no intercept, which no choice depends on.
With an output per action, it holds for each action its weights and then its intercept.
"""

from typing import Any

import numpy as np
from scipy import sparse

from basiltamer.learning.feedback import Floats, Ints
from basiltamer_client.sdk.policy import Layer
from basiltamer_client.sdk.shape import Features, Shape

_MOST_DENSE_COLUMNS = 64


def width(inputs: int, shape: Shape) -> int:
    """The length of the vector."""
    return (inputs + 1) * shape.actions if shape.actions else inputs


def design(inputs: Features, actions: Ints, shape: Shape) -> Any:
    """(T, width) rows, dense or CSR, whose product with the vector is each step's value."""
    if not shape.actions:
        return inputs
    steps, block = len(inputs), inputs.shape[1] + 1
    padded = np.ones((steps, block), np.float32)
    padded[:, :-1] = inputs
    if block * shape.actions <= _MOST_DENSE_COLUMNS:
        rows = np.zeros((steps, shape.actions, block), np.float32)
        rows[np.arange(steps), actions] = padded
        return rows.reshape(steps, shape.actions * block)
    columns = actions.astype(np.int32)[:, None] * block + np.arange(block, dtype=np.int32)
    starts = np.arange(steps + 1, dtype=np.int32) * block
    return sparse.csr_array(
        (padded.ravel(), columns.ravel(), starts), shape=(steps, block * shape.actions)
    )


def stack(parts: list[Any]) -> Any:
    """Rows that are all dense or all CSR, one part after another."""
    if len(parts) == 1:
        return parts[0]
    return sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.concatenate(parts)


def row(inputs: Features, action: int, shape: Shape) -> Floats:
    """(width,) the same for one step."""
    if not shape.actions:
        return inputs.astype(np.float64)
    blocks = np.zeros((shape.actions, len(inputs) + 1))
    blocks[action, :-1], blocks[action, -1] = inputs, 1
    return blocks.ravel()


def to_layer(vector: Floats, shape: Shape) -> Layer:
    blocks = vector.astype(np.float32).reshape(shape.outputs, -1)
    if shape.actions:
        return Layer(blocks[:, :-1].T, blocks[:, -1])
    return Layer(blocks.T, np.zeros(1, np.float32))


def to_vector(layer: Layer, shape: Shape) -> Floats:
    blocks = np.vstack([layer.weights, layer.biases]) if shape.actions else layer.weights
    return blocks.T.astype(np.float64).ravel()
