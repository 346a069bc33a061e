"""Policies as protocol messages, and back."""

import numpy as np

from basiltamer_client.sdk.policy import Activation, Combination, Guide, Layer, Policy
from basiltamer_client.sdk.tiles import Grids, Tiles
from basiltamer_proto.v1 import learner_pb2 as pb


def write_policy(policy: Policy) -> pb.Policy:
    def write(layer: Layer) -> pb.Layer:
        return pb.Layer(
            weights=layer.weights.ravel().tolist(),
            biases=layer.biases.tolist(),
            activation=pb.Activation.ValueType(layer.activation),
        )

    return pb.Policy(
        version=policy.version,
        layers=map(write, policy.layers),
        samples=map(write, policy.samples),
        epsilon=policy.epsilon,
        hold_steps=policy.hold_steps,
        wants_candidates=policy.wants_candidates,
        tiles=_write_tiles(policy.tiles) if policy.tiles else None,
        rest_steps=policy.rest_steps,
        inertia=policy.inertia,
        jitter=policy.jitter,
        guide=_write_guide(policy.guide) if policy.guide else None,
        spread=write(policy.spread) if policy.spread else None,
        temperature=policy.temperature,
    )


def read_policy(message: pb.Policy) -> Policy:
    def read(layer: pb.Layer) -> Layer:
        weights = np.array(layer.weights, np.float32).reshape(-1, len(layer.biases))
        return Layer(weights, np.array(layer.biases, np.float32), Activation(layer.activation))

    return Policy(
        [read(layer) for layer in message.layers],
        [read(layer) for layer in message.samples],
        message.epsilon,
        message.hold_steps,
        message.wants_candidates,
        message.version,
        _read_tiles(message.tiles) if message.HasField("tiles") else None,
        message.rest_steps,
        message.inertia,
        message.jitter,
        _read_guide(message.guide) if message.HasField("guide") else None,
        read(message.spread) if message.HasField("spread") else None,
        message.temperature,
    )


def human_weight(message: pb.Policy) -> float | None:
    return message.guide.weight if message.HasField("guide") else None


def _write_guide(guide: Guide) -> pb.Guide:
    return pb.Guide(
        model=write_policy(guide.model),
        weight=guide.weight,
        scale=guide.scale,
        unit=guide.unit,
        combination=pb.Combination.ValueType(guide.combination),
        trial_share=guide.trial_share,
    )


def _read_guide(message: pb.Guide) -> Guide:
    return Guide(
        read_policy(message.model),
        message.weight,
        message.scale,
        message.unit,
        Combination(message.combination),
        message.trial_share,
    )


def _write_tiles(tiles: Tiles) -> pb.Tiles:
    grids = tiles.grids
    return pb.Tiles(
        grids=len(grids.columns),
        buckets=grids.buckets,
        columns=grids.columns.ravel().tolist(),
        scales=grids.scales.ravel().tolist(),
        offsets=grids.offsets.ravel().tolist(),
        table=tiles.table.astype("<f2", copy=False).tobytes(),
    )


def _read_tiles(message: pb.Tiles) -> Tiles:
    grids = Grids(
        np.array(message.columns, np.intp).reshape(message.grids, -1),
        np.array(message.scales, np.float32).reshape(message.grids, -1),
        np.array(message.offsets, np.float32).reshape(message.grids, -1),
        message.buckets,
    )
    table = np.frombuffer(message.table, "<f2")
    return Tiles(grids, table.reshape(message.grids, message.buckets, -1))
