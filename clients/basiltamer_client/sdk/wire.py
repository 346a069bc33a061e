"""Shapes and segments as protocol messages, and back."""

from collections.abc import Sequence

import numpy as np

from basiltamer_client.sdk.errors import InvalidInput
from basiltamer_client.sdk.segment import COLUMNS, Segment
from basiltamer_client.sdk.shape import Features, Shape
from basiltamer_proto.v1 import learner_pb2 as pb

_QUICKER_AS_A_LIST = 50


def read_shape(study: pb.Study) -> Shape:
    return Shape(study.features, study.actions or None)


def read_rows(features: Sequence[float], shape: Shape) -> Features:
    """One step's features, from one row or from one candidate's row after another."""
    numbers = np.asarray(features, np.float32)
    if len(numbers) % shape.features:
        raise InvalidInput(f"{len(numbers)} features are not rows of width {shape.features}")
    return shape.check(numbers if shape.actions else numbers.reshape(-1, shape.features))


def write_segment(segment: Segment, sequence: int) -> pb.Segment:
    columns = {name: column.tolist() for name in COLUMNS if len(column := getattr(segment, name))}
    return pb.Segment(sequence=sequence, settled_time=segment.settled_time, **columns)


def read_segment(message: pb.Segment) -> Segment:
    columns = {
        field.name: column[:] if len(column) < _QUICKER_AS_A_LIST else column
        for field, column in message.ListFields()
        if field.is_repeated
    }
    return Segment.of(columns, message.settled_time)
