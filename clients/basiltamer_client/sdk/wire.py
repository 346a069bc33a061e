"""Shapes and segments as protocol messages, and back."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from google.protobuf.wrappers_pb2 import BytesValue
from numpy.typing import NDArray

from basiltamer_client.sdk.errors import InvalidInput
from basiltamer_client.sdk.segment import COLUMNS, EMPTY, ROWS, Segment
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
    plain: dict[str, Any] = {**columns, "sequence": sequence, "settled_time": settled_time}
    if "rejected_features" not in plain:
        plain.pop("rejected_counts", None)
    packed = [_pack(name, plain.pop(name)) for name in ROWS if name in plain]
    request = pb.TeachRequest(segment=plain)  # type: ignore[arg-type]
    request.segment.MergeFromString(b"".join(packed))
    return request


def _pack(name: str, rows: list[Features]) -> bytes:
    """Packed floats are bytes under another tag, and as such are copied ten times as fast."""
    raw = b"".join([row.astype("<f4", copy=False).tobytes() for row in rows])
    return _ROW_TAGS[name] + BytesValue(value=raw).SerializeToString()[1:] if raw else b""


def read_column(column: Any, dtype: type[np.generic]) -> NDArray[Any]:
    return np.asarray(column[:] if len(column) < _QUICKER_AS_A_LIST else column, dtype)


def read_segment(message: pb.Segment) -> Segment:
    fields = ((field.name, column) for field, column in message.ListFields() if field.is_repeated)
    columns = {name: read_column(column, COLUMNS[name]) for name, column in fields}
    return Segment(**EMPTY | columns, settled_time=message.settled_time)
