"""A dataset's rows as the segments that an agent was sent."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from basiltamer.analysis.dataset import Dataset, feature_names
from basiltamer.learning.feedback import Floats, Source
from basiltamer.learning.replay import LessonInfo
from basiltamer_client.sdk.policy import Origin
from basiltamer_client.sdk.segment import Segment

Columns = dict[str, Any]
_ORIGINS = {origin.name.lower(): origin.value for origin in Origin}


def retell(
    data: Dataset, agent: str, parts: int
) -> Iterator[tuple[float, list[tuple[LessonInfo, Segment]]]]:
    """What an agent's unmuted trainers sent, in order of arrival and in up to so many parts.

    Yields:
        When the last of a part was received, and a segment for each lesson that it touches.
    """
    muted = data["trainers"].filter("muted").select("trainer")
    lessons = data["lessons"].filter(agent=agent).join(muted, "trainer", "anti")
    about = {row["lesson"]: row for row in lessons.iter_rows(named=True)}
    steps, presses, candidates = (
        data[table].filter(pl.col("lesson").is_in(list(about)))
        for table in ("steps", "presses", "candidates")
    )
    if not len(steps):
        return
    arrivals = np.concatenate([steps["received"], presses["received"]])
    cuts = np.unique(np.quantile(arrivals, np.linspace(0, 1, parts + 1)[1:], method="higher"))
    candidates = candidates.join(
        steps.select("lesson", "step", "received"), ["lesson", "step"], maintain_order="left"
    )
    steps = steps.with_columns(pl.col("origin").replace_strict(_ORIGINS))
    names = feature_names(data.study.shape.features)
    tables = (_parts(frame, cuts) for frame in (steps, presses, candidates))
    for cut, *frames in zip(cuts.tolist(), *tables, strict=True):
        columns, segments = [_columns(frame, names) for frame in frames], []
        for lesson in np.union1d(columns[0]["lesson"], columns[1]["lesson"]).tolist():
            row = about[lesson]
            source = Source(row["trainer"], row["circumstance"])
            info = LessonInfo(str(lesson), source, row["turn_based"], str(row["run"] or ""))
            own = (_of_lesson(table, lesson) for table in columns)
            segments.append((info, _segment(row["settled_time"], *own)))
        yield cut, segments


def _parts(frame: pl.DataFrame, cuts: Floats) -> Iterator[pl.DataFrame]:
    """The rows that came by each cut, lesson by lesson."""
    parts = cuts.searchsorted(frame["received"].to_numpy())
    order = np.lexsort((frame["lesson"].to_numpy(), parts))
    starts = parts[order].searchsorted(np.arange(1, len(cuts)))
    return (frame[rows] for rows in np.split(order, starts))


def _columns(frame: pl.DataFrame, features: list[str]) -> Columns:
    plain = frame.drop(pl.selectors.string(), *features, strict=False)
    rows = {"features": frame[features].to_numpy(order="c")} if features[0] in frame else {}
    return {column.name: column.to_numpy() for column in plain} | rows


def _of_lesson(table: Columns, lesson: int) -> Columns:
    start, end = table["lesson"].searchsorted([lesson, lesson + 1])
    return {name: column[start:end] for name, column in table.items()}


def _segment(settled_time: float, steps: Columns, presses: Columns, rejected: Columns) -> Segment:
    numbers = steps["step"]
    owners = numbers.searchsorted(rejected["step"])
    columns = {
        "step_times": steps["time"],
        "features": steps["features"],
        "actions": steps["action"],
        "policy_versions": steps["policy_version"],
        "origins": steps["origin"],
        "rejected_counts": np.bincount(owners, minlength=len(numbers)),
        "rejected_features": rejected["features"],
        "press_times": presses["time"],
        "press_values": presses["value"],
        "reward_steps": numbers,
        "rewards": steps["reward"],
        "terminated_steps": numbers[steps["terminated"]],
        "truncated_steps": numbers[steps["truncated"]],
    }
    latest = np.concatenate([steps["time"], presses["time"]]).max()
    return Segment.of(columns, min(settled_time, latest))
