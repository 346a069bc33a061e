"""Shapes and segments as protocol messages, and back."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from google.protobuf.wrappers_pb2 import BytesValue

from basiltamer_client.sdk.errors import InvalidInput
from basiltamer_client.sdk.segment import ROWS, Segment
from basiltamer_client.sdk.shape import Features, Shape
from basiltamer_proto.v1 import learner_pb2 as pb

_QUICKER_AS_A_LIST = 50
_ROW_TAGS = {n: bytes([pb.Segment.DESCRIPTOR.fields_by_name[n].number << 3 | 2]) for n in ROWS}


def read_shape(study: pb.Study) -> Shape:
    return Shape(study.features, study.actions or None)


def read_rows(features: Sequence[float], shape: Shape) -> Features:
    """One step's features, from one row or from one candidate's row after another."""
    numbers = np.asarray(features, np.float32)
    if len(numbers) % shape.features:
        raise InvalidInput(f"{len(numbers)} features are not rows of width {shape.features}")
    return shape.check(numbers if shape.actions else numbers.reshape(-1, shape.features))


def write_segment(segment: Segment, sequence: int) -> pb.Segment:
    return write_columns(segment.lists(), segment.settled_time, sequence).segment


def write_columns(
    columns: Mapping[str, list[Any]], settled_time: float, sequence: int
) -> pb.TeachRequest:
    """From lists like those of `Segment.lists`."""
    plain = {name: column for name, column in columns.items() if name not in ROWS}
    if "rejected_features" not in columns:
        plain.pop("rejected_counts", None)
    request = pb.TeachRequest(segment=plain | {"sequence": sequence, "settled_time": settled_time})
    for name, tag in _ROW_TAGS.items():
        if rows := columns.get(name):
            # Packed floats are bytes under another tag, and as such are copied 10 times as fast.
            raw = np.concatenate(rows, axis=None, dtype="<f4").tobytes()
            request.segment.MergeFromString(tag + BytesValue(value=raw).SerializeToString()[1:])
    return request


def read_segment(message: pb.Segment) -> Segment:
    columns = {
        field.name: column[:] if len(column) < _QUICKER_AS_A_LIST else column
        for field, column in message.ListFields()
        if field.is_repeated
    }
    return Segment.of(columns, message.settled_time)
