"""Lessons as rows of a dataset's tables."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from basiltamer.analysis.dataset import SOURCE, WITH_FEATURES, feature_names, schema_of
from basiltamer_client.sdk.policy import Origin
from basiltamer_client.sdk.wire import read_segment
from basiltamer_client.web.scripted_run import script_steps_before
from basiltamer_proto.v1 import learner_pb2 as pb
from basiltamer_proto.v1.stored_pb2 import LoggedSegment

_ORIGINS = {origin.value: origin.name.lower() for origin in Origin}
_OPTIONAL = ("policy_versions", "origins", "rejected_counts")


class WholeLesson:
    """One lesson's segments. Their bytes, put end to end, read as one segment."""

    def __init__(self, opening: pb.OpenLesson) -> None:
        self.opening, self.settled_time = pb.OpenLesson(), 0.0
        self.opening.CopyFrom(opening)
        self.script_start = script_steps_before(opening.run)
        self.received: list[float] = []
        self._counts: list[tuple[int, int]] = []
        self._parts: list[bytes] = []

    def add(self, logged: LoggedSegment) -> None:
        segment, steps = logged.segment, len(logged.segment.step_times)
        self._parts.append(segment.SerializeToString())
        self._parts += [_zeros(name, steps) for name in _OPTIONAL if not getattr(segment, name)]
        self.settled_time = max(self.settled_time, segment.settled_time)
        self.received.append(max([logged.received_at, *self.received[-1:]]))
        self._counts.append((steps, len(segment.press_times)))

    def columns(self, width: int, began: float) -> dict[str, dict[str, Any]]:
        """Of its steps, presses and candidates. It can be asked once."""
        whole, self._parts = read_segment(pb.Segment.FromString(b"".join(self._parts))), []
        steps, received = np.arange(len(whole.step_times)), np.array(self.received) - began
        step_counts, press_counts = np.array(self._counts).T
        ends = np.isin(steps, whole.terminated_steps), np.isin(steps, whole.truncated_steps)
        ended, start = ends[0] | ends[1], self.script_start
        return {
            "steps": {
                "step": steps,
                "script_step": steps * 0 - 1 if start is None else steps + start,
                "episode": np.cumsum(ended) - ended,
                "time": whole.step_times,
                "received": received.repeat(step_counts),
                "action": whole.actions,
                "origin": whole.origins,
                "policy_version": whole.policy_versions.clip(max=2**63 - 1),
                "reward": np.bincount(whole.reward_steps.astype(int), whole.rewards, len(steps)),
                "terminated": ends[0],
                "truncated": ends[1],
                "features": whole.features.reshape(-1, width),
            },
            "presses": {
                "press": np.arange(len(whole.press_times)),
                "step": whole.step_times.searchsorted(whole.press_times, side="right") - 1,
                "time": whole.press_times,
                "received": received.repeat(press_counts),
                "value": whole.press_values,
                "corrected": whole.press_values * np.nan,
            },
            "candidates": {
                "step": steps.repeat(whole.rejected_counts),
                "features": whole.rejected_features.reshape(-1, width),
            },
        }


@lru_cache(1024)
def _zeros(column: str, count: int) -> bytes:
    columns: dict[str, Any] = {column: [0] * count}
    return pb.Segment(**columns).SerializeToString()


def tabulate(
    wholes: Iterable[WholeLesson], lessons: pl.DataFrame, width: int, began: float
) -> dict[str, pl.DataFrame]:
    """The steps, presses and candidates of the lessons that are numbered from 1 in this order."""
    parts = [whole.columns(width, began) for whole in wholes]
    return {
        table: _stack(table, [part[table] for part in parts], lessons, width)
        for table in ("steps", "presses", "candidates")
    }


def _stack(
    table: str, parts: list[dict[str, Any]], lessons: pl.DataFrame, width: int
) -> pl.DataFrame:
    schema = schema_of(table, width)
    if not (sizes := [len(part["step"]) for part in parts]):
        return pl.DataFrame(schema=schema)
    columns = {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}
    if table in WITH_FEATURES:
        columns |= dict(zip(feature_names(width), columns.pop("features").T, strict=True))
    whose = lessons.select("lesson", *SOURCE, "stage")[np.arange(len(sizes)).repeat(sizes)]
    frame = pl.DataFrame(columns).hstack(whose)
    if table == "steps":
        frame = frame.with_columns(
            pl.col("origin").replace_strict(_ORIGINS, return_dtype=pl.String),
            pl.col("script_step").replace(-1, None),
        )
    frame = frame.with_columns(pl.col("step").replace(-1, None))
    return frame.select(pl.col(name).cast(kind) for name, kind in schema.items())
